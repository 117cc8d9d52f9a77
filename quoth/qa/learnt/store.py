"""What was learnt, as a folder: `learnt.json` names the fields, and `weights.safetensors` has the numbers."""

import dataclasses
import hashlib
import json
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy

from ...errors import LoadError
from ...settings import LEARNT_INDEX, LEARNT_WEIGHTS
from .judge import Judge
from .locator import Locator
from .model import Learnt, LearntField
from .tagger import Linear, Tagger

FORMAT_VERSION = 2  # it adds keys to version 1, whose fields take their defaults
_ABOUT = ("name", "question", "row", "present", "reads", "members")
_REMEDY = "Copy the whole folder again, or run `quoth train` again."


def _flat(prefix: str, holder: Any) -> dict[str, Any]:
    if isinstance(holder, np.ndarray):
        return {prefix: np.ascontiguousarray(holder)}
    members = vars(holder).items() if dataclasses.is_dataclass(holder) else ()
    return {key: array for name, member in members for key, array in _flat(f"{prefix}.{name}", member).items()}


def save(folder: Path, learnt: Learnt | None, **notes: Any) -> None:
    """`notes` go into the index, beside the fields."""
    arrays = _flat("locator", learnt.locator) if learnt else {}
    fields = learnt.fields if learnt else ()
    for field in fields:
        arrays |= _flat(str(field.row), field)
    content = safetensors.numpy.save(arrays)
    index = {"version": FORMAT_VERSION, "weights_sha256": hashlib.sha256(content).hexdigest()}
    index["fields"] = [{key: getattr(field, key) for key in _ABOUT} for field in fields]
    index["languages"] = learnt and learnt.languages
    folder.mkdir(exist_ok=True)
    (folder / LEARNT_WEIGHTS).write_bytes(content)
    (folder / LEARNT_INDEX).write_text(json.dumps(index | notes, indent=1, ensure_ascii=False) + "\n", "utf-8")


def read_index(folder: Path) -> dict[str, Any]:
    try:
        index = dict(json.loads((folder / LEARNT_INDEX).read_bytes()))
    except (OSError, ValueError, TypeError) as error:
        raise LoadError(f"{folder / LEARNT_INDEX} cannot be read ({error}). {_REMEDY}") from None
    if index.get("version") not in range(1, FORMAT_VERSION + 1):
        raise LoadError(
            f"{folder / LEARNT_INDEX} is of version {index.get('version')}, and this Quoth reads up to "
            f"{FORMAT_VERSION}. Upgrade Quoth."
        )
    return index


def _build(kind: type, prefix: str, arrays: dict[str, Any]) -> Any:
    """The reverse of `_flat`, or None if nothing was stored under the prefix."""
    members = {}
    for member in dataclasses.fields(kind):
        name = f"{prefix}.{member.name}"
        members[member.name] = _build(Linear, name, arrays) if member.type is Linear else arrays.get(name)
    return None if all(each is None for each in members.values()) else kind(**members)


def load(folder: Path) -> Learnt | None:
    index = read_index(folder)
    content = (folder / LEARNT_WEIGHTS).read_bytes() if (folder / LEARNT_WEIGHTS).is_file() else b""
    if hashlib.sha256(content).hexdigest() != index.get("weights_sha256"):
        raise LoadError(f"{folder / LEARNT_WEIGHTS} is missing, damaged, or from another training. {_REMEDY}")
    arrays, parts = safetensors.numpy.load(content), {"passages": Judge, "spans": Judge, "tagger": Tagger}
    try:
        fields = [
            LearntField(
                **about,
                growth=arrays[f"{about['row']}.growth"],
                **{name: _build(kind, f"{about['row']}.{name}", arrays) for name, kind in parts.items()},
            )
            for about in index["fields"]
        ]
    except (KeyError, TypeError) as error:
        raise LoadError(f"{folder / LEARNT_INDEX} has a field that cannot be read ({error}). {_REMEDY}") from None
    return Learnt(_build(Locator, "locator", arrays), fields, index.get("languages")) if fields else None
