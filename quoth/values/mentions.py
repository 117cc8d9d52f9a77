"""The values of one type in a part of a document."""

import bisect
import functools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

import regex

from ..options import Habits
from ..text.model_text import ADDED, ModelText
from .amounts import find_money, find_numbers
from .choices import find_choices
from .conventions import Conventions, Excerpt, Mention, normalize
from .dates import find_dates
from .durations import find_durations
from .ibans import find_ibans

_FINDERS: dict[str, Callable[[Excerpt], Iterator[Mention]]] = {
    "date": find_dates,
    "number": find_numbers,
    "money": find_money,
    "duration": find_durations,
    "iban": find_ibans,
}
_MARGIN = 120  # characters beyond a window, so that no value is judged by a piece of it
# Tables often give a piece of an amount a cell of its own.
_CURRENCY = r"\p{Lu}{0,2}\p{Sc}"
_OPENS = regex.compile(rf"{_CURRENCY} ?\(?|\(|\u2212")
_CLOSES = regex.compile(r"\)? ?%?\)?|CR|Cr|DR|Dr|[mb]illion|thousand")
_AFTER_A_SIGN = regex.compile(r"(?<=\b(?:\p{Lu}{1,3}|Rs|Rp|kr|Fr|minus)):")
_FIGURE = regex.compile(r"[-+(]?\d[\d.,' ]*\)?")  # what it is depends on its row, and on the cells beside it


class Mentions:
    def __init__(
        self,
        model_text: ModelText,
        type_: str,
        locale: str | None,
        habits: Habits | None = None,
        choices: Sequence[str] = (),
    ) -> None:
        self._model_text = model_text
        self._find = functools.partial(find_choices, choices) if choices else _FINDERS[type_]
        self._conventions = Conventions(model_text, locale, habits or Habits())
        # A table repeats its cells. One that held no value holds none under the same header again.
        self._barren = set[tuple[str, str]]()
        self._cell_at = {cell.start: cell for cell in model_text.cells}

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
        text = _AFTER_A_SIGN.sub(
            lambda colon: " " if model_text.origins[start + colon.start()] == ADDED else ":",
            text,
        )
        return Excerpt(self._conventions, text, start)

    def _in_room(self, start: int, end: int) -> Iterator[Mention]:
        model_text, cell = self._model_text, self._cell_at.get(start)
        (left, right), text = model_text.room(start), model_text.text[start:end]
        key = text, model_text.text[slice(*cell.header)] if cell and cell.header else ""
        if not any(map(str.isalnum, text)) or (cell and key in self._barren):
            return
        excerpt = self._excerpt(start, end)
        is_plain = cell and not _FIGURE.fullmatch(text)
        if not (found := [*self._find(excerpt)]) and is_plain:
            self._barren.add(key)
        yield from self._placed(found, excerpt, left, right)

    def _placed(self, found: Sequence[Mention], excerpt: Excerpt, left: int, right: int) -> Iterator[Mention]:
        origins = self._model_text.origins
        for first, stop, value, amount in found:
            first, stop = max(left, first + excerpt.offset), min(right, stop + excerpt.offset)
            while first < stop and origins[stop - 1] == ADDED:
                stop -= 1
            if first < stop and origins[first] != ADDED:
                yield Mention(first, stop, value, amount)

    def in_cell(self, start: int, end: int) -> Iterator[Mention]:
        """Of a cell that only the page shows to be one."""
        excerpt = replace(self._excerpt(start, end), is_cell=True)
        return self._placed([*self._find(excerpt)], excerpt, start, end)

    def each_within(self, start: int, end: int) -> Iterator[Mention]:
        """In order. Each cell is searched alone, so that a column's name never joins its value."""
        model_text = self._model_text
        at, last = max(0, start - _MARGIN), min(len(model_text.text), end + _MARGIN)
        while at < last:
            left, right = model_text.room(at)
            if start < right and left < end:
                yield from (e for e in self._in_room(at, min(right, last)) if start <= e.start < e.end <= end)
            at = right

    def within(self, start: int, end: int) -> list[Mention]:
        return list(self.each_within(start, end))
