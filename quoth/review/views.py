"""A document and its cells, as the page gets them."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from ..annotations.labels import Annotation, Label, Place, field_of
from ..annotations.locating import located
from ..annotations.typed import readings
from ..errors import InputError
from ..fields import Field
from ..results import TYPES
from .catalog import Entry, Reading
from .folder import name_of
from .opening import Opened
from .suggesting import still_true

_MOST_MARKS = 20
_OF_A_SUGGESTION = ("score", "confidence", "doubtful", "warnings", "error")
View = dict[str, Any]


def path_view(path: Path) -> str:
    """From where the command was run, as its user would type it."""
    return name_of(path.relative_to(Path.cwd()) if path.is_relative_to(Path.cwd()) and path != Path.cwd() else path)


def entry_view(entry: Entry) -> View:
    return {"id": entry.id, "name": entry.name, "state": entry.state, "error": entry.error}


def _label_view(label: Label, field: Field, opened: Opened) -> View:
    """With what an unclear value may mean, and where a label with no place may stand."""
    label, kind = located(label, opened.document, opened.picker.aligner), field_of(label, field).type
    view = label.to_json()
    if kind in TYPES and label.value is None:
        view["readings"] = readings(label.text, kind)
    if opened.picker.is_quick and not (label.place or field.columns):
        spans = opened.picker.places(label, field)[:_MOST_MARKS]
        view["places"] = [Place.at(opened.document, span).to_json() for span in spans]
    return view


def _label_views(labels: Iterable[Label], field: Field, opened: Opened) -> list[View]:
    return [_label_view(each, field, opened) for each in labels]


def cell_views(cells: Mapping[str, Annotation], fields: Mapping[str, Field], opened: Opened) -> View:
    """`labels` is null where nobody has checked the field as it now is."""
    views = {}
    for name, field in fields.items():
        labels = cells[name].labels_for(field) if name in cells else None
        views[name] = {
            "id": cells[name].id if name in cells else 0,
            "labels": None if labels is None else _label_views(labels, field, opened),
        }
    return views


def earlier_views(cells: Mapping[str, Annotation], fields: Mapping[str, Field], opened: Opened) -> View:
    """Labels that no longer count, as a start: the file's before it changed, or a table's with fewer columns."""
    views = View()
    for name, field in fields.items():
        if cell := cells.get(name):
            known = tuple(each for each in field.columns if each[0] in dict(cell.definition.columns))
            labels = cell.labels_for(Field(field.question, field.type, field.many, field.choices, known)) or ()
            is_own = cell.document == opened.digest
            kept = labels if is_own else [Label(e.text, e.value, None, e.row, e.column) for e in labels]
            views |= {name: _label_views(kept, field, opened)} if kept else {}
    return views


def document_view(opened: Opened) -> View:
    """A file whose words have boxes is shown as pages, and any other as text."""
    document = opened.document
    if document.words:
        shown: View = {"pages": [{"width": e.width, "height": e.height, "angle": e.angle} for e in document.pages]}
    else:
        shown = {"text": document.text}
    return shown | {"version": opened.version, "warning": document.warning}


def word_views(opened: Opened, number: int) -> list[View]:
    if not 0 < number <= len(opened.document.pages):
        raise InputError(f"{opened.name} has no page {number}.")
    words = opened.document.words.on_page(number)
    return [{"text": e.text, "start": e.start, "end": e.end, **vars(e.box)} for e in words]


def suggestion_views(reading: Reading, fields: Mapping[str, Field], opened: Opened) -> View:
    views = {}
    for name, found in still_true(reading["fields"], fields).items():
        labels = {
            key: _label_views(map(Label.from_json, found[key]), fields[name], opened)
            for key in ("labels", "rivals")
            if key in found
        }
        views[name] = {key: found[key] for key in _OF_A_SUGGESTION if key in found} | labels
        views[name]["model"] = reading["model"]
    return views
