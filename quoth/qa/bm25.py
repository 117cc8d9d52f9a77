"""The ranker that matches words: Lucene's BM25.

It indexes the questions' terms alone. A library builds its whole index in one call, which cannot pause.
A cross-encoder found the answer for 34 of 40 tuning questions, against 32, in 200 times the time.
"""

import math
from collections import Counter
from collections.abc import Sequence

import numpy as np

from ..engine.jobs import Pace, Yielding
from ..requests import Question
from ..text.terms import terms
from .ranking import Ranking, ranking_of
from .windows import Window

_K1, _B = 1.2, 0.4


def rank(questions: Sequence[Question], windows: Sequence[Window], pace: Pace) -> Yielding[Ranking]:
    if len(windows) == 1:
        for _ in questions:
            yield ranking_of(np.ones(1))
        return
    queries = []
    for question in questions:
        yield from pace.spend(len(question.text))
        queries.append(sorted(set(terms(question.text))))
    postings: dict[str, dict[int, int]] = {term: {} for query in queries for term in query}
    lengths = np.ones(len(windows))
    for index, window in enumerate(windows):
        yield from pace.spend(50 + window.end - window.start)
        found = terms(window.text)
        for term, count in Counter(term for term in found if term in postings).items():
            postings[term][index] = count
        lengths[index] = max(1, len(found))
    damping = _K1 * (1 - _B + _B * lengths / lengths.mean())
    for query in queries:
        yield from pace.spend(len(windows))
        scores = np.zeros(len(windows))
        for counts in (postings[term] for term in query):
            yield from pace.spend(10 + len(counts) // 4)
            holders, frequency = np.fromiter(counts, np.intp), np.fromiter(counts.values(), float)
            rarity = math.log(1 + (len(windows) - len(counts) + 0.5) / (len(counts) + 0.5))
            scores[holders] += rarity * frequency / (frequency + damping[holders])
        yield ranking_of(scores)
