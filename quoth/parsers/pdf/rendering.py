"""Part of a page as pixels, with some of its text or none."""

import contextlib
import math
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pypdfium2
import pypdfium2.raw as pdfium
from numpy.typing import NDArray

from ...document import Box
from ..layout.geometry import Rect
from .display import Display


@contextlib.contextmanager
def without(objects: Iterable[Any]) -> Iterator[None]:
    handles = [*objects]
    for handle in handles:
        pdfium.FPDFPageObj_SetIsActive(handle, 0)
    try:
        yield
    finally:
        for handle in handles:
            pdfium.FPDFPageObj_SetIsActive(handle, 1)


class View:
    """`rect` of a page as it is displayed, at `scale` pixels to a point, or at fewer if it would have over `most`."""

    def __init__(self, page: pypdfium2.PdfPage, display: Display, rect: Rect, scale: float, most: float) -> None:
        self._page, self._display = page, display
        left, top, right, bottom = np.clip(display.shown(np.array([rect]))[0], 0, (display.width, display.height) * 2)
        self.scale = min(scale, math.sqrt(most / max(1, (right - left) * (bottom - top))))
        self._x, self._y = int(left * self.scale), int(top * self.scale)
        self._size = [max(1, round(side * self.scale)) for side in (right - left, bottom - top)]
        self._whole = [max(1, round(side * self.scale)) for side in (display.width, display.height)]

    @property
    def area(self) -> Box:
        (width, height), (across, down), x, y = self._size, self._whole, self._x, self._y
        return Box(self._display.number, x / across, y / down, (x + width) / across, (y + height) / down)

    def pixels(self) -> NDArray[Any]:
        """Rows of RGB."""
        bitmap = pypdfium2.PdfBitmap.new_native(*self._size, pdfium.FPDFBitmap_BGR, rev_byteorder=True)
        bitmap.fill_rect((255, 255, 255, 255), 0, 0, *self._size)
        flags = pdfium.FPDF_ANNOT | pdfium.FPDF_REVERSE_BYTE_ORDER
        pdfium.FPDF_RenderPageBitmap(bitmap.raw, self._page.raw, -self._x, -self._y, *self._whole, 0, flags)
        return np.array(bitmap.to_numpy())

    def places(self, rects: Iterable[Rect]) -> NDArray[np.int_]:
        """The left, top, right and bottom of each among its pixels."""
        shown = self._display.shown(np.array(list(rects)).reshape(-1, 4)) * self.scale - (self._x, self._y) * 2
        outwards = np.c_[np.floor(shown[:, :2]), np.ceil(shown[:, 2:])]
        return np.asarray(np.clip(np.nan_to_num(outwards), 0, self._size * 2), int)
