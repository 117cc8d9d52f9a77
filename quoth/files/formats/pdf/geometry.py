"""Words and lines on a page that has been turned so that its text is upright. y grows upwards."""

from collections.abc import Sequence
from dataclasses import dataclass

Box = tuple[float, float, float, float]  # left, bottom, right, top


def turned(box: Box, quarters: int) -> Box:
    for _ in range(quarters):
        box = -box[3], box[0], -box[1], box[2]
    return box


@dataclass(slots=True)
class Piece:
    """A word, or a cell of several."""

    text: str
    left: float
    right: float
    y: float  # of the baseline
    size: float  # the height of its font's line

    def gap(self, other: "Piece") -> float:
        """Across the page. It is negative where one stands over the other."""
        return max(other.left - self.right, self.left - other.right)

    def is_level(self, other: "Piece") -> bool:
        return abs(self.y - other.y) < 0.5 * max(self.size, other.size)

    def lines_up(self, other: "Piece") -> bool:
        offsets = (self.left - other.left, self.right - other.right)
        return min(map(abs, (*offsets, sum(offsets) / 2))) < self.size


Line = list[Piece]


def spanning(pieces: Sequence[Piece], between: str = " ") -> Piece:
    main = max(pieces, key=lambda piece: len(piece.text))
    left, right = min(piece.left for piece in pieces), max(piece.right for piece in pieces)
    return Piece(between.join(piece.text for piece in pieces), left, right, main.y, main.size)
