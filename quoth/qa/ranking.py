"""Choosing which windows to read, with BM25."""

import math
from collections import Counter
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..engine.jobs import Job, Pace
from ..options import ALL_WINDOWS
from ..text.terms import terms
from .readers.protocol import Question
from .windows import Window

# What a window costs to read beyond its own tokens: the question and the search.
_OVERHEAD_TOKENS = 32
_WINDOW_WORK = 100  # of cutting and indexing a window, beyond its characters
_K1, _B = 1.2, 0.75
# A window that scores under this share of the best one seldom holds the answer, so its spans count for less.
_UNRELATED_SHARE, _UNRELATED_WEIGHT = 0.2, 0.1


class _Index:
    """Lucene's BM25, for the questions' terms alone. A library builds its index in one call, which cannot pause."""

    def __init__(self, queries: list[list[str]]) -> None:
        self._counts: dict[str, dict[int, int]] = {term: {} for query in queries for term in query}
        self._lengths: list[int] = []

    def add(self, window: Window) -> None:
        found = terms(window.text)
        for term, count in Counter(term for term in found if term in self._counts).items():
            self._counts[term][len(self._lengths)] = count
        self._lengths.append(max(1, len(found)))

    def scores(self, query: list[str], pace: Pace) -> Job[NDArray[np.floating]]:
        """How well each window matches the terms."""
        yield from pace.spend(len(self._lengths))
        lengths = np.array(self._lengths)
        scores, damping = np.zeros(len(lengths)), _K1 * (1 - _B + _B * lengths / lengths.mean())
        for counts in (self._counts[term] for term in sorted(set(query))):
            yield from pace.spend(10 + len(counts) // 4)
            holders, frequency = np.fromiter(counts, np.intp), np.fromiter(counts.values(), float)
            rarity = math.log(1 + (len(lengths) - len(counts) + 0.5) / (len(counts) + 0.5))
            scores[holders] += rarity * frequency / (frequency + damping[holders])
        return scores


def rank(questions: list[Question], cut: Iterable[Window], asked: int | None, default: int, pace: Pace) -> Job[None]:
    """Gives each question its windows. `asked` and `default` say how many."""
    queries = []
    for question in questions:
        yield from pace.spend(len(question.text))
        queries.append(terms(question.text))
    index, windows = _Index(queries), []
    for window in cut:
        yield from pace.spend(_WINDOW_WORK + window.end - window.start)
        index.add(window)
        windows.append(window)
    for question, query in zip(questions, queries, strict=True):
        scores = yield from index.scores(query, pace)
        question.windows = _choose(windows, scores, asked, default, question.window_size)
        question.total = len(windows)


def _choose(
    windows: list[Window], scores: NDArray[np.floating], asked: int | None, default: int, size: int
) -> dict[Window, float]:
    """The windows to read, likeliest first, each with its weight. Ties keep the order of the text."""
    ranked: list[int] = np.argsort(-scores, kind="stable").tolist()
    chosen = _within_budget(windows, ranked, default, size) if asked is None else ranked[:asked]
    bar = 0 if asked == ALL_WINDOWS else _UNRELATED_SHARE * scores.max(initial=0)
    return {windows[index]: _UNRELATED_WEIGHT if scores[index] < bar else 1.0 for index in chosen}


def _within_budget(windows: list[Window], ranked: list[int], full_windows: int, size: int) -> list[int]:
    """The first windows that together cost no more than so many full ones. More of them fit when they are short."""
    left = full_windows * (size + _OVERHEAD_TOKENS)
    for taken, index in enumerate(ranked):
        left -= len(windows[index].ids) + _OVERHEAD_TOKENS
        if left < 0:
            return ranked[:taken]
    return ranked
