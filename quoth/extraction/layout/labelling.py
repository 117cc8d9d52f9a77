"""The labels that a page gives a value: the words before it, those of its row, and those over its column."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

from .arrangement import Layout
from .phrases import NONE
from .wanted import terms_of

_LONGEST_LABEL, _PROSE = 6, 9  # words
_FURTHEST = 40  # cells, to a row's label or a column's header


class Label(NamedTuple):
    terms: frozenset[str]
    steps: int  # over other values, to reach it


class Labels:
    def __init__(self, layout: Layout) -> None:
        self._tokens, self._phrases = layout.tokens, layout.phrases
        self.is_prose, self._words = functools.cache(self._is_prose), functools.cache(self._words_in)

    def span_of(self, phrase: int) -> range:
        return range(self._phrases.firsts[phrase], self._phrases.lasts[phrase] + 1)

    def _words_in(self, phrase: int) -> list[int]:
        texts = self._tokens.texts
        return [at for at in self.span_of(phrase) if texts[at] == "#" or (texts[at].isalpha() and len(texts[at]) > 1)]

    def _is_prose(self, phrase: int) -> bool:
        words = [self._tokens.texts[at] for at in self._words(phrase)]
        return len(words) >= _PROSE and 3 * sum(map(str.islower, words)) > len(words)

    def _terms(self, tokens: list[int]) -> frozenset[str]:
        return terms_of(self._tokens.texts[at] for at in tokens)

    def before(self, token: int, *, including: bool = False) -> frozenset[str]:
        """In its own phrase."""
        return self._last_label([at for at in self._words(self._phrases.of_token[token]) if at < token + including])

    def _last_label(self, words: list[int]) -> frozenset[str]:
        """Back to an earlier label's colon."""
        words = words[-_LONGEST_LABEL:]
        colons = [at for at in range(words[0], words[-1]) if self._tokens.texts[at] == ":"] if words else []
        return self._terms([at for at in words if at > max(colons, default=-1)])

    def _chain(self, token: int, side: str) -> Iterator[tuple[int, int]]:
        """The phrases with words, each with the number of others before it."""
        phrase, neighbours = self._phrases.of_token[token], getattr(self._phrases, side)
        for steps in range(_FURTHEST):
            if (phrase := neighbours[phrase]) == NONE or self.is_prose(phrase):
                return
            figures = sum(self._tokens.texts[at][-1].isdigit() for at in self.span_of(phrase))
            if self._terms(self._words(phrase)) and len(self._words(phrase)) >= figures:
                yield steps, phrase

    def of_row(self, token: int) -> Label | None:
        found = (Label(self._last_label(self._words(phrase)), steps) for steps, phrase in self._chain(token, "left"))
        return next(found, None)

    def of_column(self, first: int, last: int) -> Label | None:
        """Headers that stand close are one phrase, so a long one counts only where it is over the value."""
        boxes = self._tokens.boxes
        for steps, phrase in self._chain(first, "above"):
            words, reach = self._words(phrase), (boxes[first, 3] - boxes[first, 1]) / 2
            over = [
                at for at in words if boxes[at, 0] < boxes[last, 2] + reach and boxes[first, 0] - reach < boxes[at, 2]
            ]
            return Label(self._terms(over if len(words) > 3 else words), steps)
        return None
