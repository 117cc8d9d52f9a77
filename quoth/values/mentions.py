"""The values of one type in a part of a document."""

import bisect

import regex

from ..text.model_text import ADDED, ModelText
from .amounts import find_money, find_numbers
from .conventions import Conventions, Excerpt, Mention, normalize
from .dates import find_dates
from .durations import find_durations

_FINDERS = {"date": find_dates, "number": find_numbers, "money": find_money, "duration": find_durations}
_MARGIN = 120  # characters beyond a window, so that no value is judged by a piece of it
# Tables often give a piece of an amount a cell of its own.
_CURRENCY = r"\p{Lu}{0,2}\p{Sc}"
_OPENS = regex.compile(rf"{_CURRENCY} ?\(?|\(|\u2212")
_CLOSES = regex.compile(r"\)? ?%?\)?|CR|Cr|DR|Dr|[mb]illion|thousand")


class Mentions:
    def __init__(self, model_text: ModelText, type_: str, locale: str | None) -> None:
        self._model_text, self._conventions, self._find = model_text, Conventions(model_text, locale), _FINDERS[type_]

    def _beside(self, index: int, step: int, pattern: regex.Pattern[str]) -> str:
        model_text, cells = self._model_text, self._model_text.cells
        row = model_text.segment_at(cells[index].start)
        if 0 <= index + step < len(cells) and model_text.segment_at(cells[index + step].start) == row:
            text = normalize(model_text.text[cells[index + step].start : cells[index + step].end])
            return text if pattern.fullmatch(text) else ""
        return ""

    def _excerpt(self, start: int, end: int) -> Excerpt:
        model_text, text = self._model_text, normalize(self._model_text.text[start:end])
        index = bisect.bisect_left(model_text.cells, start, key=lambda cell: cell.start)
        if index < len(model_text.cells) and model_text.cells[index][:2] == (start, end):
            before, after = self._beside(index, -1, _OPENS), self._beside(index, 1, _CLOSES)
            return Excerpt(self._conventions, before + text + " " * after.isalpha() + after, start - len(before), True)
        # Normalizing puts a colon into `Total -RM 0.02`, which may part a figure from its sign.
        text = regex.sub(
            r"(?<=\b(?:\p{Lu}{1,3}|Rs|Rp|kr|Fr|minus)):",
            lambda colon: " " if model_text.origins[start + colon.start()] == ADDED else ":",
            text,
        )
        return Excerpt(self._conventions, text, start)

    def within(self, start: int, end: int) -> list[Mention]:
        """In order. Each cell is searched alone, so that a column's name never joins its value."""
        model_text, found = self._model_text, list[Mention]()
        at, last = max(0, start - _MARGIN), min(len(model_text.text), end + _MARGIN)
        while at < last:
            left, right = model_text.room(at)
            if start < right and left < end and any(map(str.isalnum, model_text.text[at : min(right, last)])):
                excerpt = self._excerpt(at, min(right, last))
                for first, stop, value in self._find(excerpt):
                    first, stop = max(left, first + excerpt.offset), min(right, stop + excerpt.offset)
                    while first < stop and model_text.origins[stop - 1] == ADDED:
                        stop -= 1
                    if start <= first < stop <= end and model_text.origins[first] != ADDED:
                        found.append(Mention(first, stop, value))
            at = right
        return found
