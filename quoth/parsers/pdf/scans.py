"""What a PDF shows but has no text for: scanned pages, pictures, letters drawn as shapes, and glyphs with no code."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence

import pypdfium2

from ..layout.geometry import Line, Piece, Rect, around, turned
from ..layout.scanned import lines_of
from ..marks import UNKNOWN
from ..ocr.scan import Scan
from ..ocr.scanner import Scanner
from .display import Display
from .drawing import Drawing
from .rendering import View

_SCALE, _MOST_PIXELS = 200 / 72, 9e6
_LEAST_LENGTH, _LEAST_HEIGHT, _NEAR = 28, 6, 8  # points
_LEAST_SEGMENTS, _MOST_REGIONS = 80, 6


def regions(drawing: Drawing, page: Rect) -> list[Rect]:
    """Where there may be letters that are no text. A scan may come in strips, so neighbours are joined."""
    found: list[tuple[Rect, int]] = []
    for rect, segments in (*((rect, _LEAST_SEGMENTS) for rect in drawing.pictures), *drawing.outlines):
        grown = around([rect], _NEAR)
        near = [each for each in found if _meet(each[0], grown)] if len(found) < 500 else found
        found = [each for each in found if each not in near]
        found.append((around([rect, *(each[0] for each in near)]), segments + sum(each[1] for each in near)))
    kept = []
    for rect, segments in found:
        left, bottom, right, top = *map(max, rect[:2], page[:2]), *map(min, rect[2:], page[2:])
        shorter, longer = sorted((right - left, top - bottom))
        if segments >= _LEAST_SEGMENTS and shorter >= _LEAST_HEIGHT and longer >= _LEAST_LENGTH:
            kept.append(around([(left, bottom, right, top)], 3))
    return [around(kept)] if len(kept) > _MOST_REGIONS else kept


def _meet(one: Rect, other: Rect) -> bool:
    return one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]


def is_on(word: Piece, others: Iterable[Piece]) -> bool:
    return any(word.is_level(other) and word.gap(other) < -0.3 * (word.right - word.left) for other in others)


class PageScanner:
    def __init__(self, page: pypdfium2.PdfPage, display: Display, scanner: Scanner) -> None:
        self._page, self._display, self._scanner = page, display, scanner

    def _view(self, rect: Rect) -> View:
        return View(self._page, self._display, rect, _SCALE, _MOST_PIXELS)

    def quarters(self, scan: Scan) -> int:
        """By which the page's own coordinates must turn for that text to be upright."""
        return int(scan.angle - self._page.get_rotation()) // 90 % 4

    def scan(self, rect: Rect, *, is_page: bool = False) -> Scan | None:
        from PIL import Image

        if not (is_page or self._scanner.takes_extras):
            return None
        picture = Image.fromarray(self._view(rect).pixels())
        return self._scanner.page(picture) if is_page else self._scanner.extra(picture)

    def lines(self, scan: Scan, rect: Rect) -> list[Line]:
        view = self._view(rect)
        left, _, _, top = turned(self._display.rect(view.area), self.quarters(scan))
        return lines_of(scan, view.area, (left, top), 1 / view.scale)

    def _read(self, words: Sequence[Piece], quarters: int) -> Iterator[str] | None:
        size, y = words[0].size, words[0].y
        edges = min(word.left for word in words) - size / 5, max(word.right for word in words) + size / 5
        scan = self.scan(turned((edges[0], y - 0.3 * size, edges[1], y + 0.85 * size), -quarters % 4))
        return (word.text for line in scan.lines for word in line) if scan else None

    def says(self, line: Line, quarters: int) -> bool | None:
        """Whether a line's text is what it shows, if that can be told."""
        if (read := self._read(line, quarters)) is None:
            return None
        matcher = difflib.SequenceMatcher(None, "".join(word.text for word in line), "".join(read), autojunk=False)
        return matcher.ratio() > 0.7

    def mend(self, word: Piece, quarters: int, known: dict[str, str]) -> None:
        """Only letters among other letters, as in ligatures, where a wrong guess would show."""
        if word.text.count(UNKNOWN) <= 4 and any(map(str.isalpha, word.text)):
            if word.text not in known:
                letters = re.findall(rf"[\w{UNKNOWN}]*{UNKNOWN}[\w{UNKNOWN}]*", word.text)
                read, mended = " ".join(self._read([word], quarters) or ()), word.text
                for each in letters:
                    found = re.search(re.escape(each).replace(UNKNOWN, r"[^\W\d_]{1,3}"), read)
                    mended = mended.replace(each, found[0], 1) if found else mended
                known[word.text] = mended
            word.rewrite(known[word.text])
