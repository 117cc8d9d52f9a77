"""OCR's words as the pieces that a PDF's text gives, so that one layout serves both."""

from ...document import Box, pack_run
from ..ocr.scan import Scan, ScannedWord
from .geometry import Line, Piece

_BASELINE = 0.25  # under a line's middle, by its size


def lines_of(scan: Scan, area: Box, corner: tuple[float, float] = (0, 0), scale: float = 1) -> list[Line]:
    """The picture is displayed in `area`. Once it is upright, its top left is at `corner`, and a pixel is `scale`."""
    width, height, (x, y) = area.right - area.left, area.bottom - area.top, corner

    def piece(word: ScannedWord) -> Piece:
        left, right = (area.left + share * width for share in word.box[::2])
        top, bottom = (area.top + share * height for share in word.box[1::2])
        run = pack_run(len(word.text), area.page, left, top, right, bottom, word.confidence)
        edges = x + word.left * scale, x + word.right * scale
        baseline = y - (word.y + _BASELINE * word.size) * scale
        return Piece(word.text, *edges, baseline, word.size * scale, run, opens_cell=word.opens_cell)

    return [[piece(word) for word in line] for line in scan.lines]
