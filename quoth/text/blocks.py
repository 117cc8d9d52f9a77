"""A text's lines, gathered into headings, paragraphs, list items, table rows and `Label: value` lines."""

import bisect
import itertools
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import regex

from .cutting import BLOCK, Span, cut_blocks
from .tables import LIST_MARKER, Row, as_row

Kind = Literal["heading", "prose", "item", "field", "row", "code"]
GUESSED_LEVEL = 7  # below all of Markdown's

_LINE = re.compile(r"[^\n\r\f\v\x85\u2028\u2029]+")
_RULE = re.compile(r"[-=_*+|:~\u2500-\u257f\s]+")
_LABEL = regex.compile(r"\s*(?!\p{Ll}\S* \S+ )(\p{L}[^\s:]{0,30}(?: [^\s:]{1,30}){0,4}) ?[:\uff1a](?:\s+|$)")
_CURRENCY = r"(?:\p{Lu}{0,2}\p{Sc}|\b\p{Lu}{3})"
_MONEY = rf"(?:{_CURRENCY} ?-?\d[\d.,]*|\d[\d.,]*(?:[.,]\d\d\b| ?(?:\p{{Sc}}|%))(?: ?{_CURRENCY})?)"
# A label and an amount need no colon: Total $ 230.00
_PRICED = regex.compile(rf"\s*((?:\S+ ){{0,5}}?\S*[\p{{L}}%)])(?:\s+|\s*\.{{3,}}\s*)([-+(\u2212]?{_MONEY}(?<![.,])\)?)")
_ENDED = regex.compile(r"""[.!?:\u3002\uff01\uff1f]["'\u201d\u2019)\]]*$""")
_RUNS_ON = regex.compile(r"(?:[,;(&]|\b(?:a|an|and|as|at|by|for|from|in|is|of|on|or|that|the|to|with))$")
_LOWER_CASE = regex.compile(r"\s*\p{Ll}(?!\S*(?:@|\.\w))")
_SIGN_FIRST = regex.compile(r"[^\w\u00a7\p{Pi}\"']")
_WIDE, _LONGEST_HEADING, _LONGEST_FIELD = 50, 80, 200


@dataclass(frozen=True)
class _Line:
    start: int
    text: str
    after_gap: bool  # a blank line stands before it
    after_rule: bool
    row: Row | None
    stated: "TextBlock | None" = None  # if it is a row of a table that its file has


@dataclass
class TextBlock:
    kind: Kind
    start: int
    end: int
    after_gap: bool
    indent: int
    level: int = 0  # a heading's depth
    body: int = 0  # where an item's text begins, after its marker, or a field's value
    label_end: int | None = None  # of a field that has no colon
    is_bullet: bool = False
    cells: list[Span] = field(default_factory=list)
    headers: list[list[Span]] = field(default_factory=list)  # for each cell, from the top down
    is_header: bool = False
    opens_table: bool = False


@dataclass(frozen=True)
class Structure:
    """What is known of a text from its markup or its file, and so need not be inferred."""

    headings: Mapping[int, int]  # the level of each, by its start
    code: Sequence[Span]
    rows: Iterable[TextBlock]
    is_stated: bool  # whether its file has told headings from paragraphs


def _pieces(text: str, rows: Iterable[TextBlock]) -> Iterator[tuple[int, str, TextBlock | None]]:
    """Each line with its start, and its block if it is one of `rows`. A very long line comes in several pieces."""
    at = 0
    for row in itertools.chain(rows, [None]):
        for found in _LINE.finditer(text, at, row.start if row else len(text)):
            yield from ((found.start() + a, found[0][a:b].rstrip(), None) for a, b in cut_blocks(found[0]))
        if row:
            yield row.start, text[row.start : row.end], row
            at = row.end


def _lines(text: str, rows: Iterable[TextBlock]) -> Iterator[_Line | int]:
    """Those with words in them, and now and then how many characters were passed over."""
    last_end, after_rule, reported = 0, False, 0
    for start, line, stated in _pieces(text, rows):
        if start - reported > BLOCK // 20:
            yield start - reported
            reported = start
        if not line:
            continue
        if len(line) > 2 and _RULE.fullmatch(line) and not stated:
            last_end, after_rule = start + len(line), True
            continue
        gap = text[last_end:start].replace("\r\n", "\n")
        after_gap = gap.count("\n") + gap.count("\r") > 1 or "\f" in gap
        yield _Line(start, line, after_gap, after_rule, None if stated else as_row(line), stated)
        last_end, after_rule = start + len(line), False


def _looks_like_a_heading(line: str) -> bool:
    words = line.split()
    cased = not words[0][0].islower() and any(map(str.isalpha, line))
    return cased and len(line) <= _LONGEST_HEADING and len(words) <= 12 and not _RUNS_ON.search(line)


