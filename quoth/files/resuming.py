"""The output of `quoth extract`: a file that is added to, and picked up again after a kill or an edit."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from ..errors import InputError
from ..writing import replace_file
from .rows import Csv, Damage, JsonLines, Row

Key = tuple[str, str]


def key_of(file: str, question: str) -> Key:
    """The same for two spellings of a path. Rows of 0.1.0 may hold a relative one, from the working folder."""
    with contextlib.suppress(UnicodeEncodeError):  # not a name that this system can have
        file = os.path.realpath(file)
    return file.encode(errors="backslashreplace").decode(), " ".join(question.split())


def _only_failed(row: Row) -> bool:
    """A failed row that someone has filled in, or commented on, is theirs."""
    return {column for column, value in row.items() if value not in (None, "")} == {"file", "question", "error"}


class Results:
    def __init__(self, file: Path) -> None:
        formats: dict[str, Csv | JsonLines] = {".csv": Csv(), ".jsonl": JsonLines()}
        if file.suffix.lower() not in formats:
            raise InputError(f"`--out` must end in .csv or .jsonl, but it is {file}.")
        self._file, self._format = file, formats[file.suffix.lower()]

    def resume(self, wanted: set[Key]) -> set[Key]:
        """The pairs of file and question that are done. Drops a torn last row, and failures to be tried again."""
        data = self._file.read_bytes() if self._file.exists() else b""
        text = data.decode(errors="surrogateescape")  # a kill can cut a character in two
        kept, done = [], set()
        try:
            for record, row in self._format.read(text):
                if row is not None:
                    key = key_of(row["file"], row["question"])
                    if key in wanted and _only_failed(row):
                        continue
                    done.add(key)
                kept.append(record)
        except Damage as damage:
            line = text.count("\n", 0, damage.offset) + 1
            fault = "ends in CR alone, and needs CRLF or LF" if "\r" in text and "\n" not in text else damage
            raise InputError(
                f"{self._file} cannot be resumed, and was left as it is: line {line} {fault}. "
                "Mend that line, or choose another `--out`."
            ) from None
        clean = "".join(kept).encode()
        if clean != data or not data:
            replace_file(self._file, clean)
        return done

    def append(self, rows: Iterable[Row]) -> None:
        with self._file.open("ab") as stream:
            stream.write("".join(map(self._format.write, rows)).encode(errors="backslashreplace"))
            stream.flush()
            os.fsync(stream.fileno())
