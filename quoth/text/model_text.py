"""A text as a model reads it, with its segments, and the way back to the caller's own offsets."""

import bisect
import functools
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .blocks import GUESSED_LEVEL, Kind
from .cutting import Span
from .edges import Edges, find_edges, long_flag_runs
from .headings import Line, headings_of

ADDED = -1  # the origin of a character that the source lacks


class Segment(NamedTuple):
    """A heading, a sentence, a short list item, a table's row or a `Label: value` line."""

    start: int
    end: int
    source: Span
    kind: Kind  # of its block
    block: int
    indent: int
    level: int  # its depth if it is a heading, as the first words of a clause may be, and else 0
    heading: int | None  # the index of the heading above it
    body: int  # where an item's or a field's own text begins


class Cell(NamedTuple):
    start: int
    end: int
    table: int
    column: int
    header: Span | None


@dataclass(frozen=True, eq=False)
class ModelText:
    source: str
    text: str
    origins: Sequence[int]  # for each character of `text`, its offset in `source`
    segments: Sequence[Segment]
    cells: Sequence[Cell]
    walls: Sequence[int]  # no answer crosses one: the edges of cells and headings
    pairs: Sequence[tuple[Span, Span]]  # in the source: a link or an emphasis, and the text inside it
    unanswered: Sequence[Span] = ()  # in the source: labels whose tick boxes are all empty
    header_cells: Sequence[Cell] = ()  # those of the rows that name columns, which `cells` leaves out

    def verbatim(self) -> "ModelText":
        """The source itself, with the same segments."""
        segments = [
            segment._replace(start=segment.source[0], end=segment.source[1], body=segment.source[0])
            for segment in self.segments
        ]
        origins = range(len(self.source))
        return replace(
            self, text=self.source, origins=origins, segments=segments, cells=(), header_cells=(), walls=(), pairs=()
        )

    @functools.cached_property
    def _flag_runs(self) -> list[int]:
        return long_flag_runs(self.text)

    def edges(self, start: int, end: int, *, words: bool) -> Edges:
        found, origins = find_edges(self.text, start, end, words=words, flag_runs=self._flag_runs), self.origins
        return Edges(
            [at for at in found.starts if origins[at] != ADDED], [at for at in found.ends if origins[at - 1] != ADDED]
        )

    def segment_at(self, offset: int) -> int:
        """The index of the segment that holds a character."""
        return max(0, bisect.bisect_right(self.segments, offset, key=lambda segment: segment.start) - 1)

    def segment_of(self, offset: int) -> Segment:
        return self.segments[self.segment_at(offset)]

    def around(self, start: int, end: int) -> str:
        """The segments that a span touches."""
        return self.text[self.segment_of(start).start : self.segment_of(max(start, end - 1)).end]

    def shown(self, segment: Segment) -> str:
        return self.text[segment.start : segment.end]

    def heading_of(self, segment: Segment) -> str | None:
        return None if segment.heading is None else self.shown(self.segments[segment.heading])

    @functools.cached_property
    def _sections(self) -> list[str | None]:
        blocks = [None, *(segment.block for segment in self.segments)]
        lines = zip(self.segments, blocks, strict=False)
        return headings_of([Line(self.shown(each), each.level, each.kind, each.block != last) for each, last in lines])

    def section_of(self, at: int) -> str | None:
        """The heading to show with that segment. `heading_of` is a guess, which is good enough for ranking."""
        segment = self.segments[at]
        return self.heading_of(segment) if 0 < segment.level < GUESSED_LEVEL else self._sections[at]

    def under_heading(self, start: int, end: int) -> str:
        """The segments that a span touches, after their heading."""
        return f"{self.heading_of(self.segment_of(start)) or ''} {self.around(start, end)}"

    def is_quotable(self, start: int, end: int) -> bool:
        return start < end and self.origins[start] != ADDED and any(map(str.isalnum, self.text[start:end]))

    def room(self, offset: int) -> Span:
        """How far an answer that holds this character may reach."""
        at = bisect.bisect_right(self.walls, offset)
        return self.walls[at - 1] if at else 0, self.walls[at] if at < len(self.walls) else len(self.text)

    def to_source(self, start: int, end: int) -> Span:
        return self.with_markup(self.origins[start], self.origins[end - 1] + 1)

    @functools.cached_property
    def _origins(self) -> NDArray[np.int64]:
        return np.array(self.origins, np.int64)

    @functools.cached_property
    def shown_at(self) -> NDArray[np.int64]:
        """For each character of the source, where it is first shown, or -1."""
        places = np.full(len(self.source) + 1, -1)
        places[self._origins[::-1]] = np.arange(len(self.text))[::-1]
        return places[:-1]

    def from_source(self, start: int, end: int) -> Span | None:
        """Where a slice of the source is shown, if any of it is."""
        shown = np.flatnonzero((self._origins >= start) & (self._origins < end))
        return (int(shown[0]), int(shown[-1]) + 1) if len(shown) else None

    def with_markup(self, start: int, end: int) -> Span:
        """A slice of the source that would hold one end of a link or an emphasis takes all of it."""
        last = bisect.bisect_left(self.pairs, end, key=lambda pair: pair[0][0])
        first = bisect.bisect_left(self.pairs, start, key=lambda pair: pair[0][0])
        for (left, right), (inside, outside) in reversed(self.pairs[max(0, first - 4) : last]):
            if left < end and start < right and not (inside <= start and end <= outside):
                start, end = min(start, left), max(end, right)
        return start, end
