"""`quoth extract --fields`: a row for each document."""

import argparse
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, QuothError
from ..files.contents import FileText
from ..files.parser import Parser
from ..requests import Question
from ..writing import alone
from . import common
from .finding import find_files, text_or_error
from .terminal import note

if TYPE_CHECKING:
    from ..runtime import Runtime
    from ..sheet.filling import Extracted


def _extract(
    runtime: "Runtime", file: Path, source: FileText, questions: Mapping[str, Question], flags: dict[str, Any]
) -> "Extracted":
    from ..sheet.filling import Extracted

    try:
        outcomes = runtime.run(runtime.answer(runtime.parser.answer(questions.values(), source.text, None, flags)))
    except QuothError as error:
        return Extracted(file, error=error)
    answers = (each if isinstance(each, Exception) else each.answers for each in outcomes)
    return Extracted(file, source, dict(zip(questions, answers, strict=True)))


def fill_sheet(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..sheet.filling import Extracted, Sheet

    fields = common.given_fields(arguments)
    if not fields:
        raise InputError("Give `--fields` or `--questions`: the model's settings have no `fields`.")
    sheet, failures = Sheet(arguments.out, fields), list[Exception]()
    files = find_files(arguments.paths, [each for each in (arguments.fields, arguments.out) if each])
    flags, warnings = common.answer_parameters(arguments) | {"evidence": True}, list[str | None]()

    @functools.cache
    def load() -> tuple["Runtime", dict[str, Question]]:
        """Not before a file has been read."""
        runtime = common.load_runtime(arguments)
        return runtime, {name: runtime.parser.field(name, field, flags) for name, field in fields.items()}

    def extract(file: Path, names: list[str]) -> Extracted:
        if isinstance(source := text_or_error(parser, file), InputError):
            return Extracted(file, error=source)
        runtime, questions = load()
        return _extract(runtime, file, source, {name: questions[name] for name in names}, flags)

    with alone(arguments.out, "quoth extract"), Parser() as parser:
        if left := sheet.left(files):
            sheet.save()  # so that a path which cannot be written fails before the long part
            try:
                for file, names in tqdm(left.items(), total=len(files), initial=len(files) - len(left), unit="file"):
                    sheet.add(found := extract(file, names))
                    warnings.append(found.source.warning)
                    failures += (each for each in (found.error, *found.answers.values()) if isinstance(each, Exception))
            finally:
                sheet.save()
    for message in dict.fromkeys([*filter(None, warnings), *map(str, failures)]):
        note(message)
    note(f"{arguments.out}: {len(files)} documents, {len(left)} of them read now, {len(failures)} errors.")
    return 1 if failures else 0
