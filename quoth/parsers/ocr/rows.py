"""Putting the lines that the engine found into rows across the page, which may be skewed or seen at an angle."""

import itertools
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from .engine import Pixels, Quad, size_of
from .scan import ScannedWord
from .words import Word

_FONT = 0.85  # its size, by the height of the box that the engine gives a line
_WIDEST_SPACE, _SPACE, _GUTTER, _TYPED = 0.95, 0.25, 0.55, 0.5  # by the font's size
_ROWS_BACK = 4


class _Line(NamedTuple):
    words: list[ScannedWord]
    quad: Quad
    y: float
    size: float

    def gap(self, other: "_Line") -> float:
        return max(other.words[0].left - self.words[-1].right, self.words[0].left - other.words[-1].right)


def _slopes(quads: Sequence[Quad]) -> Callable[[float], float]:
    """At each height on the page, by the long lines near it."""
    long = [quad for quad in quads if size_of(quad)[0] > 5 * size_of(quad)[1] and quad[1, 0] > quad[0, 0]]
    if not long:
        return lambda _: 0
    run, rise = np.array([quad[1] - quad[0] for quad in long]).T
    heights, reach = np.array([quad[:, 1].mean() for quad in long]), 1.5 * run.max()
    slopes = np.clip(rise / run, *(np.median(rise / run) + np.array([-0.04, 0.04])))
    return lambda y: float(np.average(slopes, weights=run**2 / (1 + (4 * (heights - y) / reach) ** 2)))


def _is_ruled(pixels: Pixels, left: Quad, right: Quad) -> bool:
    (start, top), (end, bottom) = left[1], right[3]
    reach = (bottom - top) / 4
    between = pixels[max(0, int(top)) : int(bottom), max(0, int(start - reach)) : int(end + reach), 1].astype(int)
    return bool(between.size and ((abs(between - np.median(between)) > 50).mean(0) > 0.95).any())


def _spaced(row: Sequence[_Line], pixels: Pixels) -> Iterator[ScannedWord]:
    """Spaces get one width, since ink leaves them uneven, and wider gaps part cells."""
    main = max(row, key=lambda line: line.words[-1].right - line.words[0].left)
    # Columns of prose keep their own spacing.
    row = [
        line._replace(words=[word._replace(y=main.y) for word in line.words]) if len(line.words) < 4 else line
        for line in row
    ]
    words = list(row[0].words)
    letter = sum(word.right - word.left for word in main.words) / sum(len(word.text) for word in main.words)
    for before, line in itertools.pairwise(row):
        gap = before.gap(line) / main.size
        is_gutter = gap > _GUTTER and min(len(before.words), len(line.words)) > 2 and letter < _TYPED * main.size
        is_parted = is_gutter or (gap < 2 and _is_ruled(pixels, before.quad, line.quad))
        words += line.words[0]._replace(opens_cell=is_parted), *line.words[1:]
    typed = min(2 * letter, 1.5 * main.size)  # a typewriter's space is wide
    for word, after in itertools.zip_longest(words, words[1:]):
        is_space = after and after.left - word.right < max(_WIDEST_SPACE * max(word.size, after.size), typed)
        right = max(word.left, after.left - _SPACE * main.size) if is_space else word.right
        yield word._replace(right=right, size=main.size)


def rows_of(
    lines: Sequence[Sequence[Word]], pixels: Pixels, box_of: Callable[[Quad], tuple[float, float, float, float]]
) -> list[list[ScannedWord]]:
    quads = [np.array([a.quad[0], z.quad[1], z.quad[2], a.quad[3]]) for a, z in ((each[0], each[-1]) for each in lines)]
    slope_at, (middle, centre) = _slopes(quads), np.array(pixels.shape[:2]) / 2
    lean, levelled = slope_at(middle), []
    for words, quad in zip(lines, quads, strict=True):
        (x, y), size = quad.mean(0).tolist(), _FONT * size_of(quad)[1]
        shift, y = float(lean * (y - middle)), float(y - slope_at(y) * (x - centre))
        edges = [(float(word.quad[[0, 3], 0].mean()), float(word.quad[1:3, 0].mean())) for word in words]
        placed = [
            ScannedWord(word.text, word.confidence, box_of(word.quad), a + shift, b + shift, y, size, word.after_rule)
            for word, (a, b) in zip(words, edges, strict=True)
        ]
        levelled.append(_Line(placed, quad, y, size))
    rows: list[list[_Line]] = []
    for line in sorted(levelled, key=lambda line: line.y):
        free = [row for row in rows[-_ROWS_BACK:] if all(line.gap(other) > -0.6 * line.size for other in row)]
        nearest = [(min(row, key=line.gap), row) for row in free]
        offsets = [(abs(line.y - other.y) / (line.size + other.size), row) for other, row in nearest]
        offset, row = min(offsets, key=lambda each: each[0], default=(1, []))
        if offset < 0.28:
            row.append(line)
        else:
            rows.append([line])
    return [list(_spaced(sorted(row, key=lambda line: line.words[0].left), pixels)) for row in rows]
