"""One document's layout: its tokens, their phrases, and where its values stand among them."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from ...engine.jobs import Job, Pace
from ...options import AnswerOptions, Habits
from ...qa.normalized import NormalizedDocument
from ...results import Value
from ...text.cutting import Span, cut_blocks
from .phrases import Phrases, phrases_of
from .tokens import Tokens, tokens_of

_OVERLAP = 200  # characters, so that no value is lost between two blocks


class PlacedValue(NamedTuple):
    span: Span  # in the source
    first: int  # token, as is the last
    last: int
    value: Callable[[], Value]
    worth: Any  # comparable. It is that of the first value that is written alike, which is quicker to find


def is_vague(date: Value) -> bool:
    """Whether it is a year or a month, with no day."""
    return isinstance(date, str) and date.count("-") < 2


class Layout:
    def __init__(self, document: NormalizedDocument, tokens: Tokens, phrases: Phrases) -> None:
        self.document, self.tokens, self.phrases = document, tokens, phrases
        self._values: dict[tuple[str, str | None, Habits, tuple[str, ...]], list[PlacedValue]] = {}

    def values(self, options: AnswerOptions, pace: Pace) -> Job[list[PlacedValue]]:
        """All of the type that is asked for, in order."""
        from ...values.equality import comparable

        if (key := (options.type, options.locale, options.habits, options.choices)) not in self._values:
            model_text, found, worths = self.document.model_text, list[PlacedValue](), dict[str, Any]()
            reached = 0
            for start, end in cut_blocks(model_text.text):
                yield from pace.spend(5 * (end - start))
                for mention in self.document.mentions(options).within(max(reached, start - _OVERLAP), end):
                    span, reached = model_text.to_source(mention.start, mention.end), mention.end
                    value = functools.cache(mention.value)
                    if (text := model_text.source[slice(*span)]) not in worths:
                        yield from pace.spend(1000)
                        worths[text] = comparable((mention.amount or value)())
                    found.append(PlacedValue(span, *self.tokens.covering(span), value, worths[text]))
            # The model's text may repeat a row's label, and with it a value.
            self._values[key] = sorted({each.first: each for each in found}.values(), key=lambda each: each.first)
        return self._values[key]


def lay_out(document: NormalizedDocument, pace: Pace) -> Job[Layout]:
    yield from pace.spend(2 * len(document.given.text))
    tokens = tokens_of(document.given, document.model_text)
    yield from pace.spend(len(document.given.text))
    return Layout(document, tokens, phrases_of(tokens))
