"""Finding a line's cells, and the rows of a table whose cells are wrapped."""

import itertools
import re
import statistics
from collections.abc import Iterator, Sequence

from ..marks import BLACKED_OUT
from .geometry import Line, Piece, spanning

_NAMED = re.compile(r"(?i:section|article|clause) [\d.ivxIVX]+")
_MARKER = re.compile(rf"(?i){_NAMED.pattern}|\d+(?:\.\d+)*\.|\(?\w{{1,4}}\)|[a-z]\.|o|[^\w\s]")
_CLAUSE = re.compile(r"\d{1,2}(?:\.\d{1,2})+ [A-Z]")
_LINE_END = re.compile(r"(?<!\w-)\n")  # the break stays after a hyphen, which may or may not belong to its word
_MOST_LINES, _LABEL_WORDS = 8, 4

Wrapped = list[Piece]  # one cell's lines


def _space(words: Line, gaps: Sequence[float], size: float) -> float:
    """How wide this line's spaces are. Justifying widens them all alike."""
    usual = statistics.median_low(gaps)
    if len(gaps) > 2 and usual < min(1.3 * min(gaps), 1.2 * size):
        return usual
    letters = [(word.right - word.left) / len(word.text) for word in words]
    widest = 1.1 * letters[0] if max(letters) < 1.01 * min(letters) else 0.45 * size  # as on a typewriter, or not
    return statistics.median_low([gap for gap in gaps if gap < widest] or [0.22 * size])


def _is_ruled(before: Piece, word: Piece) -> bool:
    """A black bar's edge is no rule."""
    return word.opens_cell and BLACKED_OUT not in before.text and BLACKED_OUT not in word.text


def as_cells(words: Line) -> Line:
    """A ruled line parts cells. So does a gap of over two spaces, except after a list's number."""
    if len(words) < 2:
        return words
    gaps = [left.gap(right) for left, right in itertools.pairwise(words)]
    size = max(words, key=lambda word: len(word.text)).size
    least = max(2.2 * _space(words, gaps, size), 0.45 * size)
    cuts = [
        at
        for at, gap in enumerate(gaps, 1)
        if _is_ruled(words[at - 1], words[at]) or gap > least + 0.6 * size * (words[at - 1].text[-1] in ".,;:?!")
    ]
    cells = [spanning(words[start:end]) for start, end in itertools.pairwise([0, *cuts, len(words)])]
    if len(cells) > 2 and _NAMED.fullmatch(spanning(cells[:2]).text):
        cells[:2] = [spanning(cells[:2])]
    numbered = _MARKER.fullmatch(cells[0].text) or (len(cells) == 2 and _CLAUSE.match(spanning(cells).text))
    return [spanning(cells[:2]), *cells[2:]] if numbered else cells


def _is_beside(row: Sequence[Wrapped], cell: Piece) -> bool:
    """Whether it begins the row's next cell, however that is aligned."""
    top, bottom = max(each[0].y for each in row), min(each[-1].y for each in row)
    reach = cell.size * (_MOST_LINES / 2 if len(row[-1]) == 1 or len(row) > 1 else 1.1)
    return cell.left > max(each.right for each in row[-1]) and bottom - cell.size / 2 < cell.y < top + reach


def _goes_on(row: Sequence[Wrapped], cell: Piece) -> bool:
    above = row[-1][-1]
    clear = len(row) == 1 or cell.left > max(each.right for each in row[-2])
    return clear and 0.5 < (above.y - cell.y) / above.size < 1.4 and above.lines_up(cell)


def _rows(lines: Sequence[Line]) -> list[list[Wrapped]]:
    """Programs draw a table cell by cell, and each cell line by line."""
    rows: list[list[Wrapped]] = []
    for line in lines:
        for at, cell in enumerate(line):
            row = rows[-1] if rows else []
            if at and len(row) == 1 < len(row[0]) and abs(row[0][-1].y - cell.y) < 0.2 * cell.size:
                rows.append([[row[0].pop()], [cell]])  # the lines above were no part of this row
            elif at or (row and _is_beside(row, cell)):
                row.append([cell])
            elif row and _goes_on(row, cell):
                row[-1].append(cell)
            else:
                rows.append([[cell]])
    return rows


def _is_table_row(row: Sequence[Wrapped]) -> bool:
    """And not blocks side by side: columns of prose, two addresses, or labels and then their values."""
    counts = [len(cell) for cell in row]
    if len(row) < 2 or max(counts) > _MOST_LINES or min(counts) == max(counts) > 1:
        return False
    tallest = max(row, key=len)
    slack = 0.6 * tallest[0].size
    if any(cell[0].y > tallest[0].y + slack or cell[-1].y < tallest[-1].y - slack for cell in row):
        return False
    first = spanning(row[0]).text
    is_label = counts[0] == 1 or len(first.split()) <= _LABEL_WORDS
    return is_label or (min(counts) == 1 and (len(row) > 2 or row[0][1].text[0].islower()))


def _unwrapped(cell: Wrapped, y: float) -> Piece:
    whole = spanning(cell, "")
    whole.text, whole.y = _LINE_END.sub(" ", "\n".join(line.text for line in cell)), y
    return whole


def with_whole_rows(lines: Sequence[Line]) -> Iterator[Line]:
    for row in _rows(lines):
        if _is_table_row(row):
            yield [_unwrapped(cell, max(each[0].y for each in row)) for cell in row]
            continue
        line: Line = []
        for cell in itertools.chain(*row):
            if line and not line[-1].is_level(cell):
                yield line
                line = []
            line.append(cell)
        yield line
