"""A row's `quoth` cell: digests of what each field was read from, and of what was written.

It stands in the row, so that it stays true when the rows are sorted, the sheet is converted, or an older copy is saved.
"""

import dataclasses
import functools
import re
from dataclasses import dataclass
from typing import NamedTuple, Self

from ..errors import InputError
from ..fields import plain
from .digests import digest
from .notes import FAILED, NOT_READ, mark
from .table import NOTES, RECORD, Row, Table

_VERSION = 1
_DIGEST = r"[\w-]{6}"
_ORIGIN, _NOTE = rf"(?:{_DIGEST})?\.{_DIGEST}\.{_DIGEST}", rf"\+({_DIGEST}\d+)"
_ENTRY = re.compile(rf"({_DIGEST}):({_ORIGIN})/([\w.-]*)/({_ORIGIN})?/(\S*)")


@functools.cache
def _key(name: str) -> str:
    return digest(plain(name))


class Origin(NamedTuple):
    """Digests of all that an answer depends on."""

    file: str
    question: str
    model: str


@dataclass(frozen=True)
class Entry:
    origin: Origin
    cells: tuple[str, ...] = ()  # a digest for each of the field's columns, if it is known what was written
    noted: Origin | None = None  # the later one that has had its note, so that a note which is removed stays away
    warnings: tuple[str, ...] = ()

    def __str__(self) -> str:
        digests = (".".join(each) for each in (self.origin, self.cells, self.noted or ()))
        return "/".join([*digests, "".join(f"+{each}" for each in self.warnings)])


@dataclass
class Record:
    _entries: dict[str, Entry] = dataclasses.field(default_factory=dict)
    notes: tuple[str, ...] = ()  # errors and warnings about the file

    @classmethod
    def of(cls, table: Table, row: Row) -> Self:
        """What cannot be understood counts as not known."""
        version, *items = table.get(row, RECORD).split() or [""]
        if version != f"v{_VERSION}":
            if re.fullmatch(r"v[1-9]\d*", version):
                raise InputError(f"{table.file}, row {row.number} was written by a newer Quoth. Upgrade Quoth.")
            return cls()
        record = cls(notes=tuple(item[1:] for item in items if re.fullmatch(_NOTE, item)))
        for found in filter(None, map(_ENTRY.fullmatch, items)):
            origin, cells, noted = (tuple(each.split(".")) if each else () for each in found.group(2, 3, 4))
            warnings = tuple(re.findall(_NOTE, found[5]))
            record._entries[found[1]] = Entry(Origin(*origin), cells, Origin(*noted) if noted else None, warnings)
        return record

    def save(self, table: Table, row: Row) -> None:
        entries = (f"{key}:{entry}" for key, entry in self._entries.items())
        table.put_text(row, RECORD, " ".join([f"v{_VERSION}", *entries, *(f"+{each}" for each in self.notes)]))

    def __bool__(self) -> bool:
        return bool(self._entries or self.notes)

    def get(self, name: str) -> Entry | None:
        return self._entries.get(_key(name))

    def __setitem__(self, name: str, entry: Entry) -> None:
        self._entries[_key(name)] = entry

    @property
    def all_notes(self) -> set[str]:
        return {*self.notes, *(each for entry in self._entries.values() for each in entry.warnings)}

    def was_read(self, table: Table, row: Row, name: str) -> bool:
        """Whether Quoth or a person has said what the field is. Only then does a blank mean that it is absent."""
        if self.get(name) or any(table.get(row, name + suffix) for suffix in ("", "_score", "_evidence")):
            return True
        notes, quoths_row = table.get(row, NOTES), self.notes or any(each.cells for each in self._entries.values())
        if quoths_row or table.has(f"{name}_score") or notes.startswith(FAILED) or mark(NOT_READ, name) in notes:
            return False
        return table.is_checked(row) is not False or sum(bool(cell.strip()) for cell in row.cells) > 1  # hand-made
