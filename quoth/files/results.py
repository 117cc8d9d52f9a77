"""The output of `quoth extract`: CSV or JSON Lines that survive being cut off at any byte."""

import csv
import io
import json
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from ..errors import InputError

Row = dict[str, Any]
COLUMNS = ("file", "question", "answer", "score", "start", "end", "page", "note", "error")
_FORMULA_SIGNS = ("=", "+", "-", "@", "\uff1d", "\uff0b", "\uff0d", "\uff20")


def _as_cell(value: Any) -> Any:
    """An apostrophe keeps a spreadsheet from running a cell. Text that starts with one gets another."""
    risky = isinstance(value, str) and (
        value.lstrip().startswith(_FORMULA_SIGNS) or value.startswith(("\t", "\r", "'"))
    )
    return "'" + value if risky else value


class _Csv:
    # The byte-order mark makes Excel read UTF-8.
    header = ("\ufeff" + ",".join(COLUMNS) + "\r\n").encode()

    def encode(self, row: Row) -> bytes:
        line = io.StringIO()
        cells = [_as_cell(row.get(column)) for column in COLUMNS]
        # Text is always quoted: where spreadsheets split at semicolons, a bare `;=` would start a formula.
        csv.writer(line, quoting=csv.QUOTE_NONNUMERIC).writerow(cells)
        return line.getvalue().encode(errors="backslashreplace")

    def decode(self, data: bytes) -> Iterator[tuple[Row, bytes]]:
        record = b""
        for line in data.splitlines(keepends=True):
            record += line
            if record.count(b'"') % 2 == 0 and record.endswith(b"\r\n"):
                cells = next(csv.reader(io.StringIO(record.decode(), newline="")))
                yield dict(zip(COLUMNS, (cell.removeprefix("'") for cell in cells), strict=True)), record
                record = b""


class _JsonLines:
    header = b""

    def encode(self, row: Row) -> bytes:
        return json.dumps({column: row.get(column) for column in COLUMNS}).encode() + b"\n"

    def decode(self, data: bytes) -> Iterator[tuple[Row, bytes]]:
        *lines, cut = data.split(b"\n")
        if not b'{"file": '.startswith(cut[:9]):
            raise ValueError("not a row")
        for line in lines:
            row = json.loads(line)
            yield {column: row[column] for column in COLUMNS}, line + b"\n"


class Results:
    def __init__(self, file: Path) -> None:
        formats: dict[str, _Csv | _JsonLines] = {".csv": _Csv(), ".jsonl": _JsonLines()}
        if file.suffix.lower() not in formats:
            raise InputError(f"`--out` must end in .csv or .jsonl, but it is {file}.")
        self._file, self._format = file, formats[file.suffix.lower()]

    def resume(self, wanted: set[tuple[str, str]]) -> set[tuple[str, str]]:
        """The pairs of file and question that are done. Drops half a row, and failures that will be tried again."""
        header, data = self._format.header, self._file.read_bytes() if self._file.exists() else b""
        try:
            if not header.startswith(data[: len(header)]):
                raise ValueError("another header")
            rows = [
                (key_of(row["file"], row["question"]), row, raw)
                for row, raw in self._format.decode(data[len(header) :])
            ]
        except (ValueError, KeyError, TypeError, csv.Error):
            raise InputError(
                f"{self._file} exists, and is not as `quoth extract` left it. Move it away, or choose another `--out`."
            ) from None
        kept = [(key, raw) for key, row, raw in rows if not (row["error"] and key in wanted)]
        clean = header + b"".join(raw for _, raw in kept)
        if clean != data or not data:
            draft = self._file.with_name(self._file.name + ".part")
            draft.write_bytes(clean)
            draft.replace(self._file)
        return {key for key, _ in kept}

    def append(self, rows: Iterable[Row]) -> None:
        with self._file.open("ab") as stream:
            stream.write(b"".join(map(self._format.encode, rows)))
            stream.flush()
            os.fsync(stream.fileno())


def key_of(file: str, question: str) -> tuple[str, str]:
    """The same for two spellings of a path."""
    return os.path.realpath(file).encode(errors="backslashreplace").decode(), question
