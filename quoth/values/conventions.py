"""How a document writes its figures: from the caller's `locale`, or else from what the document itself shows."""

import functools
from collections.abc import Callable, Iterable
from typing import NamedTuple

import babel
import regex
from babel.numbers import get_decimal_symbol

from ..results import Value
from ..text.view import View

# Names of months and of units are always known in these languages, and in that of the `locale`.
_LANGUAGES = ("en", "de", "es", "fr", "it", "nl", "pt")
_REACH = 100_000  # characters, from the start and around a figure, in which a document may settle a doubt
_POINT = regex.compile(r"(?<![\d.,])(?:\d{1,3}(?:,\d{3})+\.\d+|\d{1,3}(?:,\d{3}){2,}|\d+\.\d\d)(?![.,]?\d)")
_COMMA = regex.compile(r"(?<![\d.,])(?:\d{1,3}(?:\.\d{3})+,\d+|\d{1,3}(?:\.\d{3}){2,}|\d+,\d\d)(?![.,]?\d)")
_ENGLISH = regex.compile(r"(?i)\b(?:the|and|of|is|for|with|amount|price|due|fee|cost|invoice|revenue)\b|[$\u00a3]")


class Mention(NamedTuple):
    """Where a value is written. Only the few that become answers are worked out."""

    start: int
    end: int
    value: Callable[[], Value]


class Conventions:
    def __init__(self, view: View, locale: str | None) -> None:
        self.view, self.text = view, view.text
        self.locale = babel.Locale.parse(locale.replace("-", "_")) if locale else None
        self.language = self.locale.language if self.locale else "en"
        self.languages = tuple(dict.fromkeys((self.language, *_LANGUAGES)))

    def surroundings(self, at: int) -> str:
        if len(self.text) <= 2 * _REACH:
            return self.text
        return f"{self.text[:_REACH]}\n{self.text[max(_REACH, at - _REACH // 2) : at + _REACH // 2]}"

    @functools.cached_property
    def decimal_mark(self) -> str | None:
        """What settles 1,200 and 1.200."""
        if self.locale:
            return str(get_decimal_symbol(self.locale))
        text = self.surroundings(0)
        shown = [mark for mark, pattern in ((".", _POINT), (",", _COMMA)) if pattern.search(text)]
        if shown:
            return shown[0] if len(shown) == 1 else None
        return "." if _ENGLISH.search(text) else None


def any_of(names: Iterable[str]) -> str:
    """A pattern for any of these strings, the longest first."""
    return "(?:" + "|".join(regex.escape(name) for name in sorted(names, key=lambda name: (-len(name), name))) + ")"
