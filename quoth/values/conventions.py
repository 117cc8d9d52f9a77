"""How a document writes its figures: by the caller's `locale`, by labels, and by what the document itself shows."""

import contextlib
import functools
import unicodedata
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, NamedTuple, TypeVar

import babel
import regex

from ..options import Habits
from ..results import Value
from ..text.language import language_of
from ..text.model_text import ADDED, ModelText, Segment

T = TypeVar("T")

# Names of months, units and scales are always known in these languages, and in the document's own.
_LANGUAGES = ("en", "de", "es", "fr", "it", "nl", "pt")
_REACH = 50_000  # characters, from the start and around a figure, in which a document may settle a doubt
_LABEL_LENGTH = 80
_ALIKE = {"\u2010\u2011\u2012\u2013\ufe63": "-", "\u2019`\u00b4\u02bc\u066c": "'", "\u066b": ".", "\u2044": "/"}
_PLAIN = {char: plain for chars, plain in _ALIKE.items() for char in chars}
_RAISED_POINT = regex.compile(r"(?<=\d)\u00b7(?=\d)(?!10[-^\u207b\p{No}])")  # a decimal mark, unless it multiplies
_OTHER_FORM = regex.compile(rf"[[\d--[0-9]]\uff01-\uff5e\uffe0-\uffe6{''.join(_PLAIN)}]", regex.V1)


class Mention(NamedTuple):
    """Where a value is written. Only the few that become answers are worked out."""

    start: int
    end: int
    value: Callable[[], Value]
    amount: Callable[[], Value] | None = None  # of money: the value without its currency, which is slow to settle

    def widened(self, before: regex.Match[str] | None, after: regex.Match[str] | None) -> "Mention":
        """With what else belongs to the expression. That was not understood, so the whole has no value."""
        if not (before or after):
            return self
        return Mention(before.start() if before else self.start, after.end() if after else self.end, lambda: None)


def normalize(text: str) -> str:
    """With ASCII's digits, dashes and apostrophes, and no full-width forms. Every offset stays."""

    def plain(found: regex.Match[str]) -> str:
        char = found[0]
        return _PLAIN.get(char) or (str(int(char)) if char.isdecimal() else unicodedata.normalize("NFKC", char)[0])

    return _RAISED_POINT.sub(".", _OTHER_FORM.sub(plain, text))


class Conventions:
    def __init__(self, model_text: ModelText, locale: str | None, habits: Habits) -> None:
        self.model_text, self.habits = model_text, habits
        self.locale = babel.Locale.parse(locale.replace("-", "_")) if locale else None
        self._learnt: dict[tuple[Callable[[str], Any], int], Any] = {}

    @functools.cached_property
    def language(self) -> str | None:
        """The locale's, or else the text's own."""
        if self.locale:
            return str(self.locale.language)
        with contextlib.suppress(babel.UnknownLocaleError):
            return (found := language_of(self.model_text.text)) and str(babel.Locale.parse(found).language)
        return None

    @functools.cached_property
    def languages(self) -> tuple[str, ...]:
        """Where two read a word differently, the first counts."""
        return tuple(dict.fromkeys((self.language or "en", *_LANGUAGES)))

    def shown(self, survey: Callable[[str], T], at: int) -> T:
        """What `survey` makes of the text's opening and of the text around an offset. Neighbours share the work."""
        text = self.model_text.text
        block = at // _REACH if len(text) > 3 * _REACH else 0
        if (survey, block) not in self._learnt:
            around = text[max(1, block - 1) * _REACH : max(3, block + 2) * _REACH]
            self._learnt[survey, block] = survey(normalize(text[:_REACH] + "\n" * (block > 2) + around))
        found: T = self._learnt[survey, block]
        return found


@dataclass(frozen=True)
class Excerpt:
    """A cell or a run of text to search, normalized. Its methods take offsets into its own `text`."""

    conventions: Conventions
    text: str
    offset: int  # of `text` in the model's text
    is_cell: bool = False

    def in_model_text(self, at: int) -> int:
        return min(max(0, self.offset + at), len(self.conventions.model_text.text) - 1)

    def segment(self, at: int) -> Segment:
        model_text = self.conventions.model_text
        return model_text.segment_of(self.in_model_text(at))

    def is_added(self, at: int, char: str) -> bool:
        """Whether this character stands here because normalizing put it in."""
        return self.text[at : at + 1] == char and self.conventions.model_text.origins[self.in_model_text(at)] == ADDED

    def label(self, at: int) -> str:
        """The words that lead up to a place. A cell's end in its row's label and its column's name."""
        end = self.in_model_text(at)
        return normalize(self.conventions.model_text.text[max(self.segment(at).start, end - _LABEL_LENGTH) : end])

    def shown(self, survey: Callable[[str], T], at: int) -> T:
        return self.conventions.shown(survey, self.in_model_text(at))


def any_of(names: Iterable[str]) -> str:
    """A pattern for any of these strings, the longest first."""
    return "(?:" + "|".join(regex.escape(name) for name in sorted(names, key=lambda name: (-len(name), name))) + ")"


def without_accents(word: str) -> str:
    return regex.sub(r"(?<=\p{Latin})\p{M}+", "", unicodedata.normalize("NFD", word))
