"""Telling a table's rows from other lines, and finding their cells."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from .cutting import Span

_LONGEST_ROW, LONGEST_HEADER = 4000, 60
_SEPARATORS = {
    "|": re.compile(r"(?<!\\)\|"),
    "\t": re.compile(r"\t"),
    " ": re.compile(r"(?<=[^ .!?]) {2,}|(?<=[.!?]) {3,}"),  # some people put two spaces after a sentence
    ";": re.compile(r'"[^"]*"|(;)(?! )'),
    ",": re.compile(r'"[^"]*"|(,)(?! )'),
}
AMOUNT = regex.compile(r"(?!(?:19|20)\d\d$)[-+(\u2212]?(?:\p{Sc} ?)?[\d.,:/ -]*\d ?[%\p{Sc})]?")
_DIGIT, _SENTENCE_END = re.compile(r"\d"), re.compile(r"[a-z]{3}[.!?,;]$")
_BROKEN_SENTENCE = regex.compile(r"[^\t ]+(?: [^\t ]+){3,} *\t *\p{Ll}+(?: [^\t ]+){2,}")
_WITH_COMMAS = regex.compile(r"(?<![\d,])(?:\d{1,3}(?:,\d\d)*(?:,\d{3})+|\d+,\d{1,2})(?!,?\d)")
LIST_MARKER = re.compile(
    r"\s*(?:(?P<bullet>[-*+\u2013\u2022\u2023\u25aa\u25cf\u25e6\u00b7\uf0b7])(?: \[[ xX]\])?"
    r"|\d{1,2}(?:\.\d{1,2})*\.|\(?(?:\d{1,2}|[a-z]|[ivx]{1,4})\)|\d{1,2}(?:\.\d{1,2})+(?=\s+[A-Z])|[a-z]\.)\s+(?=\S)"
)


def names_two_columns(first: Sequence[str], second: Sequence[str]) -> bool:
    """Rows of two cells are more often labels and their values."""
    return not _DIGIT.search(first[1]) and first[0].istitle() and bool(AMOUNT.fullmatch(second[1]))


@dataclass(frozen=True)
class Row:
    """A line that may be a row. Its neighbours decide."""

    separator: str
    cells: list[Span]  # in the line
    texts: list[str]
    is_sure: bool
    may_open: bool = True  # a table. A line whose only commas are those of a number may just go on with one

    def matches(self, other: "Row | None") -> bool:
        if other is None or other.separator != self.separator:
            return False
        if self.separator != " ":
            return len(other.cells) == len(self.cells)
        few, many = sorted((self.cells, other.cells), key=len)
        lined_up = all(any(start == left or end == right for left, right in many) for start, end in few[1:])
        return lined_up or (len(few) == len(many) > 2 and any(map(AMOUNT.fullmatch, self.texts + other.texts)))

    def heads(self, below: "Row") -> bool:
        """Whether this first row names the columns."""
        if any(AMOUNT.fullmatch(text) or ":" in text for text in self.texts):
            return False
        if len(self.texts) == len(below.texts) == 2:
            return names_two_columns(self.texts, below.texts)
        return len(below.texts) - len(self.texts) in (0, 1)

    def columns(self, header: "Row") -> list[int | None]:
        """For each cell, the header's cell above it."""
        missing = len(self.cells) - len(header.cells)
        if missing in (0, 1):  # a corner is often left empty
            found: list[int | None] = [*[None] * missing, *range(len(header.cells))]
        else:
            found = [None] * len(self.cells)
        return [None if at is None or len(header.texts[at]) > LONGEST_HEADER else at for at in found]


def _cells(line: str, separator: str) -> list[Span]:
    pattern = _SEPARATORS[separator]
    cuts = [found.span() for found in pattern.finditer(line) if not pattern.groups or found[1]]
    cells = []
    for (_, start), (end, _) in itertools.pairwise([(0, 0), *cuts, (len(line), 0)]):
        inner = line[start:end].strip(' \t"' if pattern.groups else " \t")
        start += line[start:end].index(inner)
        cells.append((start, start + len(inner)))
    if separator == "|":
        return cells[line.lstrip().startswith("|") : len(cells) - line.endswith("|")]
    return cells


def as_row(line: str) -> Row | None:
    """Takes a line with no space at its end."""
    if len(line) > _LONGEST_ROW:
        return None
    for separator in _SEPARATORS:
        if (separator if separator != " " else "  ") not in line.lstrip():
            continue
        cells = _cells(line, separator)
        texts = [line[start:end] for start, end in cells]
        fenced = separator == "|" and line.lstrip().startswith("|")
        prose = _SENTENCE_END.search(line) or max(map(len, texts), default=0) > 2 * LONGEST_HEADER
        if separator == "," and len(cells) < 4 and regex.search(r"\d,\d{2,3}\b(?!,)", line) and " " in texts[0]:
            continue  # Total due 1,200
        if sum(map(bool, texts)) > 1 - fenced and (separator in "|\t" or not prose):
            is_sure = fenced or (separator == "\t" and not prose and not _BROKEN_SENTENCE.fullmatch(line))
            return Row(separator, cells, texts, is_sure, separator != "," or "," in _WITH_COMMAS.sub("", line))
    return None
