"""A PDF's text as a person sees it, page by page. The pages that need OCR come last, once their number is known."""

import contextlib
import functools
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass

import pypdfium2
import pypdfium2.raw as pdfium

from ...document import Document, Page
from ...errors import InputError
from .. import limits
from ..building import Builder
from ..layout.geometry import Line, Rect, turned
from ..layout.margins import PageLines
from ..layout.order import in_order
from ..layout.paged import Paged
from ..layout.rules import Rules
from ..marks import GLYPHS, HIDDEN_TEXT, PICTURE, STRUCK_TEXT, UNKNOWN
from ..ocr.scanner import is_installed
from .boxes import add_tick_boxes
from .display import Display
from .drawing import Drawing, texts_of
from .forms import add_values
from .rendering import without
from .scans import PageScanner, is_on, regions
from .visibility import unseen_in
from .words import PageText

_GUESSED = "letters that had to be guessed"
_FEW_WORDS, _MOST_OF_A_PAGE = 30, 0.5  # a scan may have a stamp or a header in text
_GARBLED_SHARE = 0.3
# A font may give wrong letters and say nothing. Its words then have signs that do not belong in one.
_JUMBLED = re.compile(r"""[!"#$%&*+<=>@\\^]\w*[!#$%&*+<=>@\\^][^\s*=]\S*""")


@dataclass
class _Printed:
    """A page's own text."""

    number: int
    lines: list[Line]
    quarters: int
    regions: list[Rect]  # for OCR
    hidden: list[str]  # the words that do not show
    is_scan: bool
    is_garbled: bool = False


def _area(rect: Rect) -> float:
    return (rect[2] - rect[0]) * (rect[3] - rect[1])


def _count(lines: list[Line]) -> int:
    return sum(map(len, lines))


