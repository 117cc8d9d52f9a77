"""A PDF's text, page by page, and what could not be read on each."""

import contextlib
import ctypes
import dataclasses
import functools
import itertools
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

import pypdfium2
import pypdfium2.raw as pdfium

from ...document import Document, Page, Words
from ...errors import InputError
from .. import limits
from ..building import Builder
from ..marks import GLYPHS, OCR, PICTURE, UNKNOWN
from .forms import add_values
from .geometry import Line, Rect, turned
from .glyphs import Lost, as_shown, recover
from .margins import PageLines, remove_running_lines
from .order import in_order
from .words import PageText
from .writing import write_pages

_NO_TEXT, _GUESSED = "no text", "letters that had to be guessed"
_LEAST_PICTURE = 0.01  # of the page: less is an icon or a rule
_WORDS_OVER = 30  # with as many on it, a picture is a background, or a scan that OCR has read
_MOST_NAMED, _DEEPEST_FORM = 20, 15
_AT_ONCE = 50  # pages whose words are held, so that liteparse opens the file once for them all


def _pictures(objects: Iterable[Any], depth: int = 0) -> Iterator[Rect]:
    """By PDFium's own calls, since a page has thousands of objects and pypdfium2 would wrap each one."""
    for each in objects:
        if (kind := pdfium.FPDFPageObj_GetType(each)) == pdfium.FPDF_PAGEOBJ_IMAGE:
            left, bottom, right, top = edges = [ctypes.c_float() for _ in range(4)]
            pdfium.FPDFPageObj_GetBounds(each, *edges)
            yield left.value, bottom.value, right.value, top.value
        elif kind == pdfium.FPDF_PAGEOBJ_FORM and depth < _DEEPEST_FORM:
            pdfium.FPDFPageObj_GetMatrix(each, raw := pdfium.FS_MATRIX())
            inner = (pdfium.FPDFFormObj_GetObject(each, at) for at in range(pdfium.FPDFFormObj_CountObjects(each)))
            yield from (pypdfium2.PdfMatrix.from_raw(raw).on_rect(*rect) for rect in _pictures(inner, depth + 1))


def _has_picture(page: pypdfium2.PdfPage, quarters: int, lines: Sequence[Line]) -> bool:
    least, area = _LEAST_PICTURE * page.get_width() * page.get_height(), 0.0
    objects = (pdfium.FPDFPage_GetObject(page.raw, at) for at in range(pdfium.FPDFPage_CountObjects(page.raw)))
    for left, bottom, right, top in (turned(rect, quarters) for rect in _pictures(objects)):
        over = (word for line in lines if bottom < line[0].y < top for word in line if left < word.left < right)
        if sum(1 for _ in itertools.islice(over, _WORDS_OVER)) < _WORDS_OVER:
            area += (right - left) * (top - bottom)
        if area > least:
            return True
    return False


def _numbers(pages: Sequence[int]) -> str:
    runs = [[number for _, number in run] for _, run in itertools.groupby(enumerate(pages), lambda it: it[1] - it[0])]
    named = [f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs[:_MOST_NAMED]]
    more = sum(map(len, runs[_MOST_NAMED:]))
    return f"page{'s' * (len(pages) > 1)} {', '.join(named)}" + f" and {more} more" * bool(more)


class _Reader:
    """`stack` closes what it opens."""

    def __init__(self, data: bytes, name: str, stack: contextlib.ExitStack) -> None:
        self._data, self._name, self._stack = data, name, stack
        self.document = self._open()
        self.pages: list[Page] = []  # without their starts
        self.unread: dict[str, list[int]] = defaultdict(list)

    def _open(self) -> pypdfium2.PdfDocument:
        document = self._stack.enter_context(contextlib.closing(pypdfium2.PdfDocument(self._data)))
        if len(document) > limits.PAGES:
            raise InputError(f"{self._name} has more than the limit of {limits.PAGES:,} pages. Split it.")
        document.init_forms()
        return document

    @functools.cached_property
    def _copy(self) -> pypdfium2.PdfDocument:
        return self._open()

    def _flattened(self, number: int, stack: contextlib.ExitStack) -> PageText:
        with contextlib.closing(self._copy[number - 1]) as page:
            pdfium.FPDFPage_Flatten(page.raw, pdfium.FLAT_NORMALDISPLAY)  # it shows once the page is loaded again
        return PageText(stack.enter_context(contextlib.closing(self._copy[number - 1])), number)

    def _page(self, number: int, lost: dict[int, list[Lost]]) -> PageLines:
        """One with lost glyphs is added to `lost`, and stays as words until those are mended."""
        with contextlib.closing(self.document[number - 1]) as page, contextlib.ExitStack() as stack:
            text = PageText(page, number)
            if text.count > (most := limits.PAGE_CHARACTERS):
                raise InputError(
                    f"{self._name} has more than the limit of {most:,} characters on page {number}. Remove it."
                )
            lines = text.lines()
            add_values(page, text, functools.cache(lambda: self._flattened(number, stack)), lines)
            if not lines:
                self.unread[_NO_TEXT].append(number)
            elif _has_picture(page, text.quarters, lines):
                self.unread[PICTURE].append(number)
            if text.guessed:
                self.unread[_GUESSED].append(number)
            if text.unknown:
                lost[number] = [(word, *as_shown(page, x, y)) for word, x, y in text.unknown]
            self.pages.append(Page(0, round(text.display.width, 2), round(text.display.height, 2), text.angle))
            return PageLines(lines if number in lost else in_order(lines), text.bounds)

    def read(self) -> Iterator[PageLines]:
        numbers = range(1, len(self.document) + 1)
        for at in range(0, len(numbers), _AT_ONCE):
            lost: dict[int, list[Lost]] = {}
            pages = {number: self._page(number, lost) for number in numbers[at : at + _AT_ONCE]}
            if lost:
                recover(self._data, lost)
            still_lost = (number for number, found in lost.items() if any(UNKNOWN in word.text for word, *_ in found))
            self.unread[GLYPHS] += still_lost
            for number in lost:
                pages[number].lines = in_order(pages[number].lines)
            yield from pages.values()


def read_pdf(data: bytes, name: str) -> Document:
    try:
        with contextlib.ExitStack() as stack:
            reader = _Reader(data, name, stack)
            pages, is_xfa = list(reader.read()), reader.document.get_formtype() == pdfium.FORMTYPE_XFA_FULL
    except pypdfium2.PdfiumError as error:
        fix = "Remove its password" if "password" in str(error).lower() else "Save or download it again"
        raise InputError(f"{name} is not a PDF that can be opened. {fix}. ({error})") from None
    if len(reader.unread[_NO_TEXT]) == len(pages):
        raise InputError(f"{name} has no text: it looks like a scan. {OCR}")
    builder = Builder(name)
    for what, numbers in reader.unread.items():
        if numbers:
            builder.lacks(f"{what} on {_numbers(numbers)}{', which may be a scan' if what == _NO_TEXT else ''}")
    if is_xfa:
        builder.lacks("an XFA form, which must be printed to PDF from Adobe Reader")
    running = remove_running_lines(pages)
    marked, runs = write_pages([page.lines for page in pages], running, builder)
    pages.clear()  # they are most of the memory
    document = builder.build(marked)
    starts = zip(reader.pages, [0, *builder.page_breaks], strict=True)
    placed = tuple(dataclasses.replace(page, start=start) for page, start in starts)
    return dataclasses.replace(document, pages=placed, words=Words.of(document.text, runs))
