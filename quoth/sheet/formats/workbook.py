"""A sheet as one tab of an XLSX workbook. Only the cells that change are touched."""

import copy
import datetime
import io
import re
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any
from unittest import mock
from urllib.parse import quote

import openpyxl
from openpyxl.cell.cell import ILLEGAL_CHARACTERS_RE, MergedCell
from openpyxl.packaging.relationship import RelationshipList
from openpyxl.styles import Font, PatternFill
from openpyxl.utils import get_column_letter

from ...errors import InputError
from ...files.escaping import MOST_DIGITS
from ..table import (
    FILE,
    HEADINGS,
    MISREAD_BOM,
    RECORD,
    Cell,
    Row,
    Table,
    as_utf8,
    heading_of,
    is_header,
    not_a_sheet,
    text_of,
)

_SHADE, _LINK = PatternFill("solid", fgColor="FFFFEB9C"), Font(name="Calibri", size=11, color="FF0563C1", u="single")
_EXACT_DIGITS, _MOST_LINKS, _FIRST_DAY = 15, 65_000, "1900-03-01"  # Excel's limits
_OWN_FORMATS = ("General", "@", "0", "0.00########", "yyyy-mm-dd")
# What openpyxl leaves out when it saves.
_UNKEPT_PARTS = re.compile(
    "slicer|timeline|threadedComment|ctrlProp|activeX|embeddings|featureProperty|richData|connections"
)
_SHAPE = re.compile(rb"<(?:\w+:)?(?:sp|cxnSp|grpSp)[ >]")


def _relationship(relationships: Any, key: str) -> Any:
    """openpyxl's own lookup walks the whole list, once for each row's link."""
    if key not in (known := vars(relationships).setdefault("_by_id", {})):
        known |= {each.Id: each for each in relationships}
    return known[key]


def _load(file: Path, data: bytes, **options: bool) -> tuple[Any, bool]:
    """And whether openpyxl understood all of it."""
    try:
        with (
            warnings.catch_warnings(record=True) as complaints,
            mock.patch.object(RelationshipList, "get", _relationship, create=True),
        ):
            warnings.simplefilter("always")
            book = openpyxl.load_workbook(io.BytesIO(data), **options)
    except Exception:  # it lets through whatever zipfile and the XML parser raise
        raise InputError(f"{file} is no XLSX workbook, is damaged, or has a password. Save it as XLSX.") from None
    return book, not any(re.search("will be (removed|lost)|dropped", str(each.message)) for each in complaints)


def _has_unkept_parts(data: bytes) -> bool:
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        names = package.namelist()
        drawings = (package.read(name) for name in names if re.fullmatch(r"xl/drawings/\w+\.xml", name))
        return any(map(_UNKEPT_PARTS.search, names)) or any(map(_SHAPE.search, drawings))


def _shown(value: Any) -> str:
    if isinstance(value, datetime.datetime):
        return value.isoformat(" ").removesuffix(" 00:00:00")
    if value is None or isinstance(value, int | float | datetime.date | datetime.time | datetime.timedelta):
        return text_of(value)
    return "'" + text.removeprefix("'") if (text := str(value).strip()) else ""  # one made from a CSV has its own


def _header_number(tab: Any, headings: Sequence[str]) -> int | None:
    rows = enumerate(tab.iter_rows(max_row=min(tab.max_row, 1000), values_only=True), 1)
    return next((number for number, values in rows if is_header((str(e) for e in values if e), headings)), None)


