"""From the path that the caller gives to settings, and to the model that they name."""

import dataclasses
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import LoadError
from ..settings import FILE_NAME, Settings, check_values, from_environment, load_settings

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# Any of these marks a folder that is meant to hold a model, even if the rest is missing.
_MODEL_FILES = (
    *("config.json", "adapter_config.json", "generation_config.json", "tokenizer.*", "tokenizer_config.json"),
    *("*.safetensors", "*.index.json", "*.bin", "*.gguf", "*.ggml", "*.pt", "*.pth", "*.onnx", "*.h5", "*.ckpt"),
)


def holds_model(folder: Path) -> bool:
    return any(next(folder.glob(pattern), None) for pattern in _MODEL_FILES)


def settings_file(path: str | os.PathLike[str] | None) -> Path | None:
    if not path:
        return None
    file = Path(path).expanduser()
    file = file if file.suffix == ".json" else file / FILE_NAME
    return file if file.is_file() else None


def locate(name: str, base: Path, setting: str = "model") -> str:
    """An absolute path if `name` exists beside `base` or the working directory, else a Hub id."""
    for candidate in (base / Path(name).expanduser(), Path(name).expanduser()):
        if candidate.exists():
            return str(candidate.absolute())
    if name.startswith((".", "/", "~")) or name.count("/") > 1 or "\\" in name or name.endswith((".json", ".gguf")):
        raise LoadError(f"The {setting} {name!r} does not exist. Give a folder, or a Hub id such as {DEFAULT_MODEL}.")
    return name


def resolve(path: str | os.PathLike[str] | None, arguments: Mapping[str, Any]) -> Settings:
    """The settings, with `model` and `tokenizer` as absolute paths or Hub ids."""
    variables = from_environment()
    if settings_file(path) is None and settings_file(variables.get("model")):
        path = variables.pop("model")
    return resolve_alone(path, variables, check_values(arguments, "Arguments"))


def resolve_alone(path: str | os.PathLike[str] | None, *overrides: Mapping[str, Any]) -> Settings:
    """The same without the environment, under layers of values that are already checked."""
    file = settings_file(path)
    settings = load_settings(file, *overrides)
    base = file.parent if file else Path(path or ".").expanduser()
    if settings.model is not None:
        model = locate(settings.model, base)
    elif not path:
        model = DEFAULT_MODEL
    elif base.is_dir():
        model = str(base.absolute()) if holds_model(base) or settings.gguf_file else DEFAULT_MODEL
    else:
        model = locate(os.fspath(path), Path())
    tokenizer = settings.tokenizer and locate(settings.tokenizer, base, "tokenizer")
    embedding = settings.embedding_model and locate(settings.embedding_model, base, "`embedding_model`")
    return dataclasses.replace(settings, model=model, tokenizer=tokenizer, embedding_model=embedding)
