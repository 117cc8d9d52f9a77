"""`quoth extract --questions`: a row for each question of each file."""

import argparse
import functools
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from ..batch.asking import Questions, Reply, Source
from ..files.questions import read_questions
from ..files.resuming import Results, key_of
from ..files.rows import Row
from ..requests import RequestParser, parse_question
from . import common
from .terminal import note


def _parsed(texts: Sequence[str], _parser: RequestParser) -> Questions:
    return {text: parse_question(text, f"question {number}") for number, text in enumerate(texts, 1)}


def _row(outcome: Reply | Exception, source: Source) -> Row:
    if isinstance(outcome, Exception):
        return {"error": str(outcome)}
    answer = outcome.answers[0]
    notes = [common.UNLIKELY if outcome.is_unlikely else None if answer.answer else common.no_answer_words(answer)]
    notes += [common.windows_words(answer), answer.warning, source.warning]
    return {
        **{name: getattr(answer, name) for name in ("answer", "start", "end", "page")},
        "score": round(answer.score, 4),
        "note": "; ".join(filter(None, notes)) or None,
    }


class QuestionTable:
    def __init__(self, arguments: argparse.Namespace) -> None:
        self.names: Sequence[str] = read_questions(arguments.questions)
        self._results = Results(arguments.out, note)
        self.output, self.parameters, self.at_once = self._results.output, common.answer_parameters(arguments), 32
        self.questions: Callable[[RequestParser], Questions] = functools.partial(_parsed, self.names)

    def left(self, files: Sequence[Path]) -> Iterator[tuple[Path, list[str]]]:
        done = self._results.done(self.output.read())
        for file in files:
            if names := [name for name in self.names if key_of(str(file), name) not in done]:
                yield file, names

    def _add(self, source: Source, rows: Mapping[str, Row]) -> list[str]:
        path = os.path.realpath(source.path)  # a relative one would name another file from another working folder
        self.output.add({"file": path, "question": question, **row} for question, row in rows.items())
        return [row["error"] for row in rows.values() if "error" in row]

    def add(self, source: Source, replies: Mapping[str, Reply | Exception]) -> list[str]:
        return self._add(source, {question: _row(each, source) for question, each in replies.items()})

    def add_failure(self, source: Source, names: Sequence[str], error: Exception) -> list[str]:
        return self._add(source, {question: {"error": str(error)} for question in names})

    def summary(self, files: int, tried: Mapping[Path, frozenset[str]], errors: int) -> str:
        return f"{files * len(self.names)} rows, {sum(map(len, tried.values()))} of them new, {errors} with an error."
