"""Putting a model into a bundle: its files by allow-list, or a pinned reference to them."""

import fnmatch
import json
import shutil
from pathlib import Path
from typing import Any

from ..errors import LoadError
from ..model.checkpoint import Checkpoint, find_checkpoint
from ..model.embedding import POOLING_FILE, PROMPTS_FILE
from ..model.pretrained import VOCABULARY_FILES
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


def _copy(source: Checkpoint, target: Path, *, weights: bool, code: bool, extras: tuple[str, ...] = ()) -> str:
    names = source.list_files()
    wanted = _matching(names, (*_TOKENIZER, *(["*.py"] if code else [])))
    if weights and source.gguf_file:
        wanted.append(source.gguf_file)
    elif weights:
        wanted += _matching(names, _CONFIGS) + (_matching(names, _SAFETENSORS) or _matching(names, _PICKLES))
    for name in (*wanted, *filter(source.file, extras)):
        file = source.file(name)
        if file is None:
            raise LoadError(f"Could not fetch {name} from {source.name}. Check the network, and try again.")
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(file, target / name)
    return f"./{target.name}"


def _commit(source: Checkpoint) -> str:
    """The Hub's cache keeps each file in a folder that is named after its commit."""
    for name in (source.gguf_file or "config.json", "tokenizer_config.json", "tokenizer.json"):
        if file := source.file(name):
            return file.parents[name.count("/")].name
    raise LoadError(f"Could not find {source.name} on the Hub. Check the name, and HF_TOKEN if it is private.")


def place_model(settings: Settings, folder: Path, *, copy: bool) -> tuple[dict[str, Any], Checkpoint]:
    """Returns the settings that name the model from inside the bundle. What is local is always copied."""

    def place(source: Checkpoint, name: str, *, weights: bool = True) -> tuple[str, str | None]:
        if copy or source is checkpoint.adapter or Path(source.name).is_dir():
            return _copy(source, folder / name, weights=weights, code=settings.trust_remote_code), None
        return source.name, _commit(source)

    checkpoint = find_checkpoint(settings)
    values: dict[str, Any] = {"gguf_file": checkpoint.gguf_file, "tokenizer": None, "tokenizer_revision": None}
    values["model"], values["revision"] = place(checkpoint.adapter or checkpoint, "model")
    if checkpoint.adapter:
        base, revision = place(checkpoint, "base")
        pinned = {"base_model_name_or_path": base if revision else "../base", "revision": revision}
        config = checkpoint.adapter.read_json("adapter_config.json") | pinned
        (folder / "model/adapter_config.json").write_text(json.dumps(config, indent=2))
    if settings.tokenizer:
        tokenizer = Checkpoint(settings.tokenizer, settings.tokenizer_revision)
        values["tokenizer"], values["tokenizer_revision"] = place(tokenizer, "tokenizer", weights=False)
    if settings.embedding_model and (copy or Path(settings.embedding_model).is_dir()):
        embedding = Checkpoint(settings.embedding_model)
        values["embedding_model"] = _copy(embedding, folder / "embedding", weights=True, code=False, extras=_EMBEDDING)
    if settings.learnt:
        (folder / LEARNT_FOLDER).mkdir()
        for name in (LEARNT_INDEX, LEARNT_WEIGHTS):
            shutil.copyfile(Path(settings.learnt, name), folder / LEARNT_FOLDER / name)
        values["learnt"] = f"./{LEARNT_FOLDER}"
    return values, checkpoint
