"""Finding a picture's lines of text, and turning it so that they are upright."""

import math
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .engine import Engine, Pixels, Quad, size_of, strip_of

# Lines are looked for in a smaller copy, which takes most of the time off and finds them better.
_SHARE, _LEAST_PIXELS, _MOST_PIXELS, _MOST_FOR_FINE_PRINT = 0.4, 450_000, 1_600_000, 5_000_000
_MOST_GROWTH, _LONGEST_SIDE, _LEAST_HEIGHT = 1.5, 20_000, 13
_VOTERS, _VOTED_LENGTH, _LEGIBLE = 8, 6, 0.96  # lines; times their height; confidence
_PAGE_SHAPE = 4  # a longer picture, such as a till roll, is as several pages
_MOST_SKEW = 4  # degrees


class Upright(NamedTuple):
    pixels: Pixels
    quads: list[Quad]
    back: NDArray[np.float64]  # the affine map to the picture as it came
    degrees: float  # by which that was turned anticlockwise


def _detect(engine: Engine, pixels: Pixels) -> list[Quad]:
    shorter, longer = sorted(pixels.shape[:2])
    area, most = shorter * min(longer, _PAGE_SHAPE * shorter), min(_MOST_GROWTH, _LONGEST_SIDE / longer)
    scale = min(most, math.sqrt(min(_MOST_PIXELS, max(_LEAST_PIXELS, _SHARE * area)) / area))
    scale = min(scale, 1) if area < _LEAST_PIXELS / 2 else scale  # a logo, or one line
    quads = engine.detect(pixels, scale)
    height = float(np.median([min(size_of(quad)) for quad in quads])) if quads else 0
    if height * scale < _LEAST_HEIGHT:
        larger = min(most, math.sqrt(_MOST_FOR_FINE_PRINT / area), 1.5 * _LEAST_HEIGHT / height if quads else 1)
        if larger > 1.3 * scale and (quads or area > 4 * _MOST_PIXELS):
            return engine.detect(pixels, larger)
    return quads


def _direction(quads: list[Quad]) -> float:
    """That of the long lines, in degrees clockwise, from -45 to 135."""
    sides = [max(quad[1] - quad[0], quad[3] - quad[0], key=lambda side: math.hypot(*side)) for quad in quads]
    weights = np.array([max(0, max(size) - 2 * min(size)) for size in map(size_of, quads)])
    if not weights.any():
        return 0
    angles = np.array([math.degrees(math.atan2(y, x)) for x, y in sides])
    apart = abs((angles[:, None] - angles + 90) % 180 - 90)
    return float((angles[(np.minimum(apart, 10) @ weights).argmin()] + 45) % 180 - 45)


def _turned(pixels: Pixels, degrees: float) -> tuple[Pixels, NDArray[np.float64]]:
    height, width = pixels.shape[:2]
    matrix = np.asarray(cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), degrees, 1), np.float64)
    size = np.rint(abs(matrix[:, :2]) @ (width, height)).astype(int)
    matrix[:, 2] += (size - (width, height)) / 2
    paper = np.median(pixels[::16, ::16], axis=(0, 1)).tolist()
    return cv2.warpAffine(pixels, matrix, size.tolist(), flags=cv2.INTER_CUBIC, borderValue=paper), matrix


def _is_upside_down(engine: Engine, pixels: Pixels, quads: list[Quad]) -> bool:
    """Unless its two longest lines read well, more are read both ways."""
    longest = sorted(quads, key=lambda quad: -size_of(quad)[0])[:_VOTERS]
    strips = [strip[:, : _VOTED_LENGTH * len(strip)] for strip in (strip_of(pixels, quad) for quad in longest)]

    def confidences(strips: list[Pixels]) -> list[float]:
        return [each for reading in engine.read(strips) for each in reading.confidences]

    first = confidences(strips[:2])
    if len(first) > (_VOTED_LENGTH if len(strips) > 2 else 2) and np.mean(first) > _LEGIBLE:
        return False
    both = (first + confidences(strips[2:]), confidences([strip[::-1, ::-1].copy() for strip in strips]))
    as_is, turned = (np.array(each or [0.0]) for each in both)
    return bool((turned**4).sum() > 1.1 * (as_is**4).sum() and turned.mean() > as_is.mean())


def upright(engine: Engine, given: Pixels) -> Upright:
    """A slight skew stays, since each line is cut out along its own slope."""
    pixels, matrix, quads = given, np.eye(2, 3), _detect(engine, given)
    degrees = _direction(quads)
    if abs(degrees - 90) <= _MOST_SKEW or abs(degrees) <= _MOST_SKEW:
        degrees = 90 * round(degrees / 90)
    if degrees:
        pixels, matrix = _turned(given, degrees)
        quads = _detect(engine, pixels)
    if quads and _is_upside_down(engine, pixels, quads):
        pixels, matrix = _turned(given, degrees := degrees + 180)
        quads = _detect(engine, pixels)
    return Upright(pixels, quads, np.asarray(cv2.invertAffineTransform(matrix), np.float64), degrees)
