"""Asking a reader the labelled questions, to compare with what was trained and to calibrate."""

import dataclasses
import random
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from ..calibration import Calibrator
from ..evaluation import metrics
from ..evaluation.data import Example
from ..evaluation.fitting import FEWEST_QUESTIONS, fit_trials
from ..evaluation.report import judged
from ..evaluation.trials import Trial, run_trials
from ..fields import Field
from ..options import AnswerOptions
from ..qa.targets import overlaps
from ..runtime import Runtime
from ..text.tidying import view_of
from .cases import Topic, key_of

Key = tuple[str, str]  # a question and a context
_FEWEST_TO_COMPARE = 8


class Mark(NamedTuple):
    right: float
    f1: float
    score: float
    f1_where_present: float | None  # of the best span, even if the reply was blank


def mark(trial: Trial) -> Mark:
    spans, answers = trial.prediction.spans, trial.example.answers
    best = metrics.f1(spans[0].answer if spans else "", answers) if answers else None
    return Mark(*judged(trial, AnswerOptions()), trial.prediction.answers[0].score, best)


def marks(trials: Sequence[Trial]) -> dict[Key, Mark]:
    return {(key_of(trial.example), trial.example.context): mark(trial) for trial in trials}


def gain(after: Mapping[Key, Mark], before: Mapping[Key, Mark]) -> tuple[float, float] | None:
    """In F1, on the questions that both have, and half its 95% interval. None if they are too few to tell."""
    gains = np.array([after[key].f1 - before[key].f1 for key in after.keys() & before.keys()])
    if len(gains) < _FEWEST_TO_COMPARE:
        return None
    return float(gains.mean()), 2 * float(gains.std(ddof=1)) / len(gains) ** 0.5


def is_clearly_worse(after: Mapping[Key, Mark], before: Mapping[Key, Mark]) -> bool:
    return sum(gain(after, before) or ()) < 0


class Asker:
    """Asks each question for the kind of answer that its labels are."""

    def __init__(self, topics: Sequence[Topic], *, blanks: bool) -> None:
        self._fields = {key_of(topic.cases[0].example): topic.as_asked for topic in topics}
        self._parameters = {"handle_impossible_answer": blanks, "top_k": 1, "mode": "span", "reply": "object"}

    def _field(self, example: Example) -> Field:
        return self._fields.get(key_of(example)) or example.field or Field(example.question, "text", False)

    def is_plain(self, example: Example) -> bool:
        """Whether it asks for one span, which is what a reader's calibration is for."""
        return self._field(example).type in ("text", None) and not self._field(example).many

    def ask(self, runtime: Runtime, examples: Sequence[Example], seconds: float, most: int = 10**9) -> list[Trial]:
        """As many as there is time for, in a seeded order."""
        shuffled = random.Random(0).sample(examples, min(most, len(examples)))
        named = [dataclasses.replace(e, name=e.name or e.question, field=self._field(e)) for e in shuffled]
        return run_trials(runtime.untrained(), named, self._parameters, stop_at=time.monotonic() + seconds)

    def calibrate(self, runtime: Runtime, trials: Sequence[Trial], seconds: float) -> Calibrator | None:
        """Where few labels are "no answer", some texts are asked again with their answers cut out."""
        trials = [each for each in trials if self.is_plain(each.example) and each.prediction.spans]
        present = [each.example for each in trials if each.example.answers]
        if len(present) < FEWEST_QUESTIONS:
            return None
        lacking = len(present) // 2 - (len(trials) - len(present))
        cut = [each for each in map(_without_answer, present[: max(0, lacking)]) if each.context.strip()]
        return fit_trials([*trials, *self.ask(runtime, cut, seconds)], runtime.identity)[0]


def _without_answer(example: Example) -> Example:
    context, parts = example.context, (part.source for part in view_of(example.context).parts)
    kept = (context[start:end] for start, end in parts if not overlaps((start, end), example.places))
    rest = " ".join(text for text in kept if not any(answer in text for answer in example.answers))
    return dataclasses.replace(example, context=rest, answers=(), places=(), spans=(), occurrences=())
