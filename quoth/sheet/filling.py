"""Adding to a sheet, which a person may edit at any time. No cell of theirs is written over."""

import contextlib
import os
import time
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..fields import Field
from ..files.contents import FileText
from ..files.plain import read_bytes
from ..files.resuming import key_of
from ..results import Answer
from ..writing import replace_file
from .cells import cells_of, columns_of, doubt_about, header_for, mark
from .table import DOUBTFUL, FILE, NOTES, Row, Table, parse_table, read_table

_FAILED = "Error: "


@dataclass(frozen=True)
class Extracted:
    file: Path
    source: FileText = field(default_factory=lambda: FileText(""))
    answers: Mapping[str, Sequence[Answer] | Exception] = field(default_factory=dict)
    error: Exception | None = None  # of the whole document


def _key(path: Path) -> str:
    return key_of(str(path), "")[0]


class Sheet:
    def __init__(self, file: Path, fields: Mapping[str, Field]) -> None:
        if file.suffix.lower() != ".csv":
            raise InputError(f"Fields are written as a sheet, so `--out` must end in .csv, but it is {file}.")
        self._file, self._fields, self._header = file, fields, header_for(fields)
        self._waiting, self._next_save = list[Extracted](), 0.0

    def _read(self) -> Table:
        data, fresh = read_bytes(self._file) if self._file.exists() else b"", Table(self._file, [])
        fresh.add_columns(self._header)
        if fresh.to_bytes().startswith(data):
            return fresh
        try:
            table = self._without_torn_row(data) or read_table(self._file)
        except InputError as error:
            raise InputError(f"{error} It was left as it is. Or choose another `--out`.") from None
        new = [name for name in self._fields if table.column(name) is None]
        table.add_columns([*(each for name in new for each in columns_of(name, self._fields[name])), NOTES])
        for row in table.rows:
            if table.get(row, FILE) and not self._only_failed(table, row):
                _note(table, row, [mark("not read", name) for name in new])
        return table

    def _without_torn_row(self, data: bytes) -> Table | None:
        """A copy that was cut short ends within a row as it is written here, which nobody has checked."""
        whole, _, last = data.decode("utf-8-sig", errors="replace").rpartition("\r\n")
        if not last.startswith('"') or "\n" in last or "\ufffd" in whole:
            return None
        with contextlib.suppress(InputError):
            table, is_open = parse_table(whole, self._file), last.count('"') % 2
            row = parse_table(f"{whole}\r\n{last}" + '"' * is_open, self._file).rows[-1]
            cells = 1 + "".join(last.split('"')[::2]).count(table.separator)
            if (is_open or cells < len(table.header)) and not table.is_checked(row):
                return table
        return None

    @staticmethod
    def _only_failed(table: Table, row: Row) -> bool:
        return table.get(row, NOTES).startswith(_FAILED) and sum(bool(cell.strip()) for cell in row) == 2

    def _unread(self, table: Table, row: Row | None) -> list[str]:
        if row is None or self._only_failed(table, row):
            return list(self._fields)
        return [name for name in self._fields if mark("not read", name) in table.get(row, NOTES)]

    @staticmethod
    def _by_file(table: Table) -> dict[str, Row]:
        return {_key(table.path_of(row)): row for row in reversed(table.rows) if table.get(row, FILE)}

    def left(self, files: Iterable[Path]) -> dict[Path, list[str]]:
        """The fields that are still to be read in each file."""
        table = self._read()
        rows = self._by_file(table)
        return {file: names for file in files if (names := self._unread(table, rows.get(_key(file))))}

    def add(self, extracted: Extracted) -> None:
        self._waiting.append(extracted)
        if time.monotonic() >= self._next_save:
            self.save()

    def save(self) -> None:
        """Reads the file afresh, and replaces it whole. As it grows, that is done less often."""
        began, table = time.monotonic(), self._read()
        rows, decimal_mark = self._by_file(table), table.decimal_mark or "."
        for each in self._waiting:
            row = rows.get(_key(each.file))
            unread = self._unread(table, row)
            if row is None:
                table.rows.append(row := [""] * len(table.header))
                table.put(row, FILE, os.path.relpath(os.path.realpath(each.file), os.path.realpath(self._file.parent)))
            elif self._only_failed(table, row):
                table.put(row, NOTES, None)
            if each.error and not table.get(row, NOTES):
                table.put(row, NOTES, f"{_FAILED}{each.error}")
            for name in filter(each.answers.__contains__, unread):
                _fill(table, row, name, each, decimal_mark)
            _note(table, row, [each.source.warning])
        replace_file(self._file, table.to_bytes())
        self._waiting, self._next_save = [], began + 20 * (time.monotonic() - began)


def _note(table: Table, row: Row, notes: Iterable[str | None]) -> None:
    earlier = table.get(row, NOTES)
    if new := [note for note in notes if note and note not in earlier]:
        table.put(row, NOTES, " ".join([earlier, *new]).strip())


def _fill(table: Table, row: Row, name: str, extracted: Extracted, decimal_mark: str) -> None:
    answers = extracted.answers[name]
    if isinstance(answers, Exception):
        _note(table, row, [mark("not read", name), str(answers)])
        return
    table.put(row, NOTES, " ".join(table.get(row, NOTES).replace(mark("not read", name), "").split()))
    if table.get(row, name):
        return
    for column, value in cells_of(name, answers, extracted.source).items():
        table.put(row, column, value, decimal_mark)
    table.put(row, DOUBTFUL, ", ".join(filter(None, [table.get(row, DOUBTFUL), doubt_about(name, answers)])))
    _note(table, row, [mark("not checked", name)] if table.is_checked(row) else [])
