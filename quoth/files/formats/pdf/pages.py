"""A PDF's text, page by page, and what could not be read on each."""

import contextlib
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

import pypdfium2
import pypdfium2.raw as pdfium

from ....errors import InputError
from ... import limits
from ..marks import GLYPHS, OCR, PICTURE, UNKNOWN, Reading, joined
from .forms import add_values
from .geometry import Box, Line, turned
from .glyphs import Lost, as_shown, recover
from .margins import Page, remove_running_lines
from .order import in_order
from .words import Words
from .writing import page_break, page_text

_NO_TEXT, _GUESSED = "no text", "letters that had to be guessed"
_LEAST_PICTURE = 0.01  # of the page: less is an icon or a rule
_WORDS_OVER = 30  # with as many on it, a picture is a background, or a scan that OCR has read
_MOST_NAMED = 20
_AT_ONCE = 50  # pages whose words are held, so that liteparse opens the file once for them all


def _pictures(page: pypdfium2.PdfPage) -> Iterator[Box]:
    for image in page.get_objects([pdfium.FPDF_PAGEOBJ_IMAGE]):
        box, form = image.get_bounds(), image.container
        while form:
            box, form = form.get_matrix().on_rect(*box), form.container
        yield box


def _has_picture(page: pypdfium2.PdfPage, quarters: int, lines: Sequence[Line]) -> bool:
    least, area = _LEAST_PICTURE * page.get_width() * page.get_height(), 0.0
    for left, bottom, right, top in (turned(box, quarters) for box in _pictures(page)):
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


def _read_pages(
    document: pypdfium2.PdfDocument, numbers: range, data: bytes, name: str, unread: dict[str, list[int]]
) -> list[Page]:
    pages: dict[int, Page] = {}
    lost: dict[int, list[Lost]] = {}
    for number in numbers:
        with contextlib.closing(document[number - 1]) as page:
            words = Words(page)
            if words.count > (most := limits.PAGE_CHARACTERS):
                raise InputError(f"{name} has more than the limit of {most:,} characters on page {number}. Remove it.")
            lines = words.lines()
            add_values(page, words.quarters, lines)
            if not lines:
                unread[_NO_TEXT].append(number)
            elif _has_picture(page, words.quarters, lines):
                unread[PICTURE].append(number)
            if words.guessed:
                unread[_GUESSED].append(number)
            if words.unknown:
                lost[number] = [(word, *as_shown(page, x, y)) for word, x, y in words.unknown]
            pages[number] = Page(lines, words.bounds)
    if lost:
        recover(data, lost)
    unread[GLYPHS] += (number for number, found in lost.items() if any(UNKNOWN in word.text for word, *_ in found))
    return [Page(in_order(page.lines), page.bounds) for page in pages.values()]


def read_pdf(data: bytes, name: str) -> Reading:
    unread: dict[str, list[int]] = defaultdict(list)
    try:
        with contextlib.closing(pypdfium2.PdfDocument(data)) as document:
            if len(document) > limits.PAGES:
                raise InputError(f"{name} has more than the limit of {limits.PAGES:,} pages. Split it.")
            document.init_forms()
            is_xfa, numbers = document.get_formtype() == pdfium.FORMTYPE_XFA_FULL, range(1, len(document) + 1)
            groups = (numbers[at : at + _AT_ONCE] for at in range(0, len(numbers), _AT_ONCE))
            pages = [page for group in groups for page in _read_pages(document, group, data, name, unread)]
    except pypdfium2.PdfiumError as error:
        fix = "Remove its password" if "password" in str(error).lower() else "Save or download it again"
        raise InputError(f"{name} is not a PDF that can be opened. {fix}. ({error})") from None
    if len(unread[_NO_TEXT]) == len(pages):
        raise InputError(f"{name} has no text: it looks like a scan. {OCR}")
    running = remove_running_lines(pages)
    texts = [page_text(page.lines) + page_break(page.lines, after.lines) for page, after in itertools.pairwise(pages)]
    texts.append("\n\n".join([page_text(pages[-1].lines), *(page_text([line]) for line in running)]))
    notes = [
        f"{what} on {_numbers(found)}" + ", which may be a scan" * (what == _NO_TEXT)
        for what, found in unread.items()
        if found
    ]
    return joined(texts, notes + ["an XFA form, which must be printed to PDF from Adobe Reader"] * is_xfa)
