"""What kind of checkpoint a folder or a Hub repository holds."""

import json
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from huggingface_hub import HfApi
from safetensors import safe_open
from torch import Tensor
from transformers.utils import cached_file

from ..errors import LoadError
from ..settings import Settings
from .source import locate

_GGML_MAGIC = (b"lmgg", b"fmgg", b"tjgg")
_GGML_ADVICE = (
    "is in the old GGML format, which transformers cannot read. Set `model` to the original checkpoint that it "
    'was made from (for example mosaicml/mpt-7b-chat), and for a chat model set `chat_template` to "chatml".'
)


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
        if name in self._fetched:  # each look is a request to the Hub
            return self._fetched[name]
        found = cached_file(
            self.name,
            name,
            revision=self.revision,
            _raise_exceptions_for_missing_entries=False,
            _raise_exceptions_for_connection_errors=False,
        )
        return self._fetched.setdefault(name, Path(found)) if found else None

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
        return sorted(HfApi().list_repo_files(self.name, revision=self.revision))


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
    if checkpoint.file("adapter_config.json"):
        return _base_of(checkpoint)
    if local.is_dir() and not any(local.glob("*.safetensors")):
        for file in [*local.glob("*.bin"), *local.glob("*.ggml")]:
            _refuse_ggml(file)
    if checkpoint.read_json("config.json") and not local.is_dir() and "ggml" not in settings.model.lower():
        return checkpoint
    return _by_its_files(checkpoint)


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

    def read(self, name: str, loaded: Tensor) -> Tensor:
        if name not in self._files:
            return loaded.detach()
        with safe_open(self._files[name], "pt") as tensors:
            tensor: Tensor = tensors.get_tensor(name)
        return tensor
