"""Choosing among a field's candidates, and saying how sure the choice is."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...calibration import log_odds
from ...results import Answer
from ..targets import overlaps
from .features import Floats

_MOST_CHOICES = 400


class Candidate(NamedTuple):
    answer: Answer  # not yet scored
    signals: Floats


class Choice(NamedTuple):
    answer: Answer
    inputs: Floats  # its signals, its log odds among the candidates, and a 1 for the bias


class Verdict(NamedTuple):
    answers: list[Answer]  # best first
    rights: list[float]  # the chance of each, if the field is there
    answerable: float


def shares(weights: Floats, candidates: Sequence[Candidate]) -> Floats:
    scores = np.array([candidate.signals for candidate in candidates]) @ weights
    return np.asarray(np.exp(scores - np.logaddexp.reduce(scores)))


def choices(weights: Floats, candidates: Sequence[Candidate]) -> list[Choice]:
    """Best first. The same words in two places are one choice, and none overlaps a better one."""
    same: dict[str, list[tuple[float, Candidate]]] = {}
    for share, candidate in sorted(zip(shares(weights, candidates), candidates, strict=True), key=lambda x: -x[0]):
        same.setdefault(" ".join(candidate.answer.answer.casefold().split()), []).append((share, candidate))
    summed = sorted(((sum(share for share, _ in each), each[0][1]) for each in same.values()), key=lambda x: -x[0])
    chosen: list[Choice] = []
    for share, (answer, signals) in itertools.islice(summed, _MOST_CHOICES):
        taken = ((each.start, each.end) for each, _ in chosen if each.document == answer.document)
        if not overlaps((answer.start, answer.end), taken):
            chosen.append(Choice(answer, np.append(signals, [np.clip(log_odds(share), -8, 6), 1])))
    return chosen


def _chance(weights: Floats, choice: Choice) -> float:
    return float(np.exp(-np.logaddexp(0, -weights @ choice.inputs)))


@dataclass(frozen=True)
class Judge:
    rank: Floats  # over a candidate's signals. The others are logistic models over a choice's inputs.
    answerable: Floats
    right: Floats  # for the first choice
    also: Floats  # for the later ones

    def verdict(self, candidates: Sequence[Candidate]) -> Verdict:
        if not candidates:
            return Verdict([], [], 0.0)
        first, *others = chosen = choices(self.rank, candidates)
        rights = [_chance(self.right, first), *(_chance(self.also, each) for each in others)]
        return Verdict([each.answer for each in chosen], rights, _chance(self.answerable, first))
