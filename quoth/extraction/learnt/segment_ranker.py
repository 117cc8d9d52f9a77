"""Where a field's answer stands: for each field, a linear model over the TF-IDF of a segment and of those around it."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from ..layout.tokens import Floats, Indices
from .features import LAYOUT, WORD, Keys, SparseFeatures, look_up

SEGMENT_FEATURES = (
    "score",  # the linear model's
    "own",  # by the segment's own words alone
    "around",  # of the three segments on each side
    "heading",
    "likeness",  # to the mean of the labelled segments
    "rival",  # the lead over the best other field, for this segment
    "length",
    "odd_length",
    "is_heading",
)
_HEADING, _NEIGHBOUR = 0.3, 0.2
_AROUND, _USUAL_LENGTH = np.array([1, 1, 1, 0, 1, 1, 1]) / 6, 5.5
# This many segments are candidates, and more if they all score well, as the members of a long list do.
_LEAST_SEGMENTS, _MOST_SEGMENTS, _GOOD_SCORE = 20, 400, -0.3


class Sparse(NamedTuple):
    values: Floats
    rows: Indices
    columns: Indices

    def times(self, vector: Floats, size: int) -> Floats:
        return np.bincount(self.rows, self.values * vector[self.columns], size).astype(float)


def tf_idf(known: Keys, scales: Floats, keys: Keys, rows: Indices) -> Sparse:
    """Each row's words have unit length. Its layout counts the same however long the row is."""
    columns, found = look_up(known, keys)
    rows, values, is_word = rows[found], scales[columns].astype(float), keys[found] & 3 != LAYOUT
    norms = np.sqrt(np.bincount(rows, values**2 * is_word))[rows]
    return Sparse(values / np.where(is_word, norms, 1), rows, columns)


def blend(sparse: SparseFeatures) -> Sparse:
    """How much each segment counts toward each other one."""
    every, headed = np.arange(len(sparse.headings)), np.flatnonzero(sparse.headings >= 0)
    links = [(1.0, every, every), (_HEADING, headed, sparse.headings[headed])]
    links += [(_NEIGHBOUR, every[1:], every[:-1]), (_NEIGHBOUR, every[:-1], every[1:])]
    return Sparse(*map(np.concatenate, zip(*((np.full(len(a), share), a, b) for share, a, b in links), strict=True)))


@dataclass(frozen=True)
class SegmentRanker:
    keys: Keys
    scales: Floats
    weights: Floats  # a row for each field, as in the next two
    centroids: Floats
    biases: Floats

    def familiarity(self, keys: Keys) -> float:
        """The share of these words that two labelled documents had."""
        words = np.unique(keys[keys & 3 == WORD])
        return float(look_up(self.keys, words)[1].mean()) if len(words) else 0.0

    def rank(self, sparse: SparseFeatures) -> Generator[int, None, list[tuple[Indices, Floats]]]:
        """For each field, its likeliest segments and their `SEGMENT_FEATURES`. Yields what each step costs."""
        matrix = tf_idf(self.keys, self.scales, sparse.keys, sparse.rows)
        links = blend(sparse)
        count = len(sparse.headings)
        found, best, second = [], np.full(count, -1.0), np.full(count, -1.0)
        for weights, centroid, bias in zip(self.weights, self.centroids, self.biases, strict=True):
            yield 200 + len(sparse.keys) // 20
            own = matrix.times(weights, count)
            scores = links.times(own, count) + bias
            best, second = np.maximum(best, scores), np.maximum(second, np.minimum(best, scores))
            wanted = np.clip((scores > _GOOD_SCORE).sum(), _LEAST_SEGMENTS, _MOST_SEGMENTS)
            segments = np.argsort(-scores, kind="stable")[:wanted]
            of_all = {
                "score": scores,
                "own": own,
                "around": np.convolve(own, _AROUND)[3 : 3 + count],
                "heading": np.append(own, 0)[sparse.headings],
                "likeness": matrix.times(centroid, count),
                "is_heading": sparse.is_heading,
            }
            found.append((segments, {name: each[segments] for name, each in of_all.items()}))
        ranked = []
        for segments, features in found:
            scores, lengths = features["score"], sparse.lengths[segments] - _USUAL_LENGTH
            rival = scores - np.where(scores >= best[segments], second[segments], best[segments])
            features |= {"rival": rival, "length": lengths, "odd_length": lengths**2}
            ranked.append((segments, np.column_stack([features[name] for name in SEGMENT_FEATURES])))
        return ranked
