"""The labels of a review, each at the place where a person marked it."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path, PurePath

from ..annotations.labels import Label, field_of, rows_of
from ..annotations.locating import located
from ..annotations.picking import Picker
from ..annotations.store import Store, checked_in
from ..checks import describe
from ..errors import InputError, QuothError
from ..fields import Field
from ..parsers.reading import File, read_for_command
from ..values.equality import comparable
from .data import Example
from .placing import Fields, Found
from .rows import CellLabel
from .unquoted import with_choices, with_rows


def _cell(label: Label, column: Field) -> CellLabel:
    value = label.text if column.choices else label.value
    return CellLabel(label.text, frozenset([] if value is None else [comparable(value)]))


def _of_table(blank: Example, field: Field, labels: Sequence[Label]) -> Example:
    rows = ({name: _cell(each, field_of(each, field)) for name, each in row.items()} for row in rows_of(labels))
    return with_rows(blank, rows)


def _of_quotes(blank: Example, field: Field, labels: Sequence[Label], picker: Picker) -> Iterator[Found]:
    """The person's words and value count, also where OCR read others."""
    found = [tuple(picker.places(each, field)) for each in labels]
    for label in (label for label, places in zip(labels, found, strict=True) if not places):
        yield f"{describe(label.text)} is not in the document, so it teaches nothing. Pick it, if it is there."
    texts, values = tuple(each.text for each in labels), tuple(each.value for each in labels)
    yield replace(
        blank,
        answers=texts,
        places=tuple(itertools.chain(*found)),
        spans=texts if field.many else (),
        occurrences=tuple(filter(None, found)),
        date=str(values[0]) if field.type == "date" and any(values[:1]) else None,
        values=values,
    )


def _of_cell(blank: Example, field: Field, labels: Sequence[Label], picker: Picker) -> Iterator[Found]:
    if field.columns:
        yield _of_table(blank, field, labels)
        return
    labels = [located(each, blank.document, picker.aligner) for each in labels]
    if field.choices:
        yield with_choices(blank, [each.text for each in labels], [e.place.span for e in labels if e.place])
    else:
        yield from _of_quotes(blank, field, labels, picker)


def of_store(file: Path, fields: Fields | None, locale: str | None) -> Iterator[Found]:
    """Where two copies of a file have the same text, the later one's labels count."""
    store, examples = Store(file), dict[tuple[str, str | None], Example]()
    fields, sample = fields or store.fields(), store.sample()
    for digest, name, _ in store.documents():
        if not (cells := checked_in(store.cells(digest), fields)):
            continue
        try:
            document = read_for_command(File(store.content(digest), name, PurePath(name).suffix))
        except QuothError as error:
            yield f"{file}: {error}"
            continue
        picker = Picker(document, locale)
        for field, labels in cells.items():
            asked = fields[field]
            blank = Example(name, document, asked.question, (), name=field, field=asked, is_random=digest in sample)
            for each in _of_cell(blank, asked, labels, picker):
                if isinstance(each, Example):
                    examples[document.text, field] = each
                else:
                    yield f"{file}, {name}, `{field}`: {each}"
    if not examples:
        raise InputError(f"{file} has no labels for these fields. Check some documents with `quoth review`.")
    yield from examples.values()
