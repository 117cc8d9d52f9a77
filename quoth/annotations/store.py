"""The SQLite file of a review: its fields, its annotations, and a copy of each document that has any.

A document is known by its bytes, so the file holds all that training needs wherever it is moved.
"""

import contextlib
import functools
import itertools
import json
import re
import sqlite3
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

from ..errors import InputError, QuothError
from ..fields import Field, parse_field, parse_fields
from .labels import Annotation, Label

VERSION, _APPLICATION = 1, int.from_bytes(b"Quot")
_MAGIC, _WAIT_SECONDS = b"SQLite format 3\0", 30
_SCHEMA = f"""
    BEGIN;
    PRAGMA application_id = {_APPLICATION};
    PRAGMA user_version = {VERSION};
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL);
    CREATE TABLE documents (digest TEXT PRIMARY KEY, name TEXT NOT NULL, size INTEGER NOT NULL, content BLOB NOT NULL);
    CREATE TABLE draws (document TEXT PRIMARY KEY);
    CREATE TABLE annotations (
        id INTEGER PRIMARY KEY, document TEXT NOT NULL REFERENCES documents, field TEXT NOT NULL,
        definition TEXT NOT NULL, labels TEXT, shown TEXT, model TEXT, source TEXT NOT NULL,
        completes INTEGER NOT NULL, time TEXT NOT NULL
    );
    CREATE INDEX by_cell ON annotations (document, field);
    COMMIT;
"""
_LATEST = """
    SELECT document, field, definition, labels, shown, model, source, max(id) FROM annotations {}
    GROUP BY document, field ORDER BY document
"""


class StoreError(QuothError):
    """The disk has refused. Nothing was changed, and the same may work later."""


class ConflictError(QuothError):
    """What is to be changed is no longer as the person saw it."""


class Stored(NamedTuple):
    digest: str
    name: str
    size: int


