"""Phrases, which are tokens that stand together on a line, and their neighbours on each side."""

from dataclasses import dataclass

import numpy as np

from .tokens import Floats, Gap, Indices, Tokens

NONE = -1  # each array of neighbours ends in one more of these, so that a chain of them may run out
_NEARBY = 60  # phrases before and after, from the top of the page down, among which a neighbour is looked for


@dataclass(frozen=True, eq=False)
class Phrases:
    of_token: Indices
    firsts: Indices  # tokens, as are the lasts
    lasts: Indices
    boxes: Floats
    left: Indices
    right: Indices
    above: Indices
    below: Indices

    def __len__(self) -> int:
        return len(self.firsts)


def _neighbours(pages: Indices, boxes: Floats) -> list[Indices]:
    """To the left, to the right, above and below."""
    count, middles = len(boxes), (boxes[:, 1] + boxes[:, 3]) / 2
    order = np.lexsort((middles, pages))
    (left, top, right, bottom), pages, middles = boxes[order].T, pages[order], middles[order]
    found, distances = np.full((4, count + 1), NONE), np.full((4, count), np.inf)

    def offer(side: int, own: Indices, other: Indices, distance: Floats) -> None:
        nearer = distance < distances[side, own]
        distances[side, own[nearer]], found[side, order[own[nearer]]] = distance[nearer], order[other[nearer]]

    for step in range(1, min(count, _NEARBY)):
        upper = np.flatnonzero(pages[:-step] == pages[step:])
        lower = upper + step
        drop, height = middles[lower] - middles[upper], np.maximum((bottom - top)[upper], (bottom - top)[lower])
        is_level = drop < 0.55 * height
        for first, second in ((upper, lower), (lower, upper)):
            gap = left[second] - right[first]
            distance = np.where(is_level & (gap > -height) & (left[first] < left[second]), gap + 8 * drop, np.inf)
            offer(0, second, first, distance)
            offer(1, first, second, distance)
        shared = np.minimum(right[upper], right[lower]) - np.maximum(left[upper], left[lower])
        distance = np.where(~is_level & (shared > 0), drop + 0.02 * np.abs(left[upper] - left[lower]), np.inf)
        offer(2, lower, upper, distance)
        offer(3, upper, lower, distance)
    return list(found)


def phrases_of(tokens: Tokens) -> Phrases:
    opens = tokens.gaps >= Gap.WIDE
    firsts = np.flatnonzero(opens)
    boxes = np.hstack(
        [np.minimum.reduceat(tokens.boxes[:, :2], firsts), np.maximum.reduceat(tokens.boxes[:, 2:], firsts)]
    )
    lasts = np.append(firsts[1:], len(tokens)) - 1
    return Phrases(np.cumsum(opens) - 1, firsts, lasts, boxes, *_neighbours(tokens.pages[firsts], boxes))
