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
_STROKE = 2.2  # times the height of the letters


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


def _struck(ink: Ink) -> Ink:
    """The columns where one thin stroke runs through the middle of several letters."""
    found, rows = np.zeros(ink.shape[1], bool), np.flatnonzero(ink[4:-4].mean(1) > 0.05) + 4
    if len(rows) < 14:
        return found
    top, height = rows[0], rows[-1] - rows[0]
    middle = ink[top + round(0.3 * height) : top + round(0.72 * height)].astype(np.uint8)
    thick = cv2.dilate(middle, np.ones((2, 1), np.uint8))  # the stroke may slope
    stroke = np.ones((1, round(_STROKE * height) | 1), np.uint8)
    long = cv2.dilate(cv2.erode(thick, stroke, borderValue=(0,)), stroke)
    for start, end in _runs(long.sum(0) > 0):
        is_thin = np.median(long[:, start:end].sum(0)) <= 0.25 * height + 1
        found[start:end] = is_thin and 0.1 < np.median(ink[rows, start:end].mean(1)) < 0.55
    return found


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
    struck = _struck(ink)[centres]
    for start, end in _runs(struck):  # smudged letters run together too, but a stroke takes whole words
        if any(0 < at < len(text) and text[at - 1 : at + 1].isalpha() for at in (start, end)):
            struck[start:end] = False
    cuts.update((np.flatnonzero(np.diff(struck)) + 1).tolist())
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
        is_struck = bool(struck[a]) and any(map(str.isalnum, text[a:b]))
        yield Word(text[a:b], min(reading.confidences[a:b]), own, is_struck, bool(ruled[before:left].any()))
