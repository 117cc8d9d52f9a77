"""Which document a person is offered next: uncertainty sampling, with a random sample beside it."""

import statistics
from collections.abc import Iterable

CANDIDATES = 20  # unchecked documents that are read ahead, of which the most doubtful is offered
_FIRST_AT_RANDOM, _ONE_IN = 4, 3


def doubt_of(confidences: Iterable[float]) -> float:
    """The share of a document's cells that the model expects to have wrong."""
    return statistics.fmean([1 - each for each in confidences] or [0])


def is_turn_of_random(offered: int) -> bool:
    """After so many documents. Until there is a trained model, its doubts say little."""
    return offered < _FIRST_AT_RANDOM or (offered - _FIRST_AT_RANDOM + 1) % _ONE_IN == 0
