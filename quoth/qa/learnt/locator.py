"""Where a field's answer stands: for each field, a linear model over the TF-IDF of a part and of those around it."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from .features import LAYOUT, Bags, Floats, Indices, Keys, look_up

SIGNALS = (
    "score",  # the linear model's
    "own",  # by the part's own words alone
    "around",  # of the three parts on each side
    "heading",
    "likeness",  # to the mean of the labelled parts
    "rival",  # the lead over the best other field, for this part
    "length",
    "odd_length",
    "is_heading",
)
_HEADING, _NEIGHBOUR = 0.3, 0.2
_AROUND, _USUAL_LENGTH = np.array([1, 1, 1, 0, 1, 1, 1]) / 6, 5.5
# This many parts are candidates, and more if they all score well, as the members of a long list do.
_LEAST_PARTS, _MOST_PARTS, _GOOD_SCORE = 20, 400, -0.3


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


def blend(bags: Bags) -> Sparse:
    """How much each part counts toward each other one."""
    every, headed = np.arange(len(bags.headings)), np.flatnonzero(bags.headings >= 0)
    links = [(1.0, every, every), (_HEADING, headed, bags.headings[headed])]
    links += [(_NEIGHBOUR, every[1:], every[:-1]), (_NEIGHBOUR, every[:-1], every[1:])]
    return Sparse(*map(np.concatenate, zip(*((np.full(len(a), share), a, b) for share, a, b in links), strict=True)))


@dataclass(frozen=True)
class Locator:
    keys: Keys
    scales: Floats
    weights: Floats  # a row for each field, as in the next two
    centroids: Floats
    biases: Floats

    def locate(self, bags: Bags) -> Generator[int, None, list[tuple[Indices, Floats]]]:
        """For each field, its likeliest parts and their `SIGNALS`. Yields what each step costs."""
        matrix, links, count = tf_idf(self.keys, self.scales, bags.keys, bags.rows), blend(bags), len(bags.headings)
        found, best, second = [], np.full(count, -1.0), np.full(count, -1.0)
        for weights, centroid, bias in zip(self.weights, self.centroids, self.biases, strict=True):
            yield 200 + len(bags.keys) // 20
            own = matrix.times(weights, count)
            scores = links.times(own, count) + bias
            best, second = np.maximum(best, scores), np.maximum(second, np.minimum(best, scores))
            wanted = np.clip((scores > _GOOD_SCORE).sum(), _LEAST_PARTS, _MOST_PARTS)
            parts = np.argsort(-scores, kind="stable")[:wanted]
            around, heading = np.convolve(own, _AROUND)[3 : 3 + count], np.append(own, 0)[bags.headings]
            found.append((parts, np.stack([scores, own, around, heading, matrix.times(centroid, count)], 1)[parts]))
        located = []
        for parts, signals in found:
            scores, lengths = signals[:, 0], bags.lengths[parts] - _USUAL_LENGTH
            rival = scores - np.where(scores >= best[parts], second[parts], best[parts])
            located.append((parts, np.column_stack([signals, rival, lengths, lengths**2, bags.is_heading[parts]])))
        return located