class _Reader:
    """`stack` closes what it opens."""

    def __init__(self, data: bytes, builder: Builder, stack: contextlib.ExitStack) -> None:
        self._data, self._name, self._scanner, self._stack = data, builder.name, builder.scanner, stack
        self.document, self.paged = self._open(), Paged(builder)
        self._mended: dict[str, str] = {}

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

    def _unstruck(self, text: PageText, drawing: Drawing) -> list[Line]:
        rules = Rules(turned(rect, text.quarters) for rect in drawing.rules)
        lines = text.lines(rules)
        struck = [*drawing.strikes, *(turned(rect, -text.quarters % 4) for rect in rules.strikes(lines))]
        within = text.within(struck)
        if any(text.text[at].isalnum() for at in within):
            text.leave_out(within)
            self.paged.note(text.display.number, STRUCK_TEXT)
            return text.lines(rules)
        return lines

    def _is_garbled(self, scanner: PageScanner, text: PageText, lines: list[Line]) -> bool:
        """Whether its fonts do not say what their letters are, so that OCR must read it. A few lost ones are mended."""
        number, lost = text.display.number, [word for line in lines for word in line if UNKNOWN in word.text]
        if sum(word.text.count(UNKNOWN) for word in lost) > _GARBLED_SHARE * len(text.text) and is_installed():
            return True
        is_odd = len(_JUMBLED.findall(text.text)) > _GARBLED_SHARE * _count(lines)
        if doubted := lines if is_odd else text.guessed:
            is_right = scanner.says(max(doubted, key=len), text.quarters)
            if is_right is False and _count(doubted) > _GARBLED_SHARE * _count(lines):
                return True
            if text.guessed and not is_right:
                self.paged.note(number, _GUESSED)
        for word in lost:
            scanner.mend(word, text.quarters, self._mended)
            if UNKNOWN in word.text:
                self.paged.note(number, GLYPHS)
        return False

    def _printed(self, page: pypdfium2.PdfPage, number: int) -> _Printed:
        text, drawing, whole = PageText(page, number), Drawing(page), page.get_bbox()
        if text.count > (most := limits.PAGE_CHARACTERS):
            raise InputError(
                f"{self._name} has more than the limit of {most:,} characters on page {number}. Remove it."
            )
        unseen = unseen_in(page, text, drawing)
        text.leave_out(unseen.characters, unseen.barred)
        lines = self._unstruck(text, drawing)
        if self._is_garbled(PageScanner(page, text.display, self._scanner), text, lines):
            return _Printed(number, [], 0, [whole], [], is_scan=True, is_garbled=True)
        add_tick_boxes(page, text, drawing, lines)
        with contextlib.ExitStack() as stack:
            add_values(page, text, functools.cache(lambda: self._flattened(number, stack)), lines)
        found = [] if unseen.is_layer else regions(drawing, whole)
        is_scan = _count(lines) < _FEW_WORDS and sum(map(_area, found)) > _MOST_OF_A_PAGE * _area(whole) * bool(lines)
        return _Printed(
            number, lines, text.quarters, [whole] if is_scan else found, [*unseen.words, *text.tiny], is_scan
        )

    def _scanned(self, page: pypdfium2.PdfPage, printed: _Printed) -> dict[int, list[Line]]:
        """The lines that OCR finds, by the way that they are turned."""
        scanner, turns = PageScanner(page, Display(page, printed.number), self._scanner), dict[int, list[Line]]()
        own = [word for line in printed.lines for word in line]
        with without(() if printed.is_garbled else texts_of(page)):
            scans = [scanner.scan(rect, is_page=printed.is_scan) for rect in printed.regions]
        for rect, scan in zip(printed.regions, scans, strict=True):
            if scan is None:
                self.paged.note(printed.number, PICTURE)
                continue
            lines = scanner.lines(scan, rect)
            if (quarters := scanner.quarters(scan)) == printed.quarters:  # a form's values are drawn too
                lines = [new for line in lines if (new := [word for word in line if not is_on(word, own)])]
            turns.setdefault(quarters, []).extend(lines)
            self.paged.note_scan(printed.number, scan)
        return turns

    def _add(self, page: pypdfium2.PdfPage, printed: _Printed) -> None:
        turns = self._scanned(page, printed) if printed.regions else {}
        if printed.hidden:  # it may only say what a picture shows
            read = "".join(word.text for lines in turns.values() for line in lines for word in line)
            if sum(word in read for word in printed.hidden) < math.ceil(0.6 * len(printed.hidden)):
                self.paged.note(printed.number, HIDDEN_TEXT)
        turns[printed.quarters] = [*printed.lines, *turns.get(printed.quarters, ())]
        order, display = sorted(turns, key=lambda quarters: -_count(turns[quarters])), Display(page, printed.number)
        shown = Page(0, round(display.width, 2), round(display.height, 2), (90 * order[0] + page.get_rotation()) % 360)
        lines = [line for quarters in order for line in in_order(turns[quarters])]
        self.paged.add(printed.number, shown, PageLines(lines, turned(page.get_bbox(), order[0])))

    def read(self) -> None:
        later = []
        for number in range(1, len(self.document) + 1):
            with contextlib.closing(self.document[number - 1]) as page:
                if (printed := self._printed(page, number)).regions:
                    later.append(printed)
                else:
                    self._add(page, printed)
        self._scanner.expect(sum(printed.is_scan for printed in later))
        for printed in sorted(later, key=lambda printed: not printed.is_scan):
            with contextlib.closing(self.document[printed.number - 1]) as page:
                self._add(page, printed)


@contextlib.contextmanager
def unless_damaged(name: str) -> Iterator[None]:
    try:
        yield
    except pypdfium2.PdfiumError as error:
        fix = "Remove its password" if "password" in str(error).lower() else "Save or download it again"
        raise InputError(f"{name} is not a PDF that can be opened. {fix}. ({error})") from None


def read_pdf(data: bytes, builder: Builder) -> Document:
    with unless_damaged(builder.name), contextlib.ExitStack() as stack:
        (reader := _Reader(data, builder, stack)).read()
        if reader.document.get_formtype() == pdfium.FORMTYPE_XFA_FULL:
            builder.lacks("an XFA form, which must be printed to PDF from Adobe Reader")
    return reader.paged.build()
