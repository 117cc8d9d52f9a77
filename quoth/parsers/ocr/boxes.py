"""Finding tick boxes and black bars in a picture. The engine reads them as letters, or not at all."""

from collections.abc import Iterator, Sequence

import cv2
import numpy as np

from ..marks import BLACKED_OUT, tick
from ..ticks import is_ticked
from .engine import Pixels, Quad, size_of
from .words import Word

_SMALLEST, _LARGEST = 0.42, 1.4  # of a line's height
_BLACK, _SOLID = 70, 254.5  # of 255: the lightest pixel of a bar, and the share of its pixels that are black


def _corners(x: int, y: int, wide: int, high: int) -> Quad:
    return np.array([[x, y], [x + wide, y], [x + wide, y + high], [x, y + high]], np.float32)


def bars(pixels: Pixels, quads: Sequence[Quad]) -> Iterator[Word]:
    """Of about a line's height, and with nothing on them."""
    height = float(np.median([size_of(quad)[1] for quad in quads]))
    black = cv2.inRange(pixels, np.zeros(3), np.full(3, float(_BLACK)))
    solid = cv2.morphologyEx(black, cv2.MORPH_OPEN, np.ones((round(height / 5) | 1,) * 2, np.uint8))  # no letters
    for contour in cv2.findContours(solid, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, wide, high = cv2.boundingRect(contour)
        is_inside = x > 0 and y > 0 and x + wide < solid.shape[1] and y + high < solid.shape[0]  # a scan has dark edges
        is_shaped = 0.5 * height < high < 2 * height and wide > 1.25 * high
        edge = round(high / 6)
        if is_inside and is_shaped and black[y + edge : y + high - edge, x + edge : x + wide - edge].mean() > _SOLID:
            yield Word(BLACKED_OUT, 1, _corners(x, y, wide, high))


def tick_boxes(pixels: Pixels, quads: Sequence[Quad]) -> Iterator[Word]:
    height = float(np.median([size_of(quad)[1] for quad in quads]))
    grey = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY)
    ink = cv2.adaptiveThreshold(grey, 1, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 2 * round(height) + 3, 25)
    # Straight strokes alone, since a tick may run over its box.
    stroke = max(3, round(0.8 * _SMALLEST * height)) | 1
    across, down = (
        cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(shape, np.uint8)) for shape in ((1, stroke), (stroke, 1))
    )
    straight = cv2.bitwise_or(across, down)
    for contour in cv2.findContours(straight, cv2.RETR_LIST, cv2.CHAIN_APPROX_SIMPLE)[0]:
        x, y, wide, high = cv2.boundingRect(contour)
        if not (max(10, _SMALLEST * height) <= high <= _LARGEST * height and 0.85 < wide / high < 1.2):
            continue
        inside, edge = straight[y : y + high, x : x + wide], max(2, high // 8)
        sides = inside[:edge].any(0), inside[-edge:].any(0), inside[:, :edge].any(1), inside[:, -edge:].any(1)
        is_outer = cv2.contourArea(contour, oriented=True) < 0
        if is_outer and min(side.mean() for side in sides) > 0.93:
            ticked = is_ticked(grey, x, y, x + wide, y + high)
            if ticked is not None:
                yield Word(tick(ticked), 1, _corners(x, y, wide, high))
