"""Tick boxes that are drawn with lines, and so are no part of a page's text."""

import pypdfium2

from ..layout.geometry import Line, Piece, Rect, around, turned
from ..marks import tick
from ..ticks import is_ticked
from .drawing import Drawing
from .rendering import View
from .words import PageText

_SCALE, _MOST_PIXELS, _MOST_BOXES = 3, 12e6, 1000
_TICKS = "xX\u00d7\u2713\u2714\u2715\u2717\u2718\u221a\u25cf\u2022\u25a0\ufffd"


def _beside(box: Piece, lines: list[Line]) -> tuple[Line, Line] | None:
    """The line of its label, and the words that stand in it. None if it has no label, or holds more than a tick."""
    level = [line for line in lines if line and line[0].is_level(box)]
    inside = [word for line in level for word in line if word.gap(box) < -0.2 * min(box.size, word.right - word.left)]
    if any(word.text not in _TICKS for word in inside):
        return None
    gaps = [(word.gap(box), at) for at, line in enumerate(level) for word in line if word not in inside]
    gap, at = min(gaps, default=(None, 0))
    return (level[at], inside) if gap is not None and gap < 3 * box.size else None


def add_tick_boxes(page: pypdfium2.PdfPage, text: PageText, drawing: Drawing, lines: list[Line]) -> None:
    found: list[tuple[Rect, bool, Piece, Line, Line]] = []
    for rect, is_straight in sorted(drawing.squares[:_MOST_BOXES], key=lambda each: each[0][0] - each[0][2]):
        left, bottom, right, top = turned(rect, text.quarters)
        box = Piece(tick(False), left, right, bottom + 0.15 * (top - bottom), top - bottom, text.display.run(1, rect))
        is_new = not any(other.gap(box) < 0 and other.is_level(box) for _, _, other, *_ in found)
        if is_new and (beside := _beside(box, lines)):
            found.append((rect, is_straight, box, *beside))
    if not found:
        return
    view = View(page, text.display, around([rect for rect, *_ in found], 8), _SCALE, _MOST_PIXELS)
    grey = view.pixels().min(2)
    states = [is_ticked(grey, *place) for place in view.places(around([rect], 0.3) for rect, *_ in found).tolist()]
    sizes = [box.size for (_, _, box, *_), state in zip(found, states, strict=True) if state is not None]
    empty = [box.size for (_, _, box, *_), state in zip(found, states, strict=True) if state is False]
    for (_, is_straight, box, line, inside), state in zip(found, states, strict=True):
        # A round one may be an icon or a bullet, unless there are more like it, ticked and not.
        alike = [sum(abs(size - box.size) < 1.5 for size in each) for each in (sizes, empty)]
        if state is None or not line or not (is_straight or alike[0] > alike[1] > 0):
            continue
        box.text, box.y, box.size = tick(state), line[0].y, line[0].size
        line.insert(sum(word.left < box.left for word in line), box)
        for each in lines if inside else ():
            each[:] = [word for word in each if not any(word is other for other in inside)]
    lines[:] = filter(None, lines)
