"""Finding tables by where their figures stand. Each line goes to the open table that it fits, or opens one."""

import itertools
from collections.abc import Generator, Sequence

import regex

from .grid import Grid
from .lines import Line, Phrase
from .printed import Column, Fit, PrintedTable, header_columns
from .vocabulary import role_of
from .wrapping import grid_of

_MOST_OPEN, _MOST_HEADER_LINES, _MOST_TITLES = 12, 6, 3
_NEAR, _FAR = 8, 80  # lines from a table's last row: for any line, and for one with several figures in place
_SAME_SHAPE, _VERY_SAME = 0.6, 0.85
_TIGHT = 1.6  # the pitch of a cell's own lines
_LONGEST_HEADING = 6  # words
_MOST_PHRASES = 100  # in a row


def _is_heading(phrase: Phrase) -> bool:
    return len(phrase.words) <= 3 * _LONGEST_HEADING and not phrase.text.endswith(":")


def _may_head(line: Line) -> bool:
    """A header may name days, as in 2/4, but it has no amounts."""
    has_amounts = any(regex.search(r"\d[.,]\d", each.text) for each in line.figures)
    is_plain = not line.figures or (len(line.phrases) - len(line.figures) >= 4 and not has_amounts)
    return is_plain and len(line.phrases) <= _MOST_PHRASES and all(map(_is_heading, line.phrases))


def _band_at(lines: Sequence[Line], last: int, floor: int) -> list[Line]:
    first = last
    while first > max(floor, last - _MOST_HEADER_LINES + 1) and _may_head(lines[first - 1]):
        if lines[first - 1].pitch_to(lines[first]) > _TIGHT:
            break
        first -= 1
    band = list(lines[first : last + 1])
    while len(band) > 1 and len(band[0].phrases) == 1 and band[0].pitch_to(band[1]) > 1.25:  # a title
        band.pop(0)
    return band


