"""A document: its text, and what its file says of where that text stands. Every offset points into the text."""

import bisect
import itertools
import re
import struct
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal, NamedTuple, overload

# A glyph run is characters that stand together: their count without spaces, their page, the edges of their box,
# and OCR's confidence in them. There, 0 stands for none.
_RUN = struct.Struct("=7H")
LONGEST_RUN = 2**16 - 1
_UNITS = LONGEST_RUN // 3  # in a page's width or height. An edge may lie as far again outside it, where it is cropped
_DIGITS = 4


@dataclass(frozen=True)
class Box:
    """In fractions of the page as it is displayed, from its top left."""

    page: int  # from 1
    left: float
    top: float
    right: float
    bottom: float


def around(boxes: Iterable[Box]) -> Box:
    """The least box that holds them all. They are of one page."""
    pages, lefts, tops, rights, bottoms = zip(*(vars(box).values() for box in boxes), strict=True)
    edges = min(lefts), min(tops), max(rights), max(bottoms)
    return Box(pages[0], *(round(min(1.0, max(0.0, edge)), _DIGITS) for edge in edges))


def pack_run(
    length: int, page: int, left: float, top: float, right: float, bottom: float, confidence: float | None = None
) -> bytes:
    units, zero, sure = _UNITS, _UNITS + 0.5, 0 if confidence is None else 1 + round(confidence * 10**_DIGITS)
    left, top, right, bottom = left * units + zero, top * units + zero, right * units + zero, bottom * units + zero
    try:
        return _RUN.pack(length, page, int(left), int(top), int(right), int(bottom), sure)
    except (struct.error, ValueError, OverflowError):  # far outside, or no number at all
        edges = (int(min(3 * units, max(0, edge))) for edge in (left, top, right, bottom))
        return _RUN.pack(length, page, *edges, sure)


def unpack_runs(runs: bytes) -> Iterator[tuple[int, Box]]:
    for length, page, *edges, _ in _RUN.iter_unpack(runs):
        yield length, Box(page, *(edge / _UNITS - 1 for edge in edges))


@dataclass(frozen=True)
class Page:
    start: int
    width: float | None = None  # as it is displayed: a PDF's in points, and a picture's in pixels
    height: float | None = None
    angle: int = 0  # how far its text is turned there, clockwise: 0, 90, 180 or 270 degrees


class Word(NamedTuple):
    text: str
    start: int
    end: int
    box: Box
    confidence: float | None = None  # from 0 to 1, if OCR read it


class Cell(NamedTuple):
    text: str
    start: int
    end: int
    header: "Cell | None" = None  # it names the column, and may stand under a header of its own


@dataclass(frozen=True, slots=True)
class Block:
    kind: Literal["heading", "paragraph", "table"]
    start: int
    end: int
    level: int = 0  # of a heading, from 1
    header: Sequence[Sequence[Cell]] = ()  # a table's rows that name its columns
    rows: Sequence[Sequence[Cell]] = ()  # and its other rows. A note between two is in neither


