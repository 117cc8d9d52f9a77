"""`quoth extract --fields`: a row for each document."""

import argparse
import functools
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from ..errors import InputError
from ..fields import Field
from ..model.source import resolve
from ..requests import Question, RequestParser
from ..sheet.filling import Extracted, Sheet
from ..sheet.origins import file_digest, model_digests
from . import common
from .tables import Source
from .terminal import note

if TYPE_CHECKING:
    from ..extraction.decision import Outcome


class SheetTable:
    def __init__(self, arguments: argparse.Namespace, fields: Mapping[str, Field] | None) -> None:
        if not fields:
            raise InputError("Give `--fields` or `--questions`: the model's settings have no `fields`.")
        self.names: Sequence[str] = list(fields)
        self._fields, self.parameters = fields, common.answer_parameters(arguments) | {"evidence": True}
        settings = resolve(common.model_path(arguments), {})
        self._models = functools.partial(model_digests, settings, fields, self.parameters)
        self._sheet = Sheet(arguments.out, fields, self._models(), functools.cache(note))
        self.output, self.at_once = self._sheet.output, len(fields)

    def source(self, file: Path) -> Source:
        return Source(file, file_digest(file))

    def left(self, files: Sequence[Path]) -> Iterator[tuple[Path, list[str]]]:
        return self._sheet.left(files)

    def questions(self, parser: RequestParser) -> Mapping[str, Question | InputError]:
        self._sheet.models = self._models()  # loading may have fetched the model, or a later commit
        return {name: parser.field(name, field, self.parameters) for name, field in self._fields.items()}

    def add(self, source: Source, outcomes: "Mapping[str, Outcome]") -> list[str]:
        answers = {name: each if isinstance(each, Exception) else each.answers for name, each in outcomes.items()}
        self._sheet.add(Extracted(*source, answers=answers))
        return [str(each) for each in answers.values() if isinstance(each, Exception)]

    def add_failure(self, source: Source, names: Sequence[str], error: Exception) -> list[str]:
        self._sheet.add(Extracted(*source, error=error))
        return [str(error)]

    def summary(self, files: int, tried: Mapping[Path, set[str]], errors: int) -> str:
        return f"{files} documents, {len(tried)} of them read now, {errors} errors."
