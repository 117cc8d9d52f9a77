"""A table's rows: a tab of the workbook, or a file beside any other sheet.

A document's rows are replaced together, and only while nobody has changed, added or removed one.
"""

import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path

from ..errors import InputError
from ..fields import Field, plain
from ..files.output import Output, Work
from ..results import Answer
from ..results import Rows as Found
from .appending import Appender
from .cells import SUFFIXES, cells_of, columns_of, doubt_about, warnings_of
from .digests import digest
from .formats import FORMATS, read_table
from .formats.workbook import WorkbookTable
from .notes import find_notes
from .record import Entry, Origin, Record
from .rows import Rows, date_order
from .table import DOUBTFUL, FILE, NOTES, RECORD, Cell, Row, Table

_LONGEST_TITLE = 31  # Excel's limit
KeyOf = Callable[[Table, Row], str]  # the same for two spellings of a row's `file`


def title_of(name: str) -> str:
    """One that any workbook and any folder allows, and that no other name has."""
    safe = re.sub(r"[^\w -]", "_", name).strip()
    is_fine = safe == name and len(name) <= _LONGEST_TITLE and plain(name) not in ("documents", "history")
    return name if is_fine else f"{safe[: _LONGEST_TITLE - 7]} {digest(name)}"


def path_beside(sheet: Path, name: str) -> Path:
    return sheet.with_name(f"{sheet.stem}.{title_of(name)}{sheet.suffix}")


def read_tab(sheet: Table, name: str) -> Table:
    """For labels."""
    found: Table | None
    if isinstance(sheet, WorkbookTable):
        found, where = sheet.other_tab(title_of(name)), f"no tab named {title_of(name)}"
    else:
        beside = path_beside(sheet.file, name)
        found, where = read_table(beside, (FILE,)) if beside.exists() else None, f"no {beside.name} beside it"
    if found is None:
        raise InputError(f"{sheet.file} has {where}. Add that, with `{FILE}` and the columns of `{name}`.")
    return found


def tab_header(name: str, field: Field) -> list[str]:
    own = [
        each
        for column, kind in field.columns
        for each in columns_of(column, kind)
        if each not in (f"{column}_evidence", f"{column}_page")
    ]
    own.sort(key=lambda each: each.endswith("_score") and each not in dict(field.columns))
    header = [FILE, DOUBTFUL, *own, f"{name}_page", NOTES, RECORD]
    if twice := [each for at, each in enumerate(header) if plain(each) in map(plain, (*header[:at], "checked"))]:
        raise InputError(f"The rows of `{name}` would have two columns named `{twice[0]}`. Rename that column.")
    return header


def _row_as_work(field: Field, row: Mapping[str, Answer]) -> Work:
    cells = answers_as_work(dict(field.columns), {name: [cell] for name, cell in row.items()})
    for each in cells.values():
        each["cells"].pop("_evidence", None)
    return {"fields": cells, "page": next((cell.page for cell in row.values() if cell.page), None)}


def answers_as_work(fields: Mapping[str, Field], answers: Mapping[str, Sequence[Answer]]) -> dict[str, Work]:
    """Each field's cells, doubt and warnings, and a table's rows."""
    work = dict[str, Work]()
    for name, warnings in warnings_of(answers).items():
        found = answers[name]
        work[name] = {"cells": cells_of(fields[name], found), "doubt": doubt_about(found), "warnings": warnings}
        if isinstance(found[0], Found):
            work[name]["rows"] = [_row_as_work(fields[name], row) for row in found[0].rows]
    return work


