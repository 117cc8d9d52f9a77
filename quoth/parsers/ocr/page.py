"""OCR of one picture."""

import statistics
from collections.abc import Sequence
from typing import NamedTuple
from unicodedata import normalize

import numpy as np
import regex

from .boxes import bars, tick_boxes
from .engine import Pixels, Quad, Reading, load_engine, size_of, strip_of
from .rows import rows_of
from .scan import Scan
from .scripts import unreadable
from .upright import upright
from .words import Word, words_of

_LEAST_CONFIDENCE = 0.55  # of a line. Under it are stains, signatures and bar codes
_CLEAR, _ILLEGIBLE = 0.8, 0.25  # a page with such a share of its lines under that confidence gets a warning
_ACCENTED, _CLEAR_ACCENT = regex.compile(r"(?![a-zA-Z])\p{Latin}"), 0.95
_SQUARE_LETTER = regex.compile(r"(?<=\w)[O0DQBo8\p{Han}\p{Katakana}]|[O0DQBo8](?=\w)|(?!\u53e3)\p{Han}(?=\p{Han})")


def _is_within(point: Quad, quad: Quad) -> bool:
    return bool(((quad.min(0) <= point) & (point <= quad.max(0))).all())


def _overlap(one: Quad, other: Quad) -> bool:
    """On one line. A sliver of a bar would be read as a letter."""
    return any(_is_within(point, other) for point in (one[[0, 3]].mean(0), one.mean(0), one[[1, 2]].mean(0)))


def _has_label(box: Word, quads: Sequence[Quad]) -> bool:
    steps = np.array([[-1.5, 0], [1.5, 0], [3, 0], [-3, 0]], np.float32) * size_of(box.quad)[0]
    return any(_is_within(point, quad) for quad in quads for point in box.quad.mean(0) + steps)


def _is_letter(box: Word, words: Sequence[Word]) -> bool:
    """In some fonts an O is square."""
    centre = box.quad.mean(0)
    for word in (word for word in words if _is_within(centre, word.quad)):
        at = (centre[0] - word.quad[0, 0]) / max(1, size_of(word.quad)[0]) * len(word.text)
        if any(abs(found.start() + 0.5 - at) < 1 for found in _SQUARE_LETTER.finditer(word.text)):
            return True
    return False


def _is_in_a_line(bar: Word, quads: Sequence[Quad]) -> bool:
    return any(bar.quad[0, 1] < quad[:, 1].mean() < bar.quad[2, 1] for quad in quads)


def _without_specks(readings: list[Reading]) -> list[Reading]:
    """On a page with no clear accent, a doubtful one is dirt."""
    accents = [each.confidences[found.start()] for each in readings for found in _ACCENTED.finditer(each.text)]
    if max(accents, default=1) > _CLEAR_ACCENT:
        return readings
    return [each._replace(text=_ACCENTED.sub(lambda it: normalize("NFD", it[0])[0], each.text)) for each in readings]


def _confidence(reading: Reading) -> float:
    return statistics.fmean(reading.confidences) if reading.text.strip() else 0


def _is_text(reading: Reading) -> bool:
    return _confidence(reading) >= _LEAST_CONFIDENCE


class _Read(NamedTuple):
    lines: list[list[Word]]
    script: str | None  # of those that cannot be read
    script_lines: int
    is_illegible: bool


def _read(pixels: Pixels, quads: list[Quad]) -> _Read:
    quads = [np.roll(quad, -1, 0) if size_of(quad)[1] > 3 * size_of(quad)[0] else quad for quad in quads]
    strips = [strip_of(pixels, quad) for quad in quads]
    readings, lengths = _without_specks(load_engine().read(strips)), [strip.shape[1] / len(strip) for strip in strips]
    script, foreign = unreadable(readings, lengths)
    own = [at for at in range(len(quads)) if at not in foreign]
    lines = [list(words_of(quads[at], strips[at], readings[at])) for at in own if _is_text(readings[at])]
    lost = sum(lengths[at] for at in own if not _is_text(readings[at]) or _confidence(readings[at]) < _CLEAR)
    return _Read(lines, script, len(foreign), lost > _ILLEGIBLE * sum(lengths))


def _with_boxes(pixels: Pixels, quads: list[Quad], lines: list[list[Word]]) -> list[list[Word]]:
    """The lines that hold a box or a bar are read again without it."""
    words = [word for line in lines for word in line if _SQUARE_LETTER.search(word.text)]
    boxes = [box for box in tick_boxes(pixels, quads) if _has_label(box, quads) and not _is_letter(box, words)]
    boxes += (bar for bar in bars(pixels, quads) if _is_in_a_line(bar, quads))
    again = [quad for quad in quads if any(_overlap(box.quad, quad) for box in boxes)]
    erased = pixels.copy() if again else pixels
    for box in boxes if again else ():
        (left, top), _, (right, bottom), _ = box.quad.astype(int)
        area = erased[max(0, top - 2) : bottom + 2, max(0, left - 2) : right + 2]
        area[:] = np.median(area[0], axis=0)
    kept = [line for line in lines if not (line and any(_is_within(line[0].quad.mean(0), quad) for quad in again))]
    return [*kept, *([word] for line in _read(erased, again).lines for word in line), *([box] for box in boxes)]


def scan(given: Pixels) -> Scan:
    pixels, quads, back, degrees = upright(load_engine(), given)
    if not quads:
        return Scan([])
    lines, script, unread, is_illegible = _read(pixels, quads)
    lines = lines if script else _with_boxes(pixels, quads, lines)

    def box_of(quad: Quad) -> tuple[float, float, float, float]:
        corners = (quad @ back[:, :2].T + back[:, 2]) / given.shape[1::-1]
        (left, top), (right, bottom) = corners.min(0).round(4).tolist(), corners.max(0).round(4).tolist()
        return left, top, right, bottom

    shown = [words for line in lines if (words := [word for word in line if not word.is_struck])]
    has_struck = any(word.is_struck for line in lines for word in line)
    return Scan(
        rows_of(shown, pixels, box_of), 90 * round(degrees / 90) % 360, script, unread, has_struck, is_illegible
    )