class _Gatherer:
    """Takes each line with the next one in view."""

    def __init__(self, text: str, known: Structure) -> None:
        self._text, self._headings, self._code, self._is_stated = text, known.headings, known.code, known.is_stated
        self._heading_starts = sorted(known.headings)
        self._before: _Line | None = None
        self._header: _Line | None = None
        self.open: TextBlock | None = None

    def _marked_level(self, line: _Line) -> int:
        at = bisect.bisect_left(self._heading_starts, line.start)
        found = self._heading_starts[at : at + 1]
        return self._headings[found[0]] if found and found[0] < line.start + len(line.text) else 0

    def _row(self, line: _Line, after: _Line | None, block: TextBlock) -> bool:
        row, above = line.row, self._before.row if self._before and self.open and self.open.kind == "row" else None
        below = after.row if after and not after.after_gap else None
        if row is None:
            return False
        goes_on = above is not None and not line.after_gap and above.separator == row.separator
        priced = row.separator == " " and len(row.cells) == 2 and _PRICED.fullmatch(line.text)
        if not (
            row.is_sure or (row.may_open and row.matches(below)) or (goes_on and (row.matches(above) or not priced))
        ):
            return False
        block.opens_table = not goes_on
        if not goes_on:
            ruled = after is not None and after.after_rule and row.separator == "|"
            block.is_header = ruled or (below is not None and row.heads(below))
            self._header = line if block.is_header else None
        block.kind, block.cells = "row", [(line.start + start, line.start + end) for start, end in row.cells]
        block.headers = [[] for _ in row.cells]
        if goes_on and (header := self._header) and header.row:
            spans = [(header.start + start, header.start + end) for start, end in header.row.cells]
            block.headers = [[] if at is None else [spans[at]] for at in row.columns(header.row)]
        return True

    def _continues(self, line: _Line) -> bool:
        """Whether the line before was only wrapped."""
        if self.open is None or self._before is None or self.open.kind not in ("prose", "item", "field"):
            return False
        before, lower = self._before.text, bool(_LOWER_CASE.match(line.text))
        if line.after_rule or line.start - self.open.start > BLOCK // 2:
            return False
        if line.after_gap:  # as at the end of a page
            return lower and len(before) >= _WIDE and not _ENDED.search(before)
        if self.open.kind != "prose" and (_ENDED.search(before) or not _RUNS_ON.search(before)) and not lower:
            return len(before) >= _WIDE + 15 and self.open.kind == "item"
        wide = len(before) >= _WIDE or (len(before.split()) > 4 and len(before) >= 0.8 * len(line.text))
        return lower or bool(_RUNS_ON.search(before)) or (wide and not _ENDED.search(before))

    def _is_heading(self, line: _Line, after: _Line | None, text: str) -> bool:
        if after is None or not _looks_like_a_heading(text) or (_ENDED.search(text) and text[-1] not in "?\uff1f"):
            return False
        if self._is_stated and _SIGN_FIRST.match(text):
            return False
        if text.isupper() and (after.after_gap or len(text) < _WIDE):
            return True
        apart = line.after_gap or self._before is None or bool(_ENDED.search(self._before.text))
        wrapped = not after.after_gap and (len(text) >= _WIDE or _LOWER_CASE.match(after.text))
        leads = (
            after.after_gap or after.row or after.stated or LIST_MARKER.match(after.text) or _ENDED.search(after.text)
        )
        return apart and not wrapped and bool(leads or len(after.text) >= _WIDE)

    def _ends_list(self, line: _Line, after: _Line) -> bool:
        """A last step in title case looks like a numbered heading, but keeps close to the step above."""
        if self.open is None or self._before is None or self.open.kind != "item" or line.after_gap:
            return False
        return after.after_gap or not _ENDED.search(self._before.text)

    def _classify(self, line: _Line, after: _Line | None) -> TextBlock | None:
        """None if the line goes on with the open block."""
        if line.stated:
            return replace(line.stated, after_gap=line.after_gap)
        indent = len(line.text) - len(line.text.lstrip())
        block = TextBlock("prose", line.start + indent, line.start + len(line.text), line.after_gap, indent)
        fence = bisect.bisect_right(self._code, (line.start, len(self._text))) - 1
        marker, label = LIST_MARKER.match(line.text), _LABEL.match(line.text)
        priced = len(line.text) < _LONGEST_FIELD and _PRICED.fullmatch(line.text)
        wrapped = self._continues(line)
        if fence >= 0 and line.start < self._code[fence][1]:
            block.kind = "code"
        elif (not marker or (line.row and len(line.row.cells) > 2)) and self._row(line, after, block):
            pass
        elif (level := self._marked_level(line)) and not (priced or (label and after and after.after_rule)):
            block.kind, block.level = "heading", level
        elif marker:
            rest = line.text[marker.end() :]
            titled = not marker["bullet"] and (rest.istitle() or rest.isupper()) and not _ENDED.search(rest)
            listed = not after or LIST_MARKER.match(after.text[: marker.end() + 1]) or self._ends_list(line, after)
            if titled and not listed and _looks_like_a_heading(rest):
                block.kind, block.level = "heading", GUESSED_LEVEL
            else:
                block.kind, block.body = "item", line.start + marker.end()
                block.is_bullet = bool(marker["bullet"])
        elif label and label.end() < len(line.text) <= _LONGEST_FIELD:
            block.kind, block.body = "field", line.start + label.end()
        elif priced and not (wrapped and self.open and self.open.kind == "prose") and not _RUNS_ON.search(priced[1]):
            block.kind, block.body, block.label_end = "field", line.start + priced.start(2), line.start + priced.end(1)
        elif wrapped:
            return None
        elif self._is_heading(line, after, line.text.strip()):
            block.kind, block.level = "heading", GUESSED_LEVEL
        return block

    def take(self, line: _Line, after: _Line | None) -> TextBlock | None:
        """Returns the block that this line closes."""
        new, closed = self._classify(line, after), None
        if new is not None:
            closed, self.open = self.open, new
        elif self.open is not None:
            self.open.end = line.start + len(line.text)
        self._before = line
        return closed


def find_blocks(text: str, known: Structure) -> Iterator[TextBlock | int]:
    """Takes a text without its markup. Between blocks it yields counts of work done, so that a caller can pause."""
    gatherer, waiting = _Gatherer(text, known), None
    for line in itertools.chain(_lines(text, known.rows), [None]):
        if isinstance(line, int):
            yield line
            continue
        if waiting is not None:
            yield 30
            if closed := gatherer.take(waiting, line):
                yield closed
        waiting = line
    if gatherer.open:
        yield gatherer.open
