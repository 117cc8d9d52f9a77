"""An Office file is a ZIP of XML. Its parts are mended, packed again, and given to anydoc."""

import dataclasses
import io
import zipfile
import zlib

import anydoc
from lxml import etree

from ...document import Document, Page
from ...errors import InputError
from .. import limits
from ..building import Builder
from ..kinds import damaged
from ..marks import PICTURE, without_marks
from .blocks import document_text
from .slides import has_bare_formula, mend_sheets, mend_slides
from .word import mend_word
from .xml import STRICT, Parts, W

_MEND = {"docx": mend_word, "xlsx": mend_sheets, "pptx": mend_slides}
_UNSHOWN = ("glossary/", "customXml/", "docProps/core", "docProps/custom", "theme/", "stylesWithEffects")
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, etree.XMLSyntaxError, anydoc.ConvertError)


def _unpack(data: bytes, name: str) -> dict[str, bytes]:
    """Without pictures and other binary parts, but for a binary workbook's own."""
    with zipfile.ZipFile(io.BytesIO(data)) as package:
        entries = [
            each for each in package.infolist() if each.filename.lower().endswith((".xml", ".rels", ".vml", ".bin"))
        ]
        entries = [each for each in entries if "embeddings/" not in each.filename]
        if sum(each.file_size for each in entries) > limits.UNPACKED_MB * 10**6:
            raise InputError(f"{name} unpacks to more than the limit of {limits.UNPACKED_MB} MB. Split it.")
        return {each.filename: package.read(each) for each in entries}


def _mended(files: dict[str, bytes], kind: str) -> tuple[bytes, list[str]]:
    """And what cannot be read."""
    parser = etree.XMLParser(huge_tree=True, resolve_entities=False)
    parts: Parts = {
        path: etree.fromstring(content.replace(STRICT, W[1:-1].encode()), parser)
        for path, content in files.items()
        if path.endswith((".xml", ".xml.rels")) and not any(each in path for each in _UNSHOWN)
    }
    _MEND[kind](parts)
    shown = [root for path, root in parts.items() if "Master" not in path and "Layout" not in path]
    tags = {"{*}blip": PICTURE, "{*}imagedata": PICTURE, "{*}altChunk": "an embedded document"}
    unread = {what: None for tag, what in tags.items() if any(root.find(f".//{tag}") is not None for root in shown)}
    if kind == "xlsx" and has_bare_formula(parts):
        unread["formulas with no saved result, until it is saved from a spreadsheet"] = None
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as package:
        for path, content in files.items():
            package.writestr(path, etree.tostring(parts.pop(path), encoding="utf-8") if path in parts else content)
    return packed.getvalue(), [*unread]


def read_office(data: bytes, name: str, kind: str) -> Document:
    builder = Builder(name)
    try:
        packed, unread = _mended(_unpack(data, name), kind)
        text = without_marks(document_text(anydoc.to_document(packed), builder))
    except anydoc.ResourceLimitError as error:
        raise InputError(f"{name} is too large to read ({error}). Split it.") from None
    except _DAMAGE:
        raise damaged(name, kind) from None
    builder.lacks(*unread)
    document, breaks = builder.build(text, names_glyphs=True), builder.page_breaks
    # The mark stands at the start of every slide, but only between a document's pages.
    starts = breaks if kind == "pptx" or not breaks else [0, *breaks]
    return dataclasses.replace(document, pages=tuple(map(Page, starts)))
