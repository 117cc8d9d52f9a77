"""Labels that are no quotes: choices, and rows."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

import regex

from ..checks import describe
from ..errors import InputError
from ..fields import Field
from ..results import VALUE_TYPES
from ..sheet.aligning import Aligner, meanings
from ..text.cutting import Span
from ..values.choices import choice_named
from ..values.equality import comparable
from .data import Example
from .placing import Found
from .rows import CellLabel, RowLabel


def _choice(label: str, choices: Sequence[str]) -> str:
    if (found := choice_named(label, choices)) is None:
        known = ", ".join(map(describe, choices[:12])) + ", ..." * (len(choices) > 12)
        raise InputError(f"{describe(label)} is none of its `choices` ({known}). Put one of those, or nothing.")
    return found


def choices_in(cell: str, field: Field) -> list[str]:
    """A choice may have a comma or a bar of its own."""
    is_one = not field.many or choice_named(cell, field.choices or ()) is not None
    pieces = [cell] if is_one else regex.split(r"[|\n]" if regex.search(r"[|\n]", cell) else "[;,]", cell)
    return [each.strip() for each in pieces if each.strip()]


def with_choices(blank: Example, labels: Iterable[str], evidence: Iterable[Span]) -> Example:
    chosen = tuple(dict.fromkeys(labels))
    members = chosen if blank.field and blank.field.many else ()
    return replace(blank, answers=chosen, spans=members, values=chosen, places=tuple(evidence))


def with_rows(blank: Example, rows: Iterable[RowLabel]) -> Example:
    kept = tuple(filter(None, rows))
    return replace(blank, rows=kept, answers=tuple(each.text for row in kept[:1] for each in row.values()))


def of_choice(blank: Example, labels: Sequence[str], evidence: Iterable[str], aligner: Aligner) -> Iterator[Found]:
    assert blank.field and blank.field.choices
    chosen = [_choice(each, blank.field.choices) for each in labels]
    found = {each: aligner.find(each) or aligner.verbatim(each) for each in evidence} if chosen else {}
    places = tuple(each[0] for each in found.values() if each)
    for each in (each for each, own in found.items() if not own):
        yield f"its evidence {describe(each)} is not in {blank.article}. Paste it from there."
    yield with_choices(blank, chosen, places)


def of_rows(blank: Example, rows: Iterable[Mapping[str, str]], dates: Sequence[str], numbers: Sequence[str]) -> Example:
    """`dates` and `numbers` are the locales in which the labels may be written."""
    assert blank.field

    def label(text: str, column: Field) -> CellLabel:
        if column.choices:
            return CellLabel(text, frozenset([comparable(_choice(text, column.choices))]))
        if column.type not in VALUE_TYPES:
            return CellLabel(text)
        if not (found := meanings(text, column.type, dates if column.type == "date" else numbers)):
            raise InputError(f"a row has {describe(text)} where {column.type} belongs. Type a value, or nothing.")
        return CellLabel(text, frozenset(map(comparable, found)))

    labelled = ({name: label(row[name], each) for name, each in blank.field.columns if row.get(name)} for row in rows)
    return with_rows(blank, labelled)
