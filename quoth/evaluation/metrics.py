"""SQuAD's exact match and F1, and how honest the scores are."""

import string
import unicodedata
from collections import Counter
from collections.abc import Callable, Sequence

import numpy as np
from numpy.typing import NDArray

from ..text.edges import UNSPACED

Floats = NDArray[np.float64]
_BINS = 10


def _words(text: str) -> list[str]:
    """SQuAD's normal form. Scripts without spaces count by character, and lose their own punctuation too."""
    kept = "".join(char for char in text.lower() if char not in string.punctuation)
    if UNSPACED.search(kept):
        kept = UNSPACED.sub(r" \g<0> ", "".join(char for char in kept if unicodedata.category(char)[0] != "P"))
    return [word for word in kept.split() if word not in ("a", "an", "the")]


def exact_match(reply: str, answers: Sequence[str]) -> float:
    if not reply or not answers:
        return float(not reply and not answers)
    return float(any(_words(reply) == _words(answer) for answer in answers))


def f1(reply: str, answers: Sequence[str], words: Callable[[str], list[str]] = _words) -> float:
    def against(answer: str) -> float:
        said, wanted = Counter(words(reply)), Counter(words(answer))
        return 1.0 if said == wanted else 2 * (said & wanted).total() / (said.total() + wanted.total())

    return max(map(against, answers)) if reply and answers else exact_match(reply, answers)


def list_counts(replies: Sequence[str], spans: Sequence[str]) -> tuple[int, int, int]:
    """How many distinct texts are right, were given, and are wanted. Summed, they give MultiSpanQA's exact-match F1."""
    said, wanted = ({tuple(_words(text)) for text in texts if text} for texts in (replies, spans))
    return len(said & wanted), len(said), len(wanted)


def reliability(scores: Floats, right: Floats) -> list[tuple[float, float, int]]:
    """For each tenth of the score range that is in use: the mean score, the share right, and the count."""
    bins = np.minimum((scores * _BINS).astype(int), _BINS - 1)
    return [
        (float(scores[bins == b].mean()), float(right[bins == b].mean()), int((bins == b).sum()))
        for b in np.unique(bins)
    ]


def calibration_error(scores: Floats, right: Floats) -> float:
    return sum(abs(score - share) * count for score, share, count in reliability(scores, right)) / len(scores)


def accuracy_at(coverage: float, scores: Floats, right: Floats) -> float:
    """The share right among the replies with the highest scores."""
    return float(right[np.argsort(-scores, kind="stable")[: max(1, round(coverage * len(scores)))]].mean())
