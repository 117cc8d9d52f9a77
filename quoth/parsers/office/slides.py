"""Rewriting slides and sheets, so that raised digits, symbols and the starts of slides are plain text."""

from lxml import etree

from ..marks import LOWERED, PAGE, RAISED
from ..symbols import symbol, symbol_font
from . import sheet_looks, slide_looks
from .headers import mark_sheet_rows, mark_slide_rows
from .xml import SHIFTS, Element, Parts, roots, whole


def _attribute(run: Element, path: str, name: str) -> str:
    return next((str(each.get(name, "")) for each in run.iterfind(path)), "")


def _mend_text(run: Element, mark: str, font: str, private_font: str) -> None:
    usual, private = symbol_font(font), symbol_font(private_font)
    for text in run.iterfind("{*}t"):
        chars = (symbol(private if char >= "\uf000" else usual, char) for char in text.text or "")
        text.text = mark + "".join(chars) + mark


def _first_shape(slide: Element) -> Element:
    drawing = "http://schemas.openxmlformats.org/drawingml/2006/main"
    body = f'<txBody><p xmlns="{drawing}"><r><t>{PAGE}</t></r></p></txBody>'
    return etree.fromstring(f'<sp xmlns="{etree.QName(slide).namespace}">{body}</sp>')


def mend_slides(parts: Parts) -> set[str]:
    left_out = {*slide_looks.remove_unseen(parts)}
    for root in roots(parts, "sld", "notes"):
        for run in root.iter("{*}r"):
            shift = whole(_attribute(run, "{*}rPr", "baseline").rstrip("%"), 0)
            mark = RAISED if shift > 0 else LOWERED if shift else ""
            _mend_text(run, mark, *(_attribute(run, f"{{*}}rPr/{{*}}{each}", "typeface") for each in ("latin", "sym")))
    mark_slide_rows(parts)
    for root in roots(parts, "sld"):
        for shapes in root.iterfind("{*}cSld/{*}spTree"):
            shapes.insert(0, _first_shape(root))
    return left_out


def mend_sheets(parts: Parts) -> set[str]:
    left_out = {*sheet_looks.remove_unseen(parts)}
    for root in roots(parts, "sst", "worksheet"):
        for run in root.iter("{*}r"):
            mark = SHIFTS.get(_attribute(run, "{*}rPr/{*}vertAlign", "val"), "")
            font = _attribute(run, "{*}rPr/{*}rFont", "val")
            _mend_text(run, mark, font, font)
    mark_sheet_rows(parts)
    return left_out


def has_bare_formula(parts: Parts) -> bool:
    """Programs that write workbooks often leave the sums to the spreadsheet."""
    cells = (formula.getparent() for root in roots(parts, "worksheet") for formula in root.iter("{*}f"))
    return any(cell.get("r") and cell.get("t") != "str" and not cell.findtext("{*}v") for cell in cells)
