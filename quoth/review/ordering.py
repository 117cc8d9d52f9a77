"""Which document a person is offered next: uncertainty sampling, with a random sample beside it."""

import statistics
from collections.abc import Iterable

CANDIDATES = 20  # unchecked documents that are read ahead, of which the most doubtful is offered
_ONE_IN = 3


def doubt_of(confidences: Iterable[float]) -> float:
    """The share of a document's cells that the model expects to have wrong."""
    return statistics.fmean([1 - each for each in confidences] or [0])


def is_turn_of_random(offered: int, *, accepts: bool) -> bool:
    """After so many documents. Random ones teach as much as doubtful ones, and only they can show a precision.

    So doubts count once the model `accepts` some cells. They then lead to the errors that are left.
    """
    return not accepts or offered % _ONE_IN == 0
