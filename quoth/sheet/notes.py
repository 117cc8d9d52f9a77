"""A row's `notes` and `doubtful`, which Quoth shares with the person who corrects it."""

import re
from collections.abc import Iterable

from .cells import DOUBTS
from .digests import note_digest
from .table import DOUBTFUL, NOTES, Row, Table

FAILED, UNKNOWN = "Error: ", "[may be out of date]"
NOT_READ, NOT_CHECKED = "not read", "not checked"
CHANGES = FILE_CHANGED, _, _ = "file changed", "question changed", "model or flags changed"  # in `Origin`'s order


def mark(state: str, name: str) -> str:
    return f"[{state}: {name}]"


def find_notes(table: Table, row: Row, digests: Iterable[str]) -> list[str]:
    """Those with these digests that still stand in the row as they were written."""
    notes = table.get(row, NOTES)
    starts = [found.start() for found in re.finditer(r"(?<!\S)\S", notes)]
    return [note for each in digests for at in starts if note_digest(note := notes[at : at + int(each[6:])]) == each]


def change_notes(table: Table, row: Row, *, add: Iterable[str] = (), remove: Iterable[str] = ()) -> None:
    notes, add = table.get(row, NOTES), list(add)
    for note in remove:
        if note not in add:
            notes = notes.replace(f" {note}", "").replace(note, "").strip()
    for note in add:
        if note not in notes:
            notes = f"{notes} {note}".strip()
    table.put_text(row, NOTES, notes)


def set_doubt(table: Table, row: Row, name: str, doubt: str | None) -> None:
    listed = f", {table.get(row, DOUBTFUL)}"
    for each in DOUBTS:
        listed = listed.replace(f", {name} ({each})", "")
    table.put_text(row, DOUBTFUL, (listed.rstrip(", ") + f", {name} ({doubt})" * bool(doubt)).removeprefix(", "))
    table.shade(row, name, bool(doubt))
