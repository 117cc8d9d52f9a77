"""A sheet as CSV, as Quoth writes it or a spreadsheet saves it."""

import contextlib
import csv
import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from ...errors import InputError
from ...files.escaping import MOST_DIGITS, as_cell, reads_as_value
from ...parsers.kinds import OFFICE_MAGIC
from ...parsers.plain import decode_text
from ..table import HEADINGS, MISREAD_BOM, Cell, Row, Table, as_utf8, heading_of, is_header, not_a_sheet, text_of

_NUMBER = re.compile(r"-?(?:0|[1-9]\d*)(?:[.,]\d+)?")


def _records(text: str, separator: str) -> Iterable[list[str]]:
    return csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True, skipinitialspace=True)


def _separator(text: str, file: Path, headings: Sequence[str]) -> tuple[str, int]:
    """And how many rows stand above the header."""
    for separator in ",;\t|":
        with contextlib.suppress(csv.Error):
            for at, row in enumerate(_records(text, separator)):
                if is_header(row, headings):
                    return separator, at
    raise not_a_sheet(file, headings)


def _parse(text: str, file: Path, headings: Sequence[str]) -> tuple[list[list[str]], str, int]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    (separator, above), rows = _separator(text, file, headings), list[list[str]]()
    try:
        rows.extend(_records(text.rstrip("\x1a"), separator))
    except csv.Error:
        raise InputError(f'{file}, row {len(rows) + 1}: a quote (") is missing or does not belong. Mend it.') from None
    if rows[0] and rows[0][0].startswith(MISREAD_BOM):
        rows = [list(map(as_utf8, row)) for row in rows]
    rows[0][:1] = map(heading_of, rows[0][:1])
    return rows, separator, above


class CsvTable(Table):
    def __init__(self, file: Path, data: bytes, headings: Sequence[str] = HEADINGS) -> None:
        if data.startswith(OFFICE_MAGIC):
            raise InputError(f"{file} is a workbook. Save it as CSV, or end its name in .xlsx.")
        records, self._separator, above = (
            _parse(decode_text(data, str(file)), file, headings) if data else ([[]], ",", 0)
        )
        self._title, header, rows = records[:above], records[above], list[Row]()
        for number, cells in enumerate(records[above + 1 :], above + 2):
            if "".join(cells[len(header) :]).strip():
                raise InputError(
                    f"{file}, row {number}: it has {len(cells)} cells, and the header has {len(header)}. "
                    "Give each column a heading, and put quotes around a cell that holds the separator."
                )
            rows.append(Row(number, (cells + [""] * len(header))[: len(header)]))
        super().__init__(file, header, rows, above + 1)

    @classmethod
    def without_torn_row(cls, file: Path, data: bytes) -> "CsvTable | None":
        """A copy that was cut short within the quotes of a row as it is written here, which nobody has checked."""
        whole, _, last = data.rpartition(b"\r\n")
        if not (last.startswith(b'"') and last.count(b'"') % 2) or b"\n" in last:
            return None
        with contextlib.suppress(InputError):
            table = cls(file, b'%s\r\n%s"' % (whole, (mended := last.decode(errors="ignore").encode())))
            row, table.changed = table.rows.pop(), True
            scores = (table.get(row, name) for name in table.header if name.endswith("_score"))
            untyped = any(scores) or last.count(b'"') == 1 or mended != last
            if untyped and table.is_checked(row) is False:
                return table
        return None

    def _write_heading(self, at: int, name: str) -> str:
        return str(as_cell(name))

    def _write(self, row: Row, at: int, cell: Cell) -> str:
        text = text_of(value := cell.flat)
        if isinstance(value, int | float):
            too_long = len(text.removesuffix(".0").replace(".", "").lstrip("-0")) > MOST_DIGITS
            return "'" * too_long + text.replace(".", self.decimal_mark or ".")
        if cell.kind == "words" and reads_as_value(text):
            return f"'{text}"
        return text if cell.kind == "date" else str(as_cell(text))

    def to_bytes(self) -> bytes:
        """Text is always quoted: where spreadsheets split at semicolons, a bare `;=` would start a formula."""
        separator = self._separator

        def written(cell: str) -> str:
            bare = not cell or (_NUMBER.fullmatch(cell) and separator not in cell)
            return cell if bare else '"' + cell.replace('"', '""') + '"'

        hints = [row for row in self._title[:1] if "".join(row).lower().startswith("sep=")]  # Excel's, never quoted
        records = (*self._title[len(hints) :], self.header, *(row.cells for row in self.rows))
        lines = [*(f"sep={separator}" for _ in hints), *(separator.join(map(written, each)) for each in records)]
        return "".join(f"{line}\r\n" for line in lines).encode("utf-8-sig", errors="backslashreplace")
