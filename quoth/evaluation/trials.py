"""Putting labelled questions to a model."""

import dataclasses
import itertools
import math
import time
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

from ..errors import InputError
from ..fields import OWN_OPTIONS
from ..options import AnswerOptions
from ..qa.prediction import Prediction
from ..requests import Question
from ..results import Answer
from ..runtime import Runtime
from .data import Example

_QUESTIONS_AT_ONCE = 32


@dataclass(frozen=True)
class Trial:
    example: Example
    answers: list[Answer]
    prediction: Prediction
    seconds: float
    options: AnswerOptions | None = None  # a field's own


def _question(runtime: Runtime, at: int, example: Example, parameters: dict[str, Any]) -> Question:
    """A flag such as `--type` counts before a field's own."""
    if not (example.name and example.field):
        return Question(f"questions[{at}]", example.question)
    flags = {key: parameters[key] for key in OWN_OPTIONS if key in parameters and example.field.is_quote}
    field = dataclasses.replace(example.field, **flags)
    return dataclasses.replace(runtime.parser.field(example.name, field, parameters), field=f"questions[{at}]")


def run_trials(
    runtime: Runtime, examples: list[Example], parameters: dict[str, Any], stop_at: float = math.inf
) -> list[Trial]:
    """The questions on one context go in one request and share its time. None is sent after `stop_at`."""
    trials = []
    with tqdm(total=len(examples), unit="question", leave=False) as progress:
        for _, same in itertools.groupby(examples, lambda example: example.context):
            while time.monotonic() < stop_at and (group := list(itertools.islice(same, _QUESTIONS_AT_ONCE))):
                began = time.perf_counter()
                questions = [_question(runtime, at, example, parameters) for at, example in enumerate(group)]
                # The file's warning was shown with its labels, and says nothing about one answer.
                document = dataclasses.replace(group[0].document, warning=None)
                outcomes = runtime.outcomes(runtime.parser.answer(questions, document, None, parameters))
                seconds = (time.perf_counter() - began) / len(group)
                for example, question, outcome in zip(group, questions, outcomes, strict=True):
                    if isinstance(outcome, Exception):
                        raise InputError(f"Could not ask {example.question[:60]!r}: {outcome}")
                    trials.append(Trial(example, outcome.answers, outcome.prediction, seconds, question.options))
                progress.update(len(group))
    return trials
