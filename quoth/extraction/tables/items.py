"""Which rows of a table are items, and not its subtotals, its totals or its notes."""

import math
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from typing import NamedTuple

import regex

from ..arithmetic import CENT
from .cells import Values, is_number, money_columns
from .grid import Grid, Row
from .vocabulary import is_of_the_totals, names_a_sum, role_of

_DECIMALS = regex.compile(r"[.,]\d|\p{Sc}")
_SURE, _LIKELY, _UNCOUNTED, _UNLIKELY, _RULED_OUT = 4.0, 2.0, 0.8, -2.0, -4.0  # log odds
_MOSTLY = 0.7


def label_of(row: Row) -> str:
    return " ".join(cell.text for cell in row.values() if not cell.is_figure)


def is_close(one: float, other: float) -> bool:
    return math.isclose(one, other, abs_tol=CENT)


def _key_column(rows: Sequence[Row], money: Collection[int]) -> int | None:
    """The last column of amounts, or else of numbers, that many rows have."""
    counts = Counter(at for row in rows for at, cell in row.items() if is_number(cell))
    return max(money or (at for at in counts if 2 * counts[at] >= max(counts.values())), default=None)


def _in_most(columns: Iterable[int], rows: Sequence[Row]) -> set[int]:
    return {at for at, count in Counter(columns).items() if 2 * count > len(rows)}


class _Sum(NamedTuple):
    amount: float = 0.0
    items: int = 0

    def plus(self, other: "_Sum") -> "_Sum":
        return _Sum(self.amount + other.amount, self.items + other.items)

    def equals(self, amount: float | None) -> bool:
        return bool(self.items) and amount is not None and is_close(self.amount, amount)


