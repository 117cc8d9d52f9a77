"""Which rows of a table are items, and not its subtotals, its totals or its notes."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence

import regex

from .cells import Values, is_number, money_columns
from .grid import Grid, Row
from .vocabulary import is_of_the_totals, names_a_sum, role_of

_DECIMALS = regex.compile(r"[.,]\d|\p{Sc}")
_SURE, _LIKELY, _UNLIKELY, _RULED_OUT = 4.0, 2.0, -2.0, -4.0  # log odds


def label_of(row: Row) -> str:
    return " ".join(cell.text for cell in row.values() if not cell.is_figure)


def is_close(one: float, other: float) -> bool:
    return math.isclose(one, other, abs_tol=0.0151)


def _key_column(rows: Sequence[Row]) -> int | None:
    """The last column of amounts, or else of figures, that many rows have."""
    counts = Counter(at for row in rows for at, cell in row.items() if is_number(cell))
    return max(money_columns(rows) or (at for at in counts if 2 * counts[at] >= max(counts.values())), default=None)


class Items:
    """`odds` has the log odds that each row is one."""

    def __init__(self, grid: Grid, values: Values) -> None:
        self._rows, self._key = grid.rows, _key_column(grid.rows)
        self._amounts = [values.number(row.get(self._key)) if self._key is not None else None for row in grid.rows]
        self._labels = [label_of(row) for row in grid.rows]
        plain = [row for row, label in zip(grid.rows, self._labels, strict=True) if not is_of_the_totals(label)]
        keyed = [row for row in plain if self._key in row] or plain
        widest = sorted(keyed, key=len)[len(keyed) // 2 :]
        filled = Counter(at for row in widest for at in row)
        self._usual = {at for at, count in filled.items() if 2 * count > len(widest)}
        self._of_figures = {
            at for at in self._usual if 2 * sum(at in r and r[at].is_figure for r in widest) > len(widest)
        }
        self._has_decimals = not grid.is_stated and self._key in money_columns(grid.rows)
        self._is_headed = len({*map(role_of, grid.headers)} - {None}) > 1
        self._worded = {at for row in widest for at, cell in row.items() if not cell.is_figure}
        self.odds = list(self._judge())

    def grouped(self) -> list[Row]:
        """The rows. A column that no item fills is filled from the line that heads its group."""
        own = {at for row, odds in zip(self._rows, self.odds, strict=True) if odds > 0 for at in row}
        rows, heading = list[Row](), Row()
        for row, odds in zip(self._rows, self.odds, strict=True):
            if odds == _UNLIKELY and self._key not in row:
                heading |= {at: cell for at, cell in row.items() if at not in own and not cell.is_figure}
            rows.append(dict(sorted((heading | row).items())) if odds > 0 else row)
        return rows

    def _is_full(self, row: Row) -> bool:
        """A total has a label and an amount too, so that only more than those tell."""
        figures = sum(row[at].is_figure for at in self._of_figures & row.keys())
        has_figures = figures >= 0.7 * len(self._of_figures) and (figures > 1 or len(self._usual) > 3)
        return has_figures and len(self._usual & row.keys()) >= max(3, 0.7 * len(self._usual))

    def _is_sum(self, at: int, sums: Sequence[tuple[float, int]]) -> bool:
        label, amount = self._labels[at], self._amounts[at]
        counts = [count for total, count in sums if amount is not None and count and is_close(total, amount)]
        if self._is_full(self._rows[at]):
            return names_a_sum(label) and (is_of_the_totals(label) or max(counts, default=0) > 1)
        is_bare = not label and len(self._rows[at]) < len(self._usual)
        return (
            is_of_the_totals(label)
            or (names_a_sum(label) and (bool(counts) or label.endswith(":")))
            or (is_bare and bool(counts))
        )

    def _alone(self, at: int) -> float:
        row, label = self._rows[at], self._labels[at]
        is_odd = self._has_decimals and not (self._key in row and _DECIMALS.search(row[self._key].text))
        if self._is_full(row) and (self._is_headed or not is_odd):
            return _SURE
        if is_odd and (self._key in row or not self._is_headed):
            return _UNLIKELY  # such as the number of a page
        if self._key is None:
            return _LIKELY if len(row) >= min(2, len(self._usual)) else _UNLIKELY
        is_named = bool(label) and not self._worded.isdisjoint(row) and not label.endswith(":")
        is_usual = row.keys() >= self._usual and len(row) > 1 and not label.endswith(":")
        has_amount = self._amounts[at] is not None
        has_figures = sum(row[at].is_figure for at in self._of_figures & row.keys()) >= max(
            1, len(self._of_figures) - 2
        )
        is_unpriced = (
            has_figures and len(self._usual & row.keys()) >= max(2, len(self._usual) - 2) and self._key not in row
        )
        return _LIKELY if is_usual or (is_named and (has_amount or is_unpriced)) else _UNLIKELY

    def _judge(self) -> Iterator[float]:
        """After a total, rows with no more than a label and an amount are items only if another total counts them."""
        run, own, count = list[tuple[int, float]](), 0.0, 0
        before, counted, is_first = 0.0, 0, True
        for at in range(len(self._rows) + 1):
            sums = (own, count), (before + own, counted + count)
            if at < len(self._rows) and not self._is_sum(at, sums):
                run.append((at, odds := self._alone(at)))
                own, count = own + (self._amounts[at] or 0) * (odds > 0), count + (odds > 0)
                continue
            amount = self._amounts[at] if at < len(self._rows) else None
            is_counted = amount is not None and any(is_close(total, amount) for total, _ in sums)
            # A total that counts one row more, such as the freight, is no sign of more items.
            is_section = (is_counted and (count > 1 or is_close(own, amount or 0))) or any(o == _SURE for _, o in run)
            are_items = is_first or is_section
            yield from (
                min(odds, _UNLIKELY) if not are_items else _SURE if is_counted and odds > 0 else odds for _, odds in run
            )
            if at < len(self._rows):
                yield _RULED_OUT
            before, counted = before + own * are_items, counted + count * are_items
            run, own, count, is_first = [], 0.0, 0, is_first and not count
