"""The text of a web page, laid out in lines as a browser would."""

import re
import warnings

from bs4 import BeautifulSoup, NavigableString, Tag
from bs4.dammit import EncodingDetector
from bs4.element import PageElement

from .plain import decode_text, marked_encoding

_UNSEEN = {"script", "style", "template", "noscript"}
_BLOCKS = {
    *("address", "article", "aside", "blockquote", "br", "caption", "dd", "details", "div", "dl", "dt", "figcaption"),
    *("figure", "footer", "form", "h1", "h2", "h3", "h4", "h5", "h6", "header", "hr", "li", "main", "nav", "ol"),
    *("option", "p", "pre", "section", "summary", "table", "title", "tr", "ul"),
}
_SPACES = re.compile(r"[ \t\r\n\f]+")


def _decode(data: bytes, name: str) -> str:
    declared = (EncodingDetector.find_declared_encoding(data, is_html=True) or "utf").lower()
    # Pages are often saved again under an old label, and browsers read Latin-1 as Windows-1252.
    if not marked_encoding(data) and not declared.startswith(("utf", "latin")) and declared != "iso-8859-1":
        for encoding in ("utf-8", declared) if "2022" not in declared else (declared,):
            try:
                return data.decode(encoding)
            except (LookupError, UnicodeDecodeError):
                continue
    return decode_text(data, name)


def html_text(data: bytes, name: str) -> str:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # about markup that looks like XML or a URL
        soup = BeautifulSoup(_decode(data, name), "lxml")
    lines = [""]
    # A stack, since pages nest deeper than Python recurses. None closes a block.
    stack: list[tuple[PageElement | None, bool]] = [(soup, False)]
    while stack:
        node, verbatim = stack.pop()
        if node is None:
            lines.append("")
        elif type(node) is NavigableString:
            text = str(node) if verbatim else _SPACES.sub(" ", node)
            lines[-1] += text if verbatim or lines[-1][-1:].strip() else text.lstrip(" ")
        elif isinstance(node, Tag) and node.name not in _UNSEEN and not node.has_attr("hidden"):
            if node.name in _BLOCKS:
                lines.append("")
                stack.append((None, False))
            elif node.name in ("td", "th") and lines[-1]:
                lines[-1] = lines[-1].rstrip() + "\t"
            stack += [(child, verbatim or node.name == "pre") for child in reversed(node.contents)]
    return "\n".join(line.rstrip() for line in lines if line.strip())
