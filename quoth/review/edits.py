"""What the page sends to be saved, checked and turned into annotations."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from .. import checks
from ..annotations.labels import Annotation, Label, Place
from ..document import Box, Document
from ..errors import InputError
from ..fields import Field
from ..results import TYPES, Value
from ..text.cutting import Span
from .opening import Opened

_MOST_LABELS, _LONGEST_TEXT = 100_000, 100_000
_EDGES = ("left", "top", "right", "bottom")
_ID, _SHARE = checks.integer(0, 2**63 - 1), checks.number(0, 1)


def _span(at: str, value: Any, document: Document) -> Span:
    given, offset = checks.mapping(at, value), checks.integer(0, len(document.text))
    start, end = offset(f"{at}.start", given.get("start")), offset(f"{at}.end", given.get("end"))
    if checks.is_blank(document.text[start:end]):
        raise InputError(f"`{at}` holds no words. Pick some.")
    return start, end


def _list(at: str, value: Any) -> list[tuple[str, Mapping[str, Any]]]:
    items = [] if value == [] else checks.items(at, value, _MOST_LABELS)
    return [(f"{at}[{index}]", checks.mapping(f"{at}[{index}]", each)) for index, each in enumerate(items)]


def _place(at: str, value: Any, document: Document) -> Place:
    span, page = _span(at, value, document), checks.integer(1, max(1, len(document.pages)))
    boxes = [
        Box(page(f"{name}.page", box.get("page")), *(_SHARE(f"{name}.{edge}", box.get(edge)) for edge in _EDGES))
        for name, box in _list(f"{at}.boxes", value.get("boxes", []))
    ]
    return Place.at(document, span, boxes)


def _text(at: str, value: Any) -> str:
    checks.size(at, len(checks.text(at, value)), _LONGEST_TEXT, "Pick fewer words.")
    return str(value).strip()


def _number(at: str, value: Any) -> float:
    if isinstance(value, int | float) and not isinstance(value, bool) and -math.inf < value < math.inf:
        return value
    raise checks.must_be(at, "a number", value)


def _value(at: str, value: Any, kind: str | None) -> Value:
    if value is None or kind not in TYPES:
        return None
    if kind != "money":
        return _number(at, value) if kind == "number" else _text(at, value)
    currency = checks.mapping(at, value).get("currency")
    return {"amount": _number(f"{at}.amount", value.get("amount")), "currency": currency and _text(at, currency)}


def _label(at: str, item: Mapping[str, Any], field: Field, opened: Opened) -> Label:
    """One that the person picked or typed, or else one that the page was given."""
    document, picker = opened.document, opened.picker
    if item.get("picked") is not None:
        label = picker.picked(field, _span(f"{at}.picked", item["picked"], document))
        return picker.chosen(field, label.text, label.place.span if label.place else None) if field.choices else label
    if item.get("typed") is not None:
        near = None if item.get("place") is None else _span(f"{at}.place", item["place"], document)
        mark = item.get("decimal_mark")
        return picker.typed(field, _text(f"{at}.typed", item["typed"]), near, mark if mark in (".", ",") else None)
    text = _text(f"{at}.text", item.get("text"))
    place = None if item.get("place") is None else _place(f"{at}.place", item["place"], document)
    text = picker.chosen(field, text, None).text if field.choices else text
    return Label(text, _value(f"{at}.value", item.get("value"), field.type), place)


def _cell(at: str, item: Mapping[str, Any], table: Field, opened: Opened) -> Label:
    columns = dict(table.columns)
    column = checks.choice(*columns)(f"{at}.column", item.get("column"))
    row = checks.integer(0)(f"{at}.row", item.get("row"))
    return replace(_label(at, item, columns[column], opened), row=row, column=column)


def _labels(at: str, value: Any, field: Field, opened: Opened, *, are_shown: bool = False) -> tuple[Label, ...] | None:
    if value is None:
        return None
    labels = []
    for name, item in _list(at, value):
        label = (_cell if field.columns else _label)(name, item, field, opened)
        score = item.get("score") if are_shown else None
        labels.append(label if score is None else replace(label, score=_SHARE(f"{name}.score", score)))
    return tuple(labels)


def _distinct(at: str, labels: tuple[Label, ...], field: Field) -> tuple[Label, ...]:
    """A choice may stand more than once, with other evidence."""
    if field.columns:
        return tuple({(each.row, each.column): each for each in labels}.values())
    if not field.many and len({each.meaning for each in labels}) > 1:
        raise InputError(f"`{at}` has several values, and that field is no list. Keep one.")
    return tuple({(each.meaning, each.place if field.choices else None): each for each in labels}.values())


def annotations_of(cells: Any, fields: Mapping[str, Field], opened: Opened) -> list[Annotation]:
    """Each has the id of the record that the person saw."""
    if not checks.mapping("cells", cells):
        raise InputError("`cells` is empty. Send at least one.")
    checks.refuse_unknown(cells, fields, "field")
    records = []
    for name, given in cells.items():
        at, field = f"cells.{name}", fields[name]
        checks.refuse_unknown(checks.mapping(at, given), ("after", "labels", "shown", "model"), f"key of `{at}`")
        labels = _labels(f"{at}.labels", given.get("labels"), field, opened)
        shown = _labels(f"{at}.shown", given.get("shown"), field, opened, are_shown=True)
        model = None if given.get("model") is None else _text(f"{at}.model", given["model"])
        after, labels = _ID(f"{at}.after", given.get("after")), labels and _distinct(f"{at}.labels", labels, field)
        records.append(Annotation(opened.digest, name, field, labels, shown, model, id=after))
    return records
