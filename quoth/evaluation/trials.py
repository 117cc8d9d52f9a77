"""Putting labelled questions to a model."""

import itertools
import time
from dataclasses import dataclass
from typing import Any

from tqdm import tqdm

from ..errors import InputError
from ..qa.selection import Prediction
from ..requests import parse_questions
from ..runtime import Runtime
from .data import Example

_QUESTIONS_AT_ONCE = 32


@dataclass(frozen=True)
class Trial:
    example: Example
    prediction: Prediction
    seconds: float


def run_trials(runtime: Runtime, examples: list[Example], parameters: dict[str, Any]) -> list[Trial]:
    """The questions on one context go in one request and share its time."""
    trials = []
    with tqdm(total=len(examples), unit="question", leave=False) as progress:
        for context, same in itertools.groupby(examples, lambda example: example.context):
            while group := list(itertools.islice(same, _QUESTIONS_AT_ONCE)):
                began = time.perf_counter()
                questions = parse_questions([example.question for example in group])
                outcomes = runtime.run(runtime.answer(runtime.parser.answer(questions, context, None, parameters)))
                seconds = (time.perf_counter() - began) / len(group)
                for example, outcome in zip(group, outcomes, strict=True):
                    if isinstance(outcome, Exception):
                        raise InputError(f"Could not ask {example.question[:60]!r}: {outcome}")
                    trials.append(Trial(example, outcome, seconds))
                progress.update(len(group))
    return trials
