"""A line's words, with their edges set by its ink."""

import itertools
import re
from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from .engine import Pixels, Quad, Reading

Ink = NDArray[np.bool_]
_CENTRAL = slice(10, 38)  # of a strip's rows, which the lines above and below do not reach


class Word(NamedTuple):
    text: str
    confidence: float
    quad: Quad
    is_struck: bool = False
    after_rule: bool = False


def _ink(strip: Pixels) -> Ink:
    """Whether it is dark on light, or light on dark."""
    grey = cv2.cvtColor(strip, cv2.COLOR_RGB2GRAY)
    dark: Ink = cv2.threshold(grey, 0, 1, cv2.THRESH_BINARY_INV | cv2.THRESH_OTSU)[1] > 0
    return ~dark if dark.mean() + dark[[0, 3, -4, -1]].mean() > 1 else dark


def _runs(flags: Ink) -> list[tuple[int, int]]:
    edges = np.flatnonzero(np.diff(flags, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def _gap(blank: Ink, start: int, end: int) -> tuple[int, int]:
    """The widest between two characters' centres, which the engine gives only roughly."""
    first, last = max(_runs(blank[start:end]), key=lambda run: run[1] - run[0], default=((end - start) // 2,) * 2)
    return start + first, start + last


def _is_struck(ink: Ink) -> bool:
    """One thin stroke runs through the middle of all its letters."""
    rows = np.flatnonzero(ink[4:-4].mean(1) > 0.08) + 4
    if len(rows) < 14 or ink.shape[1] < 1.5 * len(rows):
        return False
    top, height = rows[0], rows[-1] - rows[0]
    thick = ink[:-2] | ink[1:-1] | ink[2:]  # the stroke may slope
    whole = np.flatnonzero(thick[top + round(0.3 * height) : top + round(0.7 * height)].all(1))
    return 0 < len(whole) <= 0.3 * height + 2 and np.median(ink[rows].mean(1)) < 0.55


def words_of(quad: Quad, strip: Pixels, reading: Reading) -> Iterator[Word]:
    ink, width = _ink(strip), strip.shape[1]
    ruled = ink.mean(0) > 0.95
    marked = np.flatnonzero(ink[_CENTRAL].any(0) & ~ruled)
    blank = ~ink[_CENTRAL].any(0) | ruled
    centres = [round(centre * (width - 1)) for centre in reading.centres]
    # The engine may read a ruled line as a bar.
    text = "".join(
        " " if char in "|[]" and ruled[max(0, at - 8) : at + 8].any() else char
        for char, at in zip(reading.text, centres, strict=True)
    )
    cuts = {at for at, (a, b) in enumerate(itertools.pairwise(centres), 1) if b - a > 16 and ruled[a + 4 : b - 4].any()}
    spans = [
        span
        for word in re.finditer(r"\S+", text)
        for span in itertools.pairwise(
            [word.start(), *sorted(cuts & {*range(word.start() + 1, word.end())}), word.end()]
        )
    ]
    if not spans:
        return
    gaps = [_gap(blank, centres[end - 1], centres[start]) for (_, end), (start, _) in itertools.pairwise(spans)]
    first, last = centres[spans[0][0]], centres[spans[-1][1] - 1]
    near = marked[(marked > first - 24) & (marked < last + 24)].tolist()
    start, end = min([first, *near[:1]]), max([last, *near[-1:]]) + 1
    for (a, b), (before, left), (right, _) in zip(spans, [(start, start), *gaps], [*gaps, (end, end)], strict=True):
        shares = np.array([[left], [right], [right], [left]], np.float32) / width
        own = quad[[0, 0, 3, 3]] * (1 - shares) + quad[[1, 1, 2, 2]] * shares
        is_struck = sum(map(str.isalnum, text[a:b])) > 1 and _is_struck(ink[:, left:right])
        yield Word(text[a:b], min(reading.confidences[a:b]), own, is_struck, bool(ruled[before:left].any()))
