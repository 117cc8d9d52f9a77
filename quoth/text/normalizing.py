"""Making what a model reads: no markup, single spaces, unwrapped lines, and each cell beside its column's name."""

import bisect
import re
from array import array
from collections.abc import Generator, Iterator

import numpy as np
import regex

from ..document import Document
from . import rejected, stated
from .blocks import GUESSED_LEVEL, Structure, TextBlock, find_blocks
from .cutting import BLOCK, Span, cut_blocks
from .markup import Markup, find_markup
from .model_text import ADDED, Cell, ModelText, Segment
from .sentences import split_sentences

# It yields counts of work done, so that a caller can pause.
Building = Generator[int, None, ModelText]

_SPACES = str.maketrans(dict.fromkeys("\u00a0\u1680\u202f\u205f\u3000" + "".join(map(chr, range(0x2000, 0x200B))), " "))
_ACCENTS = r"[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]"
_UNSEEN = regex.compile(rf"[\u00ad\u200b\u2060\ufeff\p{{Bidi_Control}}]+|(?<=[\s|;,]){_ACCENTS}")
_ON_NOTHING = regex.compile(f"{_ACCENTS}*")  # accents go with the character that they sit on
_RUN = re.compile(r"\S+(?: \S+)*")
_BROKEN_WORD = regex.compile(r"\p{L}-[ \t]*\r?\n\s*\p{Ll}|\p{Han}\r?\n\p{Han}")
_OPEN_ENDED = regex.compile(r"(?<!\b(?:and|or))(?<=[\p{L}\p{N}\p{Sc}%)\]])$")
_RUN_IN_HEADING = regex.compile(
    r"(?:(?:Section|Article) )?(?:\d[\d.]*|\([a-z]{1,4}\)) "
    r"(?:(?:\p{Lu}[^\s.]*+|and|by|for|in|of|on|or|the|to|&) ?){1,8}\."
    r"|^\p{Lu}\p{Ll}{4,}(?: \p{Lu}\p{Ll}{3,}){0,2}\."
)
_WORD = regex.compile(r"\p{L}{2}")
_SHORT_ITEM, _LONGEST_LABEL = 300, 60
_MOST_GROWTH = 8  # headers are repeated until the model's text is this many times as long as the source


def _without_markup(document: Document, markup: Markup) -> Generator[int, None, tuple[str, "array[int]"]]:
    """What a person sees, and where each character of it stands in the source."""
    source, pieces, origins = document.text, [], array("i")
    for start, end in cut_blocks(source):
        yield (end - start) // 4
        known = len(markup.hidden)
        for left, right in stated.unstated(document, start, end):
            yield 30
            find_markup(source, left, right, markup)
        unchosen, labels = rejected.unticked(source, start, end)
        unchosen += rejected.struck(source, start, end)
        markup.rejected += unchosen
        markup.hidden += unchosen
        markup.unanswered += labels
        hidden = [*markup.hidden[known:], *(found.span() for found in _UNSEEN.finditer(source, start, end))]
        yield 10 * len(hidden)
        for left, right in [*sorted(hidden), (end, end)]:
            if start < left:
                pieces.append(source[start:left].translate(_SPACES))
                origins.extend(range(start, left))
            accents = _ON_NOTHING.match(source, right, end) if left < right else None
            start = max(start, accents.end() if accents else right)
    return "".join(pieces), origins


