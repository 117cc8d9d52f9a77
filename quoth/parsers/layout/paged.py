"""A `Document` of pages whose words have places: those of a PDF, or of a picture."""

import dataclasses
import itertools
from collections import defaultdict
from collections.abc import Sequence

from ...document import Document, Page, Words
from ..building import Builder
from ..marks import HIDDEN_TEXT, LEFT_OUT, STRUCK_TEXT, unreadable
from ..ocr.scan import Scan
from .margins import PageLines, remove_running_lines
from .writing import write_pages

_MOST_NAMED = 20


def _numbers(pages: Sequence[int]) -> str:
    runs = [[number for _, number in run] for _, run in itertools.groupby(enumerate(pages), lambda it: it[1] - it[0])]
    named = [f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(map(str, run)) for run in runs[:_MOST_NAMED]]
    more = sum(map(len, runs[_MOST_NAMED:]))
    return f"page{'s' * (len(pages) > 1)} {', '.join(named)}" + f" and {more} more" * bool(more)


class Paged:
    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._pages: dict[int, Page] = {}  # without their starts
        self._lines: dict[int, PageLines] = {}
        self._notes: dict[str, set[int]] = defaultdict(set)

    def add(self, number: int, page: Page, lines: PageLines) -> None:
        self._pages[number], self._lines[number] = page, lines

    def note(self, number: int, what: str) -> None:
        """Something on that page that is not in the text."""
        self._notes[what].add(number)

    def note_scan(self, number: int, scan: Scan) -> None:
        if scan.script:
            self.note(number, unreadable(scan.script))
        if scan.is_illegible:
            self.note(number, "writing that OCR could not make out")
        if scan.has_bars:
            self.note(number, HIDDEN_TEXT)
        if scan.has_struck:
            self.note(number, STRUCK_TEXT)

    def build(self) -> Document:
        builder, pages = self._builder, [self._lines.pop(number) for number in sorted(self._lines)]
        for what, numbers in self._notes.items():
            (builder.leaves_out if what in LEFT_OUT else builder.lacks)(f"{what} on {_numbers(sorted(numbers))}")
        if not any(page.lines for page in pages):
            raise builder.has_no_text()
        running = remove_running_lines(pages)
        marked, runs = write_pages([page.lines for page in pages], running, builder)
        pages.clear()  # they are most of the memory
        document = builder.build(marked)
        starts = zip(sorted(self._pages), [0, *builder.page_breaks], strict=True)
        placed = tuple(dataclasses.replace(self._pages[number], start=start) for number, start in starts)
        return dataclasses.replace(document, pages=placed, words=Words.of(document.text, runs))
