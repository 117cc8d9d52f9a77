"""Glyphs that a PDF gives no text for, often ligatures. liteparse finds it in their fonts.

It does not read the rest, since it interleaves columns and drops text that overlaps.
"""

import ctypes
import re
from collections.abc import Mapping, Sequence

import pypdfium2
import pypdfium2.raw as pdfium

from ..marks import UNKNOWN
from .geometry import Piece

Lost = tuple[Piece, int, int]  # a word, and its glyph's place from the top left corner


def as_shown(page: pypdfium2.PdfPage, x: float, y: float) -> tuple[int, int]:
    across, down = ctypes.c_int(), ctypes.c_int()
    pdfium.FPDF_PageToDevice(page.raw, 0, 0, *map(round, page.get_size()), 0, x, y, across, down)
    return across.value, down.value


def recover(data: bytes, lost: Mapping[int, Sequence[Lost]]) -> None:
    """Mends the words in place. Takes them by their page's number."""
    import liteparse

    pages = ",".join(map(str, lost))
    reader = liteparse.LiteParse(
        ocr_enabled=False, quiet=True, emit_word_boxes=True, target_pages=pages, max_pages=len(lost)
    )
    try:
        parsed = reader.parse(data).pages
    except liteparse.ParseError:
        return  # they stay unknown, and are reported
    for page in parsed:
        boxes = [box for item in page.text_items for box in item.words or [item]]
        for word, x, y in lost[page.page_num]:
            # Only letters among other letters, where a wrong guess would show.
            if UNKNOWN in word.text and word.text.count(UNKNOWN) <= 4 and any(map(str.isalpha, word.text)):
                pattern = re.compile(re.escape(word.text).replace(UNKNOWN, r"[^\W\d_]{1,3}"))
                near = (box for box in boxes if -1 <= x - box.x <= box.width + 1 and 0 <= y - box.y <= box.height)
                word.rewrite(next((box.text for box in near if pattern.fullmatch(box.text)), word.text))
