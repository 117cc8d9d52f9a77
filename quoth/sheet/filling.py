"""Adding a run's answers to a sheet."""

import functools
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ..errors import InputError
from ..fields import Field
from ..files.output import Output, Work
from ..files.resuming import key_of
from ..results import Answer
from .aligning import EITHER
from .appending import Appender
from .cells import columns_of, header_for
from .formats import FORMATS
from .formats.delimited import CsvTable
from .formats.workbook import WorkbookTable
from .notes import FAILED, NOT_READ, change_notes, mark
from .origins import file_digest, question_digest
from .record import Origin, Record
from .redoing import RowCache
from .rows import Rows, date_order
from .table import FILE, NOTES, RECORD, Row, Table, name_of
from .tabs import FileBeside, Tab, answers_as_work, tab_header, title_of


@dataclass(frozen=True)
class Extracted:
    file: Path
    digest: str  # of the file, from just before it was read
    warning: str | None = None  # the file's
    answers: Mapping[str, Sequence[Answer] | Exception] = field(default_factory=dict)
    error: Exception | None = None  # of the whole document


def _key(path: Path) -> str:
    return key_of(str(path), "")[0]


def _identity(work: Work) -> int:
    return hash(repr(work))


class Sheet:
    """`models` has a digest for each field, and `tell` gets what the person must know."""

    def __init__(
        self, file: Path, fields: Mapping[str, Field], models: Mapping[str, str], tell: Callable[[str], None]
    ) -> None:
        if file.suffix.lower() not in FORMATS:
            raise InputError(f"`--out` must end in {' or '.join(FORMATS)}, but it is {file}.")
        self._file, self._fields, self._header, self._tell = file, fields, header_for(fields), tell
        self._questions, self.models = {name: question_digest(each) for name, each in fields.items()}, models
        self.output = Output(file, self, tell)
        self._tables = {name: each for name, each in fields.items() if each.columns and tab_header(name, each)}
        beside = {} if FORMATS[file.suffix.lower()] is WorkbookTable else self._tables
        self._beside = {name: FileBeside(file, name, each, self._key_of, tell) for name, each in beside.items()}
        self.output.companions = [each.output for each in self._beside.values()]
        self._tabs: tuple[Table | None, dict[str, Tab]] = None, {}  # of a workbook
        self._passed_on = set[tuple[int, str]]()  # the work that a file beside it has been given
        self._digests: dict[str, str] = {}  # of the run's files
        self._keys: dict[str, str] = {}  # by the `file` cell, since each costs several looks at the disk
        self._parsed: tuple[bytes, Table] | None = None
        self._cache = RowCache()
        self._dates: Sequence[str] = EITHER
        self._own = b""  # the last content that was made here
        self._appender: Appender | None = None
        self._reviewed: Mapping[str, str] | None = None  # the `models` for which it has its notes

    def _blank(self) -> Table:
        (table := FORMATS[self._file.suffix.lower()](self._file, b"")).add_columns(self._header)
        return table

    def _parse(self, data: bytes) -> Table:
        kind = FORMATS[self._file.suffix.lower()]
        if not data.strip() or (kind is CsvTable and self._blank().to_bytes().startswith(data)):
            return self._blank()
        try:
            table = (kind is CsvTable and CsvTable.without_torn_row(self._file, data)) or kind(self._file, data)
            if not table.header:
                return self._blank()
            new = [name for name in self._fields if not table.has(name)]
        except InputError as error:
            raise InputError(f"{error} It was left as it is. Or choose another `--out`.") from None
        if not table.has(RECORD):  # so that durations which are read from now on can be told from their days
            table.add_columns(
                f"{name}_iso" for name in self._fields if self._fields[name].type == "duration" and name not in new
            )
        table.add_columns([*(each for name in new for each in columns_of(name, self._fields[name])), NOTES, RECORD])
        for row in table.rows if new else ():
            if table.get(row, FILE) and not table.get(row, NOTES).startswith(FAILED):
                change_notes(table, row, add=(mark(NOT_READ, name) for name in new))
        return table

    def _table(self, data: bytes) -> Table:
        if not self._parsed or self._parsed[0] != data:
            self._parsed = None  # so that two are not held at once
            self._parsed = data, self._parse(data)
            if data != self._own:  # the dates that show the order may be the first to be written anew
                self._dates = date_order(self._parsed[1], self._fields)
        return self._parsed[1]

    def _key_of(self, table: Table, row: Row) -> str:
        name = table.get(row, FILE)
        return self._keys.get(name) or self._keys.setdefault(name, _key(table.path_of(row)))

    def _by_file(self, table: Table) -> dict[str, list[Row]]:
        """A file's first row, and any copies of it."""
        rows: dict[str, list[Row]] = {}
        for row in table.rows:
            if table.get(row, FILE) and ((key := self._key_of(table, row)) not in rows or Record.of(table, row)):
                rows.setdefault(key, []).append(row)
        return rows

    def _tab(self, table: Table, name: str) -> Tab:
        if not isinstance(table, WorkbookTable):
            return self._beside[name].tab
        if self._tabs[0] is not table:
            found = {each: table.other_tab(title_of(each)) or table.new_tab(title_of(each)) for each in self._tables}
            self._tabs = table, {each: Tab(tab, each, self._tables[each], self._key_of) for each, tab in found.items()}
        return self._tabs[1][name]

    def _fill_tab(self, table: Table, name: str, by_file: Mapping[str, list[Row]], work: Iterable[Work]) -> None:
        """With the rows of the documents whose own row took that work. An emptied count says that there are none."""
        taken = []
        for each in (each for each in work if "rows" in each["fields"].get(name, ())):
            found, row = each["fields"][name], by_file[each["key"]][0]
            entry = Record.of(table, row).get(name)
            is_wanted = bool(table.get(row, name) or not found["rows"] or not table.has(name))
            if (
                entry
                and entry.origin == Origin(*found["origin"])
                and is_wanted
                and (_identity(each), name) not in self._passed_on
            ):
                taken.append(
                    {"key": each["key"], "file": each["file"], "origin": found["origin"], "rows": found["rows"]}
                )
                self._passed_on |= {(_identity(each), name)} if name in self._beside else set()
        if name in self._beside:
            self._beside[name].output.work.extend(taken)
        else:
            (tab := self._tab(table, name)).fill(taken)
            table.changed |= tab.table.changed

    def _origins(self, digest: str) -> dict[str, Origin]:
        return {name: Origin(digest, self._questions[name], self.models[name]) for name in self._fields}

    def _filled(self, data: bytes, work: Sequence[Work]) -> tuple[Table, Rows, dict[str, list[Row]]]:
        table, self._parsed = self._table(data), None  # a table that Ctrl-C left half filled must not be used again

        def has_edited_rows(row: Row, name: str) -> bool:
            return self._tab(table, name).is_edited(self._key_of(table, row))

        rows, by_file = Rows(table, self._fields, self._dates, has_edited_rows), self._by_file(table)
        self._cache.keep_for(tuple(table.header), table.decimal_mark or ".", self._dates, self.models)
        for each in work:
            if each["key"] not in by_file:
                by_file[each["key"]] = [table.add_row()]
                self._keys[each["file"]] = each["key"]
            for row in by_file[each["key"]]:
                self._cache.apply(table, row, _identity(each), functools.partial(rows.fill, work=each))
        for name in self._tables:
            self._fill_tab(table, name, by_file, work)
        self._parsed = data, table
        return table, rows, by_file

    def _add_rows(self, work: Sequence[Work], table: Table) -> None:
        """For documents that have none."""
        rows, by_file = Rows(table, self._fields, self._dates), dict[str, list[Row]]()
        for each in work:
            if each["key"] not in by_file:
                by_file[each["key"]] = [table.add_row()]
            rows.fill(by_file[each["key"]][0], each)
        for name in self._tables:
            self._fill_tab(table, name, by_file, work)

    def left(self, files: Iterable[Path]) -> Iterator[tuple[Path, list[str]]]:
        """The fields that are still to be read in each file."""
        table, rows, by_file = self._filled(self.output.read(), self.output.work.since())
        for beside in self._beside.values():
            beside.tab_of(beside.output.read()).fill(beside.output.work.since())
        for question in table.unclear_marks():
            self._tell(question)
        for file in files:
            if (key := _key(file)) not in self._digests:
                self._digests[key] = file_digest(file)
            origins = self._origins(self._digests[key])
            due = {name for row in by_file.get(key, ()) for name in rows.to_read(row, origins)}
            for row in (row for row in by_file.get(key, [])[:1] if table.is_checked(row) is False):
                tabs = ((name, self._tab(table, name)) for name in self._tables)
                due |= {
                    name for name, tab in tabs if tab.lacks(key, origins[name], has_rows=bool(table.get(row, name)))
                }
            if names := [name for name in self._fields if name in due or key not in by_file]:
                yield file, names

    def add(self, found: Extracted) -> None:
        """Only its cells are held on to, and not its text."""
        origins, key = self._origins(found.digest), _key(found.file)
        errors = {name: each for name, each in found.answers.items() if isinstance(each, Exception)}
        answers = {name: each for name, each in found.answers.items() if not isinstance(each, Exception)}
        fields: dict[str, Work] = {
            name: {"origin": origins[name], "failed_alone": name in errors}
            for name in (origins if found.error else found.answers)
        }
        for name, each in answers_as_work(self._fields, answers).items():
            fields[name] |= each
        notes = filter(None, [found.error and f"{FAILED}{found.error}", *errors.values(), found.warning])
        self._digests[key] = found.digest
        work = {"key": key, "file": name_of(found.file, self._file), "fields": fields}
        self.output.add([work | {"notes": list(dict.fromkeys(str(each).strip() for each in notes))}])

    def count_rows(self, data: bytes) -> int:
        return len(self._table(data).rows)

    def merged(self, data: bytes, work: Sequence[Work]) -> bytes:
        if data != self._own:
            self._reviewed = None
        elif data and not work and self._reviewed == self.models:
            return data
        appender = self._appender if self._reviewed == self.models else None
        if appender and (content := appender.appended(data, work, functools.partial(self._add_rows, work))):
            self._own = content
            return content
        table, rows, by_file = self._filled(data, work)

        def review(digest: str, row: Row) -> None:
            rows.review(row, self._origins(digest))

        for key, digest in self._digests.items() if self._reviewed != self.models else ():
            for row in by_file.get(key, ()):
                self._cache.apply(table, row, digest, functools.partial(review, digest))
        self._own, self._reviewed = data, self.models
        if table.changed:
            if isinstance(table, WorkbookTable) and not table.keeps_all:
                self.output.keep_copy(data, "has parts that Quoth cannot write, such as shapes or slicers")
            self._parsed, self._own = None, table.to_bytes()
            self._appender = Appender(self._own, table, by_file)
        return self._own
