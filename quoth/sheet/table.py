"""A sheet's file, as a spreadsheet saves it."""

import contextlib
import csv
import glob
import io
import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..fields import plain
from ..files.kinds import OFFICE_MAGIC
from ..files.plain import decode_text, read_bytes
from ..files.rows import as_cell

FILE, CHECKED, DOUBTFUL, NOTES = "file", "checked", "doubtful", "notes"
_UNCHECKED = {"", "no", "n", "false", "0", "-", "?", "\u2610", "todo", "to do", "not yet", "unchecked", "pending"}
_UNCHECKED |= {"nein", "falsch", "non", "faux", "falso", "nee", "onwaar", "n\u00e3o"}
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)?")

Row = list[str]


@dataclass
class Table:
    file: Path
    header: Row
    rows: list[Row] = field(default_factory=list)  # each as wide as the header
    title: list[Row] = field(default_factory=list)  # what stands above the header
    separator: str = ","

    def __post_init__(self) -> None:
        self._columns: dict[str, list[int]] = {}
        for at, name in enumerate(self.header):
            self._columns.setdefault(plain(name.removeprefix("'")), []).append(at)

    def column(self, name: str) -> int | None:
        found = self._columns.get(plain(name), [])
        if len(found) > 1:
            raise InputError(f"{self.file} has {len(found)} columns named `{name}`. Rename all but one.")
        return found[0] if found else None

    def add_columns(self, names: Iterable[str]) -> None:
        self.header += [as_cell(name) for name in names if self.column(name) is None]
        self.__post_init__()
        for row in self.rows:
            row += [""] * (len(self.header) - len(row))

    def get(self, row: Row, name: str) -> str:
        at = self.column(name)
        return "" if at is None else row[at].strip().removeprefix("'")

    def put(self, row: Row, name: str, value: str | float | None, decimal_mark: str = ".") -> None:
        """A column that someone has removed stays away."""
        if (at := self.column(name)) is not None:
            is_number = isinstance(value, int | float)
            row[at] = f"{value}".replace(".", decimal_mark) if is_number else as_cell(value or "")

    def is_checked(self, row: Row) -> bool:
        return self.get(row, CHECKED).casefold() not in _UNCHECKED

    @property
    def decimal_mark(self) -> str | None:
        """As the scores show it."""
        scores = [at for name, found in self._columns.items() if name.endswith(" score") for at in found]
        shown = (re.fullmatch(r"0([.,])\d+", row[at].strip()) for row in self.rows for at in scores)
        return next((found[1] for found in shown if found), None)

    def path_of(self, row: Row) -> Path:
        """A row's document: beside the sheet, or else from the working folder."""
        name = self.get(row, FILE).replace("\0", "")
        tried = [base / each for base in (self.file.parent, Path()) for each in (name, name.replace("\\", "/"))]
        if found := next((path for path in tried if os.path.isfile(path)), None):
            return found
        # Saving as Windows-1252 turns other letters into question marks.
        alike = glob.glob(glob.escape(str(tried[1])).replace("[?]", "?")) if "?" in name else []
        return Path(alike[0]) if len(alike) == 1 else tried[0]

    def to_bytes(self) -> bytes:
        """Text is always quoted: where spreadsheets split at semicolons, a bare `;=` would start a formula."""

        def written(cell: str) -> str:
            bare = not cell or (_NUMBER.fullmatch(cell) and self.separator not in cell)
            return cell if bare else '"' + cell.replace('"', '""') + '"'

        hints = [row for row in self.title[:1] if "".join(row).lower().startswith("sep=")]  # Excel's, never quoted
        lines = [f"sep={self.separator}" for _ in hints]
        lines += (
            self.separator.join(map(written, row)) for row in (*self.title[len(hints) :], self.header, *self.rows)
        )
        return "".join(f"{line}\r\n" for line in lines).encode("utf-8-sig", errors="backslashreplace")


def _records(text: str, separator: str) -> Iterable[Row]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True, skipinitialspace=True)


def _separator(text: str, file: Path) -> tuple[str, int]:
    """And how many rows stand above the header."""
    for separator in ",;\t|":
        with contextlib.suppress(csv.Error):
            for at, row in enumerate(_records(text, separator)):
                if {FILE, CHECKED} <= set(map(plain, row)):
                    return separator, at
    raise InputError(f"{file} is not a sheet: no row has the headings `{FILE}` and `{CHECKED}`. Add them.")


def parse_table(text: str, file: Path) -> Table:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    (separator, above), rows = _separator(text, file), list[Row]()
    try:
        rows.extend(_records(text.rstrip("\x1a"), separator))
    except csv.Error:
        raise InputError(f'{file}, row {len(rows) + 1}: a quote (") is missing or does not belong. Mend it.') from None
    header, body = rows[above], rows[above + 1 :]
    for number, row in enumerate(body, above + 2):
        if "".join(row[len(header) :]).strip():
            raise InputError(
                f"{file}, row {number}: it has {len(row)} cells, and the header has {len(header)}. "
                "Give each column a heading, and put quotes around a cell that holds the separator."
            )
    return Table(file, header, [(row + [""] * len(header))[: len(header)] for row in body], rows[:above], separator)


def read_table(file: Path) -> Table:
    data = read_bytes(file)
    if data.startswith(OFFICE_MAGIC):
        raise InputError(f"{file} is a workbook. Save it as CSV.")
    return parse_table(decode_text(data, str(file)), file)