class _Writer:
    def __init__(self, source: str, seen: str, origins: "array[int]") -> None:
        self._source, self._seen, self._seen_origins = source, seen, origins
        self._pieces: list[str] = []
        self._origins, self._walls = array("i"), array("i")
        self._segments: list[Segment] = []
        self._cells, self._header_cells = list[Cell](), list[Cell]()
        self._headings: list[int] = []  # those that are still open, outermost first
        self._last: TextBlock | None = None
        self._blocks = self._tables = 0

    @property
    def _at(self) -> int:
        return len(self._origins)

    def _add(self, text: str) -> None:
        self._pieces.append(text)
        self._origins.extend([ADDED] * len(text))

    def _copy(self, start: int, end: int) -> None:
        last = None
        for run in _RUN.finditer(self._seen, start, end):
            if last is not None and not _BROKEN_WORD.fullmatch(self._seen, max(0, last - 2), run.start() + 1):
                self._add(" ")
            self._pieces.append(run[0])
            self._origins += self._seen_origins[run.start() : run.end()]
            last = run.end()

    def _is_sure_heading(self, block: TextBlock) -> bool:
        return block.kind == "heading" and (
            block.level < GUESSED_LEVEL or self._seen[block.start : block.end].isupper()
        )

    def _close(self, block: TextBlock | None) -> None:
        """Readers know sentences best, so a line that stands alone is ended like one."""
        last = self._last
        if last is None or not self._segments:
            return
        alone = last.kind in ("row", "field", "item") or self._is_sure_heading(last)
        if (alone or (block and (block.after_gap or block.kind != "prose"))) and _OPEN_ENDED.search(
            self._pieces[-1][-4:]
        ):
            listed = block is not None and block.kind == last.kind == "item"
            self._add("," if listed else ".")
        if block is not None:
            self._add("\n")

    def _segment(
        self, block: TextBlock, span: Span, source: Span | None = None, *, body: int = 0, level: int = 0
    ) -> None:
        """With a `level`, it is a heading."""
        while level and self._headings and self._segments[self._headings[-1]].level >= level:
            self._headings.pop()
        source = source or (self._origins[span[0]], self._origins[span[1] - 1] + 1)
        above, body = self._headings[-1] if self._headings else None, max(body, span[0])
        self._segments.append(Segment(*span, source, block.kind, self._blocks, block.indent, level, above, body))
        if level:
            self._headings.append(len(self._segments) - 1)

    def _walled(self, span: Span) -> Span:
        start = self._at
        self._copy(*span)
        self._walls.extend((start, self._at))
        return start, self._at

    def _row(self, block: TextBlock) -> None:
        """A cell follows its row's label and its column's name, as in `Cost Family: $40`.

        A line number, a quantity or a date says little of a row, so the first cell with words joins such a label.
        """
        first = self._at
        label: list[Span] = []
        self._tables += block.opens_table
        for column, (cell, headers) in enumerate(zip(block.cells, block.headers, strict=True)):
            if cell[0] == cell[1]:
                continue
            named = any(start < end for start, end in headers) and self._at < _MOST_GROWTH * block.end + BLOCK
            name = None
            if label and named and (is_ticked := rejected.tick_in(self._seen[slice(*cell)])) is not None:
                if is_ticked:  # it chooses its column's name
                    self._add(": " if self._cells[-1].start == first else ", ")
                    self._cells.append(Cell(*self._walled(headers[-1]), self._tables, column, None))
                continue
            if label and named:
                name = self._name_cell(label, headers, repeat=self._cells[-1].start > first)
            elif label:
                follows_label = not block.is_header and self._cells[-1].start == first
                self._add(" " if self._pieces[-1].endswith(":") else ": " if follows_label else ", ")
            start, end = self._walled(cell)
            if not label or (_WORD.search(self._seen, *cell) and not _WORD.search(self._seen, *label[-1])):
                label.append(cell)
            (self._header_cells if block.is_header else self._cells).append(
                Cell(start, end, self._tables, column, name)
            )
        self._segment(block, (first, self._at), self._source_of(block))

    def _name_cell(self, label: list[Span], headers: list[Span], *, repeat: bool) -> Span:
        self._add((" " if self._pieces[-1].endswith(".") else ". ") if repeat else " ")
        for start, end in label if repeat else ():
            if end - start <= _LONGEST_LABEL:
                self._walled((start, end))
                self._add(" ")
        first = self._at
        for header in headers[:-1]:
            self._walled(header)
            self._add(" ")
        _, last = self._walled(headers[-1])
        self._add(": ")
        return first, last

    def _source_of(self, block: TextBlock) -> Span:
        return self._seen_origins[block.start], self._seen_origins[block.end - 1] + 1

    def _text(self, block: TextBlock) -> None:
        first, known = self._at, len(self._pieces)
        if block.kind == "field":
            self._walls.append(first)
        numbered = block.kind == "item" and self._seen[block.start].isdigit()
        if numbered and self._headings and self._segments[self._headings[-1]].level > GUESSED_LEVEL:
            self._headings.pop()  # the clause that had it is over
        if block.body and not block.is_bullet:
            self._copy(block.start, block.label_end or block.body)
            self._add(": " if block.label_end else " ")
        body = self._at
        self._copy(block.body or block.start, block.end)
        text = "".join(self._pieces[known:])
        if block.kind != "prose" and len(text) <= _SHORT_ITEM and not _RUN_IN_HEADING.match(text[:-1]):
            self._segment(block, (first, self._at), self._source_of(block), body=body)
            return
        for start, end in split_sentences(text):
            runs_in = end < len(text) and end - start < 100 and _RUN_IN_HEADING.fullmatch(text, start, end)
            self._segment(block, (first + start, first + end), body=body, level=GUESSED_LEVEL + 1 if runs_in else 0)

    def _heading(self, block: TextBlock) -> None:
        if not self._headings and len(self._segments) < 3:
            self._add("Title: ")
        first = self._at
        if block.level < GUESSED_LEVEL:
            self._walled((block.start, block.end))
        else:
            self._copy(block.start, block.end)
        self._segment(block, (first, self._at), level=block.level)

    def write(self, block: TextBlock) -> None:
        self._close(block)
        {"row": self._row, "heading": self._heading}.get(block.kind, self._text)(block)
        self._last, self._blocks = block, self._blocks + 1

    def _walls_at(self, spans: list[Span]) -> list[int]:
        """Where the text leaps over one of them."""
        origins = np.array(self._origins)
        copied = np.flatnonzero(origins != ADDED)
        passed = np.searchsorted(sorted(start for start, _ in spans), origins[copied], "right")
        return [*copied[1:][np.diff(passed) > 0].tolist()]

    def model_text(self, markup: Markup) -> ModelText:
        self._close(None)
        if markup.rejected:
            self._walls = array("i", sorted([*self._walls, *self._walls_at(markup.rejected)]))
        text, pairs = "".join(self._pieces), sorted(markup.pairs)
        return ModelText(
            self._source,
            text,
            self._origins,
            self._segments,
            self._cells,
            self._walls,
            pairs,
            markup.unanswered,
            self._header_cells,
        )


