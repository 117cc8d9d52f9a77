"""A copy of a PDF with its answers marked, as highlights that any viewer can list, edit and remove."""

import contextlib
import ctypes
import hashlib
import io
import itertools
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

import pypdfium2
import pypdfium2.raw as pdfium

from ...document import Box
from ..kinds import is_picture
from ..layout.geometry import Rect, turned
from .words import PageText

_YELLOW = 255, 226, 60, 255
_SIGNATURE = b"%Highlighted by Quoth, v1: "  # a comment after the file's end, with a digest of all before it


class Highlight(NamedTuple):
    boxes: Sequence[Box]
    note: str


def _signed(data: bytes) -> bytes:
    return data + _SIGNATURE + hashlib.sha256(data).hexdigest()[:32].encode() + b"\n"


def is_untouched_copy(data: bytes) -> bool:
    """Whether `highlighted` made it, and nobody has changed it since."""
    return _signed(data.rpartition(_SIGNATURE)[0]) == data


def _corners(rect: Rect, quarters: int) -> Any:
    """In the order of the text, from which viewers take the ends to round."""
    left, bottom, right, top = turned(rect, quarters)
    upright = (left, top), (right, top), (left, bottom), (right, bottom)
    return pdfium.FS_QUADPOINTSF(*(each for corner in upright for each in turned(corner * 2, -quarters % 4)[:2]))


def _add(page: pypdfium2.PdfPage, number: int, boxes: Iterable[Box], note: str) -> None:
    text = PageText(page, number)
    rects = [text.display.rect(box) for box in boxes]
    annotation = pdfium.FPDFPage_CreateAnnot(page.raw, pdfium.FPDF_ANNOT_HIGHLIGHT)
    for rect in rects:
        pdfium.FPDFAnnot_AppendAttachmentPoints(annotation, _corners(rect, text.quarters))
    lefts, bottoms, rights, tops = zip(*rects, strict=True)
    pdfium.FPDFAnnot_SetRect(annotation, pdfium.FS_RECTF(min(lefts), max(tops), max(rights), min(bottoms)))
    pdfium.FPDFAnnot_SetColor(annotation, pdfium.FPDFANNOT_COLORTYPE_Color, *_YELLOW)
    pdfium.FPDFAnnot_SetFlags(annotation, pdfium.FPDF_ANNOT_FLAG_PRINT)
    for key, words in ((b"T", "Quoth"), (b"Contents", note)):
        wide = ctypes.create_string_buffer(f"{words}\0".encode("utf-16-le"))
        pdfium.FPDFAnnot_SetStringValue(annotation, key, ctypes.cast(wide, pdfium.FPDF_WIDESTRING))
    pdfium.FPDFPage_CloseAnnot(annotation)


def highlighted(data: bytes, highlights: Sequence[Highlight]) -> bytes:
    """A picture becomes a PDF. An answer that runs over a page break gets one on each page."""
    if is_picture(data):
        from ..pictures import as_pdf

        data = as_pdf(data)
    with contextlib.closing(pypdfium2.PdfDocument(data)) as document:
        for boxes, note in highlights:
            for number, same in itertools.groupby(boxes, lambda box: box.page):
                with contextlib.closing(document[number - 1]) as page:
                    _add(page, number, same, note)
        document.save(copy := io.BytesIO())
    return _signed(copy.getvalue())
