"""An Office file is a ZIP of XML. Its parts are mended, packed again, and given to anydoc."""

import dataclasses
import functools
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
from ..marks import without_marks
from .blocks import document_text
from .slides import has_bare_formula, mend_sheets, mend_slides
from .word import mend_word
from .xml import STRICT, Parts, W

_MEND = {"docx": mend_word, "xlsx": mend_sheets, "pptx": mend_slides}
_UNSHOWN = (
    "glossary/",
    "customXml/",
    "docProps/core",
    "docProps/custom",
    "word/theme/",
    "xl/theme/",
    "stylesWithEffects",
)
_DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, etree.XMLSyntaxError, anydoc.ConvertError)


def _unpack(package: zipfile.ZipFile, name: str) -> dict[str, bytes]:
    """Without binary parts, but for a binary workbook's own. A picture has only its path in it, until it is shown."""
    entries = [each for each in package.infolist() if each.filename.lower().endswith((".xml", ".rels", ".vml", ".bin"))]
    entries = [each for each in entries if "embeddings/" not in each.filename]
    if sum(each.file_size for each in entries) > limits.UNPACKED_MB * 10**6:
        raise InputError(f"{name} unpacks to more than the limit of {limits.UNPACKED_MB} MB. Split it.")
    media = {path: path.encode() for path in package.namelist() if "media/" in path and not path.endswith("/")}
    return media | {each.filename: package.read(each) for each in entries}


def _picture(package: zipfile.ZipFile, builder: Builder, path: str) -> str:
    from ..pictures import picture_text

    return picture_text(package.read(path), builder) if path in package.namelist() else ""


def _mended(files: dict[str, bytes], kind: str, builder: Builder) -> bytes:
    parser = etree.XMLParser(huge_tree=True, resolve_entities=False)
    parts: Parts = {
        path: etree.fromstring(content.replace(STRICT, W[1:-1].encode()), parser)
        for path, content in files.items()
        if path.endswith((".xml", ".xml.rels")) and not any(each in path for each in _UNSHOWN)
    }
    builder.leaves_out(*sorted(_MEND[kind](parts)))
    if any(root.find(".//{*}altChunk") is not None for root in parts.values()):
        builder.lacks("an embedded document")
    if kind == "xlsx" and has_bare_formula(parts):
        builder.lacks("formulas with no saved result, until it is saved from a spreadsheet")
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as package:
        for path, content in files.items():
            package.writestr(path, etree.tostring(parts.pop(path), encoding="utf-8") if path in parts else content)
    return packed.getvalue()


def read_office(data: bytes, builder: Builder, kind: str) -> Document:
    name = builder.name
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as package:
            files, picture = _unpack(package, name), functools.partial(_picture, package, builder)
            text = document_text(anydoc.to_document(_mended(files, kind, builder)), builder, picture)
            # anydoc passes over a workbook's pictures.
            pictures = (picture(path) for path in files if path.startswith("xl/media/"))
            text = without_marks("\n\n".join([text, *filter(None, pictures)]))
    except anydoc.ResourceLimitError as error:
        raise InputError(f"{name} is too large to read ({error}). Split it.") from None
    except _DAMAGE:
        raise damaged(name, kind) from None
    document, breaks = builder.build(text, names_glyphs=True), builder.page_breaks
    # The mark stands at the start of every slide, but only between a document's pages.
    starts = breaks if kind == "pptx" or not breaks else [0, *breaks]
    return dataclasses.replace(document, pages=tuple(map(Page, starts)))