def _blocks(document: Document, seen: str, origins: "array[int]", markup: Markup) -> Iterator[TextBlock | int]:
    levels = [*markup.headings, *((block.start, block.level) for block in document.blocks if block.level)]
    headings = {bisect.bisect_left(origins, start): level for start, level in levels}
    code = [(bisect.bisect_left(origins, start), bisect.bisect_left(origins, end)) for start, end in markup.code]
    rows = (row for block in document.blocks for row in stated.Rows(seen, origins).of(block))
    return find_blocks(seen, Structure(headings, code, rows, is_stated=bool(document.blocks)))


def build_model_text(document: Document) -> Building:
    source, markup = document.text, Markup()
    seen, origins = yield from _without_markup(document, markup)
    writer = _Writer(source, seen, origins)
    for block in _blocks(document, seen, origins, markup):
        if isinstance(block, int):
            yield block
        else:
            yield 30 + (block.end - block.start) // 2
            writer.write(block)
    model_text = writer.model_text(markup)
    if model_text.segments:
        return model_text
    # Nothing but markup, which is then the text.
    whole = Segment(0, len(source), (0, len(source)), "prose", 0, 0, 0, None, 0)
    return ModelText(source, source, range(len(source)), [whole], (), (), ())


def model_text_of(source: Document | str) -> ModelText:
    """In one go."""
    steps = build_model_text(Document(source) if isinstance(source, str) else source)
    while True:
        try:
            next(steps)
        except StopIteration as stop:
            model_text: ModelText = stop.value
            return model_text
