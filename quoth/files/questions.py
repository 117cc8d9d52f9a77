"""A file of questions: one a line, a JSON list, JSON Lines, or a spreadsheet's column."""

import csv
import io
import json
from pathlib import Path
from typing import Any

from .. import checks
from ..errors import InputError
from ..parsers.kinds import is_document
from ..parsers.plain import decode_text, read_bytes

_TITLE_ROWS = 10


def _header(rows: list[list[str]]) -> tuple[int, int] | None:
    """Its row and the questions' column. A title above it may say "Questions" too."""
    names = ([cell.strip().lower().removesuffix("s") for cell in row] for row in rows)
    found = [(at, row.index("question"), sum(map(bool, row))) for at, row in enumerate(names) if "question" in row]
    if len(found) > 1 and found[0][2] == 1 and found[1][0] - found[0][0] <= _TITLE_ROWS:
        del found[0]
    return found[0][:2] if found else None


def _check_quotes(text: str, separator: str, file: Path) -> None:
    """An open quote takes the rows after it into its cell."""
    reader, line = csv.reader(io.StringIO(text, newline=""), delimiter=separator, strict=True), 1
    try:
        for _ in reader:
            line = reader.line_num + 1
    except csv.Error:
        raise InputError(f'{file}, line {line}: a quote (") is not closed, or does not belong. Mend it.') from None


def _from_table(text: str, file: Path) -> list[str]:
    csv.field_size_limit(max(csv.field_size_limit(), len(text)))
    readings = {mark: list(csv.reader(io.StringIO(text, newline=""), delimiter=mark)) for mark in ",;\t"}
    found = [(len(rows[at[0]]), mark, *at) for mark, rows in readings.items() if (at := _header(rows))]
    # The right separator gives the widest header, and no row that is wider.
    for width, mark, row, column in sorted(found, key=lambda table: -table[0]):
        rows = readings[mark][row + 1 :]
        if any("\n" in cell or "\r" in cell for each in rows for cell in each):
            _check_quotes(text.rstrip("\x1a"), mark, file)
        if not any("".join(each[width:]).strip() for each in rows):
            return [each[column] for each in rows if len(each) > column]
    raise InputError(f'{file} needs a column headed "question", and quotes around cells that hold its separator.')


def _question(name: str, item: Any) -> str:
    if isinstance(item, dict):
        return checks.string(f"{name}.question", item.get("question"))
    return checks.string(name, item)


def _from_json(text: str, file: Path) -> list[str]:
    try:
        given = checks.items("questions", json.loads(text.rstrip("\x1a")), 10**6)
        return [_question(f"questions[{index}]", item) for index, item in enumerate(given)]
    except (ValueError, RecursionError) as error:
        cause = "It is nested too deeply." if isinstance(error, RecursionError) else error
        raise InputError(f"{file} must be a JSON list of strings: {cause}") from None


def _from_json_lines(text: str, file: Path) -> list[str]:
    questions = []
    for number, line in enumerate(io.StringIO(text, newline=None), 1):
        try:
            questions += [_question("line", json.loads(line))] if line.strip(" \t\n\x1a") else []
        except (ValueError, RecursionError):
            raise InputError(f'{file}, line {number}: write it as {{"question": "Who?"}}, or as "Who?".') from None
    return questions


_PARSERS = {".csv": _from_table, ".tsv": _from_table, ".json": _from_json}
_PARSERS |= dict.fromkeys((".jsonl", ".ndjson"), _from_json_lines)


def read_questions(file: Path) -> list[str]:
    """Each question once, in order."""
    data, suffix = read_bytes(file), file.suffix.lower()
    if is_document(data) or suffix in (".html", ".htm", ".xml"):
        kind = "RTF" if data.startswith(b"{") else "a document or a workbook"
        raise InputError(f"{file} is {kind}. Save the questions as plain text, one a line, or as CSV.")
    text = decode_text(data, str(file))
    lines = _PARSERS[suffix](text, file) if suffix in _PARSERS else text.splitlines()
    questions = list(dict.fromkeys(" ".join(line.split()) for line in lines if not checks.is_blank(line.strip("\x1a"))))
    if not questions:
        raise InputError(f"{file} has no questions. Write one on each line.")
    return questions
