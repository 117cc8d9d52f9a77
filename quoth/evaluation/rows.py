"""Labelled rows, and how many of their cells a table has right."""

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import regex
from scipy.optimize import linear_sum_assignment

from ..results import Answer, Value
from ..values.equality import comparable, essence

_REACH = 60  # rows, from where a labelled row should stand to where it is looked for


class CellLabel(NamedTuple):
    text: str
    meanings: frozenset[Hashable] = frozenset()  # of a typed column: all that the text may mean

    def is_in(self, text: str, value: Value) -> bool:
        """Text is right if it holds the label as whole words, since labels often leave a description's end out."""
        if self.meanings:
            return value is not None and comparable(value) in self.meanings
        words = [essence(each) for each in regex.findall(r"[\p{L}\p{N}]+(?:[.,]\d+)*", text)]
        edges, joined, wanted = (
            set(itertools.accumulate(map(len, words), initial=0)),
            "".join(words),
            essence(self.text),
        )
        return essence(text) == wanted or any(
            joined.startswith(wanted, at) and at + len(wanted) in edges for at in edges
        )


RowLabel = Mapping[str, CellLabel]  # without its empty cells


def matched(
    labels: Sequence[RowLabel], count: int, agreement: Callable[[RowLabel, int], int]
) -> dict[int, tuple[int, int]]:
    """Pairs labels with some of `count` rows, so that most cells agree. For each row: its label, and how many."""
    agreeing = np.zeros((len(labels), count), np.int16)
    for at, label in enumerate(labels):
        middle = at * count // len(labels)
        for row in range(max(0, middle - _REACH), min(count, middle + _REACH)):
            agreeing[at, row] = agreement(label, row)
    pairs = zip(*linear_sum_assignment(agreeing, maximize=True), strict=True)
    return {int(row): (int(at), int(agreeing[at, row])) for at, row in pairs if agreeing[at, row]}


def cell_counts(rows: Sequence[Mapping[str, Answer]], labels: Sequence[RowLabel]) -> tuple[int, int, int]:
    """How many cells are right, were given, and are wanted."""

    def agreement(label: RowLabel, at: int) -> int:
        cells = ((rows[at][name], each) for name, each in label.items())
        return sum(each.is_in(str(cell.value or cell.answer), cell.value) for cell, each in cells if cell.answer)

    right = sum(count for _, count in matched(labels, len(rows), agreement).values())
    return right, sum(bool(cell.answer) for row in rows for cell in row.values()), sum(map(len, labels))
