"""Labels as they were typed, placed in their document."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from ..checks import describe
from ..document import Document
from ..errors import InputError, QuothError
from ..fields import Field
from ..parsers.reading import File, read_for_command
from ..sheet.aligning import Aligner
from ..text.cutting import Span
from .data import Example

Fields = Mapping[str, Field]


class Missing(NamedTuple):
    """A label that its document does not hold."""

    field: str
    label: str


Found = Example | Missing | str


def of_quotes(blank: Example, field: Field, members: Mapping[str, list[Span]], aligner: Aligner) -> Iterator[Found]:
    """`members` has the places of each label. One with none stays a label, which no answer will equal."""
    for label in (label for label, places in members.items() if not places):
        yield f"{describe(label)} is not in {blank.article}. Paste it from there, or empty the cell if it is absent."
        yield Missing(blank.name or "", label)
    texts = [
        [aligner.as_labelled(label, field.type, at) for at in places] or [label] for label, places in members.items()
    ]
    occurrences = tuple(tuple(places) for places in members.values() if places)
    values = tuple(aligner.value_of(label, field.type, places) for label, places in members.items())
    yield replace(
        blank,
        answers=tuple(dict.fromkeys(text for each in texts for text in each)),
        places=tuple(place for places in occurrences for place in places),
        spans=tuple(each[0] for each in texts if field.many),
        occurrences=occurrences,
        date=str(values[0]) if field.type == "date" and any(values[:1]) else None,
        values=values,
    )


def of_document(
    at: str,
    article: str,
    path: Path,
    fields: Fields,
    aligner_for: Callable[[Document], Aligner],
    label: Callable[[str, Field, Example, Aligner], Iterator[Found]],
) -> Iterator[Found]:
    """`at` says where its labels stand. One that cannot be used is named, and the others count."""
    try:
        source = read_for_command(File.of(path, "The file"))
    except QuothError as error:
        yield f"{at}: {error}"
        return
    aligner = aligner_for(source)
    if source.warning:
        yield f"{at}: {source.warning}"
    for name, field in fields.items():
        try:
            for each in label(
                name, field, Example(article, source, field.question, (), name=name, field=field), aligner
            ):
                yield f"{at}, `{name}`: {each}" if isinstance(each, str) else each
        except InputError as error:
            yield f"{at}, `{name}`: {error}"
