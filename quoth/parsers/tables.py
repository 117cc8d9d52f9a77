"""Which of a grid's rows make up tables, and which of those name the columns. A file says so, or its cells show it."""

import itertools
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..text.tables import AMOUNT, LIST_MARKER, as_row, names_two_columns
from .marks import PAGE

_PERIOD = re.compile(r"(?i)\b(?:(?:FY|Q[1-4]|H[12]) ?)?(?:19|20)\d\d(?:[/\u2013-](?:19|20)?\d\d)?\b")
_DIGIT, _OWN_LABEL = re.compile(r"\d"), re.compile(r"[^\W\d][^:]{0,30}:(?: |$)")
_TOTAL = re.compile(r"(?i)total|summe\b|betrag\b|\b(?:balance|due)\b")
# The last word of a column's name. None of them is a likely value beside a label.
_COLUMN_WORDS = """
    name role title position department team person employee contact owner responsibility author customer supplier
    vendor company party item product article description detail field value key property attribute parameter setting
    term definition meaning question answer topic task action step status category type code id no number reference
    date deadline time day month year period location city country capital region address phone email e-mail language
    quantity qty unit price cost rate fee amount total size note comment remark version
    rolle funktion artikel bezeichnung beschreibung menge preis betrag datum wert
    nom r\u00f4le fonction d\u00e9signation quantit\u00e9 prix montant valeur
    nombre cargo descripci\u00f3n cantidad precio importe fecha valor
"""
_COLUMN_NAME = re.compile(rf"(?i)(?:\w+ )?(?:{'|'.join(_COLUMN_WORDS.split())})s?\.?")
_MOST_HEADER_ROWS, _ROWS_SEEN, _LONGEST_LABEL = 4, 3, 80


@dataclass
class Row:
    cells: Sequence[str]
    covered: Collection[int] = ()  # the columns that a cell to their left spans
    is_header: bool | None = None  # if the file says
    is_bold: bool = False
    is_aligned: bool = True  # False if its cells do not stand in the grid's columns
    after_gap: bool = False
    before: str = "\n"  # what is written between it and the row above

    @cached_property
    def texts(self) -> dict[int, str]:
        """By their columns."""
        return {at: text for at, cell in enumerate(self.cells) if (text := cell.strip(f"{PAGE} "))}

    @property
    def width(self) -> int:
        return max(self.texts, default=-1) + 1

    def origin(self, column: int) -> int:
        """The column of the cell that stands in this one, or spans it."""
        return next((at for at in range(column, 0, -1) if at not in self.covered), 0)

    @property
    def is_note(self) -> bool:
        """A line that stands between a table's rows, and is none of them."""
        if len(self.texts) != 1:
            return not self.texts
        (text,) = self.texts.values()
        return not self.is_aligned or bool(self.covered) or len(text) > _LONGEST_LABEL


class Table(NamedTuple):
    header: range  # of the grid's rows
    body: range


def _is_item(row: Row) -> bool:
    """Lists and numbered clauses are often laid out as tables."""
    marker = LIST_MARKER.match("\t".join(row.texts.values())) if len(row.texts) == 2 else None
    return marker is not None and marker[0].endswith("\t")


def _names_periods(row: Row, below: Row) -> bool:
    first, *others = row.texts.values()
    leads = len(others) > 1 or _PERIOD.fullmatch(first) or _COLUMN_NAME.fullmatch(first)
    return bool(leads) and all(map(_PERIOD.fullmatch, others)) and not any(map(_PERIOD.fullmatch, below.texts.values()))


def _is_set_apart(row: Row, below: Row) -> bool:
    """A form's first label and value may be bold too, and so may the names above two signatures."""
    has_code = any(_DIGIT.search(text) and not _PERIOD.search(text) for text in row.texts.values())
    is_form = (has_code and len(row.texts) == 2) or all(map(_OWN_LABEL.match, below.texts.values()))
    return row.is_bold and not below.is_bold and not is_form


def _is_plainly_header(row: Row, below: Sequence[Row]) -> bool:
    is_named = all(map(_COLUMN_NAME.fullmatch, row.texts.values()))
    return is_named or _is_set_apart(row, below[0]) or _names_periods(row, below[0])


