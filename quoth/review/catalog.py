"""The folder's files and what the model has read in them. They are kept on the disk, so that memory stays flat.

All of it can be made again, so it has its own SQLite file beside the labels.
"""

import contextlib
import hashlib
import itertools
import json
import sqlite3
import threading
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from ..annotations.store import Stored, named_errors
from ..errors import InputError
from .folder import Folder

STATES = CHANGED, STARTED, UNCHECKED, CHECKED, UNREADABLE = "changed", "started", "unchecked", "checked", "unreadable"
_BATCH = 200
_TABLES = """
    DROP TABLE IF EXISTS files;
    DROP TABLE IF EXISTS readings;
    DELETE FROM basis;
    CREATE TABLE files (
        id TEXT PRIMARY KEY, name TEXT, path BLOB, stamp TEXT, size INTEGER, digest TEXT, error TEXT,
        generation INTEGER DEFAULT -1, asked TEXT DEFAULT '', doubt REAL
    );
    CREATE INDEX by_name ON files (name);
    CREATE TABLE readings (id TEXT PRIMARY KEY, digest TEXT, reading TEXT);
"""
_OF_THIS_RUN = f"""
    CREATE TEMP TABLE labelled (digest TEXT PRIMARY KEY, name TEXT, size INTEGER, state TEXT);
    CREATE INDEX temp.labelled_by_name ON labelled (name);
    CREATE TEMP TABLE offered (id TEXT UNIQUE);
    CREATE TEMP TABLE seen (id TEXT PRIMARY KEY);
    CREATE TEMP VIEW listed AS SELECT files.*, CASE
        WHEN labelled.state IS NOT NULL THEN labelled.state
        WHEN error IS NOT NULL THEN '{UNREADABLE}'
        WHEN files.digest IS NOT NULL AND files.name IN (SELECT name FROM labelled) THEN '{CHANGED}'
        ELSE '{UNCHECKED}' END AS state
    FROM files LEFT JOIN labelled USING (digest);
"""
_TRY_AGAIN = """
    DELETE FROM files WHERE error IS NOT NULL;
    UPDATE files SET asked = '' WHERE id IN (SELECT id FROM readings WHERE instr(reading, '{"error": '));
"""
_NOTE = """
    INSERT INTO files (id, name, path, stamp, size, error) VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE
    SET stamp = excluded.stamp, size = excluded.size, error = excluded.error, digest = NULL, generation = -1, asked = ''
    WHERE stamp != excluded.stamp
"""
_COLUMNS = "id, name, path, digest, error, state"
_TO_CHECK = f"state != '{CHECKED}' AND error IS NULL"
# What was begun comes first, and the rest in a random order.
_AHEAD = f"""(
    SELECT * FROM listed WHERE {_TO_CHECK} AND id NOT IN offered ORDER BY state = '{UNCHECKED}', id LIMIT :count
)"""
_STALE = "(generation < :generation OR asked != :asked)"
Reading = dict[str, Any]


class Entry(NamedTuple):
    id: str
    name: str
    path: bytes  # from the folder
    digest: str | None  # once it has been needed
    error: str | None
    state: str


class Freshness(NamedTuple):
    """What a reading must have been made with."""

    generation: int  # of the model, or a later one
    asked: str  # a digest of the fields


