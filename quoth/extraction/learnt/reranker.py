"""Choosing among a field's candidates, and saying how sure the choice is."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ...calibration import log_odds
from ...qa.targets import overlaps
from ...results import Answer
from ..layout.tokens import Floats

_MOST_CHOICES = 400
CHOICE_FEATURES = ("among_candidates", "bias")  # what a choice has beyond its candidate's


class Candidate(NamedTuple):
    answer: Answer  # not yet scored
    features: Floats


class Choice(NamedTuple):
    answer: Answer
    features: Floats
    among_candidates: float  # its log odds

    @property
    def inputs(self) -> Floats:
        return np.append(self.features, [self.among_candidates, 1])


class RankedCandidates(NamedTuple):
    answers: list[Answer]  # best first
    rights: list[float]  # the chance of each, if the field is there
    answerable: float


def shares(weights: Floats, candidates: Sequence[Candidate]) -> Floats:
    scores = np.array([candidate.features for candidate in candidates]) @ weights
    return np.asarray(np.exp(scores - np.logaddexp.reduce(scores)))


def rivals(weights: Floats, candidates: Sequence[Candidate]) -> Iterator[Choice]:
    """Best first. The same words in two places are one choice."""
    same: dict[str, list[tuple[float, Candidate]]] = {}
    for share, candidate in sorted(zip(shares(weights, candidates), candidates, strict=True), key=lambda x: -x[0]):
        same.setdefault(" ".join(candidate.answer.answer.casefold().split()), []).append((share, candidate))
    summed = sorted(((sum(share for share, _ in each), each[0][1]) for each in same.values()), key=lambda x: -x[0])
    return (Choice(*candidate, float(np.clip(log_odds(share), -8, 6))) for share, candidate in summed)


def choices(weights: Floats, candidates: Sequence[Candidate]) -> list[Choice]:
    """The rivals that overlap no better one."""
    chosen: list[Choice] = []
    for rival in itertools.islice(rivals(weights, candidates), _MOST_CHOICES):
        taken = ((each.start, each.end) for each, *_ in chosen if each.document == rival.answer.document)
        if not overlaps((rival.answer.start, rival.answer.end), taken):
            chosen.append(rival)
    return chosen


def _chance(weights: Floats, choice: Choice) -> float:
    return float(np.exp(-np.logaddexp(0, -weights @ choice.inputs)))


@dataclass(frozen=True)
class Reranker:
    rank: Floats  # over a candidate's features. The others are logistic models over a choice's inputs.
    answerable: Floats
    right: Floats  # for the first choice
    also: Floats  # for the later ones

    def rerank(self, candidates: Sequence[Candidate]) -> RankedCandidates:
        if not candidates:
            return RankedCandidates([], [], 0.0)
        first, *others = chosen = choices(self.rank, candidates)
        rights = [_chance(self.right, first), *(_chance(self.also, each) for each in others)]
        return RankedCandidates([each.answer for each in chosen], rights, _chance(self.answerable, first))
