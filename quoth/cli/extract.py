"""`quoth extract`: every question or field of every file, into a table."""

import argparse
import contextlib
import functools
import itertools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..options import AnswerOptions
from . import common
from .finding import find_files
from .terminal import note

if TYPE_CHECKING:
    from ..batch.asking import Asker, Batch, Done, Result, Task
    from .tables import Table

_FEW_FILES = 3  # so many are read sooner by one process with every core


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
    parser.add_argument(
        "--workers",
        type=common.positive,
        metavar="N",
        help="how many files are read at once (default: one for each core, as far as the memory goes)",
    )
    parser.add_argument("--ray", metavar="ADDRESS", help="read on a Ray cluster: `auto`, or its head's HOST:PORT")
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


def _asked(arguments: argparse.Namespace, batch: "Batch", here: "Asker", tasks: Sequence["Task"]) -> "Done":
    from ..batch import cluster, local
    from ..model.source import resolve

    if len(tasks) <= _FEW_FILES and not (arguments.workers or arguments.ray):
        return here.ask_all(tasks)
    settings = resolve(common.model_path(arguments), {})
    if arguments.ray:
        return cluster.ask_on_cluster(batch, tasks, arguments.ray, arguments.workers, settings)
    return local.ask_on_every_core(batch, tasks, arguments.workers, settings.threads)


class _Tally:
    """Adds results to the table, and keeps what is to be said at the end."""

    def __init__(self, table: "Table") -> None:
        self._table, self._shared = table, functools.cache(frozenset[str])
        self.tried, self.warnings, self.failures = dict[Path, frozenset[str]](), dict[str, None](), list[str]()

    def add(self, results: Iterable["Result"]) -> None:
        for source, names, replies in results:
            if isinstance(replies, Exception):
                self.failures += self._table.add_failure(source, names, replies)
            else:
                self.failures += self._table.add(source, replies)
            self.warnings |= dict.fromkeys(filter(None, [source.warning]))
            self.tried[source.path] = self._shared(self.tried.get(source.path, frozenset()).union(names))


def _with_progress(done: "Done", total: int, left: int) -> "Done":
    from tqdm import tqdm

    # Files differ much, so the time left is reckoned from many of them.
    yield from tqdm(done, total=total, initial=total - left, unit="file", smoothing=0.02)


def run(arguments: argparse.Namespace) -> int:
    from ..batch.asking import Asker, Batch, Task
    from ..batch.cluster import check_address
    from ..batch.ordering import take_in_order

    if arguments.ray:
        check_address(arguments.ray)
    table = _table(arguments)
    files = find_files(
        arguments.paths,
        [
            *filter(None, (arguments.questions, arguments.fields, arguments.out)),
            *(each.file for each in table.output.companions),
        ],
    )
    batch = Batch(functools.partial(common.load_runtime, arguments), table.questions, table.parameters, table.at_once)
    here, tally = Asker(batch), _Tally(table)

    def untried() -> list[Task]:
        left = itertools.starmap(Task, table.left(files))
        return [task for task in left if not tally.tried.get(task.file, frozenset()).issuperset(task.names)]

    with table.output.opened():
        for tasks in table.output.rounds(untried):
            with contextlib.closing(_asked(arguments, batch, here, tasks)) as done:
                take_in_order(_with_progress(done, len(files), len(tasks)), tally.add)
    for message in dict.fromkeys([*tally.warnings, *tally.failures]):
        note(message)
    note(f"{arguments.out}: {table.summary(len(files), tally.tried, len(tally.failures))}")
    return 1 if tally.failures else 0
