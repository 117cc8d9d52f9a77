"""A web page, by turbohtml, which parses and cascades styles as a browser does. Scripts are not run."""

import binascii
import contextlib
import itertools
import re
from collections.abc import Iterator

import turbohtml
from turbohtml import Element, Text
from turbohtml.cssom import ComputedStyle, computed_style

from ...document import Document
from ..building import Builder
from ..marks import BULLET, LONGEST_CELL, LOWERED, PICTURE, RAISED, numeral, tick, without_marks
from ..plain import ENCODINGS
from ..tables import Row
from .looks import Look, restyle

_UNSEEN = "script, style, datalist, rp, svg title, svg desc, input[type=hidden i]"
_NOT_ON_SCREEN = "noscript, template, style[media=print i]"
_EMBEDDED = {"canvas": "a drawing that a script makes", "iframe": "a frame", "embed": "a frame"}
_BLOCKS = {"center", "legend", "fieldset", "form", "hr", "dialog", "hgroup", "search"}
_BLOCK_DISPLAYS = ("block", "flex", "grid", "list-item", "table", "table-row")
_KEPT = {"li", "pre", "caption", "thead", "tbody", "tfoot", "tr", "td", "th"}  # whatever their display
_BOXES = ("inline-block", "inline-flex", "table-cell")
_MARKS = {"sup": RAISED, "super": RAISED, "sub": LOWERED}
_LIST_STYLES = {"decimal": "1", "decimal-leading-zero": "01", "lower-roman": "i", "upper-roman": "I"}
_LIST_STYLES |= {"lower-alpha": "a", "lower-latin": "a", "upper-alpha": "A", "upper-latin": "A"}
_ZERO, _WHOLE = re.compile(r"0[a-z%]*"), re.compile(r"\s*-?\d{1,9}")
# XHTML may write these empty, and as HTML they would take the rest of the page for their text.
_SELF_CLOSED = re.compile(r"<(title|script|style|textarea|iframe)\b[^<>]*/>")
_BOLD = ("bold", "bolder", "600", "700", "800", "900")
_ICON_PIXELS, _PAGE_PIXELS, _MUCH_HIDDEN = 48, 300, 200


def _number(element: Element, attribute: str, default: int) -> int:
    found = _WHOLE.match(element.attr(attribute) or "")
    return int(found[0]) if found else default


def _children(element: Element) -> list[Element]:
    return [child for child in element.children if isinstance(child, Element)]


def _is_hidden(element: Element, style: ComputedStyle) -> bool:
    closed = element.tag == "dialog" and "open" not in element.attrs
    return style["display"] == "none" or element.attr("hidden") not in (None, "until-found") or closed


def _is_all_bold(cell: Element) -> bool:
    """Only as far down as one child holds all of it, so that nested tables are not walked again and again."""
    while cell.tag not in ("b", "strong"):
        inner = [each for each in cell.children if not (isinstance(each, Text) and each.data.isspace())]
        if len(inner) != 1 or not isinstance(only := inner[0], Element) or only.tag == "table":
            return False
        cell = only
    return True


def _has_own_text(element: Element) -> bool:
    return any(isinstance(child, Text) and any(map(str.isalnum, child.data)) for child in element.children)


def _keep_lines(element: Element, text: str) -> None:
    element.replace_with(Element("pre", children=[Text(text)]))


def _control(element: Element) -> str:
    """A form's value. A list with nothing chosen shows all its choices when it is opened."""
    kind = (element.attr("type") or "").lower()
    if element.tag == "select":
        options = element.select("option")
        return ", ".join(each.text.strip() for each in [o for o in options if "selected" in o.attrs] or options)
    if kind in ("checkbox", "radio"):
        return tick("checked" in element.attrs)
    return "" if kind == "password" else element.attr("value") or element.text


