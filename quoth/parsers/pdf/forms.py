"""What was filled in or typed onto a page, which is not part of its text."""

import ctypes
import re
from collections.abc import Callable, Iterator
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from ..layout.geometry import Line, Piece, Rect, count_shown, spanning, turned
from ..marks import NONCHARACTERS, UNKNOWN, tick
from .words import PageText

_UNSEEN = pdfium.FPDF_ANNOT_FLAG_HIDDEN | pdfium.FPDF_ANNOT_FLAG_NOVIEW
_TICKED = (pdfium.FPDF_FORMFIELD_CHECKBOX, pdfium.FPDF_FORMFIELD_RADIOBUTTON)
_CHOSEN = (pdfium.FPDF_FORMFIELD_COMBOBOX, pdfium.FPDF_FORMFIELD_LISTBOX)
_TALLEST_LINE = 24


def _string(getter: Callable[..., int], *arguments: Any) -> str:
    buffer = (pdfium.FPDF_WCHAR * (getter(*arguments, None, 0) // 2))()
    getter(*arguments, buffer, ctypes.sizeof(buffer))
    return " ".join(NONCHARACTERS.sub(UNKNOWN, bytes(buffer)[:-2].decode("utf-16-le", "replace")).split())


def _value(form: Any, note: Any) -> str:
    subtype = pdfium.FPDFAnnot_GetSubtype(note)
    if subtype == pdfium.FPDF_ANNOT_FREETEXT:
        return _string(pdfium.FPDFAnnot_GetStringValue, note, b"Contents")
    if subtype != pdfium.FPDF_ANNOT_WIDGET:
        return ""
    kind = pdfium.FPDFAnnot_GetFormFieldType(form, note)
    if kind < 0:  # a field that the form does not list, as in merged files
        own, state = (_string(pdfium.FPDFAnnot_GetStringValue, note, key) for key in (b"V", b"AS"))
        return tick(state != "Off") if state else own
    if kind in _TICKED:
        return tick(bool(pdfium.FPDFAnnot_IsChecked(form, note)))
    options = range(pdfium.FPDFAnnot_GetOptionCount(form, note) if kind in _CHOSEN else 0)
    if chosen := [at for at in options if pdfium.FPDFAnnot_IsOptionSelected(form, note, at)]:
        return ", ".join(_string(pdfium.FPDFAnnot_GetOptionLabel, form, note, at) for at in chosen)
    is_text = kind == pdfium.FPDF_FORMFIELD_TEXTFIELD
    if is_text and pdfium.FPDFAnnot_GetFormFieldFlags(form, note) & pdfium.FPDF_FORMFLAG_TEXT_PASSWORD:
        return ""
    return _string(pdfium.FPDFAnnot_GetFormFieldValue, form, note) if is_text or kind in _CHOSEN else ""


def _clipped(rect: Rect, to: Rect) -> Rect:
    left, right = (min(max(x, to[0]), to[2]) for x in rect[::2])
    bottom, top = (min(max(y, to[1]), to[3]) for y in rect[1::2])
    return left, bottom, right, top


def _character_rects(text: str, field: Rect, drawn: PageText) -> list[Rect]:
    """Where a value's characters are drawn. If its field shows something else, such as a tick, each has the field."""
    (shown, places), wanted, at = drawn.without_spaces, text.replace(" ", ""), -1
    while (at := shown.find(wanted, at + 1)) >= 0:
        left, bottom, right, top = drawn.rect(places[at])
        if field[0] <= (left + right) / 2 <= field[2] and field[1] <= (bottom + top) / 2 <= field[3]:
            return [_clipped(drawn.rect(place), field) for place in places[at : at + len(wanted)]]
    return [field] * count_shown(text)


def _values(page: pypdfium2.PdfPage, printed: PageText, flattened: Callable[[], PageText]) -> Iterator[Piece]:
    for index in range(pdfium.FPDFPage_GetAnnotCount(page.raw)):
        note, rect = pdfium.FPDFPage_GetAnnot(page.raw, index), pdfium.FS_RECTF()
        text = _value(page.formenv and page.formenv.raw, note)
        if text and not pdfium.FPDFAnnot_GetFlags(note) & _UNSEEN and pdfium.FPDFAnnot_GetRect(note, rect):
            (left, right), (bottom, top) = sorted((rect.left, rect.right)), sorted((rect.bottom, rect.top))
            field = left, bottom, right, top
            runs = b"".join(printed.display.run(1, each) for each in _character_rects(text, field, flattened()))
            left, bottom, right, top = turned(field, printed.quarters)
            height = min(top - bottom, _TALLEST_LINE)
            if printed.shows(field):
                yield Piece(text, left, right, top - 0.7 * height, max(height, _TALLEST_LINE / 2), runs)
        pdfium.FPDFPage_CloseAnnot(note)


def add_values(
    page: pypdfium2.PdfPage, printed: PageText, flattened: Callable[[], PageText], lines: list[Line]
) -> None:
    """Puts each into the line that it stands in, in the place of the blank that was printed for it.

    `flattened` gives a copy of the page on which the values are text.
    """
    for value in sorted(_values(page, printed, flattened), key=lambda piece: piece.left):
        level = [line for line in lines if line[0].is_level(value)]
        if not level:
            lines.append([value])
            continue
        line = min(level, key=lambda line: (line[0].left > value.right + 2 * value.size, spanning(line).gap(value)))
        value.y, value.size = line[0].y, line[0].size
        if blank := next((word for word in line if "__" in word.text and word.gap(value) < 0), None):
            before, after = re.split("__+", blank.text, maxsplit=1)
            runs = blank.characters()
            value.runs = b"".join([*runs[: count_shown(before)], value.runs, *runs[len(runs) - count_shown(after) :]])
            value.text = f"{before} {value.text}{after}".strip()
            line.remove(blank)
        line.insert(sum(word.left <= value.left + 1 for word in line), value)
