"""Words and lines on a page that has been turned so that its text is upright. y grows upwards."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import pypdfium2

from ...document import Box, around, pack_run, unpack_runs

Rect = tuple[float, float, float, float]  # left, bottom, right, top


def turned(rect: Rect, quarters: int) -> Rect:
    """Anticlockwise."""
    for _ in range(quarters):
        rect = -rect[3], rect[0], -rect[1], rect[2]
    return rect


class Display:
    """A page as it is displayed: cropped, and turned as it says."""

    def __init__(self, page: pypdfium2.PdfPage, number: int) -> None:
        self._number, self._quarters = number, -page.get_rotation() // 90 % 4
        self._left, bottom, right, self._top = turned(page.get_bbox(), self._quarters)
        self.width, self.height = right - self._left or 1.0, self._top - bottom or 1.0

    def run(self, length: int, rect: Rect) -> bytes:
        """So many characters, which stand there in the page's own coordinates."""
        left, bottom, right, top = turned(rect, self._quarters) if self._quarters else rect
        x, y, width, height = self._left, self._top, self.width, self.height
        return pack_run(
            length, self._number, (left - x) / width, (y - top) / height, (right - x) / width, (y - bottom) / height
        )

    def rect(self, box: Box) -> Rect:
        """The way back."""
        left, right = (self._left + share * self.width for share in (box.left, box.right))
        bottom, top = (self._top - share * self.height for share in (box.bottom, box.top))
        return turned((left, bottom, right, top), -self._quarters % 4)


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
            whole = around(box for _, box in unpack_runs(self.runs))
            self.runs = pack_run(1, *astuple(whole)) * count_shown(text)
        self.text = text


Line = list[Piece]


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
