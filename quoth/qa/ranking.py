"""Rank: what every ranker takes and gives, and which windows are then read."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from ..engine.jobs import Pace, Yielding
from ..options import ALL_WINDOWS
from ..requests import Question
from .windows import Window

# What a window costs to read beyond its own tokens: the question and the search.
_OVERHEAD_TOKENS = 32
# A window that scores under this share of the best one seldom holds the answer, so its spans count for less.
# On tuning questions with three passages, SmolLM2-360M went from 67 to 72 F1. Steeper did no better.
_UNRELATED_SHARE, _UNRELATED_WEIGHT = 0.2, 0.1


@dataclass(frozen=True)
class Ranking:
    """For one question, a value for each window."""

    scores: NDArray[np.floating]  # higher is read sooner, and ties keep the order of the text
    priors: NDArray[np.floating]  # above 0 and at most 1: how much a span in that window counts

    @property
    def order(self) -> list[int]:
        return list(map(int, np.argsort(-self.scores, kind="stable")))


def ranking_of(scores: NDArray[np.floating]) -> Ranking:
    return Ranking(scores, np.where(scores < _UNRELATED_SHARE * scores.max(), _UNRELATED_WEIGHT, 1.0))


class Ranker(Protocol):
    def __call__(self, questions: Sequence[Question], windows: Sequence[Window], pace: Pace) -> Yielding[Ranking]:
        """Yields a ranking for each question, in order."""


def affordable(costs: Iterable[int], budget: int) -> int:
    """How many of the first costs the budget covers."""
    return len(list(itertools.takewhile(lambda total: total <= budget, itertools.accumulate(costs))))


def shortlist(
    ranking: Ranking, windows: Sequence[Window], asked: int | None, default: int, size: int
) -> dict[Window, float]:
    """The windows to read, likeliest first, each with its prior. A caller who asks for all leaves the priors out.

    The `default` counts windows of the full `size`, so more are read when they are short. To them it adds
    the opening of the likeliest document: a title, parties and a date seldom stand beside a question's words.
    """
    ranked, budget = ranking.order, default * (size + _OVERHEAD_TOKENS)
    count = asked or affordable((len(windows[index].ids) + _OVERHEAD_TOKENS for index in ranked), budget)
    chosen = {windows[index]: 1.0 if asked == ALL_WINDOWS else float(ranking.priors[index]) for index in ranked[:count]}
    if asked is None:
        chosen[next(window for window in windows if window.document is windows[ranked[0]].document)] = 1.0
    return chosen
