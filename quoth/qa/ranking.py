"""Choosing which windows to read, with BM25."""

import numpy as np
from numpy.typing import NDArray

from ..engine.jobs import Job
from ..options import ALL_WINDOWS
from ..text.terms import terms
from .documents import Window

# What a window costs to read beyond its own tokens: the question and the search.
_OVERHEAD_TOKENS = 32
_WINDOWS_BETWEEN_PAUSES = 32
# A window that scores under this share of the best one seldom holds the answer, so its spans count for less.
_UNRELATED_SHARE, _UNRELATED_WEIGHT = 0.2, 0.1


def score_windows(windows: list[Window], questions: list[str]) -> Job[list[NDArray[np.floating]]]:
    """For each question, how well each window matches its words."""
    if len(windows) == 1:
        return [np.zeros(1) for _ in questions]
    import bm25s  # slow to import, and a single paragraph never needs it

    queries = [sorted(set(terms(question))) for question in questions]
    # Only the questions' terms can score. The others count toward a window's length, under one id.
    vocabulary = {term: id_ for id_, term in enumerate(sorted({"", *(term for query in queries for term in query)}))}
    corpus = []
    for index, window in enumerate(windows, start=1):
        corpus.append([vocabulary.get(term, 0) for term in terms(window.text)] or [0])
        if index % _WINDOWS_BETWEEN_PAUSES == 0:
            yield None
    scorer = bm25s.BM25(k1=1.2, b=0.75)
    scorer.index((corpus, vocabulary), show_progress=False)
    return [scorer.get_scores(query) if query else np.zeros(len(windows)) for query in queries]


def choose_windows(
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