class _Page:
    """Rewrites what turbohtml's `to_text` would drop or run together."""

    def __init__(self, body: Element, builder: Builder, look: Look) -> None:
        self._builder, self.hidden, self.unread = builder, 0, set[str]()
        self._bold, self._in_head = set[Element](), set(body.select("thead > tr > td"))
        self._list_styles: dict[Element, str] = {}
        self._layouts: set[Element] = set()  # what holds a table or a heading, and so is no cell of data
        # Any change makes the cascade start again, so all styles are taken first.
        for element, *style in reversed(list(self._styles(body, look))):
            self._rewrite(element, *style)

    def _styles(self, body: Element, outer: Look) -> Iterator[tuple[Element, str, str, str]]:
        """Each element, parents first, with its display, its mark, and how its own text is shown."""
        stack = [(body, "", outer)]
        while stack:
            element, marks, outer = stack.pop()
            style = computed_style(element)
            if _is_hidden(element, style):
                yield element, "none", "", ""
                continue
            mark = _MARKS.get(element.tag) or _MARKS.get(style["vertical-align"], "")
            mark = "" if mark in marks else mark
            if element.tag == "li" and (named := _LIST_STYLES.get(style["list-style-type"])):
                self._list_styles[element] = named
            if element.tag in ("td", "th") and (style["font-weight"] in _BOLD or _is_all_bold(element)):
                self._bold.add(element)
            unseen = style["visibility"] != "visible" or _ZERO.fullmatch(style["font-size"])
            look = outer.within(element, style)
            if (fate := look.of_text(style)) and not unseen and _has_own_text(element):
                self._builder.leaves_out(fate)
            shown = "unseen" if unseen else "left out" if fate else style["white-space"]
            yield element, style["display"], mark, shown
            stack += [(child, marks + mark, look) for child in reversed(_children(element))]

    def _rewrite(self, element: Element, display: str, mark: str, shown: str) -> None:
        if display == "none":
            self.hidden += len(" ".join(element.text.split()))
            element.extract()
            return
        if shown in ("unseen", "left out") or (shown.startswith("pre") and element.tag != "pre"):
            self._own_text(element, shown)
        tag = element.tag
        if isinstance(element.parent, Element) and (element in self._layouts or tag in ("table", "h1", "h2")):
            self._layouts.add(element.parent)
        if edge := mark or " " * (display in _BOXES or tag in ("button", "text", "rt")):
            element.insert(0, Text(edge))
            element.append(Text(edge))
        if tag in ("input", "select", "textarea"):
            element.replace_with(Text(f" {_control(element)} "))
        elif tag == "img":
            self._picture(element, is_shown=shown not in ("unseen", "left out"))
        elif tag in _EMBEDDED:
            if min(_number(element, side, 999) for side in ("width", "height")) > _ICON_PIXELS:
                self.unread.add(_EMBEDDED[tag])
            element.extract()
        elif tag in ("ol", "ul"):
            _keep_lines(element, "\n".join(self._items(element)))
        elif tag == "table":
            self._table(element)
        elif re.fullmatch(r"h[1-6]", tag):
            _keep_lines(element, self._builder.heading(int(tag[1]), element.to_text()))
        elif tag in _BLOCKS or (display in _BLOCK_DISPLAYS and tag not in _KEPT):
            for child in _children(element) if display in ("flex", "grid") else ():
                child.insert_after(Text(" "))
            element.tag = "div"

    def _picture(self, element: Element, *, is_shown: bool) -> None:
        """Nothing is fetched, so only one that is in the page itself can be read."""
        scheme, _, encoded = (element.attr("src") or "").partition(";base64,")
        text, is_large = "", min(_number(element, side, 0) for side in ("width", "height")) >= _PAGE_PIXELS
        if is_shown and scheme.startswith("data:"):
            from ..pictures import picture_text

            with contextlib.suppress(ValueError):
                text = picture_text(binascii.a2b_base64(encoded), self._builder)
        elif is_shown and is_large and not scheme.startswith("cid:"):
            self.unread.add(PICTURE)
        _keep_lines(element, text) if text else element.extract()

    def _own_text(self, element: Element, shown: str) -> None:
        for child in list(element.children):
            if isinstance(child, Text):
                self.hidden += len(child.data.strip()) * (shown == "unseen")
                lines = child.data.split("\n") if shown.startswith("pre") else [" "]
                child.replace_with(*[node for line in lines for node in (Element("br"), Text(line))][1:])

    def _items(self, element: Element) -> Iterator[str]:
        step = -1 if "reversed" in element.attrs else 1
        number = _number(element, "start", 1 if step > 0 else sum(each.tag == "li" for each in _children(element)))
        for child in list(element.children):
            label = ""
            if isinstance(child, Element) and child.tag == "li":
                number, child.tag = _number(child, "value", number), "div"
                style = (child.attr("type") or element.attr("type") or "")[:1] or self._list_styles.get(child, "1")
                label = f"{numeral(number, style)}." if element.tag == "ol" else BULLET
                number += step
            lines = [line for line in child.to_text().splitlines() if line.strip()]
            yield from (f"{label} {line}".strip() if at == 0 else f"  {line}" for at, line in enumerate(lines))

    def _table(self, table: Element) -> None:
        rows = [row for part in _children(table) for row in _children(part) if row.tag == "tr"]
        cells = [cell for row in rows for cell in _children(row) if cell.tag in ("td", "th")]
        texts = [cell.to_text() for cell in cells]
        blocks = [child.to_text() for child in _children(table) if child.tag == "caption"]
        if table in self._layouts or len(cells) <= len(rows) or max(map(len, texts)) > LONGEST_CELL:
            blocks += filter(None, texts)
        else:
            for at, cell in enumerate(cells):
                cell.set_text(str(at))
            blocks.append(self._builder.table(self._row(row, cells, texts) for row in table.rows()))
        _keep_lines(table, "\n\n".join(blocks))

    def _row(self, numbers: list[str], cells: list[Element], texts: list[str]) -> Row:
        """A cell that spans rows belongs to each. One that spans columns stands in the first."""
        covered = {column for column, (left, at) in enumerate(itertools.pairwise(numbers), 1) if at and at == left}
        own = {column: int(at) for column, at in enumerate(numbers) if at and column not in covered}
        filled = [cells[at] for at in own.values() if texts[at].strip()]
        named = [cell.tag == "th" or cell in self._in_head for cell in filled]
        # Its first cell may be a corner, or the row's own label.
        is_header = named[-1] and all(named[1:]) and (len(named) > 1 or bool(covered)) if any(named) else None
        return Row(
            [texts[own[column]] if column in own else "" for column in range(len(numbers))],
            covered or (),
            is_header=is_header,
            is_bold=self._bold.issuperset(filled),
        )


