"""Where a short answer starts and stops, by the words on both sides of each edge."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...text.cutting import Span
from ...text.view import View
from .features import Floats, Keys, edge_keys, look_up

_LONGEST_PART, _LONGEST_SPAN = 3000, 400  # characters
_ENDS_TRIED = 2


class Edges:
    """The places in one text where an answer may start or end. Fields share it."""

    def __init__(self, view: View) -> None:
        self.view, self.keys = view, functools.cache(functools.partial(edge_keys, view))

    def starts(self, index: int) -> Sequence[int]:
        part = self.view.parts[index]
        return self.view.edges(part.start, min(part.end, part.start + _LONGEST_PART), words=True).starts

    def ends(self, start: int) -> list[int]:
        last = min(self.view.room(start)[1], start + _LONGEST_SPAN)
        return [end for end in self.view.edges(start, last, words=True).ends if end > start]


@dataclass(frozen=True)
class Linear:
    keys: Keys
    weights: Floats  # and the bias last

    def log_odds(self, edges: Edges, offsets: Sequence[int]) -> Floats:
        bags = [edges.keys(offset) for offset in offsets]
        columns, found = look_up(self.keys, np.concatenate([np.empty(0, np.uint32), *bags]))
        rows = np.repeat(np.arange(len(bags)), [len(bag) for bag in bags])[found]
        return np.bincount(rows, self.weights[columns], len(bags)) + self.weights[-1]


@dataclass(frozen=True)
class Tagger:
    starts: Linear
    stops: Linear  # that an answer which has come this far ends here
    length: Floats  # the mean and the spread of the logarithm of the labels' lengths

    def _endings(self, edges: Edges, ends: Sequence[int]) -> Floats:
        """The log probability of each end, given the start."""
        odds = self.stops.log_odds(edges, ends)
        return odds - np.cumsum(np.logaddexp(0, odds))

    def spans_from(self, edges: Edges, start: int) -> Iterator[Span]:
        ends = edges.ends(start)
        return ((start, ends[at]) for at in np.argsort(-self._endings(edges, ends), kind="stable")[:_ENDS_TRIED])

    def signals(self, edges: Edges, start: int, end: int) -> tuple[float, float, float]:
        """For the start, for the end, and how far the length is from the usual."""
        ends = [*(each for each in edges.ends(start) if each < end), end]
        odd = abs(math.log(end - start) - self.length[0]) / self.length[1]
        return self.starts.log_odds(edges, [start])[0], max(-12.0, self._endings(edges, ends)[-1]), min(odd, 4.0)