class Tab:
    def __init__(self, table: Table, name: str, field: Field, key_of: KeyOf) -> None:
        self.table, self._name, self._columns = table, name, dict(field.columns)
        self._header = tab_header(name, field)
        new = [column for column in self._columns if not table.has(column)]
        own = (each for column in new for each in columns_of(column, self._columns[column]) if each in self._header)
        table.add_columns([*own, NOTES, RECORD] if table.header else self._header)
        self._rows, self._by_file = Rows(table, self._columns, date_order(table, self._columns)), dict[str, list[Row]]()
        for row in table.rows:
            if table.get(row, FILE):
                self._by_file.setdefault(key_of(table, row), []).append(row)

    @property
    def keys(self) -> Iterable[str]:
        return self._by_file.keys()

    def _has_additions(self, row: Row, record: Record) -> bool:
        """Whether a person has typed a note, or filled a column of their own."""
        table = self.table
        if len("".join(table.get(row, NOTES).split())) > len(
            "".join("".join(find_notes(table, row, record.all_notes)).split())
        ):
            return True
        known = {table.column(each) for each in self._header if each not in self._columns}
        filled = (table.header[at] for at, cell in enumerate(row.cells) if cell.strip() and at not in known)
        return not all(any(record.get(each.removesuffix(suffix)) for suffix in SUFFIXES) for each in filled)

    def _is_quoths(self, row: Row, count: int) -> bool:
        record = Record.of(self.table, row)
        entries = ((name, entry) for name in self._columns if (entry := record.get(name)))
        is_whole = (whole := record.get(FILE)) is not None and whole.cells == (str(count),)
        return (
            is_whole
            and all(self._rows.is_quoths(row, *each) for each in entries)
            and not self._has_additions(row, record)
        )

    def is_edited(self, key: str) -> bool:
        rows = self._by_file.get(key, [])
        return not all(self._is_quoths(row, len(rows)) for row in rows)

    def lacks(self, key: str, origin: Origin, *, has_rows: bool) -> bool:
        """Whether a document's rows are missing, or are Quoth's own and stale."""
        if not (rows := self._by_file.get(key)):
            return has_rows
        entry = Record.of(self.table, rows[0]).get(FILE)
        return entry is not None and entry.origin != origin and not self.is_edited(key)

    def fill(self, work: Sequence[Work]) -> None:
        latest = {each["key"]: each for each in work}.values()
        due = [e for e in latest if self.lacks(e["key"], Origin(*e["origin"]), has_rows=bool(e["rows"]))]
        self.table.remove_rows([row for each in due for row in self._by_file.pop(each["key"], ())])
        for each in due:
            for found in each["rows"]:
                self._by_file.setdefault(each["key"], []).append(row := self.table.add_row())
                fields = {name: cell | {"origin": each["origin"]} for name, cell in found["fields"].items()}
                self._rows.fill(row, {"file": each["file"], "fields": fields, "notes": []})
                self.table.put(row, f"{self._name}_page", Cell(found["page"]))
                (record := Record.of(self.table, row))[FILE] = Entry(Origin(*each["origin"]), (str(len(each["rows"])),))
                record.save(self.table, row)


class FileBeside:
    """It is saved as the sheet is, so a person may have it open too."""

    def __init__(self, sheet: Path, name: str, field: Field, key_of: KeyOf, tell: Callable[[str], None]) -> None:
        self.file, self._about = path_beside(sheet, name), (name, field, key_of)
        self.output = Output(self.file, self, tell)
        self._parsed: tuple[bytes, Tab] | None = None
        self._appender: Appender | None = None

    def tab_of(self, data: bytes) -> Tab:
        if not self._parsed or self._parsed[0] != data:
            try:
                table = FORMATS[self.file.suffix.lower()](self.file, data if data.strip() else b"", (FILE,))
            except InputError as error:
                raise InputError(f"{error} It was left as it is. Or choose another `--out`.") from None
            self._parsed = data, Tab(table, *self._about)
        return self._parsed[1]

    @property
    def tab(self) -> Tab:
        """As it was last read or saved."""
        return self._parsed[1] if self._parsed else self.tab_of(self.output.read())

    def count_rows(self, data: bytes) -> int:
        return len(self.tab_of(data).table.rows)

    def merged(self, data: bytes, work: Sequence[Work]) -> bytes:
        def fill(table: Table) -> None:
            Tab(table, *self._about).fill(work)

        if self._appender and (content := self._appender.appended(data, work, fill)):
            self._parsed = None
            return content
        tab, self._parsed = self.tab_of(data), None  # one that Ctrl-C left half filled must not be used again
        tab.fill(work)
        if tab.table.changed:
            data, tab.table.changed = tab.table.to_bytes(), False
            self._appender = Appender(data, tab.table, tab.keys)
        self._parsed = data, tab
        return data
