"""Taking out of a workbook what is struck out, or has the colour of its cell."""

from collections.abc import Iterator
from typing import NamedTuple

from ..colours import BLACK, WHITE, Colour, blends_in, from_hex
from ..marks import HIDDEN_TEXT, STRUCK_TEXT
from .xml import Element, Parts, is_on, own_string, roots, whole

_NAMED = {("theme", "0"): WHITE, ("theme", "1"): BLACK, ("indexed", "9"): WHITE, ("indexed", "8"): BLACK}


class _Style(NamedTuple):
    font: Element | None
    fill: Colour | None
    is_filled: bool


def _colour(element: Element | None) -> Colour | None:
    if element is None or float(element.get("tint") or 0):
        return None
    return from_hex(element.get("rgb")) or next((_NAMED[each] for each in element.items() if each in _NAMED), None)


def _styles(parts: Parts) -> Iterator[_Style]:
    for root in roots(parts, "styleSheet"):
        fonts, fills = (dict(enumerate(root.iterfind(path))) for path in ("{*}fonts/*", "{*}fills/*/*"))
        for each in root.iterfind("{*}cellXfs/*"):
            fill = fills.get(whole(each.get("fillId"), 0))
            is_plain = fill is None or (fill.tag.endswith("patternFill") and fill.get("patternType", "none") == "none")
            solid = fill.find("{*}fgColor") if fill is not None and fill.get("patternType") == "solid" else None
            yield _Style(fonts.get(whole(each.get("fontId"), 0)), WHITE if is_plain else _colour(solid), not is_plain)


def _fate(font: Element | None, behind: Colour | None) -> str | None:
    if font is None:
        return None
    if any(is_on(each.get("val", "1")) for each in font.iterfind("{*}strike")):
        return STRUCK_TEXT
    own = font.find("{*}color")
    return HIDDEN_TEXT if blends_in(BLACK if own is None else _colour(own), behind) else None


def remove_unseen(parts: Parts) -> Iterator[str]:
    """Yields why, for each."""
    styles, strings = dict(enumerate(_styles(parts))), [each for root in roots(parts, "sst") for each in root]
    rich = {str(at) for at, string in enumerate(strings) if string.find("{*}r/{*}rPr") is not None}
    marked = {str(at) for at, style in styles.items() if _fate(style.font, style.fill)}
    for sheet in roots(parts, "worksheet"):
        # A table's style or a rule may colour any cell.
        is_styled = any(sheet.find(path) is not None for path in ("{*}tableParts/*", "{*}conditionalFormatting"))
        has_runs = sheet.find(".//{*}rPr") is not None
        for cell in sheet.iterfind("{*}sheetData/*/{*}c") if rich or marked or has_runs else ():
            if cell.get("t") == "s" and cell.findtext("{*}v") in rich:
                own_string(cell, strings)
            elif cell.get("s", "0") not in marked and cell.get("t") != "inlineStr":
                continue
            font, behind, is_filled = styles.get(whole(cell.get("s"), 0), _Style(None, None, is_filled=False))
            for part in cell.findall("{*}is/{*}r") or [cell]:
                own = part.find("{*}rPr")
                fate = _fate(font if own is None else own, None if is_styled and not is_filled else behind)
                if fate and "".join(part.itertext()).strip():
                    part[:] = []
                    part.attrib.pop("t", "")
                    yield fate
