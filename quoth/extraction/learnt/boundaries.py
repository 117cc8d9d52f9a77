"""Where a short answer starts and stops, by the words on both sides of each edge."""

import functools
import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ...text.cutting import Span
from ...text.model_text import ModelText
from ..layout.tokens import Floats
from .features import Keys, edge_keys, look_up

_LONGEST_SEGMENT, _LONGEST_SPAN = 3000, 400  # characters
_ENDS_TRIED = 2


class Edges:
    """The places in one text where an answer may start or end. Fields share it."""

    def __init__(self, model_text: ModelText) -> None:
        self.model_text, self.keys = model_text, functools.cache(functools.partial(edge_keys, model_text))

    def starts(self, index: int) -> Sequence[int]:
        segment = self.model_text.segments[index]
        last = min(segment.end, segment.start + _LONGEST_SEGMENT)
        return self.model_text.edges(segment.start, last, words=True).starts

    def ends(self, start: int) -> list[int]:
        last = min(self.model_text.room(start)[1], start + _LONGEST_SPAN)
        return [end for end in self.model_text.edges(start, last, words=True).ends if end > start]


@dataclass(frozen=True)
class Linear:
    keys: Keys
    weights: Floats
    bias: float

    def log_odds(self, edges: Edges, offsets: Sequence[int]) -> Floats:
        keys = [edges.keys(offset) for offset in offsets]
        columns, found = look_up(self.keys, np.concatenate([np.empty(0, np.uint32), *keys]))
        rows = np.repeat(np.arange(len(keys)), [len(each) for each in keys])[found]
        return np.bincount(rows, self.weights[columns], len(keys)) + self.bias


@dataclass(frozen=True)
class BoundaryScorer:
    starts: Linear
    stops: Linear  # that an answer which has come this far ends here
    length_mean: float  # this and the next are of the logarithm of the labels' lengths
    length_spread: float

    def _endings(self, edges: Edges, ends: Sequence[int]) -> Floats:
        """The log probability of each end, given the start."""
        odds = self.stops.log_odds(edges, ends)
        return odds - np.cumsum(np.logaddexp(0, odds))

    def spans_from(self, edges: Edges, start: int) -> Iterator[Span]:
        ends = edges.ends(start)
        return ((start, ends[at]) for at in np.argsort(-self._endings(edges, ends), kind="stable")[:_ENDS_TRIED])

    def features(self, edges: Edges, start: int, end: int) -> dict[str, float]:
        ends = [*(each for each in edges.ends(start) if each < end), end]
        return {
            "starts": self.starts.log_odds(edges, [start])[0],
            "stops": max(-12.0, self._endings(edges, ends)[-1]),
            "odd_length": min(abs(math.log(end - start) - self.length_mean) / self.length_spread, 4.0),
        }
