"""`quoth extract --fields`: a row for each document."""

import argparse
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from ..batch.asking import Questions, Reply, Source
from ..errors import InputError
from ..fields import Field
from ..model.source import resolve
from ..requests import RequestParser
from ..sheet.filling import Extracted, Sheet
from ..sheet.origins import model_digests
from . import common
from .terminal import note


def _parsed(fields: Mapping[str, Field], parameters: Mapping[str, Any], parser: RequestParser) -> Questions:
    return {name: parser.field(name, field, parameters) for name, field in fields.items()}


class SheetTable:
    def __init__(self, arguments: argparse.Namespace, fields: Mapping[str, Field] | None) -> None:
        if not fields:
            raise InputError("Give `--fields` or `--questions`: the model's settings have no `fields`.")
        self.names: Sequence[str] = list(fields)
        self.parameters = common.answer_parameters(arguments) | {"evidence": True}
        self.questions: Callable[[RequestParser], Questions] = functools.partial(_parsed, fields, self.parameters)
        settings = resolve(common.model_path(arguments), {})
        models = functools.partial(model_digests, settings, fields, self.parameters)
        self._models: Callable[[], dict[str, str]] | None = models
        self._sheet = Sheet(arguments.out, fields, models(), functools.cache(note))
        self.output, self.at_once = self._sheet.output, len(fields)

    def left(self, files: Sequence[Path]) -> Iterator[tuple[Path, list[str]]]:
        return self._sheet.left(files)

    def add(self, source: Source, replies: Mapping[str, Reply | Exception]) -> list[str]:
        if self._models:  # loading may have fetched the model, or a later commit
            self._sheet.models, self._models = self._models(), None
        answers = {name: each if isinstance(each, Exception) else each.answers for name, each in replies.items()}
        self._sheet.add(Extracted(*source, answers=answers))
        return [str(each) for each in answers.values() if isinstance(each, Exception)]

    def add_failure(self, source: Source, names: Sequence[str], error: Exception) -> list[str]:
        self._sheet.add(Extracted(*source, error=error))
        return [str(error)]

    def summary(self, files: int, tried: Mapping[Path, frozenset[str]], errors: int) -> str:
        return f"{files} documents, {len(tried)} of them read now, {errors} errors."