def _covers(columns: Sequence[Column], row: Line) -> bool:
    """Whether most of the row's figures have a header above them, or nearly so."""
    slack = 2 * row.height
    named = sum(any(each.overlap(c.left, c.right) > -slack for c in columns) for each in row.figures)
    if len(columns) < max(2, len(row.phrases) / 2) or named < 0.6 * len(row.figures):
        return False
    # An address or an item's name may stand above figures too. Words that are not known must be set as a header is.
    known = {role_of(each.header) for each in columns} - {None}
    gaps = sorted(after.left - before.right for before, after in itertools.pairwise(columns))
    is_over_last = any(row.figures[-1].overlap(each.left, each.right) > -slack for each in columns)
    is_spread = gaps[len(gaps) // 2] > 1.5 * row.height and named == len(row.figures)
    return len(known) >= 2 or (is_over_last and is_spread)


def _header_above(lines: Sequence[Line], row: Line, floor: int) -> tuple[list[Line], list[Column]]:
    """A few lines may stand between, such as a section's title or the start of the first item."""
    best: tuple[list[Line], list[Column]] = [], []
    for last in range(row.number - 1, max(floor, row.number - 1 - _MOST_TITLES) - 1, -1):
        if _may_head(lines[last]):
            band = _band_at(lines, last, floor)
            while (
                len(band) > 1
                and len(band[-1].phrases) == 1
                and band[-2].pitch_to(band[-1]) > 0.8
                and band[-1].phrases[0].left < row.figures[-1].left - 4 * row.height
                and len(band[-1].phrases[0].words) > 1
            ):
                band.pop()
            if _covers(columns := header_columns(band, row), row) and len(columns) > len(best[1]):
                best = band, columns
    return best


class _Finder:
    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines, self._floor = lines, 0  # no header is looked for above the latest row
        self.tables, self._open = list[PrintedTable](), list[PrintedTable]()
        self._ended = set[PrintedTable]()  # by what may only have looked like a header
        self._by_header: dict[str, tuple[PrintedTable, Line]] = {}  # by the widest line of each

    def _best_fit(self, line: Line) -> tuple[PrintedTable | None, Fit]:
        best: tuple[PrintedTable | None, Fit] = None, Fit(0, False, False)
        for table in reversed(self._open):
            fit, last = table.fit(line), table.latest or line
            if table in self._ended and (fit.likeness < _VERY_SAME or len(line.figures) < 3):
                continue
            is_plain = fit.is_row and fit.likeness >= _SAME_SHAPE and (len(line.figures) > 1 or line.page != last.page)
            is_near = line.number - last.number <= (_FAR if is_plain else _NEAR)
            if (
                is_near
                and (fit.is_row or fit.may_be_row)
                and (fit.is_row, fit.likeness) > (best[1].is_row, best[1].likeness - (best[0] is None))
            ):
                best = table, fit
        return best

    def _is_in_last_row(self, line: Line) -> bool:
        """Whether it goes on without a gap from the latest row."""
        run = self._lines[max(0, self._floor - 1) : line.number + 1] if self._floor else ()
        return 1 < len(run) <= _NEAR and all(a.pitch_to(b) <= _TIGHT for a, b in itertools.pairwise(run))

    def _goes_on_with_a_row(self, line: Line) -> bool:
        """Of a line that fits no table. Under figures that are no amounts, such as a date, one may still begin."""
        if not self._is_in_last_row(line):
            return False
        table = self._open[-1]
        return table.has_amounts or (bool(table.tops) and (len(line.phrases) < 3 or not line.has_amount))

    def _headed(self, band: Sequence[Line], columns: list[Column]) -> PrintedTable:
        above = self._lines[max(0, band[0].number - 1) : band[0].number]
        table = PrintedTable(columns, " ".join(each.wording for each in above), tops={each.number for each in band})
        widest = max(band, key=lambda each: len(each.phrases))
        self._by_header[widest.wording] = table, widest
        self.tables.append(table)
        return table

    def _reopen(self, table: PrintedTable, *, is_headed: bool) -> None:
        others = [each for each in self._open if each is not table]
        self._ended = (self._ended - {table}) | {each for each in others if is_headed and each.is_ended_by(table)}
        self._open = [*others, table][-_MOST_OPEN:]
        self._ended.intersection_update(self._open)

    def pass_over(self, line: Line) -> None:
        """A line that is no row may repeat a header."""
        if known := self._by_header.get(line.wording):
            table, first = known
            table.repeat_header(first, line)
            table.tops.add(line.number)
            table.latest, self._by_header[line.wording], self._floor = line, (table, line), line.number + 1
            self._reopen(table, is_headed=True)

    def take(self, line: Line) -> None:
        (table, fit), (band, columns) = self._best_fit(line), _header_above(self._lines, line, self._floor)
        # The rest of a row, such as the units under its figures, may look like a header.
        is_rest = bool(band) and fit.likeness >= _SAME_SHAPE and self._is_in_last_row(band[0])
        is_row = fit.is_row
        if is_headed := bool(band and len(line.phrases) > 1 and not is_rest):
            table, is_row = self._headed(band, columns), True
        elif table is None:
            if len(line.phrases) < 2 or self._goes_on_with_a_row(line):
                return
            self.tables.append(table := PrintedTable([]))
            is_row = True
        table.add(line, is_row=is_row)
        self._reopen(table, is_headed=is_headed)
        self._floor = line.number + 1


def printed_grids(lines: Sequence[Line]) -> Generator[int, None, list[Grid]]:
    finder = _Finder(lines)
    for line in lines:
        yield 200 * len(line.phrases)
        # A leading figure alone numbers a paragraph, or goes on with a cell of codes.
        has_figures = any(each.is_figure for each in line.phrases[1:] or line.phrases)
        if has_figures and not _may_head(line) and len(line.phrases) <= _MOST_PHRASES:
            finder.take(line)
        else:
            finder.pass_over(line)
    taken = {number for table in finder.tables for number in (*table.tops, *(line.number for line, _ in table.rows))}
    grids = []
    for table in finder.tables:
        yield 300 * len(table.rows)
        grids.append(grid_of(table, lines, taken))
    return grids
