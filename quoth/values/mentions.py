"""The values of one type in a part of a document."""

from ..text.view import View
from .conventions import Conventions, Mention
from .dates import find_dates
from .durations import find_durations
from .money import find_money
from .numbers import find_plain_numbers

_FINDERS = {"date": find_dates, "number": find_plain_numbers, "money": find_money, "duration": find_durations}
_MARGIN = 120  # characters beyond a window, so that no value is judged by a piece of it


class Mentions:
    def __init__(self, view: View, type_: str, locale: str | None) -> None:
        self._conventions, self._find = Conventions(view, locale), _FINDERS[type_]

    def within(self, start: int, end: int) -> list[Mention]:
        """In order. Each cell is searched alone, so that a column's name never joins its value."""
        view, found = self._conventions.view, list[Mention]()
        at, last = max(0, start - _MARGIN), min(len(view.text), end + _MARGIN)
        while at < last:
            left, right = view.room(at)
            inside = self._find(self._conventions, at, min(right, last))
            found += (each for each in inside if max(start, left) <= each.start and each.end <= min(end, right))
            at = right
        return found
