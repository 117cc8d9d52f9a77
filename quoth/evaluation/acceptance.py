"""Which cells need no check: the score above which a stated share of them is right."""

import itertools
import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from ..extraction.learnt.model import Acceptance
from .metrics import Floats

_CONFIDENCE = 0.8  # that the precision is no lower than stated, by Clopper and Pearson's bound
_LEAST_SCORE = 0.5  # the easy cells may leave room for some wrong ones, but none is accepted that is probably wrong


class Cell(NamedTuple):
    document: str
    confidence: float
    is_right: bool


class Shares(NamedTuple):
    cells: float  # that are accepted
    documents: float  # with all their cells accepted
    right: float | None  # of the accepted cells


def _lower_bound(right: Floats, count: Floats) -> Floats:
    return np.nan_to_num(stats.beta.ppf(1 - _CONFIDENCE, right, count - right + 1))


def curve(cells: Sequence[Cell]) -> tuple[Floats, Floats, Floats]:
    """For each threshold, from the highest down: itself, how many cells reach it, and how many of those are right."""
    scores, rights = (
        np.array(sorted(((each.confidence, each.is_right) for each in cells), reverse=True)).reshape(-1, 2).T
    )
    ends = np.flatnonzero(np.diff(scores, append=-1))
    return scores[ends], (ends + 1).astype(float), np.cumsum(rights)[ends]


def threshold_for(cells: Sequence[Cell], precision: float) -> float | None:
    """The lowest that the labels vouch for. None if there is none."""
    scores, counts, rights = curve(cells)
    holds = (_lower_bound(rights, counts) >= precision) & (scores >= _LEAST_SCORE)
    return float(scores[holds][-1]) if holds.any() else None


def documents_needed(cells: Sequence[Cell], precision: float) -> int | None:
    """How many more like these would vouch for a threshold. None if no number would, as they are too often wrong."""
    scores, counts, rights = curve(cells)
    documents, is_hopeful = (
        len({each.document for each in cells}),
        (rights > precision * counts) & (scores >= _LEAST_SCORE),
    )
    for total in itertools.takewhile(
        lambda total: total < 1000 * documents, (math.ceil(documents * 1.1**n) for n in itertools.count(1))
    ):
        if (_lower_bound(rights * total / documents, counts * total / documents)[is_hopeful] >= precision).any():
            return total - documents
    return None


def shares_at(cells: Sequence[Cell], threshold: float) -> Shares:
    accepted, documents = [each for each in cells if each.confidence >= threshold], {each.document for each in cells}
    doubtful = {each.document for each in cells if each.confidence < threshold}
    right = sum(each.is_right for each in accepted) / len(accepted) if accepted else None
    return Shares(len(accepted) / len(cells), 1 - len(doubtful) / len(documents), right)


def describe(cells: Sequence[Cell], acceptance: Acceptance) -> str:
    precision, threshold = acceptance.precision, acceptance.threshold
    stated = f"a precision of {100 * precision:g}%"
    if threshold is not None:
        shares = shares_at(cells, threshold)
        return (
            f"At {stated}, {shares.cells:.0%} of cells and {shares.documents:.0%} of documents need no check. "
            f"Those cells score {threshold:.2f} or more, and {shares.right or 0:.1%} of them were right."
        )
    if more := documents_needed(cells, precision):
        return (
            f"No cell is accepted: these labels are too few to show {stated}. "
            f"Label about {more:,} more document{'s' if more > 1 else ''}, or lower `--precision`."
        )
    fewest = math.ceil(math.log(1 - _CONFIDENCE) / math.log(precision))
    return (
        f"No cell is accepted: even the surest were wrong too often for {stated}, which takes {fewest:,} sure cells "
        f"or more. Label at least {math.ceil(fewest * len({e.document for e in cells}) / len(cells)):,} more documents, "
        "or lower `--precision`."
    )