class Catalog:
    """`basis` stands for the first model and its flags. Readings that were made on another are dropped."""

    def __init__(self, folder: Path, file: Path, basis: str) -> None:
        self.folder, self._file, self._lock = Folder(folder), file, threading.Lock()
        file.touch(0o600)
        self._database = sqlite3.connect(file, check_same_thread=False)
        with self._changing() as database:
            database.execute("CREATE TABLE IF NOT EXISTS basis (digest TEXT)")
            if database.execute("SELECT digest FROM basis").fetchone() != (basis,):
                database.executescript(_TABLES)
                database.execute("INSERT INTO basis VALUES (?)", (basis,))
            database.executescript(_OF_THIS_RUN)
            database.executescript(_TRY_AGAIN)

    @contextlib.contextmanager
    def _changing(self) -> Iterator[sqlite3.Connection]:
        with self._lock, named_errors(self._file), self._database:
            yield self._database

    def _rows(self, query: str, **values: Any) -> list[Any]:
        with self._changing() as database:
            return database.execute(query, values).fetchall()

    def _entries(self, rest: str, **values: Any) -> list[Entry]:
        return [Entry(*row) for row in self._rows(f"SELECT {_COLUMNS} FROM {rest}", **values)]

    def scan(self) -> None:
        """Lists the folder. It opens only the files that may have labels, by their name or their size."""
        files = self.folder.files()
        self._rows("DELETE FROM seen")
        while batch := [*itertools.islice(files, _BATCH)]:
            with self._changing() as database:
                database.executemany(_NOTE, batch)
                database.executemany("INSERT OR IGNORE INTO seen VALUES (?)", ((each.id,) for each in batch))
        self._rows("DELETE FROM files WHERE id NOT IN seen")
        self._rows("DELETE FROM readings WHERE id NOT IN seen")
        alike = "size IN (SELECT size FROM labelled) OR name IN (SELECT name FROM labelled)"
        for entry in self._entries(f"listed WHERE digest IS NULL AND error IS NULL AND ({alike})"):
            with contextlib.suppress(InputError):
                self.content(entry)

    def content(self, entry: Entry) -> tuple[bytes, str]:
        """The file as it is now, and its digest."""
        listed = self.folder.look_at(entry.path)
        with self._changing() as database:
            database.execute(_NOTE, listed)
        try:
            content = self.folder.read(listed)
        except InputError as error:
            self.fail(entry, str(error))
            raise
        digest = hashlib.sha256(content).hexdigest()
        change = (
            "UPDATE files SET digest = :digest, generation = -1, asked = '' WHERE id = :id AND digest IS NOT :digest"
        )
        self._rows(change, digest=digest, id=entry.id)
        return content, digest

    def has_changed(self, entry: Entry, digest: str) -> bool:
        """It is read again only if its size or its time has changed."""
        stamp = self.folder.look_at(entry.path).stamp
        query = "SELECT 1 FROM files WHERE id = :id AND stamp = :stamp AND digest = :digest"
        return not self._rows(query, id=entry.id, stamp=stamp, digest=digest) and self.content(entry)[1] != digest

    def fail(self, entry: Entry, cause: str | None) -> None:
        self._rows("UPDATE files SET error = :cause WHERE id = :id AND error IS NOT :cause", cause=cause, id=entry.id)

    def forget_after(self, generation: int) -> None:
        """An older copy of the labels may have been put back, whose trainings count on from there."""
        self._rows("DELETE FROM readings WHERE id IN (SELECT id FROM files WHERE generation > :last)", last=generation)
        self._rows("UPDATE files SET generation = -1 WHERE generation > :last", last=generation)

    def mark(self, states: Mapping[Stored, str | None]) -> None:
        """How far these documents are checked. None is not at all."""
        with self._changing() as database:
            database.executemany("REPLACE INTO labelled VALUES (?, ?, ?, ?)", ((*e, s) for e, s in states.items()))
            database.execute("DELETE FROM labelled WHERE state IS NULL")

    def entry(self, id_: str) -> Entry | None:
        return next(iter(self._entries("listed WHERE id = :id", id=id_)), None)

    def earlier(self, entry: Entry) -> str | None:
        """The digest of another file that had this name and has labels."""
        query = "SELECT digest FROM labelled WHERE name = :name AND digest IS NOT :digest ORDER BY rowid DESC"
        return next((each for (each,) in self._rows(query, name=entry.name, digest=entry.digest)), None)

    def counts(self) -> dict[str, int]:
        return dict.fromkeys(STATES, 0) | dict(self._rows("SELECT state, count(*) FROM listed GROUP BY state"))

    def labelled(self) -> int:
        return int(self._rows("SELECT count(*) FROM labelled")[0][0])

    def page(self, states: Iterable[str], words: str, after: str, count: int) -> list[Entry]:
        """Those in these states with the `words` in their name, in the order of their names."""
        fits = "state IN (SELECT value FROM json_each(:states)) AND instr(lower(name), lower(:words)) AND name > :after"
        values = {"states": json.dumps([*states]), "words": words, "after": after, "count": count}
        return self._entries(f"listed WHERE {fits} ORDER BY name LIMIT :count", **values)

    def first(self) -> Entry | None:
        return next(iter(self._entries(_AHEAD, count=1)), None)

    def most_doubtful(self, count: int) -> Entry | None:
        """Of the next so many. Doubts of an earlier model count only until the new one has read any."""
        return next(iter(self._entries(f"{_AHEAD} ORDER BY generation DESC, doubt DESC, id", count=count)), None)

    def offer(self, entry: Entry) -> None:
        self._rows("REPLACE INTO offered VALUES (:id)", id=entry.id)

    def offer_again(self, besides: str) -> None:
        self._rows("DELETE FROM offered WHERE id != :id", id=besides)

    def digests_up_to(self, entry: Entry) -> list[str]:
        """Of all that come no later in the random order."""
        query = "SELECT digest FROM files WHERE id <= :id AND digest IS NOT NULL"
        return [digest for (digest,) in self._rows(query, id=entry.id)]

    def stale_ahead(self, count: int, freshness: Freshness) -> Entry | None:
        """The next to read: the two that were offered last, and then so many that may be."""
        last = f"listed WHERE {_TO_CHECK} AND id IN (SELECT id FROM offered ORDER BY rowid DESC LIMIT 2) AND {_STALE}"
        values = freshness._asdict() | {"count": count}
        return next(iter(self._entries(last, **values) or self._entries(f"{_AHEAD} WHERE {_STALE}", **values)), None)

    def any_stale(self, freshness: Freshness) -> Entry | None:
        return next(iter(self._entries(f"listed WHERE {_STALE} AND {_TO_CHECK} LIMIT 1", **freshness._asdict())), None)

    def count_stale(self, freshness: Freshness) -> int:
        return int(
            self._rows(f"SELECT count(*) FROM listed WHERE {_STALE} AND {_TO_CHECK}", **freshness._asdict())[0][0]
        )

    def is_fresh(self, entry: Entry, freshness: Freshness) -> bool:
        query = f"SELECT 1 FROM files WHERE id = :id AND error IS NULL AND {_STALE}"
        return not self._rows(query, id=entry.id, **freshness._asdict())

    def reading(self, entry: Entry) -> Reading | None:
        """Unless the file has changed since."""
        found = self._rows("SELECT reading FROM readings JOIN files USING (id, digest) WHERE id = :id", id=entry.id)
        return json.loads(found[0][0]) if found else None

    def keep(self, entry: Entry, digest: str, reading: Reading, freshness: Freshness, doubt: float) -> None:
        with self._changing() as database:
            database.execute("REPLACE INTO readings VALUES (?, ?, ?)", (entry.id, digest, json.dumps(reading)))
            change = "UPDATE files SET generation = ?, asked = ?, doubt = ? WHERE id = ? AND digest = ?"
            database.execute(change, (*freshness, doubt, entry.id, digest))
