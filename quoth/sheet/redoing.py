"""After each save of a person's, a run's work is merged again. That must be done before their next save."""

from collections.abc import Callable, Hashable
from typing import Any

from .table import Row, Table


class RowCache:
    """What each step made of each row. Most rows are the same from one save to the next."""

    def __init__(self) -> None:
        self._layout: object = None
        self._results: dict[Hashable, Any] = {}
        self._done: set[Hashable] = set()

    def keep_for(self, *layout: object) -> None:
        """All else that the steps depend on."""
        if layout != self._layout:
            self._layout, self._results, self._done = layout, {}, set()

    def apply(self, table: Table, row: Row, name: Hashable, step: Callable[[Row], None]) -> None:
        """`step` must change nothing when it is taken a second time."""
        before, width = (name, hash(tuple(row.cells))), len(row.cells)
        if (result := self._results.get(before)) is not None:
            table.restore(row, result)
        elif before not in self._done:
            step(row)
            self._done.add(after := (name, hash(tuple(row.cells))))
            if after != before and len(row.cells) == width:
                self._results[before] = table.snapshot(row)