@contextlib.contextmanager
def named_errors(file: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.DatabaseError as error:
        is_damaged = error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
        fix = (
            "Put back a copy, or move it away"
            if is_damaged
            else "Check that its folder is there, and the disk has room"
        )
        raise StoreError(f"{file} cannot be used: {error}. {fix}.") from None


def is_store(file: Path) -> bool:
    with contextlib.suppress(OSError), file.open("rb") as stream:
        return stream.read(len(_MAGIC)) == _MAGIC
    return False


def _dumped(labels: Iterable[Label] | None) -> str | None:
    return None if labels is None else json.dumps([each.to_json() for each in labels])


def _loaded(text: str | None) -> tuple[Label, ...] | None:
    return None if text is None else tuple(map(Label.from_json, json.loads(text)))


@functools.lru_cache(1024)
def _definition(text: str) -> Field:
    return parse_field("definition", json.loads(text))


def _annotations(database: sqlite3.Connection, where: str = "", *values: str) -> Iterator[Annotation]:
    for document, name, definition, labels, shown, *rest in database.execute(_LATEST.format(where), values):
        yield Annotation(document, name, _definition(definition), _loaded(labels), _loaded(shown), *rest)


def _setting(database: sqlite3.Connection, name: str) -> Any:
    found = database.execute("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
    return found and json.loads(found[0])


def _fields(database: sqlite3.Connection) -> dict[str, Field]:
    return parse_fields("fields", stored) if (stored := _setting(database, "fields")) else {}


def checked_in(cells: Mapping[str, Annotation], fields: Mapping[str, Field]) -> dict[str, tuple[Label, ...]]:
    """The labels of one document, for the fields as they are now."""
    found = {name: cells[name].labels_for(field) for name, field in fields.items() if name in cells}
    return {name: labels for name, labels in found.items() if labels is not None}


class Store:
    """Each call has its own connection and transaction, so any thread may make it, and a kill loses none."""

    def __init__(self, file: Path, *, create: bool = False) -> None:
        self.file = file.absolute()
        if create and not file.exists():
            file.touch(0o600)
        with self._opened() as database:
            if create and not database.execute("SELECT 1 FROM sqlite_master").fetchone():
                database.executescript(_SCHEMA)
            application, version = database.execute(
                "SELECT * FROM pragma_application_id, pragma_user_version"
            ).fetchone()
        if application != _APPLICATION:
            raise InputError(f"{file} is not a file that `quoth review` wrote. Give its labels.sqlite.")
        if version > VERSION:
            raise InputError(f"{file} was written by a newer Quoth. Upgrade Quoth.")

    @contextlib.contextmanager
    def _opened(self, *, to_write: bool = False) -> Iterator[sqlite3.Connection]:
        # A folder that has moved must not get a new, empty file. SQLite takes a Windows share only as a path.
        address = re.sub("^file://(?!/)", "file:////", self.file.as_uri()) + "?mode=rw"
        with (
            named_errors(self.file),
            contextlib.closing(sqlite3.connect(address, _WAIT_SECONDS, uri=True)) as database,
            database,
        ):
            if to_write:
                database.execute("BEGIN IMMEDIATE")
            yield database

    def setting(self, name: str) -> Any:
        with self._opened() as database:
            return _setting(database, name)

    def set(self, name: str, value: Any) -> None:
        with self._opened(to_write=True) as database:
            database.execute("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))

    def fields(self) -> dict[str, Field]:
        with self._opened() as database:
            return _fields(database)

    def set_fields(self, fields: Mapping[str, Field], renamed: Mapping[tuple[str, ...], str] = {}) -> None:
        """Labels follow what is `renamed`, which is keyed by a field's old name, or by that and a column's."""
        with self._opened(to_write=True) as database:
            stored = json.dumps({name: field.to_json() for name, field in fields.items()})
            database.execute("REPLACE INTO settings VALUES ('fields', ?)", (stored,))
            moving, taken = {old[0] for old in renamed}, {new for old, new in renamed.items() if len(old) == 1}
            records = [each for each in _annotations(database) if each.field in moving | taken]
            moved = [_renamed(each, renamed) for each in records if each.field in moving]
            for each in (*(replace(each, labels=None) for each in records), *moved):
                self._add(database, each, _is_complete(database, each.document))

    def documents(self) -> list[Stored]:
        with self._opened() as database:
            return [Stored(*row) for row in database.execute("SELECT digest, name, size FROM documents ORDER BY rowid")]

    def content(self, digest: str) -> bytes:
        with self._opened() as database:
            return bytes(database.execute("SELECT content FROM documents WHERE digest = ?", (digest,)).fetchone()[0])

    def cells(self, digest: str) -> dict[str, Annotation]:
        """The latest record of each field in a document."""
        with self._opened() as database:
            return {each.field: each for each in _annotations(database, "WHERE document = ?", digest)}

    def all_cells(self) -> Iterator[tuple[str, dict[str, Annotation]]]:
        with self._opened() as database:
            for digest, same in itertools.groupby(_annotations(database), lambda each: each.document):
                yield digest, {each.field: each for each in same}

    def revision(self) -> int:
        """It grows with every change of a label."""
        with self._opened() as database:
            return int(database.execute("SELECT coalesce(max(id), 0) FROM annotations").fetchone()[0])

    def _add(self, database: sqlite3.Connection, record: Annotation, completes: bool) -> None:
        about = record.document, record.field, json.dumps(record.definition.to_json())
        said = _dumped(record.labels), _dumped(record.shown), record.model, record.source
        database.execute(
            "INSERT INTO annotations VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            (*about, *said, completes, datetime.now(UTC).isoformat(timespec="seconds")),
        )

    def save(self, name: str, content: bytes, records: Sequence[Annotation]) -> None:
        """All of them or none. They are of one document.

        Each has the `id` of the record that it follows, and takes that one's `shown` unless it has its own.
        """
        digest = records[0].document
        with self._opened(to_write=True) as database:
            cells = {each.field: each for each in _annotations(database, "WHERE document = ?", digest)}
            for each in records:
                if each.id != (cells[each.field].id if each.field in cells else 0):
                    raise ConflictError(f"`{each.field}` was changed in another tab.")
            if not cells:
                database.execute("REPLACE INTO documents VALUES (?, ?, ?, ?)", (digest, name, len(content), content))
            fields = _fields(database)
            completes = len(checked_in(cells | {each.field: each for each in records}, fields)) == len(fields)
            for each in records:
                first = cells.get(each.field, each) if each.shown is None else each
                self._add(database, replace(each, shown=first.shown, model=first.model), completes)

    def draw(self, digests: Iterable[str]) -> None:
        """Notes that these came up at random."""
        with self._opened(to_write=True) as database:
            database.executemany("INSERT OR IGNORE INTO draws VALUES (?)", ((each,) for each in digests))

    def is_drawn(self, digest: str) -> bool:
        with self._opened() as database:
            return database.execute("SELECT 1 FROM draws WHERE document = ?", (digest,)).fetchone() is not None

    def sample(self) -> frozenset[str]:
        """The random documents that were checked to the end. The others have labels only where the model was wrong."""
        with self._opened() as database:
            drawn = database.execute("SELECT document FROM draws").fetchall()
            return frozenset(digest for (digest,) in drawn if _is_complete(database, digest))


def _is_complete(database: sqlite3.Connection, digest: str) -> bool:
    """Whether all the fields of that time had been checked, after its last change."""
    last = "SELECT completes FROM annotations WHERE document = ? ORDER BY id DESC LIMIT 1"
    return database.execute(last, (digest,)).fetchone() == (1,)


def _renamed(record: Annotation, renamed: Mapping[tuple[str, ...], str]) -> Annotation:
    name = record.field

    def moved(labels: tuple[Label, ...] | None) -> tuple[Label, ...] | None:
        return labels and tuple(replace(e, column=renamed.get((name, e.column or ""), e.column)) for e in labels)

    columns = tuple((renamed.get((name, column), column), each) for column, each in record.definition.columns)
    definition = replace(record.definition, columns=columns)
    return replace(
        record,
        field=renamed.get((name,), name),
        definition=definition,
        labels=moved(record.labels),
        shown=moved(record.shown),
    )
