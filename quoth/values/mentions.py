"""The values of one type in a part of a document."""

import bisect

import regex

from ..text.view import ADDED, View
from .amounts import find_money, find_numbers
from .conventions import Conventions, Excerpt, Mention, normalize
from .dates import find_dates
from .durations import find_durations

_FINDERS = {"date": find_dates, "number": find_numbers, "money": find_money, "duration": find_durations}
_MARGIN = 120  # characters beyond a window, so that no value is judged by a piece of it
# Tables often give a piece of an amount a cell of its own.
_CURRENCY = r"\p{Lu}{0,2}\p{Sc}"
_OPENS, _CLOSES = (
    regex.compile(rf"{_CURRENCY} ?\(?|\(|\u2212"),
    regex.compile(r"\)? ?%?\)?|CR|Cr|DR|Dr|[mb]illion|thousand"),
)


class Mentions:
    def __init__(self, view: View, type_: str, locale: str | None) -> None:
        self._view, self._conventions, self._find = view, Conventions(view, locale), _FINDERS[type_]

    def _beside(self, index: int, step: int, pattern: regex.Pattern[str]) -> str:
        view, cells = self._view, self._view.cells
        if 0 <= index + step < len(cells) and view.part_at(cells[index + step].start) == view.part_at(
            cells[index].start
        ):
            text = normalize(view.text[cells[index + step].start : cells[index + step].end])
            return text if pattern.fullmatch(text) else ""
        return ""

    def _excerpt(self, start: int, end: int) -> Excerpt:
        view, text = self._view, normalize(self._view.text[start:end])
        index = bisect.bisect_left(view.cells, start, key=lambda cell: cell.start)
        if index < len(view.cells) and view.cells[index][:2] == (start, end):
            before, after = self._beside(index, -1, _OPENS), self._beside(index, 1, _CLOSES)
            return Excerpt(self._conventions, before + text + " " * after.isalpha() + after, start - len(before), True)
        # The view puts a colon into `Total -RM 0.02`, which may part a figure from its sign.
        text = regex.sub(
            r"(?<=\b(?:\p{Lu}{1,3}|Rs|Rp|kr|Fr|minus)):",
            lambda colon: " " if view.origins[start + colon.start()] == ADDED else ":",
            text,
        )
        return Excerpt(self._conventions, text, start)

    def within(self, start: int, end: int) -> list[Mention]:
        """In order. Each cell is searched alone, so that a column's name never joins its value."""
        view, found = self._view, list[Mention]()
        at, last = max(0, start - _MARGIN), min(len(view.text), end + _MARGIN)
        while at < last:
            left, right = view.room(at)
            if start < right and left < end and any(map(str.isalnum, view.text[at : min(right, last)])):
                excerpt = self._excerpt(at, min(right, last))
                for first, stop, value in self._find(excerpt):
                    first, stop = max(left, first + excerpt.offset), min(right, stop + excerpt.offset)
                    while first < stop and view.origins[stop - 1] == ADDED:
                        stop -= 1
                    if start <= first < stop <= end and view.origins[first] != ADDED:
                        found.append(Mention(first, stop, value))
            at = right
        return found
