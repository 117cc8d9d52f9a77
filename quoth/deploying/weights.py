"""Putting a model into a bundle: its files by allow-list, or a pinned reference to them."""

import fnmatch
import json
import shutil
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..errors import LoadError
from ..model.checkpoint import VOCABULARY_FILES, Checkpoint, find_checkpoint
from ..model.embedding import POOLING_FILE, PROMPTS_FILE
from ..settings import LEARNT_FOLDER, LEARNT_INDEX, LEARNT_WEIGHTS, Settings

_TOKENIZER = (
    *VOCABULARY_FILES,
    *("tokenizer_config.json", "special_tokens_map.json", "added_tokens.json", "merges.txt", "*.tiktoken"),
    *("chat_template.jinja", "chat_template.json", "config.json", "LICENSE", "LICENSE.txt", "LICENSE.md", "NOTICE"),
)
_CONFIGS = ("generation_config.json", "adapter_config.json", "quantize_config.json")
_EMBEDDING = (POOLING_FILE, PROMPTS_FILE)
_SAFETENSORS = ("model*.safetensors", "model.safetensors.index.json", "adapter_model.safetensors")
_PICKLES = ("pytorch_model*.bin", "pytorch_model.bin.index.json", "adapter_model.bin")


def _matching(names: list[str], patterns: tuple[str, ...]) -> list[str]:
    return [name for name in names if "/" not in name and any(fnmatch.fnmatchcase(name, each) for each in patterns)]


def is_model_file(name: str) -> bool:
    """Whether a path within a bundle is one that `place_model` can write."""
    folder, _, file = name.partition("/")
    copied = file.endswith(".gguf") or _matching([file], (*_TOKENIZER, *_CONFIGS, *_SAFETENSORS, *_PICKLES, "*.py"))
    return folder in ("model", "base", "tokenizer", "embedding") and bool(copied or file in _EMBEDDING)


@dataclass(frozen=True)
class Part:
    """A checkpoint that a bundle needs, and its folder there."""

    name: str
    source: Checkpoint
    weights: bool = True
    code: bool = False
    extras: tuple[str, ...] = ()

    def files(self) -> list[str]:
        names = self.source.list_files()
        wanted = _matching(names, (*_TOKENIZER, *(["*.py"] if self.code else [])))
        if self.weights and self.source.gguf_file:
            wanted.append(self.source.gguf_file)
        elif self.weights:
            wanted += _matching(names, _CONFIGS) + (_matching(names, _SAFETENSORS) or _matching(names, _PICKLES))
        return [*wanted, *filter(self.source.file, self.extras)]

    def copy(self, folder: Path) -> str:
        for name in self.files():
            file, target = self.source.file(name), folder / self.name / name
            if file is None:
                raise LoadError(f"Could not fetch {name} from {self.source.name}. Check the network, and try again.")
            target.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, target)
        return f"./{self.name}"


def parts_of(settings: Settings, checkpoint: Checkpoint) -> Iterator[Part]:
    code = settings.trust_remote_code
    yield Part("model", checkpoint.adapter or checkpoint, code=code)
    if checkpoint.adapter:
        yield Part("base", checkpoint, code=code)
    if settings.tokenizer:
        yield Part("tokenizer", Checkpoint(settings.tokenizer, settings.tokenizer_revision), weights=False, code=code)
    if settings.embedding_model:
        yield Part("embedding", Checkpoint(settings.embedding_model), extras=_EMBEDDING)


def place_model(settings: Settings, folder: Path, *, copy: bool) -> tuple[dict[str, Any], Checkpoint]:
    """Returns the settings that name the model from inside the bundle. What is local is always copied."""

    def place(part: Part) -> tuple[str, str | None]:
        if copy or part.source is checkpoint.adapter or part.source.is_local:
            return part.copy(folder), None
        return part.source.name, part.source.commit()

    checkpoint = find_checkpoint(settings)
    parts = {part.name: part for part in parts_of(settings, checkpoint)}
    values: dict[str, Any] = {"gguf_file": checkpoint.gguf_file, "tokenizer": None, "tokenizer_revision": None}
    values["model"], values["revision"] = place(parts["model"])
    if checkpoint.adapter:
        base, revision = place(parts["base"])
        pinned = {"base_model_name_or_path": base if revision else "../base", "revision": revision}
        config = checkpoint.adapter.read_json("adapter_config.json") | pinned
        (folder / "model/adapter_config.json").write_text(json.dumps(config, indent=2))
    if settings.tokenizer:
        values["tokenizer"], values["tokenizer_revision"] = place(parts["tokenizer"])
    if settings.embedding_model and (copy or Path(settings.embedding_model).is_dir()):
        values["embedding_model"] = parts["embedding"].copy(folder)
    if settings.learnt:
        (folder / LEARNT_FOLDER).mkdir()
        for name in (LEARNT_INDEX, LEARNT_WEIGHTS):
            shutil.copyfile(Path(settings.learnt, name), folder / LEARNT_FOLDER / name)
        values["learnt"] = f"./{LEARNT_FOLDER}"
    return values, checkpoint
