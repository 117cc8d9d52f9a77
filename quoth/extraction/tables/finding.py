"""Finding tables by where their figures stand. Each line goes to the open table that it fits, or opens one."""

import itertools
from collections.abc import Generator, Sequence

from .grid import Grid
from .headers import header_above, may_head
from .lines import MOST_PHRASES, TIGHT, Line
from .printed import Column, Fit, PrintedTable
from .wrapping import grid_of

_MOST_OPEN = 12
_NEAR, _FAR = 8, 80  # lines from a table's last row: for any line, and for one with several figures in place
_SAME_SHAPE, _VERY_SAME = 0.6, 0.85


class _Finder:
    def __init__(self, lines: Sequence[Line]) -> None:
        self._lines, self._floor = lines, 0  # no header is looked for above the latest row
        self.tables, self._open = list[PrintedTable](), list[PrintedTable]()
        self._ended = set[PrintedTable]()  # by what may only have looked like a header
        self._by_header: dict[str, tuple[PrintedTable, Line]] = {}  # by the widest line of each

    def _best_fit(self, line: Line) -> tuple[PrintedTable | None, Fit]:
        """Of two that it fits as well, the later."""
        fits = ((table, table.fit(line)) for table in reversed(self._open))
        taking = (each for each in fits if self._may_take(*each, line))
        return max(taking, key=lambda each: (each[1].is_row, each[1].likeness), default=(None, Fit(0, False, False)))

    def _may_take(self, table: PrintedTable, fit: Fit, line: Line) -> bool:
        last = table.latest or line
        if table in self._ended and (fit.likeness < _VERY_SAME or len(line.figures) < 3):
            return False
        is_plain = fit.is_row and fit.likeness >= _SAME_SHAPE and (len(line.figures) > 1 or line.page != last.page)
        return (fit.is_row or fit.may_be_row) and line.number - last.number <= (_FAR if is_plain else _NEAR)

    def _is_in_last_row(self, line: Line) -> bool:
        """Whether it goes on without a gap from the latest row."""
        if not (self._floor and 0 <= line.number - self._floor < _NEAR - 1):
            return False
        return all(
            a.pitch_to(b) <= TIGHT for a, b in itertools.pairwise(self._lines[self._floor - 1 : line.number + 1])
        )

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
        (table, fit), (band, columns) = self._best_fit(line), header_above(self._lines, line, self._floor)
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
        if has_figures and not may_head(line) and len(line.phrases) <= MOST_PHRASES:
            finder.take(line)
        else:
            finder.pass_over(line)
    taken = {number for table in finder.tables for number in (*table.tops, *(line.number for line, _ in table.rows))}
    grids = []
    for table in finder.tables:
        yield 300 * len(table.rows)
        grids.append(grid_of(table, lines, taken))
    return grids
