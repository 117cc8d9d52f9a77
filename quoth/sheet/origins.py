"""Digests of the document, the question and the model. None of them needs the model to be loaded."""

import dataclasses
import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import xxhash
from huggingface_hub import try_to_load_from_cache

from ..fields import Field
from ..options import AnswerOptions
from ..requests import RequestParser
from ..settings import Settings
from .digests import digest

_SOURCES = {"model": "revision", "tokenizer": "tokenizer_revision", "learnt": None, "embedding_model": None}
_SHAPE_ANSWERS = ("gguf_file", "quantization", "dtype", "outlier_threshold", "template", "chat_template", "system")
# A folder may hold other files beside its model, such as the sheet itself.
_MODEL_FILES = (
    "*.safetensors",
    "*.bin",
    "*.gguf",
    "*.model",
    "*config.json",
    "tokenizer.json",
    "*.jinja",
    "vocab.*",
    "merges.txt",
    "learnt.json",
)


def file_digest(file: Path) -> str:
    """Empty for a file that cannot be read."""
    if not file.is_file():
        return ""
    try:
        with file.open("rb") as stream:
            return digest(hashlib.file_digest(stream, xxhash.xxh3_64).hexdigest())
    except OSError:
        return ""


def question_digest(field: Field) -> str:
    parts = (field.choices, [(name, question_digest(each)) for name, each in field.columns], field.checks)
    return digest(
        repr((" ".join(field.question.split()), field.type or "text", bool(field.many), *filter(None, parts)))
    )


def _contents(name: str, revision: str | None, commits: bool = True) -> list[Any]:
    """A folder is known by its files, wherever it lies, and a model of the Hub by the commit in the cache."""
    path = Path(name)
    if path.is_file():
        return [file_digest(path)]
    if not path.is_dir() and not commits:
        return [name, revision]
    if not path.is_dir():
        cached = (
            try_to_load_from_cache(name, each, revision=revision) for each in ("config.json", "adapter_config.json")
        )
        return [name, next((Path(each).parent.name for each in cached if isinstance(each, str)), revision)]
    files = sorted({file for pattern in _MODEL_FILES for file in path.glob(pattern)})
    return [(file.name, file_digest(file)) for file in files] + _base_of(path, commits)


def _base_of(folder: Path, commits: bool) -> list[Any]:
    """Of an adapter. Whatever is wrong with it is named when it loads."""
    try:
        base = json.loads((folder / "adapter_config.json").read_bytes())["base_model_name_or_path"]
        local = next((each for each in (folder / base, Path(base)) if each.exists()), None)
        return [] if local and local.samefile(folder) else _contents(str(local or base), None, commits)
    except (OSError, ValueError, KeyError, TypeError):
        return []


def _chosen(options: Any, defaults: Any, names: Any) -> dict[str, Any]:
    """Only what differs from its default, so that a release with a new option makes no row stale."""
    return {name: getattr(options, name) for name in names if getattr(options, name) != getattr(defaults, name)}


def _model(settings: Settings, commits: bool = True) -> tuple[Any, ...]:
    return (
        [
            _contents(name, at and getattr(settings, at), commits)
            for key, at in _SOURCES.items()
            if (name := getattr(settings, key))
        ],
        _chosen(settings, Settings(), (*_SHAPE_ANSWERS, "chat_template_kwargs", "early_exit")),
        settings.calibration and settings.calibration.to_dict(),
    )


def model_digest(settings: Settings, *, commits: bool = True) -> str:
    """Without `commits`, it is the same on a machine that has fetched nothing from the Hub."""
    return digest(repr(_model(settings, commits)))


def model_digests(settings: Settings, fields: Mapping[str, Field], flags: Mapping[str, Any]) -> dict[str, str]:
    """For each field: the model, and the settings and flags that shape its answers."""
    model = _model(settings)
    parser, names = (
        RequestParser(settings.parameters, generates=True),
        [f.name for f in dataclasses.fields(AnswerOptions)],
    )
    options = {name: parser.field(name, field, flags).options for name, field in fields.items()}
    return {name: digest(repr((model, _chosen(each, AnswerOptions(), names)))) for name, each in options.items()}
