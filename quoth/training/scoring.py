"""Asking a reader the labelled questions, to compare with what was trained and to calibrate."""

import dataclasses
import random
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from ..calibration import Calibrator
from ..document import Document
from ..evaluation.data import Example
from ..evaluation.fitting import FEWEST_QUESTIONS, fit_trials
from ..evaluation.marking import correctness
from ..evaluation.trials import Trial, run_trials
from ..extraction.decision import confidence
from ..fields import Field
from ..options import Habits
from ..qa.targets import overlaps
from ..runtime import Runtime
from ..text.normalizing import model_text_of
from .datasets import FieldDataset, key_of

Key = tuple[str, str]  # a question and a context
_FEWEST_TO_COMPARE = 8


class Mark(NamedTuple):
    right: float
    f1: float
    score: float  # of a list, the lowest
    present: bool
    confidence: float = 0.0


def key_for(example: Example) -> Key:
    return key_of(example), example.context


def marks(trials: Sequence[Trial]) -> dict[Key, Mark]:
    def mark(trial: Trial) -> Mark:
        answers, example = trial.answers, trial.example
        right, f1 = correctness(answers, example, many=bool(trial.options and trial.options.many))
        return Mark(right, f1, min(each.score for each in answers), bool(example.answers), confidence(answers))

    return {key_for(trial.example): mark(trial) for trial in trials}


def gain(after: Mapping[Key, Mark], before: Mapping[Key, Mark], measure: str = "f1") -> tuple[float, float] | None:
    """On the questions that both have, and half its 95% interval. None if they are too few to tell."""
    both = after.keys() & before.keys()
    gains = np.array([getattr(after[key], measure) - getattr(before[key], measure) for key in both])
    if len(gains) < _FEWEST_TO_COMPARE:
        return None
    return float(gains.mean()), 2 * float(stats.sem(gains))


def is_clearly_worse(after: Mapping[Key, Mark], before: Mapping[Key, Mark]) -> bool:
    return sum(gain(after, before) or ()) < 0


class Asker:
    """Asks each question for the kind of answer that its labels are."""

    def __init__(self, datasets: Sequence[FieldDataset], habits: Habits, *, blanks: bool) -> None:
        self._habits = habits
        self._fields = {key_of(dataset.cases[0].example): dataset.as_asked for dataset in datasets}
        self._parameters = {"handle_impossible_answer": blanks, "top_k": 1, "mode": "span", "reply": "object"}

    def _field(self, example: Example) -> Field:
        return self._fields.get(key_of(example)) or example.field or Field(example.question, "text", False)

    def is_plain(self, example: Example) -> bool:
        """Whether it asks for one span, which is what a reader's calibration is for."""
        return self._field(example).type in ("text", None) and not self._field(example).many

    def ask(self, runtime: Runtime, examples: Sequence[Example], seconds: float, most: int = 10**9) -> list[Trial]:
        """As many as there is time for, in a seeded order."""
        return self.ask_in_order(runtime, random.Random(0).sample(examples, min(most, len(examples))), seconds)

    def ask_in_order(self, runtime: Runtime, examples: Sequence[Example], seconds: float) -> list[Trial]:
        named = [dataclasses.replace(e, name=e.name or e.question, field=self._field(e)) for e in examples]
        return run_trials(runtime.untrained(self._habits), named, self._parameters, stop_at=time.monotonic() + seconds)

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
    context, segments = example.context, (segment.source for segment in model_text_of(example.document).segments)
    kept = (context[start:end] for start, end in segments if not overlaps((start, end), example.places))
    rest = " ".join(text for text in kept if not any(answer in text for answer in example.answers))
    return dataclasses.replace(
        example, document=Document(rest), answers=(), places=(), spans=(), occurrences=(), values=()
    )
