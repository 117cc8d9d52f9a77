"""A review as a sheet: what a person checked, and the model's answers for the rest."""

import io
import zipfile
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from ..annotations.labels import Label, rows_of
from ..annotations.store import Store, checked_in
from ..fields import Field
from ..files.output import Work
from ..results import CHOICE, TABLE, Answer, Evidence, Rows
from ..sheet.cells import header_for
from ..sheet.formats import FORMATS
from ..sheet.formats.lines import JsonTable
from ..sheet.formats.workbook import WorkbookTable
from ..sheet.notes import FAILED, NOT_READ, change_notes, mark, set_doubt
from ..sheet.table import CHECKED, FILE, RECORD, Cell, Row, Table
from ..sheet.tabs import answers_as_work, path_beside, tab_header, title_of
from .catalog import Catalog, Entry
from .suggesting import still_true

_STEM, _BATCH = "results", 500


class Download(NamedTuple):
    name: str
    content: bytes


def _answer(label: Label | None, field: Field) -> Answer:
    """A person's, so it is sure."""
    kind = CHOICE if field.choices else field.type or "text"
    if label is None:
        return Answer("", 1, 0, 0, type=kind, accepted=True)
    place = label.place
    evidence = Evidence(place.quote, *place.span) if place and field.choices else None
    value = label.text if field.choices else label.value
    return Answer(
        label.text,
        1,
        0,
        0,
        evidence=evidence,
        type=kind,
        value=value,
        page=place.page if place else None,
        accepted=True,
    )


def _answers(labels: Sequence[Label], field: Field) -> list[Answer]:
    if not field.columns:
        return [_answer(each, field) for each in {e.meaning: e for e in labels}.values()] or [_answer(None, field)]
    cells = [{name: _answer(row.get(name), column) for name, column in field.columns} for row in rows_of(labels)]
    return [Rows.of(cells) if cells else Rows("", 1, 0, 0, type=TABLE)]


def _checked_work(checked: Mapping[str, Sequence[Label]], fields: Mapping[str, Field]) -> dict[str, Work]:
    work = answers_as_work(fields, {name: _answers(labels, fields[name]) for name, labels in checked.items()})
    for name in (name for name, labels in checked.items() if not labels):
        del work[name]["cells"]["_evidence"]  # a model's nearest passage
    return work


def _add_row(table: Table, name: str, work: Mapping[str, Work]) -> Row:
    table.put_text(row := table.add_row(), FILE, name)
    for field, each in work.items():
        for suffix, cell in each["cells"].items():
            table.put(row, field + suffix, Cell(*cell))
        set_doubt(table, row, field, each["doubt"])
        change_notes(table, row, add=each["warnings"])
    return row


def _entries(catalog: Catalog, states: Iterable[str]) -> Iterator[Entry]:
    after = ""
    while batch := catalog.page(states, "", after, _BATCH):
        yield from batch
        after = batch[-1].name


class _Sheet:
    """It has no `quoth` column, so `extract` takes every cell for a person's, and writes over none."""

    def __init__(self, suffix: str, fields: Mapping[str, Field]) -> None:
        self._file, self._fields = Path(_STEM + suffix), fields
        self._table, self._tabs = FORMATS[suffix](self._file, b""), dict[str, Table]()
        self._table.add_columns(each for each in header_for(fields) if each != RECORD)
        for name, field in ((name, field) for name, field in fields.items() if field.columns):
            book = self._table if isinstance(self._table, WorkbookTable) else None
            self._tabs[name] = (
                book.new_tab(title_of(name)) if book else FORMATS[suffix](path_beside(self._file, name), b"")
            )
            self._tabs[name].add_columns(each for each in tab_header(name, field) if each != RECORD)

    def add(self, entry: Entry, checked: Mapping[str, Sequence[Label]], reading: Work | None) -> None:
        found = still_true(reading["fields"], self._fields) if reading else {}
        found = {name: each for name, each in found.items() if name not in checked}
        work = {name: each["sheet"] for name, each in found.items() if "sheet" in each}
        work |= _checked_work(checked, self._fields)
        row = _add_row(self._table, entry.name, {name: work[name] for name in self._fields if name in work})
        notes = (
            [f"{FAILED}{entry.error}"] if entry.error else [mark(NOT_READ, e) for e in self._fields if e not in work]
        )
        notes += [each["error"] for each in found.values() if "error" in each]
        change_notes(self._table, row, add=filter(None, [*notes, (reading or {}).get("warning")]))
        if len(checked) == len(self._fields):
            self._table.put(row, CHECKED, Cell(True if isinstance(self._table, JsonTable) else "x"))
        for name, tab in self._tabs.items():
            for each in work.get(name, {}).get("rows", ()):
                tab.put(_add_row(tab, entry.name, each["fields"]), f"{name}_page", Cell(each["page"]))

    def download(self) -> Download:
        """A table's rows are a file of their own, but for a workbook, so those come zipped."""
        if isinstance(self._table, WorkbookTable) or not self._tabs:
            return Download(self._file.name, self._table.to_bytes())
        with zipfile.ZipFile(packed := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
            for table in (self._table, *self._tabs.values()):
                archive.writestr(table.file.name, table.to_bytes())
        return Download(f"{_STEM}.zip", packed.getvalue())


def export(store: Store, catalog: Catalog, states: Sequence[str], suffix: str) -> Download:
    """A row for each file in these states, named from the folder."""
    sheet = _Sheet(suffix, fields := store.fields())
    for entry in _entries(catalog, states):
        checked = checked_in(store.cells(entry.digest), fields) if entry.digest else {}
        sheet.add(entry, checked, catalog.reading(entry))
    return sheet.download()
