"""JSON Lines of `{"file", "labels"}`: for each document, its fields' values."""

import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from pathlib import Path
from typing import Any, NamedTuple

from .. import checks
from ..errors import InputError
from ..fields import Field, plain
from ..parsers.plain import read_bytes
from ..sheet.table import find_document
from .data import json_lines, read_text

_SHAPE = '{"file": "invoices/1.pdf", "labels": {"total": "12.50", "buyers": ["A Ltd", "B Ltd"], "due": null}}'
_OPENING = re.compile(rb'(?i)\W*\{[^\r\n]*"labels"\s*:\s*\{')


class Line(NamedTuple):
    number: int
    name: str
    path: Path
    labels: dict[str, list[str]]  # none if the field is absent. A field that is not named was not labelled


def has_file_labels(file: Path) -> bool:
    opening = read_bytes(file)[:100_000].replace(b"\0", b"")  # as UTF-16 has them
    return bool(_OPENING.match(opening)) and not re.match(rb'[^\r\n]*"(?:context|data)"\s*:', opening)


def _members(at: str, value: Any, field: Field) -> list[str]:
    members = [each for each in (value if isinstance(value, list) else [value]) if each is not None]
    if any(isinstance(each, bool | list | dict) for each in members):
        raise checks.must_be(at, "a string, a number, a list of those, or null", value)
    texts = [text for each in members if (text := f"{each:f}" if isinstance(each, Decimal) else str(each).strip())]
    if len(texts) > 1 and not field.many:
        raise InputError(f'`{at}` has {len(texts)} values. Keep one, or give that field `"many": true`.')
    return texts


def _lines(file: Path, fields: Mapping[str, Field]) -> Iterator[Line]:
    for number, item in json_lines(read_text(file)):
        at = f"line {number}"
        entry = {plain(key): each for key, each in checks.mapping(at, item).items()}
        given = {plain(key): each for key, each in checks.mapping(f"{at}.labels", entry.get("labels")).items()}
        labels = {
            name: _members(f"{at}.labels.{name}", given[plain(name)], field)
            for name, field in fields.items()
            if plain(name) in given
        }
        name = checks.text(f"{at}.file", entry.get("file")).strip()
        yield Line(number, name, find_document(name, file), labels)


def read_file_labels(file: Path, fields: Mapping[str, Field]) -> list[Line]:
    try:
        lines = list(_lines(file, fields))
    except InputError as error:
        raise InputError(f"{file}: {error} The shape is {_SHAPE}.") from None
    if missing := [name for name in fields if not any(name in line.labels for line in lines)]:
        raise InputError(f"No line of {file} has a label for `{missing[0]}`. Add it, or take it out of `--fields`.")
    return lines
