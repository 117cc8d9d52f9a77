"""Rewriting a Word document, so that all that a person sees is plain runs of text, and nothing else is."""

from lxml import etree

from ..colours import SMALLEST_POINTS
from ..marks import GAP, HIDDEN_TEXT, PAGE, RAISED, STRUCK_TEXT, tick
from ..symbols import symbol, symbol_font
from .blocks import ITEM
from .headers import mark_row, word_rows
from .margins import move_into_body
from .numbering import Numbering
from .styles import Styles
from .word_looks import Looks
from .xml import SHIFTS, Element, Parts, W, is_on, roots, run_of, value, whole

_SIGNS = {W + "tab": "\t", W + "ptab": "\t", W + "noBreakHyphen": "-"}
_TYPED_BREAKS = (W + "br", W + "pageBreakBefore", W + "sectPr")  # the last section ends the last page
_RAISED_HALF_POINTS = 6


def _as_text(element: Element, text: str) -> None:
    element.clear()
    element.tag, element.text = W + "t", text


def _accept_changes(root: Element) -> None:
    for row in [each.getparent().getparent() for each in root.iterfind(f".//{W}trPr/{W}del")]:
        row.getparent().remove(row)
    for each in list(root.iter(W + "del", W + "moveFrom")):
        if each.getparent().tag == W + "rPr":  # of a paragraph's end
            each.tag = W + "vanish"
        else:
            each.getparent().remove(each)
    etree.strip_elements(root, W + "pPrChange", W + "rPrChange", W + "sectPrChange")


def _unwrap(root: Element) -> None:
    """Word keeps two copies of each text box, and anydoc passes over rows within a content control."""
    for choice in list(root.iter("{*}Choice")):
        if choice.find(f".//{W}txbxContent") is not None and (both := choice.getparent()) is not None:
            both[:] = list(choice)
            both.tag = W + "sdtContent"
    etree.strip_elements(root, W + "sdtPr", W + "sdtEndPr", W + "rt", W + "rubyPr", W + "proofErr")
    etree.strip_tags(root, W + "sdt", W + "sdtContent", W + "customXml")
    for base in list(root.iter(W + "rubyBase")):
        _as_text(base.getparent(), "".join(base.itertext(W + "t")))


def _form_value(field: Element) -> str:
    if (box := field.find(W + "checkBox")) is not None:
        return tick(is_on(value(box, "checked") or value(box, "default")))
    choices = [value(each) or "" for each in field.iter(W + "listEntry")]
    at = whole(value(field, "ddList", "result") or value(field, "ddList", "default"), 0)
    return "".join(choices[at : at + 1])


def _mend_run(run: Element, styles: Styles, looks: Looks) -> str | None:
    """Gives why its text was left out, if a warning is due."""
    paragraph_style = value(next(run.iterancestors(W + "p"), None), "pPr", "pStyle")
    own = next(run.iterchildren(W + "rPr"), None)
    direct = {each.tag: each for each in (() if own is None else own)}
    style = value(direct.get(W + "rStyle"))

    def setting(name: str) -> str | None:
        return (
            value(direct.get(W + name))
            or styles.value(style, "rPr", name)
            or styles.value(paragraph_style, "rPr", name)
        )

    if is_on(setting("vanish")):
        run[:] = run.iterchildren(W + "fldChar", W + "instrText")
        return None
    is_small = whole(setting("sz"), 20) < 2 * SMALLEST_POINTS
    fate = HIDDEN_TEXT if is_small or looks.hides(run, setting("color"), setting("highlight")) else None
    fate = STRUCK_TEXT if is_on(setting("strike")) or is_on(setting("dstrike")) else fate
    gone = (
        [each for each in run.iterchildren(W + "t", W + "sym") if each.text is None or each.text.strip()]
        if fate
        else []
    )
    for each in gone:
        _as_text(each, GAP)
    fonts = direct.get(W + "rFonts")
    font = None if fonts is None else symbol_font(fonts.get(W + "ascii") or fonts.get(W + "hAnsi") or "")
    mark = SHIFTS.get(setting("vertAlign") or "") or RAISED * (whole(setting("position"), 0) >= _RAISED_HALF_POINTS)
    for child in list(run):
        if child is own:
            run.remove(child)  # anydoc counts its nodes towards a limit
        elif child.tag in _SIGNS:
            _as_text(child, _SIGNS[child.tag])
        elif child.tag == W + "sym":
            char = chr(max(int(child.get(W + "char", "20"), 16), 0x20))
            _as_text(child, mark + symbol(symbol_font(child.get(W + "font", "")), char) + mark)
        elif child.tag == W + "t" and (text := child.text):
            if font or not text.isascii():
                text = "".join(symbol(font, char) for char in text)
            child.text = mark + text + mark
        elif child.tag == W + "fldChar" and (field := child.find(W + "ffData")) is not None:
            run.addprevious(run_of(_form_value(field)))
    return fate if gone else None


