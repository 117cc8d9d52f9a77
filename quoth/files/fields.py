"""A file of fields."""

import json
from collections import Counter
from pathlib import Path
from typing import Any

from ..errors import InputError
from ..parsers.plain import decode_text, read_bytes


def read_fields(file: Path) -> Any:
    """What the file holds, not yet checked. It may be a settings file with `fields`."""

    def without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if repeated := [name for name, count in Counter(name for name, _ in pairs).items() if count > 1]:
            raise InputError(f"`{repeated[0]}` stands twice in {file}. Keep one.")
        return dict(pairs)

    text = decode_text(read_bytes(file), str(file))
    try:
        given = json.loads(text.rstrip("\x1a"), object_pairs_hook=without_repeats)
    except (json.JSONDecodeError, RecursionError) as error:
        raise InputError(f'{file} is not JSON ({error}). Write it as {{"total": "What is due?"}}.') from None
    wrapped = isinstance(given, dict) and isinstance(given.get("fields"), dict) and "question" not in given["fields"]
    fields = given["fields"] if wrapped else given
    for field in fields.values() if isinstance(fields, dict) else ():
        if isinstance(field, dict) and isinstance(field.get("type"), str):
            field["type"] = field["type"].strip().lower()  # as a person may type it
    return fields
