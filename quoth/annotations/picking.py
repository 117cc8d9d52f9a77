"""From a person's gesture to a label: the words that they picked, or a value that they typed."""

import contextlib
import functools
import itertools
from collections.abc import Callable
from dataclasses import replace

import regex
from rapidfuzz import fuzz

from ..checks import describe
from ..document import Document
from ..errors import InputError
from ..fields import Field
from ..options import Habits
from ..results import TYPES, Value
from ..sheet.aligning import BY_DECIMAL_MARK, EITHER, Aligner
from ..text.cutting import Span
from ..values.choices import choice_named
from ..values.equality import comparable
from ..values.mentions import Mentions
from .labels import Label, Place
from .typed import readings

# The stop of "Ltd." stays, and that of a sentence goes.
_CORE = regex.compile(r"(?s)[\s,;:|\"\u201c]*+(.*?)(?:(?<=\d|\p{L}{5}|\b\p{Ll}{2,})\.)?[\s,;:|\"\u201d]*+")
_EXAMPLES = {
    "date": "a date, such as 2025-04-03",
    "money": "an amount, such as 1248.50 EUR",
    "number": "a number, such as 12.5",
    "duration": "a duration, such as 6 months",
    "iban": "an IBAN whose checksum holds",
}
_REACH = 80  # characters on each side of a click, within which its value lies
# A save must not wait while all the values of a longer text are worked out. Training does that.
_LONGEST_SEARCHED, _MOST_TRIED = 100_000, 50
_MENDED = 60  # of 100: a text that is so like the marked words corrects what OCR read there


def _shared(first: Span, second: Span) -> int:
    return min(first[1], second[1]) - max(first[0], second[0])


def _words_of(value: Value) -> str:
    return str(comparable(value) if isinstance(value, dict) else value)


