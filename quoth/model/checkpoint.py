"""What kind of checkpoint a folder or a Hub repository holds."""

import contextlib
import importlib.metadata
import json
import os
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import huggingface_hub
from huggingface_hub.errors import EntryNotFoundError
from safetensors import safe_open

from ..errors import LoadError, QuothError
from ..settings import Settings
from .source import locate

if TYPE_CHECKING:
    from torch import Tensor

VOCABULARY_FILES = (
    *("tokenizer.json", "vocab.json", "vocab.txt"),
    *("tokenizer.model", "spiece.model", "spm.model", "sentencepiece.model", "sentencepiece.bpe.model"),
)
NOT_FOUND_REMEDY = "Check the name, the network, and HF_TOKEN if the model is private or gated."
_GGML_MAGIC = (b"lmgg", b"fmgg", b"tjgg")
_GGML_ADVICE = (
    "is in the old GGML format, which transformers cannot read. Set `model` to the original checkpoint that it "
    'was made from (for example mosaicml/mpt-7b-chat), and for a chat model set `chat_template` to "chatml".'
)


def _cache_folder() -> str | None:
    """Where transformers keeps the weights, if that is not the Hub's own place."""
    folder = os.environ.get("TRANSFORMERS_CACHE")
    return folder if folder and importlib.metadata.version("transformers").startswith("4.") else None


@dataclass(frozen=True)
class Checkpoint:
    name: str  # an absolute folder, or a Hub id
    revision: str | None = None
    gguf_file: str | None = None
    adapter: "Checkpoint | None" = None
    _fetched: dict[str, Path] = field(default_factory=dict, init=False, compare=False, repr=False)

    @property
    def is_local(self) -> bool:
        return Path(self.name).is_dir()

    @property
    def arguments(self) -> dict[str, Any]:
        """What every `from_pretrained` call needs besides the name."""
        return {"revision": self.revision or "main", **({"gguf_file": self.gguf_file} if self.gguf_file else {})}

    def file(self, name: str) -> Path | None:
        """A local copy of one of its files, if it has that file."""
        if self.is_local:
            return Path(self.name, name) if Path(self.name, name).is_file() else None
        if name not in self._fetched and (found := self._fetch(name)):
            self._fetched[name] = Path(found)
        return self._fetched.get(name)

    def _fetch(self, name: str) -> str | None:
        commit = next((file.parents[each.count("/")].name for each, file in self._fetched.items()), None)
        folder = _cache_folder()
        if commit and (known := huggingface_hub.try_to_load_from_cache(self.name, name, folder, commit)):
            return known if isinstance(known, str) else None  # a commit never changes, so the Hub need not be asked
        try:
            return str(huggingface_hub.hf_hub_download(self.name, name, revision=self.revision, cache_dir=folder))
        except EntryNotFoundError:  # or there is no network, and no copy
            return None

    def commit(self) -> str:
        """The Hub's cache keeps each file in a folder that is named after its commit."""
        for name in (self.gguf_file or "config.json", "adapter_config.json", "tokenizer_config.json", "tokenizer.json"):
            if file := self.file(name):
                return file.parents[name.count("/")].name
        raise LoadError(f"Could not find {self.name} on the Hub. Check the name, and HF_TOKEN if it is private.")

    def read_json(self, name: str) -> dict[str, Any]:
        file = self.file(name)
        return dict(json.loads(file.read_bytes())) if file else {}

    def fetch_weights(self) -> None:
        """Downloads the weights, as loading would."""
        for name in ("model.safetensors", "pytorch_model.bin", "adapter_model.safetensors", "adapter_model.bin"):
            shards = set(self.read_json(f"{name}.index.json").get("weight_map", {}).values())
            if all(map(self.file, shards or [self.gguf_file or name])):
                break
        if self.adapter:
            self.adapter.fetch_weights()

    def list_files(self) -> list[str]:
        if self.is_local:
            return sorted(file.name for file in Path(self.name).iterdir() if file.is_file())
        return sorted(huggingface_hub.HfApi().list_repo_files(self.name, revision=self.revision))


@contextlib.contextmanager
def explained(what: str, remedy: str) -> Iterator[None]:
    """The libraries fail in many ways, with errors of any class. Callers get one."""
    try:
        yield
    except QuothError:
        raise
    except Exception as error:
        if "trust_remote_code" in str(error):
            remedy = "It needs to run its own code. If you trust it, set `trust_remote_code` to true."
        cause = " ".join(str(error).split())[:500]
        raise LoadError(f"Could not load {what}. {remedy} ({type(error).__name__}: {cause})") from error


