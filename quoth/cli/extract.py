"""`quoth extract`: every question or field of every file, into a table."""

import argparse
import os
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import QuothError
from ..files.parsing import FileText, read_file
from ..files.questions import read_questions
from ..requests import parse_question
from ..writing import alone
from . import common
from .ask import page_of
from .finding import find_files
from .sheet import fill_sheet
from .terminal import note

if TYPE_CHECKING:
    from ..files.rows import Row
    from ..qa.pipeline import Outcome
    from ..runtime import Runtime

# Rows are saved after this many questions, which bounds the work that a kill can waste.
_QUESTIONS_AT_ONCE = 32


def register(commands: common.Commands) -> None:
    parser = common.add_command(commands, "extract", run, "ask every question of every file, and save a table")
    parser.add_argument("paths", nargs="+", type=Path, metavar="PATH", help="files, or folders to search")
    asked = parser.add_mutually_exclusive_group()
    asked.add_argument("--questions", type=Path, metavar="FILE", help="one a line, or .csv or .json: a row for each")
    common.add_fields_flag(asked)
    parser.add_argument(
        "--out", required=True, type=Path, metavar="FILE", help=".csv or .jsonl; a rerun goes on with it"
    )
    common.add_answer_flags(parser)


def _row(outcome: "Outcome", source: FileText) -> "Row":
    if isinstance(outcome, Exception):
        return {"error": str(outcome)}
    answer = outcome.answers[0]
    notes = [None if answer.answer else common.no_answer_words(answer), common.windows_words(answer), source.warning]
    return {
        **answer.to_dict(),
        "score": round(answer.score, 4),
        "page": page_of(answer, source),
        "note": "; ".join(filter(None, notes)) or None,
    }


def _rows(runtime: "Runtime", file: Path, questions: list[str], flags: dict[str, Any]) -> Iterator[list["Row"]]:
    # The real path, since a relative one would name another file from another working folder.
    source, path = None, os.path.realpath(file)
    for at in range(0, len(questions), _QUESTIONS_AT_ONCE):
        group = questions[at : at + _QUESTIONS_AT_ONCE]
        try:
            source = source or read_file(file)
            numbered = (parse_question(text, f"question {number}") for number, text in enumerate(group, at + 1))
            request = runtime.parser.answer(numbered, source.text, None, flags)
            rows = [_row(outcome, source) for outcome in runtime.run(runtime.answer(request))]
        except QuothError as error:
            rows = [{"error": str(error)}] * len(group)
        yield [{"file": path, "question": question, **row} for question, row in zip(group, rows, strict=True)]


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..files.resuming import Results, key_of

    if not arguments.questions:
        return fill_sheet(arguments)
    questions, results = read_questions(arguments.questions), Results(arguments.out)
    files = find_files(arguments.paths, [arguments.questions, arguments.out])
    keys = {(file, question): key_of(str(file), question) for file in files for question in questions}
    failures: list[str] = []
    with alone(arguments.out, "quoth extract"):
        done = results.resume(set(keys.values()))
        left = sum(key not in done for key in keys.values())
        if left:
            runtime, flags = common.load_runtime(arguments), common.answer_parameters(arguments)
            runtime.parser.defaults.for_answering(flags)  # a bad flag is the command's fault, not a row's
            with tqdm(total=len(keys), initial=len(keys) - left, unit="answer") as progress:
                for file in files:
                    for rows in _rows(runtime, file, [q for q in questions if keys[file, q] not in done], flags):
                        results.append(rows)
                        failures += (row["error"] for row in rows if "error" in row)
                        progress.update(len(rows))
    for failure in dict.fromkeys(failures):
        note(failure)
    note(f"{arguments.out}: {len(keys)} rows, {left} of them new, {len(failures)} with an error.")
    return 1 if failures else 0
