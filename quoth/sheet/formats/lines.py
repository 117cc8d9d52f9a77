"""A sheet as JSON Lines: an object for each row, with a key for each column."""

import json
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from ...errors import InputError
from ...parsers.plain import decode_text
from ..table import CHECKED, FILE, HEADINGS, Cell, Row, Table, column_key, text_of


def _shown(value: Any) -> str:
    """A string is text whatever it looks like."""
    flat = Cell(value).flat
    return f"'{flat.strip()}" if isinstance(flat, str) and flat else text_of(flat)


def _parse(line: str, file: Path, number: int) -> dict[str, Any]:
    try:
        item = json.loads(line)
    except (ValueError, RecursionError) as error:
        raise InputError(f"{file}, line {number} is not JSON ({error}). Mend it.") from None
    if not isinstance(item, dict) or FILE not in map(column_key, item):
        raise InputError(f"{file} is not a sheet: line {number} is no object with `{FILE}`. Mend it.")
    return item


class JsonTable(Table):
    """A line that needs no change is kept as it is."""

    def __init__(self, file: Path, data: bytes, headings: Sequence[str] = HEADINGS) -> None:
        text = decode_text(data, str(file)).rstrip("\x1a") if data else ""
        self._lines = {number: line for number, line in enumerate(re.split(r"\r\n?|\n", text), 1) if line.strip()}
        self._items = {number: _parse(line, file, number) for number, line in self._lines.items()}
        header = {column_key(key): key for item in self._items.values() for key in item}
        if header and CHECKED in headings and CHECKED not in header:
            raise InputError(
                f'{file} is not a sheet: no line has `{CHECKED}`. Add "{CHECKED}": true where it is right.'
            )
        rows = []
        for number, item in self._items.items():
            values = {column_key(key): value for key, value in item.items()}
            rows.append(Row(number, [_shown(values.get(key)) for key in header]))
        super().__init__(file, list(header.values()), rows, 0)

    def _write_heading(self, at: int, name: str) -> str:
        return name

    def _write(self, row: Row, at: int, cell: Cell) -> str:
        if row.number not in self._items:
            self._items[row.number] = {name: False if name == CHECKED else None for name in self.header}
        item, name = self._items[row.number], self.header[at]
        if name not in item:
            name = next((key for key in item if column_key(key) == column_key(name)), name)
        item[name] = cell.value
        self._lines.pop(row.number, None)
        return _shown(cell.value)

    def remove_rows(self, rows: Sequence[Row]) -> None:
        super().remove_rows(rows)
        for row in rows:
            self._items.pop(row.number)
            self._lines.pop(row.number, None)

    def without_rows(self) -> Table:
        other = super().without_rows()
        assert isinstance(other, JsonTable)
        other._items, other._lines = {}, {}
        return other

    def snapshot(self, row: Row) -> Any:
        return super().snapshot(row), dict(self._items[row.number])

    def restore(self, row: Row, snapshot: Any) -> None:
        super().restore(row, snapshot[0])
        self._items[row.number] = dict(snapshot[1])
        self._lines.pop(row.number, None)

    def to_bytes(self) -> bytes:
        def line(number: int) -> str:
            return self._lines.get(number) or json.dumps(dict.fromkeys(self.header) | items[number], ensure_ascii=False)

        items = self._items
        return "".join(f"{line(number)}\n" for number in items).encode(errors="backslashreplace")