def tokenizer_source(settings: Settings, checkpoint: Checkpoint) -> Checkpoint:
    if settings.tokenizer:
        return Checkpoint(settings.tokenizer, settings.tokenizer_revision)
    return (
        checkpoint.adapter if checkpoint.adapter and any(map(checkpoint.adapter.file, VOCABULARY_FILES)) else checkpoint
    )


def _refuse_ggml(file: Path) -> None:
    with file.open("rb") as stream:
        if stream.read(4) in _GGML_MAGIC:
            raise LoadError(f"{file} {_GGML_ADVICE}")


def find_checkpoint(settings: Settings) -> Checkpoint:
    assert settings.model is not None
    local = Path(settings.model)
    if local.is_file():
        _refuse_ggml(local)
        if local.suffix != ".gguf":
            raise LoadError(f"{local} is a single file. Set `model` to the folder that holds it and config.json.")
        return Checkpoint(str(local.parent), gguf_file=local.name)
    checkpoint = Checkpoint(settings.model, settings.revision, settings.gguf_file)
    if settings.gguf_file:
        return checkpoint
    checkpoint.file("config.json")  # first, since nearly every model has it, and it tells the commit
    if checkpoint.file("adapter_config.json"):
        return _base_of(checkpoint)
    if local.is_dir() and not any(local.glob("*.safetensors")):
        for file in [*local.glob("*.bin"), *local.glob("*.ggml")]:
            _refuse_ggml(file)
    if checkpoint.read_json("config.json") and not local.is_dir() and "ggml" not in settings.model.lower():
        return checkpoint
    return _by_its_files(checkpoint)


def checkpoint_of(settings: Settings) -> Checkpoint:
    with explained(str(settings.model), NOT_FOUND_REMEDY):
        return find_checkpoint(settings)


def _by_its_files(checkpoint: Checkpoint) -> Checkpoint:
    files = checkpoint.list_files()
    weights = [name for name in files if name.endswith(".safetensors") or name.startswith("pytorch_model")]
    ggufs = [name for name in files if name.endswith(".gguf")]
    if not weights and len(ggufs) == 1:
        return Checkpoint(checkpoint.name, checkpoint.revision, ggufs[0])
    if not weights and ggufs:
        raise LoadError(f"{checkpoint.name} has several GGUF files. Set `gguf_file` to one of: {', '.join(ggufs)}.")
    if not weights and any("ggml" in name.lower() and name.endswith(".bin") for name in files):
        raise LoadError(f"{checkpoint.name} {_GGML_ADVICE}")
    if not weights or "config.json" not in files:
        missing = "config.json" if weights else "weights (model.safetensors)"
        raise LoadError(
            f"{checkpoint.name} has no {missing}. Copy the whole model there, or set `model` to its Hub id."
        )
    return checkpoint


def _base_of(adapter: Checkpoint) -> Checkpoint:
    config = adapter.read_json("adapter_config.json")
    remedy = "Set `base_model_name_or_path` in its adapter_config.json to the base model's Hub id or folder."
    if not config.get("base_model_name_or_path"):
        raise LoadError(f"The adapter {adapter.name} does not name its base model. {remedy}")
    try:
        base = locate(config["base_model_name_or_path"], Path(adapter.name))
    except LoadError:
        name = config["base_model_name_or_path"]
        raise LoadError(f"The base model {name!r} of the adapter {adapter.name} does not exist. {remedy}") from None
    return Checkpoint(base, config.get("revision"), adapter=adapter)


class WeightFiles:
    """Maps each tensor afresh, so that its pages leave the process as soon as it is dropped."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self._files: dict[str, Path] = {}
        config = None if checkpoint.adapter or checkpoint.gguf_file else checkpoint.file("config.json")
        if config is None:
            return
        single, index = config.with_name("model.safetensors"), config.with_name("model.safetensors.index.json")
        if single.is_file():
            with safe_open(single, "pt") as tensors:
                self._files = dict.fromkeys(tensors.keys(), single)
        elif index.is_file():
            shards = json.loads(index.read_bytes())["weight_map"]
            self._files = {name: config.with_name(shard) for name, shard in shards.items()}

    def read(self, name: str, loaded: "Tensor") -> "Tensor":
        if name not in self._files:
            return loaded.detach()
        with safe_open(self._files[name], "pt") as tensors:
            tensor: Tensor = tensors.get_tensor(name)
        return tensor
