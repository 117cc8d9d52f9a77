"""Lines that are drawn on a page. Upright ones part cells, and level ones may strike words out."""

import bisect
from collections.abc import Iterable, Iterator, Sequence

from .geometry import Line, Piece, Rect

_STRIKE_LOW, _STRIKE_HIGH = 0.12, 0.46  # over the baseline, by the font's size
_WATERMARK = 40  # points: rules run through larger text by chance


class Rules:
    def __init__(self, rects: Iterable[Rect]) -> None:
        self._upright: list[tuple[float, float, float]] = []  # x, bottom and top
        self._level: list[tuple[float, float, float]] = []  # y, left and right
        for left, bottom, right, top in rects:
            if top - bottom > right - left:
                self._upright.append(((left + right) / 2, bottom, top))
            else:
                self._level.append(((bottom + top) / 2, left, right))
        self._upright.sort()
        self._level.sort()
        self.are_upright = bool(self._upright)

    def part(self, word: Piece, after: Piece) -> bool:
        rules, slack, y = self._upright, 0.05 * word.size, word.y + 0.25 * word.size
        start, end = bisect.bisect(rules, (word.right - slack,)), bisect.bisect(rules, (after.left + slack,))
        return start < end and any(bottom < y < top for _, bottom, top in rules[start:end])

    def _through(self, line: Line) -> Sequence[tuple[float, float, float]]:
        low = min(word.y + _STRIKE_LOW * word.size for word in (line[0], line[-1]))
        high = max(word.y + _STRIKE_HIGH * word.size for word in (line[0], line[-1]))
        return self._level[bisect.bisect(self._level, (low,)) : bisect.bisect(self._level, (high,))]

    def _is_edge(self, y: float, left: float, right: float) -> bool:
        """Of a frame: another rule ends where it does."""
        rules = self._upright
        near = (rules[bisect.bisect(rules, (x - 1,)) : bisect.bisect(rules, (x + 1,))] for x in (left, right))
        return all(any(abs(end - y) < 1 for _, *ends in each for end in ends) for each in near)

    def strikes(self, lines: Iterable[Line]) -> Iterator[Rect]:
        """Where text is struck out. A rule that happens to cross some text runs on far past it."""
        for line in lines if self._level else ():
            for y, left, right in self._through(line):
                crossed = [word for word in line if word.left < right and left < word.right]
                crossed = [word for word in crossed if _STRIKE_LOW < (y - word.y) / word.size < _STRIKE_HIGH]
                if not crossed or crossed[0].size > _WATERMARK:
                    continue
                size, covered = crossed[0].size, sum(min(right, w.right) - max(left, w.left) for w in crossed)
                ends_near = crossed[0].left - left < size and right - crossed[-1].right < size
                if (
                    covered > 0.3 * size
                    and (ends_near or covered > 0.6 * (right - left))
                    and not self._is_edge(y, left, right)
                ):
                    yield left, y - 0.35 * size, right, y + 0.35 * size
