"""Bringing a sheet's checked rows, or labels of files in JSON Lines, into a review."""

import hashlib
import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from ..annotations.labels import Annotation, Label, Place
from ..annotations.store import Store, checked_in, is_store
from ..annotations.typed import readings
from ..errors import InputError
from ..evaluation.data import Example
from ..evaluation.file_labels import has_file_labels
from ..evaluation.labels import load_labels
from ..evaluation.rows import CellLabel
from ..fields import Field
from ..parsers.plain import read_bytes
from ..results import TYPES
from ..sheet.formats import is_sheet
from ..sheet.table import find_document
from ..values.equality import comparable
from .folder import name_of


class Imported(NamedTuple):
    cells: int
    kept: int  # the cells that a person had checked here already
    problems: list[str]


def _cell(label: CellLabel, column: Field, row: int, name: str) -> Label:
    if column.choices:
        return Label(next(each for each in column.choices if comparable(each) in label.meanings), None, None, row, name)
    found = readings(label.text, column.type) if column.type in TYPES else []
    values = [each for each in found if comparable(each) in label.meanings]
    return Label(label.text, values[0] if len(values) == 1 else None, None, row, name)


def _quotes(example: Example, field: Field) -> Iterator[Label]:
    """A label has a place if it can mean only one."""
    found = iter(example.occurrences) if len(example.occurrences) == len(example.values) else iter(())
    for text, value in zip(example.spans or example.answers[:1], example.values, strict=False):
        places = next(found, ())
        value = (
            {"amount": value, "currency": None} if field.type == "money" and isinstance(value, int | float) else value
        )
        yield Label(text, value, Place.at(example.document, places[0]) if len(places) == 1 else None)


def _labels(example: Example, field: Field) -> Iterator[Label]:
    if field.columns:
        for at, row in enumerate(example.rows or ()):
            yield from (_cell(each, dict(field.columns)[name], at, name) for name, each in row.items())
    elif field.choices:
        evidence = [Place.at(example.document, each) for each in example.places]
        for choice in example.answers:
            yield from [Label(choice, None, place) for place in evidence] or [Label(choice)]
    else:
        yield from _quotes(example, field)


def import_labels(file: Path, store: Store, folder: Path, locale: str | None) -> Imported:
    """What was checked or taken back in the review stays as it is."""
    if not (fields := store.fields()):
        raise InputError(f"{file} does not hold its questions. Give `--fields`.")
    if is_store(file) or not (has_file_labels(file) or is_sheet(file)):
        raise InputError(f"`--labels` must be a sheet, or JSON Lines of files, and {file} is neither.")
    labels, added, kept = load_labels([file], fields, locale), 0, 0
    for article, examples in itertools.groupby(labels.examples, lambda each: each.article):
        path = Path(os.path.realpath(find_document(article, file)))
        digest = hashlib.sha256(content := read_bytes(path)).hexdigest()
        cells, records = store.cells(digest), list[Annotation]()
        own = {name for name in checked_in(cells, fields) if cells[name].source == "review"}
        for example in examples:
            name, field = example.name or "", fields[example.name or ""]
            found = tuple(_labels(example, field))
            if name in own:
                kept += 1
            elif name not in cells or (cells[name].source == "import" and cells[name].labels != found):
                records.append(
                    Annotation(digest, name, field, found, source="import", id=getattr(cells.get(name), "id", 0))
                )
        if records:
            store.save(name_of(path.relative_to(folder) if path.is_relative_to(folder) else path), content, records)
            added += len(records)
    return Imported(added, kept, labels.problems)