def _mark_pages(body: Element) -> None:
    """Word records where pages began when it saved, and does so again after a break that was typed."""
    fresh, due = False, False  # no text since a break; a section has ended
    rows: set[Element] = set()
    sections = [value(each, "type") for each in body.iter(W + "sectPr")][:0:-1]
    for each in list(body.iter(W + "p", W + "t", W + "br", W + "lastRenderedPageBreak")):
        if each.tag == W + "t":
            fresh = fresh and not (each.text or "").strip()
        elif each.tag == W + "p":
            if due or (is_on(value(each, "pPr", "pageBreakBefore")) and not fresh and each is not body[0]):
                each.insert(len(each.findall(W + "pPr")), run_of(PAGE))
                fresh = True
            ends = value(each, "pPr", "sectPr") is not None and bool(sections)
            due = ends and sections.pop() not in ("continuous", "nextColumn")
        elif each.tag == W + "br":
            if each.get(W + "type") == "page":
                each.addnext(run_of(PAGE)[0])
                fresh = True
        elif not fresh and (row := next(each.iterancestors(W + "tr"), each)) not in rows:
            _as_text(each, PAGE)
            rows.update([row] if len(row.findall(W + "tc")) > 1 else [])  # each of its cells records the same break


def _records_pages(parts: Parts, body: Element) -> bool:
    """Not if it has only the breaks that were typed, and says that it has more pages than those make."""
    stated = max((whole(root.findtext("{*}Pages"), 0) for root in roots(parts, "Properties")), default=0)
    typed = sum(each.tag != W + "br" or each.get(W + "type") == "page" for each in body.iter(*_TYPED_BREAKS))
    return stated <= max(typed, 1) or body.find(f".//{W}lastRenderedPageBreak") is not None


def _number(root: Element, styles: Styles, numbering: Numbering) -> None:
    for paragraph in list(root.iter(W + "p")):
        style = value(paragraph, "pPr", "pStyle")
        hidden = value(paragraph, "pPr", "rPr", "vanish") or styles.value(style, "rPr", "vanish")
        if is_on(hidden) and paragraph.find(f".//{W}t") is None:
            continue
        if (found := numbering.take(paragraph)) and found[1].strip():
            paragraph.insert(len(paragraph.findall(W + "pPr")), run_of(f"{ITEM}{'  ' * found[0]}{found[1]} "))


def mend_word(parts: Parts) -> set[str]:
    styles = Styles(parts)
    numbering, looks, left_out = Numbering(parts, styles), Looks(parts, styles), set[str]()
    for root in roots(parts, "numbering"):
        root.clear()
    for root in roots(parts, "document", "footnotes", "endnotes", "hdr", "ftr"):
        _accept_changes(root)
        _unwrap(root)
        headers = word_rows(root, styles)
        left_out.update(filter(None, (_mend_run(run, styles, looks) for run in list(root.iter(W + "r")))))
        for row, mark in headers:
            mark_row(row, mark)
        _number(root, styles, numbering)
    for path, body in [(path, body) for path, root in parts.items() for body in root.iterchildren(W + "body")]:
        if _records_pages(parts, body):
            _mark_pages(body)
        move_into_body(parts, path, body, list(roots(parts, "hdr", "ftr")))
        etree.strip_elements(body, W + "spacing", W + "ind", W + "tabs", W + "jc", W + "tcBorders", W + "rPr")
    return left_out
