"""A file of fields."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..fields import READY_SETS
from ..parsers.plain import decode_text, read_bytes


def read_fields(file: Path) -> Any:
    """What the file holds, not yet checked. It may be a settings file with `fields`, or a ready set's name."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if repeated := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
            raise InputError(f"`{repeated[0]}` stands twice in {file}. Keep one.")
        return dict(pairs)

    if str(file).lower() in READY_SETS and not file.is_file():
        return str(file).lower()
    if not file.exists() and not file.suffix:
        raise InputError(f"`--fields` is {file}, which is neither a file nor a ready set ({', '.join(READY_SETS)}).")
    text = decode_text(read_bytes(file), str(file))
    try:
        given = json.loads(text.rstrip("\x1a"), object_pairs_hook=without_repeats)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f'{file} is not JSON ({error}). Write it as {{"total": "What is due?"}}.') from None
    inner = given.get("fields") if isinstance(given, dict) else None
    is_wrapped = inner in READY_SETS or (isinstance(inner, dict) and "question" not in inner)
    return _as_typed(inner if is_wrapped else given)


def _as_typed(fields: Any) -> Any:
    """A person may type a `type` in any case."""
    for field in fields.values() if isinstance(fields, dict) else ():
        if isinstance(field, dict) and isinstance(field.get("type"), str):
            field["type"] = field["type"].strip().lower()
        if isinstance(field, dict):
            _as_typed(field.get("columns"))
    return fields