@dataclass(frozen=True, repr=False)
class Words(Sequence[Word]):
    """Held as arrays, since a file may have 10,000 pages. A word is one glyph run, or several as in `No.12`."""

    text: str
    runs: bytes
    starts: "array[int]" = field(hash=False)  # of each run
    firsts: "array[int]" = field(hash=False)  # the first run of each word, and at last how many there are

    @classmethod
    def of(cls, text: str, runs: bytes) -> "Words":
        """The runs cover all of the text but its spaces, in its order."""
        lengths = iter(memoryview(runs).cast("H")[:: _RUN.size // 2])
        starts, firsts = array("i"), array("i")
        for word in re.finditer(r"\S+", text):
            at, end = word.span()
            firsts.append(len(starts))
            while at < end:
                starts.append(at)
                at += next(lengths)
            assert at == end
        firsts.append(len(starts))
        return cls(text, runs, starts, firsts)

    def run(self, index: int) -> tuple[int, int, Box]:
        ((length, box),) = unpack_runs(self.runs[index * _RUN.size : (index + 1) * _RUN.size])
        return self.starts[index], self.starts[index] + length, box

    def runs_from(self, offset: int) -> Iterator[tuple[int, int, Box]]:
        """Those that end after it."""
        runs = map(self.run, range(max(0, bisect.bisect_right(self.starts, offset) - 1), len(self.starts)))
        return itertools.dropwhile(lambda run: run[1] <= offset, runs)

    def __len__(self) -> int:
        return len(self.firsts) - 1

    @overload
    def __getitem__(self, index: int) -> Word: ...
    @overload
    def __getitem__(self, index: slice) -> list[Word]: ...
    def __getitem__(self, index: int | slice) -> Word | list[Word]:
        if isinstance(index, slice):
            return [self[at] for at in range(len(self))[index]]
        at = range(len(self))[index]
        starts, ends, boxes = zip(*map(self.run, range(self.firsts[at], self.firsts[at + 1])), strict=True)
        sure = _RUN.unpack_from(self.runs, self.firsts[at] * _RUN.size)[-1]
        confidence = (sure - 1) / 10**_DIGITS if sure else None
        return Word(self.text[starts[0] : ends[-1]], starts[0], ends[-1], around(boxes), confidence)

    def on_page(self, number: int) -> list[Word]:
        """A footer is in the text once, so a page's words need not stand together."""
        pages = memoryview(self.runs).cast("H")[1 :: _RUN.size // 2]
        return [self[at] for at, first in enumerate(self.firsts[:-1]) if pages[first] == number]

    def within(self, start: int, end: int) -> list[Word]:
        """Those that `text[start:end]` touches."""
        places = range(len(self))
        first, last = (bisect.bisect(places, at, key=lambda i: self.starts[self.firsts[i]]) for at in (start, end - 1))
        return [word for word in self[max(0, first - 1) : last] if word.end > start]


def _share_of(box: Box, first: float, last: float, angle: int) -> Box:
    """From one share of its length to another, in the direction of its text."""
    if angle >= 180:
        first, last = 1 - last, 1 - first
    if angle % 180:
        height = box.bottom - box.top
        return replace(box, top=box.top + first * height, bottom=box.top + last * height)
    width = box.right - box.left
    return replace(box, left=box.left + first * width, right=box.left + last * width)


def _on_one_line(first: Box, between: str, second: Box, angle: int) -> bool:
    """A wrapped cell has no line break in the text. Closely set lines overlap, and a raised digit hardly does."""
    if first.page != second.page or "\n" in between:
        return False
    (a, b), (c, d) = ((box.left, box.right) if angle % 180 else (box.top, box.bottom) for box in (first, second))
    return abs(a + b - c - d) <= max(b - a, d - c) if between else a <= d and c <= b


@dataclass(frozen=True)
class Document:
    """A plain string is `Document(text)`. Quoth infers the structure of any text that is in no block."""

    text: str
    pages: Sequence[Page] = field(default=(), repr=False)
    words: Words = field(default=Words.of("", b""), repr=False)  # of a PDF or a picture
    blocks: Sequence[Block] = field(default=(), repr=False)
    warning: str | None = None  # what could not be read
    id: str | int | None = None  # among a request's `documents`
    metadata: dict[str, Any] | None = field(default=None, hash=False)

    def page_at(self, offset: int) -> int | None:
        """The number of a character's page, from 1."""
        for *_, box in self.words.runs_from(offset):
            return box.page
        return bisect.bisect_right(self.pages, offset, key=lambda page: page.start) or None

    def boxes(self, start: int, end: int) -> tuple[Box, ...]:
        """One for each line of `text[start:end]`."""
        lines, previous = list[list[Box]](), start
        for first, last, whole in self.words.runs_from(start) if start < end else ():
            if first >= end:
                break
            angle, length = self.pages[whole.page - 1].angle, last - first
            box = _share_of(whole, max(0, start - first) / length, min(length, end - first) / length, angle)
            if not (lines and _on_one_line(lines[-1][-1], self.text[previous:first], box, angle)):
                lines.append([])
            lines[-1].append(box)
            previous = last
        return tuple(map(around, lines))

    def text_to_dict(self) -> dict[str, Any]:
        """What a client needs to follow offsets."""
        return {"text": self.text, "page_starts": [page.start for page in self.pages], "warning": self.warning}
