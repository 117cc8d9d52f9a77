"""A file of questions: one a line, a JSON list, or a spreadsheet's column."""

import csv
import io
import json
from pathlib import Path

from .. import checks
from ..errors import InputError
from .plain import decode_text, read_bytes


def _from_table(text: str, file: Path) -> list[str]:
    readings = [list(csv.reader(io.StringIO(text, newline=""), delimiter=mark)) for mark in ",;\t"]
    found = []
    for rows in readings:
        for at, row in enumerate(rows):
            names = [cell.strip().lower().removesuffix("s") for cell in row]
            if "question" in names:
                found.append((len(row), names.index("question"), rows[at + 1 :]))
                break
    # The right separator gives the widest header, and no row that is wider.
    for width, column, rows in sorted(found, key=lambda table: -table[0]):
        if not any("".join(row[width:]).strip() for row in rows):
            return [row[column] for row in rows if len(row) > column]
    raise InputError(f'{file} needs a column headed "question", and quotes around cells that hold its separator.')


def _from_json(text: str, file: Path) -> list[str]:
    try:
        given = checks.items("questions", json.loads(text), 10**6)
        return [checks.string(f"questions[{index}]", question) for index, question in enumerate(given)]
    except ValueError as error:
        raise InputError(f"{file} must be a JSON list of strings: {error}") from None


def read_questions(file: Path) -> list[str]:
    """Each question once, in order."""
    text = decode_text(read_bytes(file), str(file))
    parse = {".csv": _from_table, ".tsv": _from_table, ".json": _from_json}.get(file.suffix.lower())
    lines = parse(text, file) if parse else text.splitlines()
    questions = list(dict.fromkeys(" ".join(line.split()) for line in lines if not checks.is_blank(line.strip("\x1a"))))
    if not questions:
        raise InputError(f"{file} has no questions. Write one on each line.")
    return questions
