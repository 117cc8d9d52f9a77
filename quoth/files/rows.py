"""Rows of results as CSV and as JSON Lines.

A reader gives each record's own text with its row, so that what is kept is kept to the byte. It leaves out the end
of the file only if that is the beginning of a row exactly as the writer writes one, and nothing that a person may have
typed. Any other fault is `Damage`.
"""

import csv
import io
import json
import os
import re
from collections.abc import Iterator
from typing import Any

import regex

from .escaping import as_cell

Row = dict[str, Any]
Records = Iterator[tuple[str, Row | None]]  # headers and empty lines have no row
COLUMNS = ("file", "question", "answer", "score", "start", "end", "page", "note", "error")

_BOM = "\ufeff"
_NUMBER = r"[-+.e\d]++"
_QUOTED = r'"(?:[^"]++|"")*+"'
_LINE = re.compile(r"[^\n]*\n|[^\n]+")
_NOT_UTF8 = re.compile("[\udc80-\udcff]")


class Damage(Exception):
    def __init__(self, offset: int, fault: str) -> None:
        super().__init__(fault)
        self.offset = offset


def _check_encoding(record: re.Match[str]) -> None:
    if found := _NOT_UTF8.search(record[0]):
        raise Damage(record.start() + found.start(), "is not UTF-8, which the file must be saved as")


def _checked(row: Any, offset: int) -> Row:
    if not isinstance(row, dict) or not row.keys() >= set(COLUMNS):
        raise Damage(offset, f"is not a row with {', '.join(COLUMNS)}")
    if not isinstance(row["question"], str) or not isinstance(row["file"], str) or "\0" in row["file"]:
        raise Damage(offset, "does not name a file and a question")
    return row


class Csv:
    """The header sets the columns, the separator and the line end, so new rows match a file that was saved again."""

    def __init__(self) -> None:
        self._columns, self._separator, self._ending = list(COLUMNS), ",", "\r\n"

    def write(self, row: Row) -> str:
        line = io.StringIO()
        # Text is always quoted: where spreadsheets split at semicolons, a bare `;=` would start a formula.
        writer = csv.writer(line, delimiter=self._separator, lineterminator=self._ending, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(as_cell(row.get(column), keep_spelling=False) for column in self._columns)
        return line.getvalue()

    def read(self, text: str) -> Records:
        fresh = _BOM + ",".join(COLUMNS) + "\r\n"  # the byte-order mark makes Excel read UTF-8
        if fresh.encode().startswith(text[: len(fresh) + 1].encode(errors="surrogateescape")):
            yield fresh, None
            return
        csv.field_size_limit(max(csv.field_size_limit(), len(text)))
        at = self._read_header(text)
        yield text[:at].removesuffix(self._ending) + self._ending, None
        cell = rf'(?:{_QUOTED}|[^"\r\n{self._separator}]*+)'
        any_record = re.compile(rf"({cell}(?:{self._separator}{cell})*+)(\r\n|\n|\r?\Z)")
        own_record = regex.compile(self._separator.join([f"(?:{_QUOTED}|{_NUMBER})"] * len(self._columns)))
        while at < len(text):
            record = any_record.match(text, at)
            own = record and own_record.fullmatch(record[1])
            ended = record and record[2].endswith("\n")
            if (
                not (own or ended)
                and self._is_torn(text[at:], own_record)
                and not (record and self._is_typed(record[1]))
            ):
                return
            if record is None or (not own and self._hides_a_row(record[1])):
                raise Damage(at, 'has a quote (") that does not belong, or lacks one')
            if record[2].endswith("\n") and record[2] != self._ending and record[1]:
                raise Damage(at, "does not end as the header does: the file mixes LF and CRLF")
            _check_encoding(record)
            lacking = 0 if ended else len(self._columns) - len(self._cells(record[1]))  # a typed row may stop early
            whole = record[1] + self._separator * lacking
            yield whole + self._ending, self._row(whole, at)
            at = record.end()

    def _cells(self, record: str) -> list[str]:
        return next(csv.reader([record], delimiter=self._separator))

    def _read_header(self, text: str) -> int:
        """Returns where the rows begin. A title may stand above the header."""
        for line in _LINE.finditer(text):
            _check_encoding(line)
            for separator in ",;\t":
                self._separator, self._ending = separator, "\n" if re.search(r"[^\r]\n", line[0]) else "\r\n"
                names = self._cells(line[0].removeprefix(_BOM).replace("\r", ""))
                self._columns = [name.removeprefix(_BOM).strip().lower() for name in names]
                if all(self._columns.count(column) == 1 for column in COLUMNS):
                    return line.end()
        raise Damage(0, f"is not a header with {', '.join(COLUMNS)}")

    def _row(self, record: str, offset: int) -> Row | None:
        cells = self._cells(record)
        if not "".join(cells).strip():
            return None
        if len(cells) != len(self._columns):
            raise Damage(offset, f"has {len(cells)} cells, and the header has {len(self._columns)}")
        # A person's own columns may share a name, or have none.
        names = (name if name in COLUMNS else str(index) for index, name in enumerate(self._columns))
        return _checked(dict(zip(names, (cell.removeprefix("'") for cell in cells), strict=True)), offset)

    def _is_typed(self, record: str) -> bool:
        """The writer gives an absolute path, and a score with each answer."""
        cells = {name: cell for name, cell in zip(self._columns, self._cells(record), strict=False) if cell}
        written = "score" in cells and os.path.isabs(cells.get("file", ""))
        return bool(cells.keys() - {"file", "question"}) and not written

    def _is_torn(self, rest: str, own_record: regex.Pattern[str]) -> bool:
        return rest.startswith('"') and bool(own_record.fullmatch(rest, partial=True)) and not self._hides_a_row(rest)

    def _hides_a_row(self, record: str) -> bool:
        """Whether a line that is within quotes has the cells of a finished row, as it does after a stray quote."""
        lines = record.replace('"', "").split("\n")[:-1]
        numbers = re.compile(rf"(?:{self._separator}[-.\d]*+(?:,\d++)?){{4}}{self._separator}")
        return any(line.count(self._separator) >= 6 and numbers.search(line) for line in lines)


class JsonLines:
    _VALUE = rf'(?:"(?:[^"\\]++|\\.)*+"|{_NUMBER}|null)'

    def write(self, row: Row) -> str:
        return json.dumps({column: row.get(column) for column in COLUMNS}) + "\n"

    def read(self, text: str) -> Records:
        own_record = r"\{" + ", ".join(f'"{column}": {self._VALUE}' for column in COLUMNS)
        for line in _LINE.finditer(text):
            if not line[0].endswith("\n") and regex.fullmatch(own_record, line[0], partial=True):
                return
            _check_encoding(line)
            content = line[0].removeprefix(_BOM).strip()
            try:
                row = _checked(json.loads(content), line.start()) if content else None
            except (ValueError, RecursionError):
                raise Damage(line.start(), "is not JSON") from None
            yield line[0].removesuffix("\n") + "\n", row
