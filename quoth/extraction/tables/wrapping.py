"""The lines between two rows: the rest of a cell that wraps, or a note."""

import itertools
import statistics
from collections.abc import Iterator, Sequence, Set

import regex

from .grid import Cell, Grid
from .lines import Line, Phrase, Word, is_figure
from .printed import Column, Placed, PrintedTable
from .vocabulary import is_of_the_totals, names_a_sum, role_of

_MOST_LINES, _CLOSER = 12, 0.92
_LEADING, _TIGHT, _WIDEST_PADDING = 1.3, 1.7, 3.2  # pitches, in heights of a line
_WORD = regex.compile(r"\p{L}{3}")
_NOTE = regex.compile(r"\*|\p{L}[\p{L}. -]{1,20}:")


def _is_wordy(phrases: Sequence[Phrase]) -> bool:
    return any(not each.is_figure and _WORD.search(each.text) for each in phrases)


def _begins_small(line: Line) -> bool:
    return next((each.text[0].islower() for each in line.phrases if _is_wordy([each])), False)


def _cell(phrases: Sequence[Phrase]) -> Cell:
    runs = list[list[Word]]()
    for word in (word for each in phrases for word in each.words):
        if runs and word.number == runs[-1][-1].number + 1:
            runs[-1].append(word)
        else:
            runs.append([word])
    text = " ".join(word.text for run in runs for word in run)
    return Cell(tuple((run[0].start, run[-1].end) for run in runs), text, is_figure(text))


class _Wrapper:
    def __init__(self, table: PrintedTable, lines: Sequence[Line], taken: Set[int]) -> None:
        self._table, self._lines, self._taken = table, lines, taken
        rows = [line for line, _ in table.rows]
        pitches = [lines[each.number - 1].pitch_to(each) for each in rows if each.number]
        self._row_pitch = statistics.median_low([each for each in pitches if each < 100] or [0.0])
        self._used = set[int]()
        adjacent = (a.pitch_to(b) for a, b in itertools.pairwise(rows) if b.number == a.number + 1)
        self._least_pitch = min(adjacent, default=_WIDEST_PADDING)  # a line no nearer than this may head a section
        self.names = Column(0, 0)  # a receipt sets an item's name on a line of its own, above or below its figures
        items = [each for each in rows if each.has_amount and not is_of_the_totals(each.wording)] or rows
        self._has_capitals = not all(map(_begins_small, items))
        is_bare = 2 * sum(_is_wordy(each.phrases) for each in items) <= len(items)
        above, below = (
            any(_is_wordy(e.phrases) for e in self._free(items[at], step)) for at, step in ((0, -1), (-1, 1))
        )
        self._leads = is_bare and above and (bool(table.tops) or not below)

    def _add_name(self, placed: Placed, line: Line, *, before: bool) -> None:
        over = self._table.column_over(line.phrases[0])
        column = over if over and role_of(over.header) == "description" else self.names
        own = [each for each in placed.get(column, ()) if not each.is_figure]
        placed[column] = line.phrases + own if before else own + line.phrases
        self._used.add(line.number)

    def _free(self, row: Line, step: int) -> Iterator[Line]:
        for at in range(row.number + step, row.number + step * _MOST_LINES, step):
            if not 0 <= at < len(self._lines) or at in self._taken or at in self._used:
                return
            if abs(self._lines[min(at, at - step)].pitch_to(self._lines[max(at, at - step)])) > _TIGHT:
                return
            yield self._lines[at]

    def _limit(self, column: Column, placed: Placed) -> float:
        """Where the next cell of the row begins."""
        lefts = (each[0].left for other, each in placed.items() if other is not column)
        return min((left for left in lefts if left > placed[column][0].left), default=float("inf"))

    def _wraps(self, phrase: Phrase, column: Column, placed: Placed) -> bool:
        last, word = placed[column][-1], phrase.words[0]
        pitch, limit = (word.middle - last.words[0].middle) / word.height, self._limit(column, placed)
        if not 0.3 < pitch <= _TIGHT or (phrase.right > limit and _is_wordy(placed[column])):
            return False
        if pitch < _CLOSER * self._row_pitch and not _NOTE.match(phrase.text):
            return True
        is_full = last.right + word.right - word.left > last.left + 0.7 * (limit - last.left)
        goes_on = is_full or phrase.text[0].islower() or phrase.left > placed[column][0].left + word.height / 2
        return (goes_on or last.text.endswith((",", ":", "-"))) and not _NOTE.match(phrase.text)

    def _take_below(self, row: Line, placed: Placed) -> None:
        for line in self._free(row, 1):
            if line.has_amount and (names_a_sum(line.phrases[0].text) or len(line.phrases) > 3):
                return
            if _is_wordy(line.phrases) and not any(map(_is_wordy, placed.values())) and not self._leads:
                self._add_name(placed, line, before=False)
                continue
            for phrase in line.phrases:
                if (column := self._table.column_over(phrase)) is None:
                    continue
                own = placed.get(column, [])
                if not own and phrase.is_figure and row.pitch_to(line) < _TIGHT:
                    placed[column] = [phrase]
                elif own and not own[0].is_figure and self._wraps(phrase, column, placed):
                    own.append(phrase)
                else:
                    continue
                self._used.add(line.number)

    def _leading(self, row: Line) -> list[Line]:
        """The lines above a row that are part of it, upwards. Cells may be set at the middle or the foot of a row."""
        free = list(self._free(row, -1))
        pitches = [self._lines[e.number - 1].pitch_to(e) if e.number else _WIDEST_PADDING for e in (row, *free)]
        count = pitches.index(max(pitches))
        is_tight = max(pitches[:count], default=_LEADING) < min(
            _LEADING, _CLOSER * min(pitches[count], self._least_pitch)
        )
        if is_tight and (pitches[count] < _WIDEST_PADDING or not _is_wordy(row.phrases)):
            return free[:count]
        # With no padding to go by, a cell that begins in lower case has begun on the line before.
        begun = itertools.takewhile(_begins_small, (row, *free)) if self._has_capitals else ()
        return free[: len([*begun])]

    def _take_above(self, row: Line, placed: Placed) -> None:
        if self._leads and not any(map(_is_wordy, placed.values())):
            for line in self._free(row, -1):
                self._add_name(placed, line, before=True)
                if _is_wordy(line.phrases):
                    break
            return
        for line in self._leading(row):
            for phrase in reversed(line.phrases):
                if _is_wordy([phrase]) and (column := self._table.column_over(phrase)):
                    own = placed.get(column, [])
                    placed[column] = own if any(each.is_figure for each in own) else [phrase, *own]
            self._used.add(line.number)

    def rows(self) -> list[Placed]:
        for row, placed in self._table.rows:
            self._take_above(row, placed)
        for row, placed in self._table.rows:
            self._take_below(row, placed)
        return [placed for _, placed in self._table.rows]


def grid_of(table: PrintedTable, lines: Sequence[Line], taken: Set[int]) -> Grid:
    """`taken` has the lines that are any table's header or row."""
    wrapper = _Wrapper(table, lines, taken)
    places = {column: at for at, column in enumerate((*table.columns, wrapper.names))}
    rows = [{places[c]: _cell(each) for c, each in placed.items()} for placed in wrapper.rows()]
    return Grid(
        [each.header for each in places], [dict(sorted(each.items())) for each in rows], table.caption, is_stated=False
    )
