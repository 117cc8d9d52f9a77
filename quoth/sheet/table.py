"""A sheet's rows and columns, whatever its file's format."""

import contextlib
import copy
import functools
import glob
import os
import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any, Literal, NamedTuple

from ..errors import InputError
from ..fields import plain
from ..files.escaping import FALSE, TRUE

FILE, CHECKED, DOUBTFUL, NOTES, RECORD = "file", "checked", "doubtful", "notes", "quoth"
HEADINGS = (FILE, CHECKED)  # by which a sheet's header is known
BETWEEN = " | "  # the members of a list
_YES = {*TRUE, "x", "xx", "1", "y", "yes", "ok", "okay", "done", "checked", "verified", "reviewed", "correct"}
_YES |= {"ja", "j", "oui", "sí", "si", "sì", "sim", "tak", "ano", "igen", "kyllä", "evet", "да", "так", "是", "はい"}
_YES |= set("\u00d7\u0445\u221a\u2611\u2612\u2705\u2713\u2714")  # ticks and crosses
_NO = {*FALSE, "", "no", "n", "0", "-", "?", "\u2610", "todo", "to do", "not yet", "unchecked", "pending"}
_NO |= {"nein", "non", "nee", "não", "nej", "nei", "nie", "ne", "nem", "ei", "нет", "ні", "否", "いいえ"}
# Windows-1252 read backwards. LibreOffice has private characters for the five bytes that it leaves out.
_BYTES = {ord(bytes([each]).decode("cp1252", "ignore") or chr(0xF100 + each)): each for each in range(0x80, 0xA0)}
_BOM, MISREAD_BOM = "\ufeff", "\u00ef\u00bb\u00bf"


class Cell(NamedTuple):
    """As JSON holds it. "words" are text that stands in for a value, and must never pass for one."""

    value: Any = None
    kind: Literal["date", "words"] | None = None

    @property
    def flat(self) -> str | float | None:
        """A list is one text, unless it has one member."""
        if not isinstance(self.value, list):
            return self.value
        return self.value[0] if len(self.value) == 1 else BETWEEN.join(map(text_of, self.value))


def text_of(value: Any) -> str:
    """A number has no exponent."""
    return f"{Decimal(repr(value)):f}" if isinstance(value, float) else "" if value is None else str(value)


def as_utf8(cell: str) -> str:
    """Undoes a spreadsheet's reading of UTF-8 as Windows-1252. What was typed there later is no UTF-8, and stays."""
    try:
        return cell.translate(_BYTES).encode("latin-1").decode()
    except UnicodeError:
        return cell


def heading_of(cell: str) -> str:
    """A spreadsheet that does not know the BOM takes it, and the quotes after it, into the first heading."""
    return re.sub(f'^(?:{_BOM}|{MISREAD_BOM})+"?(.*?)"?$', r"\1", cell)


@functools.lru_cache(maxsize=4096)
def column_key(heading: str) -> str:
    return plain(heading.removeprefix("'"))


def is_header(cells: Iterable[str], headings: Sequence[str]) -> bool:
    return set(headings) <= {column_key(heading_of(each)) for each in cells}


def not_a_sheet(file: Path, headings: Sequence[str]) -> InputError:
    named, several = " and ".join(f"`{each}`" for each in headings), len(headings) > 1
    return InputError(
        f"{file} is not a sheet: no row has the heading{'s' * several} {named}. Add {'them' if several else 'it'}."
    )


def name_of(document: Path, sheet: Path) -> str:
    """As its `file` cell has it."""
    name = os.path.realpath(document)
    with contextlib.suppress(ValueError):  # on Windows, no relative path leads to another drive
        name = os.path.relpath(name, os.path.realpath(sheet.parent))
    return name.encode(errors="backslashreplace").decode()


@dataclass
class Row:
    number: int  # as a spreadsheet or an editor shows it
    cells: list[str]  # as a CSV has them: an apostrophe marks text