class WorkbookTable(Table):
    def __init__(self, file: Path, data: bytes, headings: Sequence[str] = HEADINGS) -> None:
        self._data = data
        if not data:
            self._book, self.keeps_all = openpyxl.Workbook(), True
            self._book.remove(self._book.active)
            self._add_tab(file, "Documents")
            return
        self._book, understood = _load(file, data, rich_text=True)
        self.keeps_all = understood and not _has_unkept_parts(data)
        for tab in self._book.worksheets:
            if number := _header_number(tab, headings):
                self._open_tab(file, tab, number)
                return
        raise not_a_sheet(file, headings)

    def other_tab(self, title: str) -> "WorkbookTable | None":
        """Of the same workbook, which `to_bytes` of either saves."""
        tab = next((each for each in self._book.worksheets if each.title.casefold() == title.casefold()), None)
        if tab is None:
            return None
        if tab is self._tab or not (number := _header_number(tab, (FILE,))):
            raise InputError(f"{self.file} has a tab named {tab.title} that is not for rows. Rename it.")
        (other := copy.copy(self))._open_tab(self.file, tab, number)
        return other

    def new_tab(self, title: str) -> "WorkbookTable":
        (other := copy.copy(self))._add_tab(self.file, title)
        return other

    def _add_tab(self, file: Path, title: str) -> None:
        self._tab = self._book.create_sheet(title)
        self._tab.freeze_panes = "B2"
        super().__init__(file, [], [], 1)

    def _open_tab(self, file: Path, tab: Any, header_number: int) -> None:
        self._tab = tab
        vars(self).pop("decimal_mark", None)
        self._mend_encoding()
        grid = self._values(file, self._data)[header_number - 1 :]
        while not any(grid[-1]):  # formatted, and empty
            grid.pop()
        width = max(at for cells in grid for at, text in enumerate(cells, 1) if text)
        rows = [Row(number, cells[:width]) for number, cells in enumerate(grid[1:], header_number + 1)]
        super().__init__(file, [each.removeprefix("'") for each in grid[0][:width]], rows, header_number)

    def _mend_encoding(self) -> None:
        """Of a workbook that was made from a CSV."""
        first = self._tab.cell(1, 1)
        if isinstance(first.value, str):
            if first.value.startswith(MISREAD_BOM):
                for cell in (cell for cells in self._tab.iter_rows() for cell in cells if cell.data_type == "s"):
                    if isinstance(cell.value, str):
                        cell.value, cell.data_type = as_utf8(cell.value), "s"
            if first.value != heading_of(first.value):
                first.value = heading_of(first.value)

    def _values(self, file: Path, data: bytes) -> list[list[str]]:
        """A formula counts as its result, if the workbook has stored one."""
        grid = [list(map(_shown, values)) for values in self._tab.iter_rows(values_only=True)]
        formulas = [cell for cells in self._tab.iter_rows() for cell in cells if cell.data_type == "f"]
        results = _load(file, data, data_only=True)[0][self._tab.title] if formulas else None
        for cell in formulas:
            if results and (result := results.cell(cell.row, cell.column).value) is not None:
                grid[cell.row - 1][cell.column - 1] = _shown(result)
        return grid

    def _write_heading(self, at: int, name: str) -> str:
        self._store(heading := self._tab.cell(self._header_number, at + 1), name)
        heading.font, column = Font(name="Calibri", size=11, bold=True), get_column_letter(at + 1)
        if not any(each.min and each.min <= at + 1 <= each.max for each in self._tab.column_dimensions.values()):
            self._tab.column_dimensions[column].width = max(len(name) + 3, 16)
            self._tab.column_dimensions[column].hidden = name == RECORD
        return name

    def _store(self, target: Any, value: Any, number_format: str = "General") -> None:
        if isinstance(target, MergedCell):
            raise InputError(f"{self.file}: the cell {target.coordinate} is merged with another. Unmerge it.")
        own_format = target.number_format in _OWN_FORMATS
        if isinstance(value, str):
            text = ILLEGAL_CHARACTERS_RE.sub(" ", value).encode(errors="backslashreplace").decode()
            target.value, target.data_type = "'" * text.startswith("'") + text, "s"  # never a formula
        else:
            target.value = value
        if own_format and target.number_format != number_format:
            target.number_format = number_format

    def _write(self, row: Row, at: int, cell: Cell) -> str:
        target, value = self._tab.cell(row.number, at + 1), cell.flat
        if isinstance(value, int | float):
            digits = len(text_of(value).removesuffix(".0").replace(".", "").lstrip("-0"))
            in_full = "General" if digits <= MOST_DIGITS else "0.00########" if value % 1 else "0"
            self._store(target, *((value, in_full) if digits <= _EXACT_DIGITS else (text_of(value), "@")))
        elif value and cell.kind == "date" and value >= _FIRST_DAY:
            self._store(target, datetime.date.fromisoformat(value), "yyyy-mm-dd")
        else:  # formatted as text, it stays text when someone corrects it; Excel cannot show a long one so
            self._store(target, value, "@" if value and len(value) < 256 else "General")
        if at == self.column(FILE) and row.number <= _MOST_LINKS:
            path = Path(str(value))
            target.hyperlink, target.font = path.as_uri() if path.is_absolute() else quote(path.as_posix()), _LINK
        return _shown(target.value)

    def remove_rows(self, rows: Sequence[Row]) -> None:
        """Those below move up, with their links."""
        tab, gone, number = self._tab, {row.number for row in rows}, self._header_number
        if not gone:
            return
        end, right = self.rows[-1].number, get_column_letter(tab.max_column)
        super().remove_rows(rows)
        for number, row in enumerate(self.rows, self._header_number + 1):
            if number != row.number:
                tab.move_range(f"A{row.number}:{right}{row.number}", rows=number - row.number, translate=True)
                row.number = number
                if link := (cell := tab.cell(number, (self.column(FILE) or 0) + 1)).hyperlink:
                    link.ref = cell.coordinate
        tab.delete_rows(number + 1, end - number)

    def shade(self, row: Row, name: str, doubtful: bool) -> None:
        """A colour that someone has given the cell stays."""
        if (at := self.column(name)) is not None:
            target = self._tab.cell(row.number, at + 1)
            if doubtful and not target.fill.fill_type:
                target.fill = _SHADE
            elif not doubtful and target.fill.fill_type == "solid" and target.fill.fgColor.rgb == _SHADE.fgColor.rgb:
                target.fill = PatternFill()

    def without_rows(self) -> None:
        return None

    def snapshot(self, row: Row) -> None:
        return None

    def to_bytes(self) -> bytes:
        self._book.save(content := io.BytesIO())
        return content.getvalue()
