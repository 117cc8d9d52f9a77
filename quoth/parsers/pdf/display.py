"""Between a page's own coordinates and those in which it is displayed."""

import numpy as np
import pypdfium2
from numpy.typing import NDArray

from ...document import Box, pack_run
from ..layout.geometry import Rect, turned


class Display:
    """A page as it is displayed: cropped, and turned as it says."""

    def __init__(self, page: pypdfium2.PdfPage, number: int) -> None:
        self.number, self._quarters = number, -page.get_rotation() // 90 % 4
        self._left, bottom, right, self._top = turned(page.get_bbox(), self._quarters)
        self.width, self.height = right - self._left or 1.0, self._top - bottom or 1.0

    def run(self, length: int, rect: Rect) -> bytes:
        """So many characters, which stand there in the page's own coordinates."""
        left, bottom, right, top = turned(rect, self._quarters) if self._quarters else rect
        x, y, width, height = self._left, self._top, self.width, self.height
        return pack_run(
            length, self.number, (left - x) / width, (y - top) / height, (right - x) / width, (y - bottom) / height
        )

    def shown(self, rects: NDArray[np.float64]) -> NDArray[np.float64]:
        """The left, top, right and bottom of each, in points from the top left."""
        left, bottom, right, top = turned(tuple(rects.T), self._quarters)
        return np.stack([left - self._left, self._top - top, right - self._left, self._top - bottom], 1)

    def rect(self, box: Box) -> Rect:
        """The way back."""
        left, right = (self._left + share * self.width for share in (box.left, box.right))
        bottom, top = (self._top - share * self.height for share in (box.bottom, box.top))
        return turned((left, bottom, right, top), -self._quarters % 4)
