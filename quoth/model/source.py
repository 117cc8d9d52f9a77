"""From the path that the caller gives to settings, and to the model that they name."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from ..errors import LoadError
from ..settings import FILE_NAME, LEARNT_FOLDER, LEARNT_INDEX, Settings, check_values, from_environment, load_values

DEFAULT_MODEL = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
# Holds a folder as it was, while `train` or `bundle` changes it on a disk that cannot swap folders.
SNAPSHOT = ".quoth-snapshot"
_OTHER_PATHS = {"tokenizer": "tokenizer", "embedding_model": "`embedding_model`", "learnt": "`learnt` folder"}
# Any of these marks a folder that is meant to hold a model, even if the rest is missing.
_MODEL_FILES = (
    *("config.json", "adapter_config.json", "generation_config.json", "tokenizer.*", "tokenizer_config.json"),
    *("*.safetensors", "*.index.json", "*.bin", "*.gguf", "*.ggml", "*.pt", "*.pth", "*.onnx", "*.h5", "*.ckpt"),
)


def holds_model(folder: Path) -> bool:
    return any(next(folder.glob(pattern), None) for pattern in _MODEL_FILES)


def is_trained(folder: Path) -> bool:
    """Whether `quoth train` wrote it."""
    return (folder / LEARNT_FOLDER / LEARNT_INDEX).is_file()


def settings_file(path: str | os.PathLike[str] | None) -> Path | None:
    if not path:
        return None
    file = Path(path).expanduser()
    candidates = [file] if file.suffix == ".json" else [file / SNAPSHOT / FILE_NAME, file / FILE_NAME]
    return next((each for each in candidates if each.is_file()), None)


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


def _located(path: str | os.PathLike[str] | None, *overrides: Mapping[str, Any]) -> dict[str, Any]:
    file = settings_file(path)
    values = load_values(file, *overrides)
    base = file.parent if file else Path(path or ".").expanduser()
    if path and file is None and is_trained(base):
        raise LoadError(f"{base} has no {FILE_NAME}: `quoth train` was stopped while it wrote there. Run it again.")
    if "model" in values:
        model = locate(values["model"], base)
    elif not path:
        model = DEFAULT_MODEL
    elif base.is_dir():
        model = str(base.absolute()) if holds_model(base) or "gguf_file" in values else DEFAULT_MODEL
    else:
        model = locate(os.fspath(path), Path())
    others = {name: locate(values[name], base, words) for name, words in _OTHER_PATHS.items() if name in values}
    if "quantized_weights" in values:  # if it is missing, that costs only time
        others["quantized_weights"] = str((base / Path(values["quantized_weights"]).expanduser()).absolute())
    return values | others | {"model": model}


def resolve_alone(path: str | os.PathLike[str] | None, *overrides: Mapping[str, Any]) -> Settings:
    """The same without the environment, under layers of values that are already checked."""
    values = _located(path, *overrides)
    inner = settings_file(values["model"])
    if "learnt" not in values and inner and is_trained(inner.parent):  # its own settings say what it is made of
        values = (own := _located(inner)) | values | {"model": own["model"]}
    return Settings(**values)
