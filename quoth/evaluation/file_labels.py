"""JSON Lines of `{"file", "labels"}`: for each document, its fields' values."""

import re
from collections.abc import Iterable, Iterator, Mapping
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
    rows: dict[str, list[dict[str, str]]]  # of the tables
    evidence: dict[str, list[str]]  # of the choices


def has_file_labels(file: Path) -> bool:
    opening = read_bytes(file)[:100_000].replace(b"\0", b"")  # as UTF-16 has them
    return bool(_OPENING.match(opening)) and not re.match(rb'[^\r\n]*"(?:context|data)"\s*:', opening)


def _texts(at: str, value: Any, *, takes_booleans: bool = False) -> list[str]:
    members = [each for each in (value if isinstance(value, list) else [value]) if each is not None]
    if any(isinstance(each, list | dict) or (isinstance(each, bool) and not takes_booleans) for each in members):
        raise checks.must_be(at, "a string, a number, a list of those, or null", value)
    return [text for each in members if (text := f"{each:f}" if isinstance(each, Decimal) else str(each).strip())]


def _members(at: str, value: Any, field: Field) -> list[str]:
    if len(texts := _texts(at, value, takes_booleans=bool(field.choices))) > 1 and not field.many:
        raise InputError(f'`{at}` has {len(texts)} values. Keep one, or give that field `"many": true`.')
    return texts


def _by_name(at: str, value: Any, names: Iterable[str]) -> dict[str, Any]:
    given = {plain(key): each for key, each in checks.mapping(at, value).items()}
    return {name: given[plain(name)] for name in names if plain(name) in given}


def _rows(at: str, value: Any, field: Field) -> Iterator[dict[str, str]]:
    if not isinstance(value, list | None):
        raise checks.must_be(at, "a list of rows, each an object with the columns", value)
    columns = dict(field.columns)
    for index, row in enumerate(value or ()):
        if not (cells := _by_name(f"{at}[{index}]", row, columns)) and row:
            raise InputError(f"`{at}[{index}]` has none of the columns. Name them {', '.join(columns)}.")
        yield {name: "".join(_members(f"{at}[{index}].{name}", each, columns[name])) for name, each in cells.items()}


def _lines(file: Path, fields: Mapping[str, Field]) -> Iterator[Line]:
    for number, item in json_lines(read_text(file)):
        at = f"line {number}"
        entry = _by_name(at, item, ("file", "labels", "evidence"))
        given = _by_name(f"{at}.labels", entry.get("labels"), fields)
        labels = {
            n: _members(f"{at}.labels.{n}", each, fields[n]) for n, each in given.items() if not fields[n].columns
        }
        rows = {n: [*_rows(f"{at}.labels.{n}", each, fields[n])] for n, each in given.items() if fields[n].columns}
        quoted = _by_name(f"{at}.evidence", entry.get("evidence") or {}, (n for n in labels if fields[n].choices))
        evidence = {n: _texts(f"{at}.evidence.{n}", each) for n, each in quoted.items()}
        name = checks.text(f"{at}.file", entry.get("file")).strip()
        yield Line(number, name, find_document(name, file), labels, rows, evidence)


def read_file_labels(file: Path, fields: Mapping[str, Field]) -> list[Line]:
    try:
        lines = list(_lines(file, fields))
    except InputError as error:
        raise InputError(f"{file}: {error} The shape is {_SHAPE}.") from None
    if missing := [name for name in fields if not any(name in line.labels or name in line.rows for line in lines)]:
        raise InputError(f"No line of {file} has a label for `{missing[0]}`. Add it, or take it out of `--fields`.")
    return lines
