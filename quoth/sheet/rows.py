"""Which cells of a row are Quoth's to write, and writing them. No cell of a person's is written over."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from ..fields import Field
from ..files.output import Work
from .aligning import meanings
from .cells import SUFFIXES, columns_of
from .digests import cell_digest, note_digest, value_digest
from .notes import CHANGES, FAILED, NOT_CHECKED, NOT_READ, UNKNOWN, change_notes, find_notes, mark, set_doubt
from .record import Entry, Origin, Record
from .spelling import date_locales, number_in
from .table import FILE, NOTES, Cell, Row, Table

_THE_ANSWER = ("", "_currency", "_iso")  # an edit to any of these is a correction


def _date_digests(cell: str, locales: Sequence[str]) -> set[str]:
    """Of its one day of the year. There are two if it does not show its century."""
    dates = meanings(cell, "date", locales)
    return set(map(value_digest, dates)) if len({str(each)[2:] for each in dates}) == 1 else set()


def date_order(table: Table, fields: Mapping[str, Field]) -> Sequence[str]:
    """As locales. Where no date shows it, several that are what Quoth wrote in one order, and none in the other, do."""
    cells = ((row, name) for name, field in fields.items() if field.type == "date" for row in table.rows)
    dates = [(row, name, cell) for row, name in cells if (cell := table.get(row, name)) and not cell[:4].isdecimal()]
    locales, votes = date_locales(cell for *_, cell in dates), list[str]()
    for row, name, cell in dates if len(locales) > 1 else ():
        if entry := Record.of(table, row).get(name):
            fitting = [each for each in locales if _date_digests(cell, [each]) & set(entry.cells)]
            votes += fitting if len(fitting) == 1 else []
    return votes[:1] if len(votes) > 1 and len(set(votes)) == 1 else locales


class Rows:
    def __init__(
        self,
        table: Table,
        fields: Mapping[str, Field],
        dates: Sequence[str],
        has_edited_rows: Callable[[Row, str], bool] = lambda *_: False,
    ) -> None:
        """`has_edited_rows` is asked of a table's field, whose rows stand elsewhere."""
        self._table, self._fields, self._dates, self._has_edited_rows = table, fields, dates, has_edited_rows

    def _holds(self, row: Row, name: str, suffix: str, entry: Entry) -> bool:
        """Whether a cell is what Quoth wrote, in any spelling."""
        table, written = self._table, entry.cells[SUFFIXES.index(suffix)]
        cell = table.get(row, name + suffix)
        if not table.has(name + suffix) or cell_digest(suffix, cell) == written:
            return True
        number = number_in(cell, table.decimal_mark)
        if value_digest(cell) == written or (number is not None and value_digest(number) == written):
            return True
        return not suffix and written in _date_digests(cell, self._dates)

    def is_quoths(self, row: Row, name: str, entry: Entry) -> bool:
        known = len(entry.cells) == len(SUFFIXES) and self._table.is_checked(row) is False
        if self._fields[name].columns and self._has_edited_rows(row, name):
            return False
        return known and all(
            self._holds(row, name, each, entry) for each in _THE_ANSWER if self._wrote(entry, name, each)
        )

    def _wrote(self, entry: Entry, name: str, suffix: str) -> bool:
        """Whether the column belongs to the field, as it is or as it was."""
        return bool(entry.cells[SUFFIXES.index(suffix)]) or name + suffix in columns_of(name, self._fields[name])

    def to_read(self, row: Row, origins: Mapping[str, Origin]) -> list[str]:
        """The fields that were never read, and those that are stale and still Quoth's."""
        record = Record.of(self._table, row)

        def is_due(name: str) -> bool:
            if (entry := record.get(name)) is None:
                return not record.was_read(self._table, row, name)
            return entry.origin != origins[name] and self.is_quoths(row, name, entry)

        return list(filter(is_due, origins))

    def fill(self, row: Row, work: Work) -> None:
        table, record = self._table, Record.of(self._table, row)
        if not table.get(row, FILE):
            table.put_text(row, FILE, work["file"])
        found = {name: each for name, each in work["fields"].items() if name in self._fields}
        if not (due := self.to_read(row, {name: Origin(*each["origin"]) for name, each in found.items()})):
            return
        if not record and table.get(row, NOTES).startswith(FAILED) and sum(bool(c.strip()) for c in row.cells) == 2:
            table.put_text(row, NOTES, "")
        self._adopt(row, record, {name: Origin(*found[name]["origin"]) for name in found if name not in due})
        earlier, notes, marks = record.all_notes, list[str](work["notes"]), list[str]()
        for name in due:
            if "cells" in found[name]:
                self._write(row, record, name, found[name])
                notes += found[name]["warnings"]
            elif entry := record.get(name):  # the old answer is better than none
                self._note_change(row, record, name, entry, Origin(*found[name]["origin"]))
            elif found[name]["failed_alone"]:
                marks.append(mark(NOT_READ, name))
        record.notes = tuple(map(note_digest, work["notes"]))
        change_notes(table, row, add=[*marks, *notes], remove=find_notes(table, row, earlier - record.all_notes))
        record.save(table, row)

    def _write(self, row: Row, record: Record, name: str, found: Work) -> None:
        table, entry, origin = self._table, record.get(name), Origin(*found["origin"])
        if entry and entry.origin.question != origin.question:  # a new type may need a column of its own
            table.add_columns(name + each for each in _THE_ANSWER if each in found["cells"])
        written = []
        for at, suffix in enumerate(SUFFIXES):
            cell, column = Cell(*found["cells"].get(suffix, ())), name + suffix
            if table.get(row, column) and not (entry and self._holds(row, name, suffix, entry)):
                written.append(entry.cells[at] if entry else "")
                continue
            table.put(row, column, cell)
            is_value = cell.kind == "date" or isinstance(cell.flat, int | float)
            written.append(value_digest(cell.flat or 0) if is_value else cell_digest(suffix, table.get(row, column)))
        record[name] = Entry(origin, tuple(written), warnings=tuple(map(note_digest, found["warnings"])))
        set_doubt(table, row, name, found["doubt"])
        unseen = [] if table.is_checked(row) is False else [mark(NOT_CHECKED, name)]
        change_notes(table, row, add=unseen, remove=_marks(name, (NOT_READ, *CHANGES)))

    def review(self, row: Row, origins: Mapping[str, Origin]) -> None:
        """Gives a note for each field that stays, although it is stale or may be."""
        record = Record.of(self._table, row)
        changed = self._adopt(row, record, origins)
        for name, origin in origins.items():
            entry = record.get(name)
            if not entry or origin == (entry.noted or entry.origin):
                continue
            if origin == entry.origin or not self.is_quoths(row, name, entry):
                self._note_change(row, record, name, entry, origin)
                changed = True
        if changed:
            record.save(self._table, row)

    def _adopt(self, row: Row, record: Record, origins: Mapping[str, Origin]) -> bool:
        """Starts to follow the fields that a person or an earlier release filled in. Returns whether there were any."""
        table, had_record = self._table, bool(record)
        names = [name for name in origins if not record.get(name) and record.was_read(table, row, name)]
        for name in names:
            record[name] = Entry(origins[name])
        if names:
            unknown = not had_record or any(table.get(row, f"{name}_score") for name in names)
            change_notes(table, row, add=[UNKNOWN] * unknown, remove=(mark(NOT_READ, name) for name in names))
        return bool(names)

    def _note_change(self, row: Row, record: Record, name: str, entry: Entry, origin: Origin) -> None:
        """Names the first change that has had no note. A note goes when its change is undone."""
        steps = list(zip(CHANGES, entry.origin, entry.noted or entry.origin, origin, strict=True))
        new = [change for change, read, noted, now in steps if now not in (read, noted)]
        undone = [change for change, read, noted, now in steps if now == read != noted]
        record[name] = replace(entry, noted=None if origin == entry.origin else origin)
        change_notes(self._table, row, add=_marks(name, new[:1]), remove=_marks(name, undone))


def _marks(name: str, states: Iterable[str]) -> list[str]:
    return [mark(state, name) for state in states]
