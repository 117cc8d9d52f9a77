"""Which cells need no check: the score above which a stated share of them is right."""

import bisect
import math
from collections.abc import Sequence
from typing import NamedTuple, TypedDict

import numpy as np
from scipy import stats

from .metrics import Floats

_CONFIDENCE = 0.9  # that the precision is no lower than stated, by Clopper and Pearson's bound
_MOST_POINTS = 200
_LEAST_SCORE = 0.5  # the easy cells may leave room for some wrong ones, but none is accepted that is probably wrong


class Cell(NamedTuple):
    document: str
    confidence: float
    is_right: bool


class Figures(TypedDict):
    precision: float | None  # that training stated
    threshold: float | None
    cells: float  # the share that is accepted
    documents: float  # the share with all their cells accepted
    right: float | None  # of the accepted cells
    curve: list[dict[str, float]]  # `cells` and `right` at other thresholds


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


def figures_of(cells: Sequence[Cell], precision: float | None, threshold: float | None) -> Figures:
    least = math.inf if threshold is None else threshold
    accepted, documents = [each for each in cells if each.confidence >= least], {each.document for each in cells}
    doubtful = {each.document for each in cells if each.confidence < least}
    _, counts, rights = curve(cells)
    shown = np.unique(np.linspace(0, len(counts) - 1, _MOST_POINTS).round().astype(int))
    points = np.column_stack([counts / len(cells), rights / counts])[shown].round(4).tolist()
    return Figures(
        precision=precision,
        threshold=threshold,
        cells=len(accepted) / len(cells),
        documents=1 - len(doubtful) / len(documents),
        right=sum(each.is_right for each in accepted) / len(accepted) if accepted else None,
        curve=[{"cells": share, "right": right} for share, right in points],
    )


def describe(figures: Figures) -> str:
    precision, threshold, right = figures["precision"], figures["threshold"], figures["right"]
    stated = f"a precision of {100 * precision:g}%" if precision else "no stated precision"
    if threshold is None:
        return f"No cell is accepted: the labels for training did not show {stated}."
    shares = f"At {stated}, {figures['cells']:.0%} of cells and {figures['documents']:.0%} of documents need no check."
    return (
        shares if right is None else f"{shares} Those cells score {threshold:.2f} or more, and {right:.1%} were right."
    )


def _documents_needed(cells: Sequence[Cell], precision: float) -> int | None:
    """The fewest more that could vouch for a threshold. None if the surest cells are too often wrong.

    They are taken to bring no error, since one among a few cells says little of how often errors come.
    """
    (scores, counts, rights), documents = curve(cells), len({each.document for each in cells})
    is_hopeful = (rights > precision * counts) & (scores >= _LEAST_SCORE)

    def suffice(more: int) -> bool:
        added = counts * more / documents
        return bool((_lower_bound(rights + added, counts + added)[is_hopeful] >= precision).any())

    return bisect.bisect_left(range(2**30), True, key=suffice) if is_hopeful.any() else None


def advice(cells: Sequence[Cell], precision: float) -> str:
    """For labels that vouch for no threshold."""
    if more := _documents_needed(cells, precision):
        return f"They are too few. Label at least {more:,} more document{'s' * (more > 1)}, or lower `--precision`."
    fewest = math.ceil(math.log(1 - _CONFIDENCE) / math.log(precision))
    more = math.ceil(fewest * len({each.document for each in cells}) / len(cells))
    return (
        f"That takes {fewest:,} sure cells or more, and even the surest were wrong too often. "
        f"Label at least {more:,} more document{'s' * (more > 1)}, or lower `--precision`."
    )
