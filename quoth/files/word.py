"""The text of a Word document, with its tables, text boxes, notes, headers and footers."""

import io
import zipfile
from typing import Any

import docx
from docx.oxml import parse_xml
from docx.oxml.ns import qn

from ..errors import InputError
from .plain import MAX_FILE_BYTES

_PARTS = ("footnotes", "endnotes", "header", "footer")
_MARKS = {qn("w:tab"): "\t", qn("w:br"): "\n", qn("w:cr"): "\n", qn("w:noBreakHyphen"): "-"}
_ENDINGS = {qn("w:p"): "\n", qn("w:tc"): "\t", qn("w:tr"): "\n"}
# Tracked deletions, tab stops, and the second copy that Word keeps of each text box.
_SKIPPED = {
    qn("w:del"),
    qn("w:moveFrom"),
    qn("w:pPr"),
    "{http://schemas.openxmlformats.org/markup-compatibility/2006}Fallback",
}


def _text(element: Any) -> str:
    """Walks the XML, because python-docx's own `text` passes over tracked insertions and content controls."""
    if element.tag in _SKIPPED:
        return ""
    if element.tag == qn("w:t"):
        return element.text or ""
    inner = "".join(map(_text, element))
    if element.tag in _ENDINGS:
        return inner.rstrip("\n\t") + _ENDINGS[element.tag]
    return _MARKS.get(element.tag, inner)


def word_text(data: bytes, name: str) -> str:
    try:
        if sum(entry.file_size for entry in zipfile.ZipFile(io.BytesIO(data)).infolist()) > MAX_FILE_BYTES:
            raise ValueError("it unpacks to too much")
        document = docx.Document(io.BytesIO(data))
        links = document.part.rels.values()
        parts = [link.target_part for kind in _PARTS for link in links if link.reltype.endswith("/" + kind)]
        texts = [_text(document.element.body), *(_text(parse_xml(part.blob)) for part in parts)]
    except Exception as error:  # zip, XML and packaging errors share no base class
        raise InputError(f"{name} is not a Word document that can be opened ({error}). Save it as DOCX.") from None
    return "\n".join(text for text in dict.fromkeys(texts) if text.strip())
