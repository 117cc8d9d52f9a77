"""`quoth extract`: every question or field of every file, into a table."""

import argparse
import functools
import os
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import QuothError
from ..files.contents import FileText
from ..files.parser import Parser
from ..files.questions import read_questions
from ..options import AnswerOptions
from ..requests import parse_question
from . import common
from .ask import page_of
from .finding import find_files, text_or_error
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
        "--out",
        required=True,
        type=Path,
        metavar="FILE",
        help=".csv, .jsonl or, for fields, .xlsx; a rerun goes on with it",
    )
    common.add_flags(parser, AnswerOptions, "locale")
    common.add_answer_flags(parser)


def _row(outcome: "Outcome", source: FileText) -> "Row":
    if isinstance(outcome, Exception):
        return {"error": str(outcome)}
    answer = outcome.answers[0]
    notes = [common.UNLIKELY if outcome.is_unlikely else None if answer.answer else common.no_answer_words(answer)]
    notes += [common.windows_words(answer), answer.warning, source.warning]
    return {
        **{name: getattr(answer, name) for name in ("answer", "start", "end")},
        "score": round(answer.score, 4),
        "page": page_of(answer, source),
        "note": "; ".join(filter(None, notes)) or None,
    }


def _rows(
    load: Callable[[], "Runtime"], source: FileText | QuothError, questions: list[str], flags: dict[str, Any]
) -> Iterator[list["Row"]]:
    if isinstance(source, QuothError):
        yield [{"question": question, "error": str(source)} for question in questions]
        return
    runtime = load()
    for at in range(0, len(questions), _QUESTIONS_AT_ONCE):
        group = questions[at : at + _QUESTIONS_AT_ONCE]
        try:
            numbered = (parse_question(text, f"question {number}") for number, text in enumerate(group, at + 1))
            request = runtime.parser.answer(numbered, source.text, None, flags)
            rows = [_row(outcome, source) for outcome in runtime.run(runtime.answer(request))]
        except QuothError as error:
            rows = [{"error": str(error)}] * len(group)
        yield [{"question": question, **row} for question, row in zip(group, rows, strict=True)]


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..files.resuming import Key, Results, key_of

    if not arguments.questions:
        return fill_sheet(arguments)
    questions, results = read_questions(arguments.questions), Results(arguments.out, note)
    files = find_files(arguments.paths, [arguments.questions, arguments.out])
    keys = {(file, question): key_of(str(file), question) for file in files for question in questions}
    tried, failures, warnings = set[Key](), list[str](), list[str]()
    flags = common.answer_parameters(arguments)

    @functools.cache
    def load() -> "Runtime":
        """Not before a file has been read."""
        runtime = common.load_runtime(arguments)
        runtime.parser.defaults.for_answering(flags)  # a bad flag is the command's fault, not a row's
        return runtime

    def untried() -> dict[Path, list[str]]:
        done = results.done(results.output.read()) | tried
        asked = {file: [question for question in questions if keys[file, question] not in done] for file in files}
        return {file: each for file, each in asked.items() if each}

    with results.output.opened(), Parser() as parser:
        for left in results.output.rounds(untried):
            with tqdm(total=len(keys), initial=len(keys) - sum(map(len, left.values())), unit="answer") as progress:
                for file, asked in left.items():
                    # The real path, since a relative one would name another file from another working folder.
                    source, path = text_or_error(parser, file), os.path.realpath(file)
                    warnings += [source.warning] if isinstance(source, FileText) and source.warning else []
                    for rows in _rows(load, source, asked, flags):
                        results.output.add({"file": path, **row} for row in rows)
                        failures += (row["error"] for row in rows if "error" in row)
                        progress.update(len(rows))
                    tried.update(keys[file, question] for question in asked)
    for message in dict.fromkeys([*warnings, *failures]):
        note(message)
    note(f"{arguments.out}: {len(keys)} rows, {len(tried)} of them new, {len(failures)} with an error.")
    return 1 if failures else 0
