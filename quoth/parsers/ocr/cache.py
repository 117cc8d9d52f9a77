"""Pages that OCR has read, kept for later runs in one SQLite file that only its owner can read."""

import contextlib
import os
import sqlite3
import time
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from ...errors import InputError
from .scan import Scan

SIZE_VARIABLE = "QUOTH_PAGE_CACHE_MB"
_FILE, _MEGABYTES = "pages-v1.sqlite", 500
_SCHEMA = """
    PRAGMA auto_vacuum = FULL;
    PRAGMA secure_delete = ON;
    PRAGMA synchronous = OFF;
    CREATE TABLE IF NOT EXISTS pages (key TEXT PRIMARY KEY, used REAL, scan BLOB);
    CREATE INDEX IF NOT EXISTS by_use ON pages (used);
"""


@dataclass(frozen=True)
class PageCache:
    """It only saves time, so a full disk or a damaged file is passed over."""

    folder: Path
    most_bytes: int

    @classmethod
    def of_user(cls) -> "PageCache | None":
        size = os.environ.get(SIZE_VARIABLE, "").strip() or str(_MEGABYTES)
        if not size.isdecimal():
            raise InputError(f"{SIZE_VARIABLE} must be a whole number of megabytes, or 0 for none, but it is {size!r}.")
        from huggingface_hub import constants

        return (
            cls(Path(constants.HF_ASSETS_CACHE).absolute() / "quoth" / "pages", int(size) * 10**6)
            if int(size)
            else None
        )

    @contextlib.contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        self.folder.mkdir(0o700, parents=True, exist_ok=True)
        self.folder.chmod(0o700)
        (file := self.folder / _FILE).touch(0o600)
        try:
            with contextlib.closing(sqlite3.connect(file)) as database, database:
                database.executescript(_SCHEMA)
                yield database
        except sqlite3.DatabaseError as error:
            if error.sqlite_errorcode in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
                file.unlink()
            raise

    def get(self, key: str) -> Scan | None:
        with contextlib.suppress(OSError, sqlite3.Error, zlib.error), self._opened() as database:
            database.execute("UPDATE pages SET used = ? WHERE key = ?", (time.time(), key))
            for (saved,) in database.execute("SELECT scan FROM pages WHERE key = ?", (key,)).fetchall():
                return Scan.from_json(zlib.decompress(saved).decode())
        return None

    def put(self, key: str, scan: Scan) -> None:
        """Those that were used longest ago make room."""
        size = """
            SELECT page_size * (page_count - freelist_count)
            FROM pragma_page_size, pragma_page_count, pragma_freelist_count
        """
        oldest = "DELETE FROM pages WHERE key = (SELECT key FROM pages ORDER BY used LIMIT 1)"
        with contextlib.suppress(OSError, sqlite3.Error), self._opened() as database:
            saved = zlib.compress(scan.to_json().encode())
            database.execute("REPLACE INTO pages VALUES (?, ?, ?)", (key, time.time(), saved))
            while database.execute(size).fetchone()[0] > self.most_bytes and database.execute(oldest).rowcount:
                pass
