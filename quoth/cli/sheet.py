"""`quoth extract --fields`: a row for each document."""

import argparse
import functools
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from ..errors import InputError, QuothError
from ..files.parser import Parser
from ..requests import Question
from . import common
from .finding import find_files, text_or_error
from .terminal import note

if TYPE_CHECKING:
    from ..runtime import Runtime
    from ..sheet.filling import Extracted


def _extract(
    runtime: "Runtime", unread: "Extracted", questions: Mapping[str, Question], flags: dict[str, Any]
) -> "Extracted":
    try:
        request = runtime.parser.answer(questions.values(), unread.source.text, None, flags)
        outcomes = runtime.run(runtime.answer(request))
    except QuothError as error:
        return replace(unread, error=error)
    answers = (each if isinstance(each, Exception) else each.answers for each in outcomes)
    return replace(unread, answers=dict(zip(questions, answers, strict=True)))


def fill_sheet(arguments: argparse.Namespace) -> int:
    from tqdm import tqdm

    from ..model.source import resolve
    from ..sheet.filling import Extracted, Sheet
    from ..sheet.origins import file_digest, model_digests

    fields = common.given_fields(arguments)
    if not fields:
        raise InputError("Give `--fields` or `--questions`: the model's settings have no `fields`.")
    settings, flags = (
        resolve(common.model_path(arguments), {}),
        common.answer_parameters(arguments) | {"evidence": True},
    )
    sheet = Sheet(arguments.out, fields, model_digests(settings, fields, flags), functools.cache(note))
    files = find_files(arguments.paths, [each for each in (arguments.fields, arguments.out) if each])
    tried, warnings, failures = dict[Path, set[str]](), list[str | None](), list[str]()

    @functools.cache
    def load() -> tuple["Runtime", dict[str, Question]]:
        """Not before a file has been read."""
        runtime = common.load_runtime(arguments)
        sheet.models = model_digests(settings, fields, flags)  # loading may have fetched the model, or a later commit
        return runtime, {name: runtime.parser.field(name, field, flags) for name, field in fields.items()}

    def extract(file: Path, names: list[str]) -> Extracted:
        digest = file_digest(file)
        if isinstance(source := text_or_error(parser, file), InputError):
            return Extracted(file, digest, error=source)
        runtime, questions = load()
        return _extract(runtime, Extracted(file, digest, source), {name: questions[name] for name in names}, flags)

    def untried() -> dict[Path, list[str]]:
        return {file: names for file, names in sheet.left(files) if not tried.get(file, set()).issuperset(names)}

    with sheet.output.opened(), Parser() as parser:
        for left in sheet.output.rounds(untried):
            for file, names in tqdm(left.items(), total=len(files), initial=len(files) - len(left), unit="file"):
                sheet.add(found := extract(file, names))
                tried.setdefault(file, set()).update(names)
                warnings.append(found.source.warning)
                failures += (
                    str(each) for each in (found.error, *found.answers.values()) if isinstance(each, Exception)
                )
    for message in dict.fromkeys([*filter(None, warnings), *failures]):
        note(message)
    note(f"{arguments.out}: {len(files)} documents, {len(tried)} of them read now, {len(failures)} errors.")
    return 1 if failures else 0
