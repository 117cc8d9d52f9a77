"""The labels of a sheet: its checked rows, and their tables' rows."""

import functools
import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ..checks import describe
from ..errors import InputError
from ..fields import Field
from ..sheet.aligning import BY_DECIMAL_MARK, Aligner
from ..sheet.corrections import label_in, support_in
from ..sheet.formats import read_table
from ..sheet.spelling import date_locales
from ..sheet.table import CHECKED, FILE, Row, Table
from ..sheet.tabs import read_tab
from ..values.currencies import in_use
from ..values.equality import comparable
from .data import Example
from .placing import Fields, Found, of_document, of_quotes
from .unquoted import choices_in, of_choice, of_rows


def _in_currency(example: Example, typed: str) -> Example:
    """A person may have corrected the currency, which teaches whose dollars the documents mean."""
    if not (code := typed.strip().upper()) or len(example.values) != 1 or code not in in_use():
        return example
    (value,) = example.values
    return replace(example, values=({"amount": comparable(value), "currency": code},)) if value is not None else example


def _of_cell(table: Table, row: Row, name: str, field: Field, blank: Example, aligner: Aligner) -> Iterator[Found]:
    cell = label_in(table, row, name, field, blank.context, aligner)
    if field.choices:
        yield from of_choice(blank, choices_in(cell, field), support_in(table, row, name, field), aligner)
        return
    try:
        members = aligner.members(cell, field, table.get(row, f"{name}_evidence")) if cell else {}
    except InputError as error:
        raise InputError(f"{describe(cell)} {error}") from None
    currency = table.get(row, f"{name}_currency") if field.type == "money" else ""
    for each in of_quotes(blank, field, members, aligner):
        yield _in_currency(each, currency) if isinstance(each, Example) else each


def _numbers_in(table: Table) -> Sequence[str]:
    return BY_DECIMAL_MARK[table.decimal_mark]


def _dates_in(table: Table, fields: Fields) -> Sequence[str]:
    return date_locales(table.get(row, name) for name in fields if fields[name].type == "date" for row in table.rows)


def _require_columns(table: Table, names: Iterable[str], of: str) -> None:
    if missing := [name for name in names if table.column(name) is None]:
        raise InputError(f"{of} has no column `{missing[0]}`. Add it, or take that field out of `--fields`.")


class _LabelledTab:
    def __init__(self, sheet: Table, name: str, field: Field) -> None:
        self._sheet, self._tab, self._columns = sheet, read_tab(sheet, name), dict(field.columns)
        _require_columns(self._tab, self._columns if self._tab.rows else (), f"The table `{name}` of {sheet.file}")
        self._dates, self._by_file = _dates_in(self._tab, self._columns), defaultdict[str, list[Row]](list)
        for row in self._tab.rows:
            if self._tab.get(row, FILE):
                self._by_file[os.path.realpath(self._tab.path_of(row))].append(row)
            elif any(self._tab.get(row, each) for each in self._columns):
                raise InputError(
                    f"The table `{name}` of {sheet.file}, row {row.number}: `{FILE}` is empty. Name the document."
                )

    def labels(self, row: Row, name: str, field: Field, blank: Example, aligner: Aligner) -> Iterator[Found]:
        sheet, tab, rows = self._sheet, self._tab, self._by_file[os.path.realpath(self._sheet.path_of(row))]
        count = label_in(sheet, row, name, field, blank.context, aligner) if sheet.has(name) else ""
        if count.strip("0") and not rows:
            raise InputError(f"the cell says {count}, but this document has no rows. Add them, or empty the cell.")
        cells = ({column: tab.get(each, column) for column in self._columns} for each in rows)
        yield of_rows(blank, cells, self._dates, _numbers_in(tab))


def of_sheet(file: Path, fields: Fields | None, locale: str | None) -> Iterator[Found]:
    table = read_table(file)
    if not fields:
        raise InputError(f"{file} is a sheet, which does not hold its questions. Give `--fields`.")
    _require_columns(table, (name for name, field in fields.items() if not field.columns), str(file))
    tabs = {name: _LabelledTab(table, name, field) for name, field in fields.items() if field.columns}
    rows, unclear = [row for row in table.rows if table.is_checked(row)], table.unclear_marks()
    yield from unclear
    if not rows and not unclear:
        raise InputError(f"No row of {file} is marked in `{CHECKED}`. Put an x there in each row that is right.")
    aligner_for = functools.partial(Aligner, dates=_dates_in(table, fields), numbers=_numbers_in(table), locale=locale)

    def label(row: Row, name: str, *about: Any) -> Iterator[Found]:
        return tabs[name].labels(row, name, *about) if name in tabs else _of_cell(table, row, name, *about)

    for row in rows:
        at, article = f"{file}, row {row.number}", table.get(row, FILE)
        if article:
            yield from of_document(at, article, table.path_of(row), fields, aligner_for, functools.partial(label, row))
        else:
            yield f"{at}: `{FILE}` is empty. Name the document."
