"""`quoth extract`: every question or field of every file, into a table."""

import argparse
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError, QuothError
from ..options import AnswerOptions
from ..parsers.reading import File
from ..requests import Question
from . import common
from .finding import find_files, read_to_ask
from .terminal import note

if TYPE_CHECKING:
    from ..runtime import Runtime
    from .tables import Table

Load = Callable[[], tuple["Runtime", Mapping[str, Question | InputError]]]


def register(commands: common.Commands) -> None:
    parser = common.add_command(
        commands,
        "extract",
        run,
        "ask every question of every file, and save a table",
        default="roberta-base-squad2 for fields, and SmolLM2-1.7B-Instruct for choices and questions",
    )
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


def _table(arguments: argparse.Namespace) -> "Table":
    if arguments.questions:
        from .question_table import QuestionTable

        return QuestionTable(arguments)
    from .sheet_table import SheetTable

    given = common.given_fields(arguments) if arguments.fields else None
    arguments.default_model = common.default_for(given)
    return SheetTable(arguments, given or common.given_fields(arguments))


def _fill(table: "Table", load: Load, file: Path, names: list[str], warnings: list[str]) -> Iterator[str]:
    """Yields its errors. One bad file does not stop the others."""
    source = table.source(file)
    try:
        document = read_to_ask(File.of(file, str(file)))
    except InputError as error:
        yield from table.add_failure(source, names, error)
        return
    warnings += filter(None, [document.warning])
    # The row has the file's warning once, and it makes no cell doubtful.
    source, document = source._replace(warning=document.warning), dataclasses.replace(document, warning=None)
    runtime, questions = load()
    for group in (names[at : at + table.at_once] for at in range(0, len(names), table.at_once)):
        try:
            request = runtime.parser.answer([questions[name] for name in group], document, None, table.parameters)
            outcomes = runtime.outcomes(request)
        except QuothError as error:
            yield from table.add_failure(source, group, error)
        else:
            yield from table.add(source, dict(zip(group, outcomes, strict=True)))


def run(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    table = _table(arguments)
    files = find_files(
        arguments.paths,
        [
            *filter(None, (arguments.questions, arguments.fields, arguments.out)),
            *(each.file for each in table.output.companions),
        ],
    )
    tried, warnings, failures = dict[Path, set[str]](), list[str](), list[str]()

    @functools.cache
    def load() -> tuple["Runtime", Mapping[str, Question | InputError]]:
        """Not before a file has been read."""
        runtime = common.load_runtime(arguments)
        runtime.parser.defaults.for_answering(table.parameters)  # a bad flag is the command's fault, not a row's
        return runtime, table.questions(runtime.parser)

    def untried() -> dict[Path, list[str]]:
        return {file: names for file, names in table.left(files) if not tried.get(file, set()).issuperset(names)}

    with table.output.opened():
        for left in table.output.rounds(untried):
            for file, names in tqdm(left.items(), total=len(files), initial=len(files) - len(left), unit="file"):
                failures += _fill(table, load, file, names, warnings)
                tried.setdefault(file, set()).update(names)
    for message in dict.fromkeys([*warnings, *failures]):
        note(message)
    note(f"{arguments.out}: {table.summary(len(files), tried, len(failures))}")
    return 1 if failures else 0
