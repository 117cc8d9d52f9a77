"""A label, and the record of a cell that a person has checked."""

import itertools
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Self

from ..document import Box, Document
from ..fields import Field
from ..results import CHOICE, TYPES, Answer, Rows, Value
from ..text.cutting import Span
from ..values.equality import comparable, essence
from .typed import readings

LEAD = 40  # characters before a quote, by which it is found again where there are no boxes
Source = Literal["review", "import"]


@dataclass(frozen=True)
class Place:
    """The offsets hold for one parser. The rest finds the words again under another."""

    start: int
    end: int
    quote: str
    lead: str
    page: int | None = None
    boxes: tuple[Box, ...] = ()

    @classmethod
    def at(cls, document: Document, span: Span, boxes: Sequence[Box] = ()) -> Self:
        """A wrapped cell of a table has more `boxes` than its span."""
        (start, end), text = span, document.text
        lead, own = text[max(0, start - LEAD) : start], tuple(boxes) or document.boxes(start, end)
        return cls(start, end, text[start:end], lead, document.page_at(start), own)

    def to_json(self) -> dict[str, Any]:
        return vars(self) | {"boxes": [vars(box) for box in self.boxes]}

    @property
    def span(self) -> Span:
        return self.start, self.end


@dataclass(frozen=True)
class Label:
    """A field's answer, a member of its list, or a cell of its table."""

    text: str  # the words, as they stand or as a person mended them; or the choice
    value: Value = None  # of a date, an amount or the like
    place: Place | None = None  # of a choice, its evidence
    row: int | None = None
    column: str | None = None
    score: float | None = None  # if it is the model's

    @classmethod
    def from_json(cls, stored: Mapping[str, Any]) -> Self:
        place = stored.get("place")
        place = place and Place(**{**place, "boxes": tuple(Box(**box) for box in place["boxes"])})
        return cls(**{**stored, "place": place})

    def to_json(self) -> dict[str, Any]:
        own = vars(self) | {"place": self.place and self.place.to_json()}
        return {key: each for key, each in own.items() if each is not None}

    @property
    def meaning(self) -> tuple[Any, ...]:
        """Equal for labels that say the same."""
        return self.row, self.column, essence(self.text) if self.value is None else comparable(self.value)


def labels_of(answer: Answer, document: Document) -> list[Label]:
    """None for a blank, and one for each filled cell of a table."""
    if isinstance(answer, Rows):
        cells = ((at, name, cell) for at, row in enumerate(answer.rows) for name, cell in row.items())
        return [replace(each, row=at, column=name) for at, name, cell in cells for each in labels_of(cell, document)]
    if not answer.answer:
        return []
    place, value = Place.at(document, (answer.start, answer.end), answer.boxes), answer.value
    if answer.type in TYPES:
        return [Label(answer.answer, value, place, score=answer.score)]
    is_named = isinstance(value, str) and answer.type in (CHOICE, "text")
    return [Label(str(value) if is_named else answer.answer, None, place, score=answer.score)]


def rows_of(labels: Iterable[Label]) -> list[dict[str, Label]]:
    """A table's cells by column, in order and without its empty rows."""
    rows = itertools.groupby(sorted(labels, key=lambda each: each.row or 0), lambda each: each.row)
    return [{each.column or "": each for each in row} for _, row in rows]


def field_of(label: Label, field: Field) -> Field:
    return dict(field.columns).get(label.column or "", field)


def _as_type(label: Label, was: Field, now: Field) -> Label:
    if was.type == now.type:
        return label
    values = readings(label.text, now.type) if now.type in TYPES else []
    return replace(label, value=values[0] if len(values) == 1 else None)


@dataclass(frozen=True)
class Annotation:
    """Records are only added, and the latest of a cell counts."""

    document: str  # the SHA-256 of its bytes
    field: str
    definition: Field  # as it was then
    labels: tuple[Label, ...] | None  # empty if the field is absent. None takes an earlier record back
    shown: tuple[Label, ...] | None = None  # the model's answer, if the person saw one
    model: str | None = None
    source: Source = "review"
    id: int = 0

    def labels_for(self, field: Field) -> tuple[Label, ...] | None:
        """A field may be reworded or given another type. None if it has changed so that it needs a new check."""
        was, labels = self.definition, self.labels
        if labels is None or bool(was.columns) != bool(field.columns):
            return None
        if not dict(was.columns).keys() >= dict(field.columns).keys():
            return None
        kept = [each for each in labels if not field.columns or each.column in dict(field.columns)]
        kinds = [(each, field_of(each, was), field_of(each, field)) for each in kept]
        if any(each.text not in now.choices if now.choices else old.choices for each, old, now in kinds):
            return None
        if not (field.many or field.columns) and len({each.meaning for each in kept}) > 1:
            return None
        return tuple(_as_type(*each) for each in kinds)