class Table(ABC):
    def __init__(self, file: Path, header: list[str], rows: list[Row], header_number: int) -> None:
        self.file, self.header, self.rows, self._header_number = file, header, rows, header_number
        self.changed = False
        self._columns: dict[str, list[int]] = {}
        for at, name in enumerate(header):
            self._columns.setdefault(column_key(name), []).append(at)

    @abstractmethod
    def _write(self, row: Row, at: int, cell: Cell) -> str:
        """Stores a cell, and returns its text."""

    @abstractmethod
    def _write_heading(self, at: int, name: str) -> str:
        """The same for a new column."""

    @abstractmethod
    def to_bytes(self) -> bytes: ...

    def without_rows(self) -> "Table | None":
        """One that writes new rows as this one would. None if the format cannot be added to at its end."""
        (other := copy.copy(self)).decimal_mark = self.decimal_mark
        other.header, other.rows, other._columns = [*self.header], [], {**self._columns}
        return other

    def shade(self, row: Row, name: str, doubtful: bool) -> None:  # noqa: B027
        """Only a workbook has colours."""

    def snapshot(self, row: Row) -> Any:
        """For `restore`, in a table with the same columns. None if the format has no quick way to that."""
        return tuple(row.cells)

    def restore(self, row: Row, snapshot: Any) -> None:
        row.cells, self.changed = list(snapshot), True

    def column(self, name: str) -> int | None:
        found = self._columns.get(column_key(name), ())
        if len(found) > 1:
            raise InputError(f"{self.file} has {len(found)} columns named `{name}`. Rename all but one.")
        return found[0] if found else None

    def has(self, name: str) -> bool:
        return self.column(name) is not None

    def add_columns(self, names: Iterable[str]) -> None:
        for name in names:
            if not self.has(name):
                self._columns[column_key(name)], self.changed = [len(self.header)], True
                self.header.append(self._write_heading(len(self.header), name))
                for row in self.rows:
                    row.cells.append("")

    def add_row(self) -> Row:
        self.rows.append(Row((self.rows[-1].number if self.rows else self._header_number) + 1, [""] * len(self.header)))
        return self.rows[-1]

    def remove_rows(self, rows: Sequence[Row]) -> None:
        if numbers := {row.number for row in rows}:
            self.rows, self.changed = [row for row in self.rows if row.number not in numbers], True

    def _raw(self, row: Row, name: str) -> str:
        at = self.column(name)
        return "" if at is None else row.cells[at].strip()

    def get(self, row: Row, name: str) -> str:
        return self._raw(row, name).removeprefix("'")

    def is_text(self, row: Row, name: str) -> bool:
        """Whether the cell is marked as text, so that no spreadsheet has altered it."""
        return self._raw(row, name).startswith("'")

    def put(self, row: Row, name: str, cell: Cell) -> None:
        """A column that someone has removed stays away."""
        if (at := self.column(name)) is not None and (cell.value is not None or row.cells[at]):
            before, row.cells[at] = row.cells[at], self._write(row, at, cell)
            self.changed |= row.cells[at] != before

    def put_text(self, row: Row, name: str, text: str) -> None:
        if text != self.get(row, name):
            self.put(row, name, Cell(text or None))

    def is_checked(self, row: Row) -> bool | None:
        """None for a word that may mean either."""
        word = self.get(row, CHECKED).lower().strip("\ufe0f.!")
        return True if word in _YES else False if word in _NO else None

    def unclear_marks(self) -> list[str]:
        """A question for each word under `checked` that may mean either."""
        rows: dict[str, list[int]] = {}
        for row in self.rows:
            if self.is_checked(row) is None:
                rows.setdefault(self.get(row, CHECKED), []).append(row.number)
        return [
            f"{self.file}, row {first}{f' and {len(more)} more' * bool(more)}: does {word!r} under `{CHECKED}` mean "
            "that the row is right? If so, put an x there. If not, empty the cell."
            for word, (first, *more) in rows.items()
        ]

    @functools.cached_property
    def decimal_mark(self) -> str | None:
        """As the scores show it."""
        scores = [at for name, found in self._columns.items() if name.endswith(" score") for at in found]
        shown = (re.fullmatch(r"[01]([.,])\d+", row.cells[at].strip()) for row in self.rows for at in scores)
        return next((found[1] for found in shown if found), None)

    def path_of(self, row: Row) -> Path:
        return find_document(self.get(row, FILE), self.file)


def find_document(name: str, named_in: Path) -> Path:
    """Beside the file that names it, or else from the working folder."""
    name = name.replace("\0", "")
    tried = [base / each for base in (named_in.parent, Path()) for each in (name, name.replace("\\", "/"))]
    if found := next((path for path in tried if os.path.isfile(path)), None):
        return found
    # Saving as Windows-1252 turns other letters into question marks.
    alike = glob.glob(glob.escape(str(tried[1])).replace("[?]", "?")) if "?" in name else []
    return Path(alike[0]) if len(alike) == 1 else tried[0]
