"""A table that is being read off the page, line by line: its columns, and which of them a phrase belongs to."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from .lines import Line, Phrase

_FLUSH = 0.4  # of a line's height: two edges this near were set to one place
_MOST_COLUMNS = 60


@dataclass(eq=False)
class Column:
    left: float  # of its header, or else of its first cell
    right: float
    header: str = ""
    last: Phrase | None = None  # its latest cell, since a scan drifts

    @property
    def reach(self) -> tuple[float, float]:
        last = self.last or self
        return min(self.left, last.left), max(self.right, last.right)

    @property
    def has_figures(self) -> bool:
        return self.last is not None and self.last.is_figure


Placed = dict[Column, list[Phrase]]


def _is_flush(one: Phrase, other: Phrase) -> bool:
    return min(abs(one.left - other.left), abs(one.right - other.right)) < _FLUSH * one.words[0].height


class Fit(NamedTuple):
    likeness: float  # of the line's figures and those of the table's rows, from 0 to 1
    is_row: bool  # it is shaped like the rows
    may_be_row: bool  # it has the last figure alone, as a total has, or a flat fee


@dataclass(eq=False)
class PrintedTable:
    columns: list[Column]
    caption: str = ""
    rows: list[tuple[Line, Placed]] = field(default_factory=list)
    tops: set[int] = field(default_factory=set)  # the numbers of its headers' lines
    latest: Line | None = None  # its last row, or its header if that has been repeated since
    has_amounts: bool = False
    _figures: int = 0  # how many its rows have

    def repeat_header(self, first: Line, again: Line) -> None:
        """Another page may set the columns elsewhere. Each moves as far as the nearest word of the header has."""
        shifts = [(old, new.left - old.left) for old, new in zip(first.words, again.words, strict=True)]
        for column in self.columns:
            _, shift = max(shifts, key=lambda each: Phrase(each[:1]).overlap(column.left, column.right))
            if abs(shift) > _FLUSH * again.height:
                column.left, column.right, column.last = column.left + shift, column.right + shift, None

    def fit(self, line: Line) -> Fit:
        figures, lasts = line.figures, [each.last for each in self.columns if each.last and each.has_figures]
        aligned = [each for each in figures if any(each.overlap(last.left, last.right) > 0 for last in lasts)]
        exact = sum(any(_is_flush(each, last) for last in lasts) for each in aligned)
        open_ = [each for each in self.columns if each.header and (each.has_figures or not each.last)]
        headed = [each for each in figures if each in aligned or any(each.overlap(*c.reach) > 0 for c in open_)]
        count, usual = len(aligned), self._figures
        is_alike = count >= max(min(2, usual), 0.5 * usual, 0.6 * len(figures), 1)
        is_fuller = len(figures) >= usual and len(headed) >= max(2, 0.7 * len(figures))
        may_be_row = figures[-1] in aligned or (len(figures) == len(headed) == 1 and len(line.phrases) > 1)
        is_priced = bool(self.tops) and any(each.is_amount for each in headed or figures)
        is_fuller |= is_priced and len(figures) >= max(3, usual - 1) and len(headed) >= 2
        if line.has_amount and not self.has_amounts and not is_priced:
            return Fit(0, False, False)
        return Fit((count + exact) / (len(figures) + max(count, usual)), is_alike or is_fuller, may_be_row)

    def is_ended_by(self, other: "PrintedTable") -> bool:
        """Whether another table's header renames its last column of figures. One within a row stops short of that."""
        last = next((each for each in reversed(self.columns) if each.has_figures), None)
        is_below = bool(self.latest and other.latest and self.latest.page == other.latest.page)
        return is_below and (last is None or any(each.reach[1] > last.reach[0] for each in other.columns))

    def _parted(self, phrase: Phrase) -> Iterator[Phrase]:
        """A closely set figure runs together with the next cell, but the two stand under different headers."""
        words, headed, first = phrase.words, [each for each in self.columns if each.header], 0
        if sum(phrase.overlap(each.left, each.right) > 0 for each in headed) < 2:
            yield phrase
            return
        nearest = [max(headed, key=lambda each: Phrase([word]).overlap(each.left, each.right)) for word in words]
        before_percent = [word.text == "%" for word in words[1:]] + [False]
        nearest = [nearest[at + 1 if goes_with_next else at] for at, goes_with_next in enumerate(before_percent)]
        for at in (at for at in range(1, len(words)) if nearest[at] is not nearest[at - 1]):
            before, after = Phrase(words[first:at]), Phrase(words[at:])
            if any(
                e.is_figure and e.overlap(c.left, c.right) > 0
                for e, c in ((before, nearest[at - 1]), (after, nearest[at]))
            ):
                yield before
                first = at
        yield Phrase(words[first:])

    def column_over(self, phrase: Phrase) -> Column | None:
        """Words may run on under the next header."""
        over = [each for each in self.columns if phrase.overlap(*each.reach) > 0]
        if phrase.is_figure:
            over = [each for each in over if each.last and each.has_figures and _is_flush(phrase, each.last)] or over
        else:
            half = (phrase.right - phrase.left) / 2
            over = [e for e in over if phrase.overlap(*e.reach) >= min(half, (e.reach[1] - e.reach[0]) / 2)][:1] or over
        return max(over, key=lambda each: phrase.overlap(*each.reach), default=None)

    def _beside(self, phrase: Phrase, placed: Placed) -> Column | None:
        """A header may be centred, and its cells not."""
        before = [each for each in self.columns if each.reach[1] <= phrase.left][-1:]
        after = [each for each in self.columns if each.reach[0] >= phrase.right][:1]
        free = [e for e in before + after if e not in placed and (not e.last or e.has_figures == phrase.is_figure)]
        free = [each for each in free if each.header and not (each.last and phrase.is_figure)]
        wordy = [each for each in before if each in placed and not placed[each][0].is_figure and not phrase.is_figure]
        return max(free or wordy, key=lambda each: phrase.overlap(*each.reach), default=None)

    def add(self, line: Line, *, is_row: bool) -> None:
        """Only a line that is shaped like a row moves the columns, or adds one."""
        placed, left_over = Placed(), list[Phrase]()
        for phrase in (each for whole in line.phrases for each in self._parted(whole)):
            column = self.column_over(phrase)
            if column is None or (phrase.is_figure and column in placed and placed[column][-1].is_figure):
                left_over.append(phrase)
            else:
                placed.setdefault(column, []).append(phrase)
        for phrase in left_over:
            column = self._beside(phrase, placed)
            if column is None and is_row and len(self.columns) < _MOST_COLUMNS:
                self.columns.append(column := Column(phrase.left, phrase.right))
                self.columns.sort(key=lambda each: each.left + each.right)
            column = column or max(self.columns, key=lambda each: phrase.overlap(*each.reach))
            placed.setdefault(column, []).append(phrase)
        if is_row:
            self._figures = len(line.figures)
            for column, phrases in placed.items():
                column.last = Phrase(sorted((word for each in phrases for word in each.words), key=lambda w: w.left))
        self.rows.append((line, placed))
        self.latest, self.has_amounts = line, self.has_amounts or line.has_amount