class _Grid:
    def __init__(self, rows: Sequence[Row]) -> None:
        self._rows = rows

    def _below(self, at: int) -> list[Row]:
        return [row for row in self._rows[at + 1 : at + 1 + _ROWS_SEEN] if len(row.texts) > 1]

    def _may_be_header(self, at: int) -> bool:
        row, below = self._rows[at], self._below(at)
        if row.is_header is False or len(row.texts) < 2 or not below or _is_item(row):
            return False
        if any(AMOUNT.fullmatch(text) or ":" in text for text in row.texts.values()):
            return False
        reach = max([row.width, *row.covered])
        if _is_plainly_header(row, below) and any(each.width <= reach + 1 for each in below):
            return True
        if row.width == below[0].width == 2:
            return names_two_columns(row.cells, below[0].cells)
        return below[0].width - row.width in (0, 1) or (row.is_aligned and any(e.width == row.width > 2 for e in below))

    def _header_at(self, at: int) -> range:
        rows = self._rows[at : at + _MOST_HEADER_ROWS + 1]
        stated = len(list(itertools.takewhile(lambda row: row.is_header, rows)))
        return range(at, at + (stated if 0 < stated < len(rows) else self._may_be_header(at)))

    def _opens(self, at: int) -> bool:
        """A line of prose with a wide gap in it does not, unless the next has as many cells."""
        row, below = self._rows[at], self._rows[at + 1 : at + 2]
        if len(row.texts) < 2 or (_is_item(row) and not row.is_header):
            return False
        line = as_row("\t".join(row.cells[: row.width]))
        return bool(row.is_header or (line and line.is_sure)) or any(each.width == row.width for each in below)

    def _ends_headed(self, at: int, header: range, first: Row) -> bool:
        """Whether this row belongs to another table than that header's. `first` is that table's first row of data."""
        row, above, names = self._rows[at], self._rows[at - 1], self._rows[header[-1]]
        if row.texts == self._rows[header[0]].texts:
            return True
        if names.is_header or len(row.texts) < 2:
            return False
        after_break = row.after_gap or len(above.texts) < 2
        if (after_break or row.is_bold) and self._may_be_header(at):
            lacks_figures = any(AMOUNT.fullmatch(first.texts.get(column, "")) for column in row.texts)
            is_titled = above.after_gap and len(above.texts) < 2
            if _is_plainly_header(row, self._below(at)) or (after_break and (lacks_figures or is_titled)):
                return True
        is_like_its_rows = row.width == names.width or names.width >= row.width >= len(row.texts) > names.width / 2
        return after_break and not is_like_its_rows

    def _ends_bare(self, at: int) -> bool:
        row = self._rows[at]
        if len(row.texts) < 2 or _is_item(row):
            return True
        return self._may_be_header(at) and (row.after_gap or (row.is_bold and _is_plainly_header(row, self._below(at))))

    def _table_at(self, at: int) -> Table:
        header, count = self._header_at(at), len(self._rows)
        first = next(iter(self._below(header.stop - 1)), self._rows[at])
        later = range(header.stop + 1, count)
        ends = (end for end in later if (self._ends_headed(end, header, first) if header else self._ends_bare(end)))
        end = next(ends, count)
        while end > header.stop + 1 and self._rows[end - 1].is_note:
            end -= 1
        return Table(header, range(header.stop, end))

    def tables(self) -> Iterator[Table]:
        at = 0
        while at < len(self._rows):
            table = self._table_at(at) if self._opens(at) else None
            if table and table.body.stop - at > 1:
                yield table
                at = table.body.stop
            else:
                at += 1


def find_tables(rows: Sequence[Row]) -> Iterator[Table]:
    return _Grid(rows).tables()


def _is_label_and_value(row: Row, header: Row) -> bool:
    """Totals and terms stand under a table, in whichever column has room."""
    label = row.texts[min(row.texts)]
    if header.is_header or len(row.texts) != 2:
        return False
    is_total = _TOTAL.search(label) and not any(map(_PERIOD.fullmatch, header.texts.values()))
    return (row.width < header.width and label.endswith(":")) or bool(is_total and header.width > 2)


def columns_under(row: Row, header: Row) -> dict[int, int]:
    """For each of a row's cells that has a header, that header's place in its own row."""
    if _is_label_and_value(row, header):
        return {}
    if row.is_aligned and header.is_aligned:
        origins = {at: header.origin(at) for at, text in row.texts.items() if not text.endswith(":")}
        return {at: origin for at, origin in origins.items() if origin in header.texts}
    corner = len(row.texts) - len(header.texts)  # it is often left empty
    return dict(zip([*row.texts][corner:], header.texts, strict=True)) if corner in (0, 1) else {}
