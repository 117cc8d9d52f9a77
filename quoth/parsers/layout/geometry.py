"""Words and lines on a page that has been turned so that its text is upright. y grows upwards."""

from collections.abc import Iterable, Sequence
from dataclasses import astuple, dataclass

from ... import document
from ...document import pack_run, unpack_runs

Rect = tuple[float, float, float, float]  # left, bottom, right, top
PITCH = 2.3  # by the font's size: the most between two lines of one block


def turned(rect: Rect, quarters: int) -> Rect:
    """Anticlockwise."""
    for _ in range(quarters):
        rect = -rect[3], rect[0], -rect[1], rect[2]
    return rect


def around(rects: Iterable[Rect], margin: float = 0) -> Rect:
    lefts, bottoms, rights, tops = zip(*rects, strict=True)
    return min(lefts) - margin, min(bottoms) - margin, max(rights) + margin, max(tops) + margin


@dataclass(slots=True)
class Piece:
    """A word, or a cell of several."""

    text: str
    left: float
    right: float
    y: float  # of the baseline
    size: float  # the height of its font's line
    runs: bytes = b""  # where all its characters but the spaces are displayed
    is_bold: bool = False
    opens_cell: bool = False  # a ruled line stands before it
    before: str = ""  # what parts its line from the one above, where their places would mislead

    def gap(self, other: "Piece") -> float:
        """Across the page. It is negative where one stands over the other."""
        return max(other.left - self.right, self.left - other.right)

    def is_level(self, other: "Piece") -> bool:
        return abs(self.y - other.y) < 0.5 * max(self.size, other.size)

    def lines_up(self, other: "Piece") -> bool:
        offsets = (self.left - other.left, self.right - other.right)
        return min(map(abs, (*offsets, sum(offsets) / 2))) < self.size

    def characters(self) -> list[bytes]:
        """A run for each, with the box of the run that it is in."""
        return [pack_run(1, *astuple(box)) for length, box in unpack_runs(self.runs) for _ in range(length)]

    def rewrite(self, text: str) -> None:
        """If its length changes, each character takes the box of them all."""
        if len(text) != len(self.text) or text.split() != [text]:
            whole = document.around(box for _, box in unpack_runs(self.runs))
            self.runs = pack_run(1, *astuple(whole)) * count_shown(text)
        self.text = text


Line = list[Piece]


def is_close(above: Line, below: Line, pitch: float = PITCH) -> bool:
    return 0 < above[0].y - below[0].y < pitch * max(above[0].size, below[0].size)


def count_shown(text: str) -> int:
    return sum(map(len, text.split()))


def spanning(pieces: Sequence[Piece], between: str = " ") -> Piece:
    if len(pieces) == 1:
        (only,) = pieces
        return Piece(only.text, only.left, only.right, only.y, only.size, only.runs, only.is_bold)
    main = max(pieces, key=lambda piece: len(piece.text))
    left, right = min(piece.left for piece in pieces), max(piece.right for piece in pieces)
    text, runs = between.join([piece.text for piece in pieces]), b"".join([piece.runs for piece in pieces])
    return Piece(text, left, right, main.y, main.size, runs, pieces[0].is_bold)