def markup_text(markup: str, builder: Builder) -> str:
    """For the builder."""
    document = turbohtml.parse(_SELF_CLOSED.sub(r"\g<0></\1>", markup), positions=False).remove(_NOT_ON_SCREEN)
    title = " ".join(each.text for each in document.select("head > title"))
    body = document.select_one("body")
    if body is None:
        builder.lacks("frames")
        return ""
    body.attrs.pop("hidden", None)  # a page may hide it until a script has run
    shown = "display: block !important; visibility: visible !important; opacity: 1 !important"
    body.attrs["style"] = f"{body.attr('style') or ''}; {shown}"
    restyle(document)
    # A style sheet that is not in the file may put any colour behind the text.
    look = Look(None) if document.select_one("link[rel~=stylesheet i]") or "@import" in markup else Look()
    if isinstance(root := body.parent, Element):
        look = look.within(root, computed_style(root))._replace(fate=None)
    for sheet in body.select("style"):  # they still count
        body.insert_before(sheet)
    page = _Page(body.remove(_UNSEEN), builder, look)
    builder.lacks(*sorted(page.unread))
    if page.hidden > _MUCH_HIDDEN:
        builder.lacks("hidden text, such as a closed tab")
    text = without_marks(f"{' '.join(title.split())}\n\n{body.to_text()}")
    return re.sub(r"\n\s*\n", "\n\n", text).strip("\n")


def read_html(data: bytes, builder: Builder) -> Document:
    # A page that names its own code page may have any.
    is_usual = turbohtml.parse(data[:4096]).encoding in ("UTF-8", "windows-1252")
    return builder.build(markup_text(builder.decoded(data, ENCODINGS if is_usual else None), builder))