class Picker:
    """For one document, which is written as `locale` says, or else as the labelled ones were."""

    def __init__(self, document: Document, locale: str | None = None, habits: Callable[[], Habits] = Habits) -> None:
        self._document, self._dates = document, [locale] if locale else EITHER
        self.aligner = Aligner(document, self._dates, EITHER, locale)
        self._model_text = self.aligner.model_text
        self._habits, self.is_quick = habits, len(document.text) <= _LONGEST_SEARCHED
        self._mentions = functools.cache(lambda kind, habits: Mentions(self._model_text(), kind, locale, habits))

    def _value_at(self, span: Span, kind: str) -> tuple[Span, Value] | None:
        """The value that the span holds, or is a piece of."""
        model_text = self._model_text()
        if not (shown := model_text.from_source(*span)):
            return None
        mentions = self._mentions(kind, self._habits())
        near = mentions.within(max(0, shown[0] - _REACH), min(len(model_text.text), shown[1] + _REACH))
        best = max(near, key=lambda each: _shared(each[:2], shown), default=None)
        if best and _shared(best[:2], shown) > 0:
            return model_text.to_source(best.start, best.end), best.value()
        if kind == "money" and (bare := self._value_at(span, "number")):
            return bare[0], None if bare[1] is None else {"amount": bare[1], "currency": None}
        return None

    def _printed(self, span: Span, kind: str) -> Value:
        found = self._value_at(span, kind)
        return found[1] if found else None

    def _trimmed(self, span: Span) -> Span:
        found = _CORE.fullmatch(self._document.text, *span)
        return found.span(1) if found and found[1] else span

    def _sentence(self, span: Span) -> Span:
        """Of one word. More are meant as they were picked."""
        model_text = self._model_text()
        shown = model_text.from_source(*span)
        is_word = len(self._document.text[slice(*span)].split()) == 1
        return model_text.segment_of(shown[0]).source if shown and is_word else span

    def picked(self, field: Field, span: Span) -> Label:
        """A click on a piece of a date or an amount takes all of it."""
        value: Value = None
        if field.type in TYPES:
            span, value = self._value_at(span, field.type) or (self._trimmed(span), None)
        else:
            span = self._sentence(span) if field.type == "passage" else self._trimmed(span)
        return Label(self._document.text[slice(*span)], value, Place.at(self._document, span))

    def chosen(self, field: Field, text: str, evidence: Span | None) -> Label:
        if (choice := choice_named(text, field.choices or ())) is None:
            raise InputError(f"{describe(text)} is none of the choices. Take one, or add it to the field.")
        return Label(choice, None, evidence and Place.at(self._document, self._sentence(evidence)))

    def _mends(self, text: str, kind: str | None, marked: Span) -> bool:
        """Whether it is what OCR should have read there."""
        if all(word.confidence is None for word in self._document.words.within(*marked)):
            return False
        read = [self._document.text[slice(*marked)]]
        if kind in TYPES:
            if (value := self._printed(marked, kind)) is None:
                return True
            read.append(_words_of(value))
        return any(fuzz.ratio(text.casefold(), each.casefold()) >= _MENDED for each in read)

    def _search(self, text: str, kind: str | None) -> list[Span]:
        with contextlib.suppress(InputError):  # it has two readings, and the document has both
            return self.aligner.find(text, kind)
        return []

    def _as_marked_or_typed(self, text: str, kind: str, near: Span | None) -> list[Span]:
        literal = (each.span() for each in regex.finditer(rf"(?<!\w){regex.escape(text)}(?!\w)", self._document.text))
        found = (
            self._value_at(span, kind) for span in [*filter(None, [near]), *itertools.islice(literal, _MOST_TRIED)]
        )
        meant = {comparable(each) for each in readings(text, kind)}
        return [*dict.fromkeys(span for span, value in filter(None, found) if comparable(value) in meant)]

    def _place_of(self, text: str, kind: str | None, near: Span | None) -> Span | None:
        """Of several, the one that was marked. If none was, training finds the likeliest."""
        if self.is_quick or kind not in TYPES:
            places = self._search(text, kind) or self.aligner.verbatim(text)[: kind not in TYPES]
        else:
            places = self._as_marked_or_typed(text, kind, near)
        if marked := [each for each in places if near and _shared(each, near) > 0]:
            return marked[0]
        if not places and near and self._mends(text, kind, near):
            return near
        return places[0] if len(places) == 1 else None

    def _typed_value(self, text: str, kind: str, span: Span | None, decimal_mark: str | None) -> Value:
        """The document settles what the typing leaves open: a date's order, and whose dollars are meant."""
        typed = readings(text, kind, self._dates if kind == "date" else EITHER)
        printed = self._printed(span, kind) if span else None
        fitting = [each for each in typed if comparable(each) == comparable(printed)] or typed
        if len(fitting) > 1 and kind != "date":
            fitting = readings(text, kind, BY_DECIMAL_MARK[decimal_mark])
        if not fitting:
            raise InputError(f"{describe(text)} is not {_EXAMPLES[kind]}. Type one, or pick it on the page.")
        if len(fitting) > 1:
            raise InputError(f"{describe(text)} may mean {' or '.join(map(_words_of, fitting))}. Type one of those.")
        (value,) = fitting
        if isinstance(value, dict) and isinstance(printed, dict) and not regex.search(r"(?!\$)[\p{Sc}\p{L}]", text):
            return value | {"currency": printed["currency"] or value["currency"]}
        return value

    def typed(self, field: Field, text: str, near: Span | None, decimal_mark: str | None = None) -> Label:
        """`near` is what was marked before, and `decimal_mark` is the person's own."""
        if field.choices:
            return self.chosen(field, text, near)
        span = self._place_of(text, field.type, near)
        label = Label(text, None, span and Place.at(self._document, span))
        return (
            replace(label, value=self._typed_value(text, field.type, span, decimal_mark))
            if field.type in TYPES
            else label
        )

    def places(self, label: Label, field: Field) -> list[Span]:
        """Its own, or else all that it may mean."""
        if label.place or field.choices:
            return [label.place.span] if label.place else []
        return self._search(label.text, field.type)