class Items:
    """`odds` has the log odds that each row is one."""

    def __init__(self, grid: Grid, values: Values) -> None:
        money = money_columns(grid.rows)
        self._rows, self._key = grid.rows, _key_column(grid.rows, money)
        self._amounts = [values.number(row.get(self._key)) if self._key is not None else None for row in grid.rows]
        self._labels = [label_of(row) for row in grid.rows]
        self._has_decimals = not grid.is_stated and self._key in money
        self._is_headed = len({*map(role_of, grid.headers)} - {None}) > 1
        # The widest rows show what an item has.
        plain = [row for row, label in zip(grid.rows, self._labels, strict=True) if not is_of_the_totals(label)]
        keyed = [row for row in plain if self._key in row] or plain
        most = sorted(map(len, keyed))[-1 - len(keyed) // 6] if keyed else 0
        widest = [row for row in keyed if len(row) >= _MOSTLY * most]
        self._usual = _in_most((at for row in widest for at in row), widest)
        self._of_figures = _in_most((at for row in widest for at, cell in row.items() if cell.is_figure), widest)
        self._of_numbers = _in_most((at for row in widest for at, cell in row.items() if is_number(cell)), widest)
        self._of_words = {at for row in widest for at, cell in row.items() if not cell.is_figure}
        self.odds = self._doubted(list(self._judge()))

    def grouped(self) -> list[Row]:
        """The rows. A column that no item fills is filled from the line that heads its group."""
        own = {at for row, odds in zip(self._rows, self.odds, strict=True) if odds > 0 for at in row}
        rows, heading = list[Row](), Row()
        for row, odds in zip(self._rows, self.odds, strict=True):
            if odds == _UNLIKELY and self._key not in row:
                heading |= {at: cell for at, cell in row.items() if at not in own and not cell.is_figure}
            rows.append(dict(sorted((heading | row).items())) if odds > 0 else row)
        return rows

    def _figures_in(self, row: Row) -> int:
        return sum(row[at].is_figure for at in self._of_figures & row.keys())

    def _is_full(self, row: Row) -> bool:
        """A total has a label and an amount too, so that only more than those tell."""
        figures, usual = self._figures_in(row), len(self._usual)
        has_figures = figures >= _MOSTLY * len(self._of_figures) and (figures > 1 or usual > 3)
        return has_figures and len(self._usual & row.keys()) >= max(3, _MOSTLY * usual)

    def _is_sum(self, at: int, sums: Sequence[_Sum]) -> bool:
        row, label = self._rows[at], self._labels[at]
        counted = max((each.items for each in sums if each.equals(self._amounts[at])), default=0)
        if self._is_full(row):
            return names_a_sum(label) and (is_of_the_totals(label) or counted > 1)
        is_named = counted > 0 or label.endswith(":") or is_of_the_totals(" ".join(label.split()[:2]))
        # In any language, a row that lacks the items' other cells and equals their sum is that.
        is_bare = len(self._of_figures - row.keys()) > bool(label) or (not label and bool(self._of_words))
        return is_of_the_totals(label) or (names_a_sum(label) and is_named) or counted > (0 if is_bare else 3)

    def _without_amount(self, row: Row) -> float:
        """An item may have no price. A page's footer may have figures too, but it has words where those belong."""
        figures = self._figures_in(row)
        is_in_place = figures == len(self._of_figures & row.keys()) and figures >= max(1, len(self._of_figures) - 2)
        is_in_place &= all(is_number(row[at]) for at in self._of_numbers & row.keys())
        is_filled = len(self._usual & row.keys()) >= max(2, len(self._usual) - 2)
        is_item = is_in_place and is_filled and (self._is_headed or not self._has_decimals)
        return _LIKELY if is_item and not self._of_words.isdisjoint(row) else _UNLIKELY

    def _alone(self, at: int) -> float:
        row, label = self._rows[at], self._labels[at]
        if self._key is None:
            return _SURE if len(row) >= min(2, len(self._usual)) else _UNLIKELY
        if self._key not in row:
            return _UNLIKELY if label.endswith(":") else self._without_amount(row)
        is_odd = self._has_decimals and not _DECIMALS.search(row[self._key].text)  # such as the number of a page
        if self._is_full(row) and (self._is_headed or not is_odd):
            return _SURE
        is_named = bool(label) and not self._of_words.isdisjoint(row) and self._amounts[at] is not None
        is_item = is_named or (len(row) > 1 and row.keys() >= self._usual)
        return _LIKELY if is_item and not (is_odd or label.endswith(":")) else _UNLIKELY

    def _judge(self) -> Iterator[float]:
        """After a total, rows with no more than a label and an amount are items only if another total counts them."""
        section, own, before, is_first = list[float](), _Sum(), _Sum(), True
        for at, amount in enumerate([*self._amounts, None]):
            is_row, sums = at < len(self._rows), (own, before.plus(own))
            if is_row and not self._is_sum(at, sums):
                section.append(odds := self._alone(at))
                own = own.plus(_Sum(amount or 0, 1)) if odds > 0 else own
                continue
            is_counted = any(each.equals(amount) for each in sums)
            # A total that counts one more label and amount, such as the freight, is no sign of more items.
            cells = sum(len(self._rows[at - back]) for back, odds in enumerate(reversed(section), 1) if odds > 0)
            if is_first or _SURE in section or own.equals(amount) or (is_counted and cells > 2):
                yield from (_SURE if is_counted and odds > 0 else odds for odds in section)
                before = before.plus(own)
            else:
                yield from (min(odds, _UNLIKELY) for odds in section)
            yield from [_RULED_OUT] * is_row
            section, own, is_first = [], _Sum(), is_first and not own.items

    def _doubted(self, odds: list[float]) -> list[float]:
        """If the table has totals and its items add up to none of them, one may be missing, misread or no item."""
        totals = [amount for amount, each in zip(self._amounts, odds, strict=True) if each == _RULED_OUT and amount]
        every = math.fsum(amount or 0 for amount, each in zip(self._amounts, odds, strict=True) if each > 0)
        is_counted = any(is_close(every, each) for each in totals)
        return odds if is_counted or not totals else [min(each, _UNCOUNTED) for each in odds]
