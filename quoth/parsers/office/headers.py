"""Marking the rows that a file calls headers, or shows in bold. anydoc has only its own guess at them."""

import re

from lxml import etree

from .styles import Styles
from .xml import Element, Parts, W, is_on, own_string, related, roots, value, whole

HEADER, BOLD = "\ufdd6", "\ufdd7"  # noncharacters, as in `marks.py`, which stand after a row's first text
_FIRST_ROW_BIT = 0x20  # of a Word table's look


def _with_text(row: Element) -> list[Element]:
    return [each for each in row.iter("{*}t") if (each.text or "").strip()]


def _shows_first_row(table: Element, styles: Styles) -> bool:
    """Whether its style sets that row apart, and the table asks for that."""
    look = table.find(f"{W}tblPr/{W}tblLook")
    if look is not None:
        bits = look.get(W + "val", "")
        by_bits = bool(re.fullmatch(r"[\da-fA-F]{1,4}", bits) and int(bits, 16) & _FIRST_ROW_BIT)
        if not (is_on(look.get(W + "firstRow")) or by_bits):
            return False
    lineage = styles.lineage(value(table, "tblPr", "tblStyle")).values()
    return any(each.get(W + "type") == "firstRow" for style in lineage for each in style.iterchildren(W + "tblStylePr"))


def _is_bold(text: Element, styles: Styles) -> bool:
    run, paragraph = text.getparent(), next(text.iterancestors(W + "p"), None)
    of_run, of_paragraph = value(run, "rPr", "rStyle"), value(paragraph, "pPr", "pStyle")
    return is_on(value(run, "rPr", "b") or styles.value(of_run, "rPr", "b") or styles.value(of_paragraph, "rPr", "b"))


def word_rows(root: Element, styles: Styles) -> list[tuple[Element, str]]:
    """Each such row with its mark, for `mark_row` once its runs have been mended."""
    found = []
    for table in root.iter(W + "tbl"):
        for at, row in enumerate(table.iterchildren(W + "tr")):
            if is_on(value(row, "trPr", "tblHeader")):
                found.append((row, HEADER))
            elif (at == 0 and _shows_first_row(table, styles)) or all(_is_bold(t, styles) for t in _with_text(row)):
                found.append((row, BOLD))
    return found


def mark_row(row: Element, mark: str) -> None:
    for text in _with_text(row)[:1]:
        text.text += mark


def mark_slide_rows(parts: Parts) -> None:
    for table in (table for root in roots(parts, "sld") for table in root.iter("{*}tbl")):
        is_set_apart = any(is_on(each.get("firstRow")) for each in table.iterfind("{*}tblPr"))
        for at, row in enumerate(table.iterfind("{*}tr")):
            looks = (text.getparent().find("{*}rPr") for text in _with_text(row))
            if (at == 0 and is_set_apart) or all(look is not None and is_on(look.get("b")) for look in looks):
                mark_row(row, BOLD)


def _bold_styles(parts: Parts) -> set[str]:
    bold = set()
    for root in roots(parts, "styleSheet"):
        fonts = [any(is_on(b.get("val", "1")) for b in font.iterfind("{*}b")) for font in root.iterfind("{*}fonts/*")]
        used = (whole(each.get("fontId"), 0) for each in root.iterfind("{*}cellXfs/*"))
        bold |= {str(at) for at, font in enumerate(used) if any(fonts[font : font + 1])}
    return bold


def _stated_rows(parts: Parts, path: str) -> set[str]:
    """The numbers of those that head a sheet's filter, or one of its tables."""
    tables = [each for each in related(parts, path).values() if etree.QName(each).localname == "table"]
    areas = [*parts[path].iterfind("{*}autoFilter"), *(each for each in tables if each.get("headerRowCount") != "0")]
    return {found[0] for area in areas if (found := re.search(r"\d+", area.get("ref", "")))}


def _mark_cell(cells: list[Element], strings: list[Element], mark: str) -> None:
    for cell in cells:
        own_string(cell, strings)
        if _with_text(cell):
            mark_row(cell, mark)
            return


def mark_sheet_rows(parts: Parts) -> None:
    bold, strings = _bold_styles(parts), [each for root in roots(parts, "sst") for each in root]
    for path, sheet in parts.items():
        if etree.QName(sheet).localname != "worksheet":
            continue
        stated = _stated_rows(parts, path)
        for row in sheet.iterfind("{*}sheetData/{*}row") if bold or stated else ():
            is_stated = row.get("r") in stated
            if is_stated or all(cell.get("s", "0") in bold for cell in row if len(cell)):
                _mark_cell([cell for cell in row if len(cell)], strings, HEADER if is_stated else BOLD)
