"""Reading a file of the folder. The last few are kept, within a bound in bytes."""

import hashlib
import threading
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import PurePath

from ..annotations.picking import Picker
from ..contexts import check_askable
from ..document import Document
from ..engine.jobs import Deadline
from ..errors import InputError
from ..options import Habits
from ..parsers.ocr.cache import PageCache
from ..parsers.reading import File, reading
from .catalog import Catalog, Entry

_MOST_KEPT, _FEWEST_KEPT, _MOST_BYTES = 32, 3, 64 * 2**20
_BYTES_A_CHARACTER = 40  # with its word's box, and all that picking works out


class Interrupted(Exception):
    """The work is no longer what is wanted most."""


class While(Deadline):
    """It has no time limit, and ends the work once that is not wanted."""

    def __init__(self, is_wanted: Callable[[], bool]) -> None:
        super().__init__(None)
        self._is_wanted = is_wanted

    def check(self) -> None:
        if not self._is_wanted():
            raise Interrupted


@dataclass(frozen=True, eq=False)
class Opened:
    name: str
    content: bytes
    digest: str
    document: Document
    version: str  # of the bytes and their text, since a page's offsets hold for those alone
    picker: Picker

    @property
    def weight(self) -> int:
        return len(self.content) + _BYTES_A_CHARACTER * len(self.document.text)


class Opener:
    def __init__(self, catalog: Catalog, locale: str | None) -> None:
        self._catalog, self._locale, self._pages = catalog, locale, PageCache.of_user()
        self._kept, self._lock = OrderedDict[str, Opened](), threading.Lock()
        self.habits = Habits()  # of the latest model

    def kept(self, id_: str) -> Opened | None:
        with self._lock:
            if id_ in self._kept:
                self._kept.move_to_end(id_)
            return self._kept.get(id_)

    def _keep(self, id_: str, opened: Opened) -> None:
        with self._lock:
            self._kept[id_] = opened
            while len(self._kept) > _MOST_KEPT or (
                len(self._kept) > _FEWEST_KEPT and sum(each.weight for each in self._kept.values()) > _MOST_BYTES
            ):
                self._kept.popitem(last=False)

    def _parsed(self, entry: Entry, content: bytes, deadline: Deadline, lane: str) -> Document:
        file = File(content, entry.name, PurePath(entry.name).suffix)
        try:
            with reading(file, deadline, self._pages, lane=lane) as parsed:
                check_askable(parsed.result(), entry.name)
        except InputError as error:
            self._catalog.fail(entry, str(error))
            raise
        self._catalog.fail(entry, None)
        return parsed.result()

    def open(self, entry: Entry, deadline: Deadline, *, lane: str = "", keep: bool = True) -> Opened:
        """The file as it is now. If it cannot be read, the catalog has the cause."""
        content, digest = self._catalog.content(entry)
        if (opened := self.kept(entry.id)) and opened.digest == digest:
            return opened
        document = self._parsed(entry, content, deadline, lane)
        version = hashlib.sha256(f"{digest}{document.text}".encode(errors="backslashreplace")).hexdigest()[:16]
        opened = Opened(
            entry.name, content, digest, document, version, Picker(document, self._locale, lambda: self.habits)
        )
        if keep:
            self._keep(entry.id, opened)
        return opened
