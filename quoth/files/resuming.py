"""The output of `quoth extract --questions`: a file that is added to, and picked up again after a kill or an edit."""

import contextlib
import functools
import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from ..errors import InputError
from .output import Output, Work
from .rows import Csv, Damage, JsonLines, Row

Key = tuple[str, str]


def key_of(file: str, question: str) -> Key:
    """The same for two spellings of a path. Rows of 0.1.0 may hold a relative one, from the working folder."""
    with contextlib.suppress(UnicodeEncodeError):  # not a name that this system can have
        file = os.path.normcase(os.path.realpath(file))
    return file.encode(errors="backslashreplace").decode(), " ".join(question.split())


def _only_failed(row: Row) -> bool:
    """A failed row that someone has filled in, or commented on, is theirs."""
    return {column for column, value in row.items() if value not in (None, "")} == {"file", "question", "error"}


class Results:
    """`tell` gets what the person must know."""

    def __init__(self, file: Path, tell: Callable[[str], None]) -> None:
        formats: dict[str, Csv | JsonLines] = {".csv": Csv(), ".jsonl": JsonLines()}
        if file.suffix.lower() not in formats:
            raise InputError(f"With `--questions`, `--out` must end in .csv or .jsonl, but it is {file}.")
        self._file, self._format, self._key_of = file, formats[file.suffix.lower()], functools.lru_cache(4096)(key_of)
        self.output = Output(file, self, tell)
        self._own: tuple[bytes, set[int]] | None = None  # the last content that was made here, and its keys' hashes

    def _key(self, row: Row) -> Key:
        return self._key_of(row["file"], row["question"])

    def _records(self, data: bytes) -> list[tuple[str, Row | None]]:
        text = data.decode(errors="surrogateescape")  # a kill can cut a character in two
        try:
            return list(self._format.read(text))
        except Damage as damage:
            line = text.count("\n", 0, damage.offset) + 1
            fault = "ends in CR alone, and needs CRLF or LF" if "\r" in text and "\n" not in text else damage
            raise InputError(
                f"{self._file} cannot be resumed, and was left as it is: line {line} {fault}. "
                "Mend that line, or choose another `--out`."
            ) from None

    def done(self, data: bytes) -> set[Key]:
        """The pairs of file and question that need not be asked."""
        records = self._records(data)
        if _unfinished(data, records):
            records.pop()
        rows = (*(row for _, row in records if row), *self.output.work.since())
        return {self._key(row) for row in rows if not _only_failed(row)}

    def count_rows(self, data: bytes) -> int:
        return len(self._records(data))

    def merged(self, data: bytes, work: Sequence[Work]) -> bytes:
        """A new row takes the place of a failure, and of its own beginning."""
        new = {self._key(row): self._format.write(row) for row in work}
        if self._own and data == self._own[0] and self._own[1].isdisjoint(map(hash, new)):  # so no row is parsed
            self._own = data + _encoded(new.values()), self._own[1].union(map(hash, new))
            return self._own[0]
        records = self._records(data)
        if rest := _unfinished(data, records):
            if not new:
                return data
            if any(each.startswith(rest) for each in new.values()):
                records.pop()
        records = [(text, row) for text, row in records if not (row and _only_failed(row) and self._key(row) in new)]
        there = {self._key(row) for _, row in records if row}
        added = (text for key, text in new.items() if key not in there)
        content = _encoded([*(text for text, _ in records), *added])
        self._own = (content, {*map(hash, there), *map(hash, new)}) if content.endswith(b"\n") else None
        return content


def _encoded(texts: Iterable[str]) -> bytes:
    return "".join(texts).encode(errors="backslashreplace")


def _unfinished(data: bytes, records: Sequence[tuple[str, Row | None]]) -> str:
    """A last row that stops after its answer may be typed or cut off. Only asking its question again can tell."""
    row = records[-1][1] if records else None
    if not (row and row["score"] == "" and os.path.isabs(row["file"]) and data.endswith((b'"', b'",'))):
        return ""
    return data.decode(errors="replace")[sum(len(text) for text, _ in records[:-1]) :]
