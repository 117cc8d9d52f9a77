"""Naming a script that the engine cannot read, and would make lookalike letters of.

A linear model tells it from the recognizer's scores. `scripts/fit_scripts.py` makes its weights.
"""

import functools
import json
from collections.abc import Sequence
from importlib import resources

import numpy as np
from numpy.typing import NDArray

from .engine import Reading

READABLE = "readable"
_SHORTEST = 3  # times its height: a shorter line shows too little
_SURE, _LEAST_SHARE = 0.95, 0.1


@functools.cache
def _model() -> tuple[list[str], NDArray[np.float64]]:
    weights = json.loads((resources.files(__package__) / "scripts.json").read_text("utf-8"))
    return list(weights), np.array(list(weights.values()))


def features_of(reading: Reading) -> NDArray[np.float64]:
    confidences = reading.confidences or [0]
    return np.r_[reading.features, np.mean(confidences), min(confidences), 1]


def unreadable(readings: Sequence[Reading], lengths: Sequence[float]) -> tuple[str | None, set[int]]:
    """The script, and which lines are in it. A stamp or a scrawl may look foreign, so it takes a share of the page."""
    if not readings:
        return None, set()
    names, weights = _model()
    scores = np.array([features_of(reading) for reading in readings]) @ weights.T
    chances = np.exp(scores - scores.max(1, keepdims=True))
    chances /= chances.sum(1, keepdims=True)
    foreign, length = 1 - chances[:, names.index(READABLE)], np.array(lengths)
    sure = length * (foreign > _SURE) * (length > _SHORTEST)
    by_script = sure @ chances * [name != READABLE for name in names]
    if by_script.max() < _LEAST_SHARE * length.sum():
        return None, set()
    is_figure = [not any(map(str.isalpha, each.text)) and min(each.confidences, default=0) > 0.9 for each in readings]
    doubted = foreign > np.where(is_figure, _SURE, 0.5 * (1 - sure.sum() / length.sum()) + 0.02)
    return names[by_script.argmax()], set(np.flatnonzero(doubted).tolist())
