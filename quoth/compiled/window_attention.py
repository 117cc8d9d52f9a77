"""An encoder's attention, in 16-bit integers, which a CPU multiplies twice as fast as floats.

Every token sees its whole window, so each head of each window can be rounded as one, whatever else is in the pass.
"""

import functools
import itertools
import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor

from .language import F32, I16, I32, I64, Code, Floats, Int, Ints, Pointer, Value
from .layout import HEAD_SIZES, LONGEST_WINDOW, Target
from .maths import add_word_products, exp, inverse, reduce
from .program import Program

_QUERIES = 6  # at a time
_PITCH = LONGEST_WINDOW + 16  # between their scores
_AHEAD = 8  # rows
_MOST = 2**15 - 1


def _whole(floats: Value) -> Value:
    return floats.apply("rint").to(I32)


class _Head:
    """One head of one window. Each 32 bits hold two neighbours along the axis that a product sums over."""

    def __init__(self, code: Code, size: int, target: Target) -> None:
        self._code, self._size, self._target, self._lanes = code, size, target, target.lanes
        self._panel = target.lanes * target.registers // 8  # as many columns as there are registers for
        self._queries, self._keys, self._values = (code.floats(LONGEST_WINDOW * size // 2).of(I32) for _ in range(3))
        self._scores, self._weights = code.floats(_QUERIES * _PITCH), code.floats(_QUERIES * _PITCH // 2).of(I32)

    def _rounding(self, rows: Pointer, pitch: Value, count: Value, most: int) -> tuple[Value, Callable[[Value], Value]]:
        """The unit at which the largest number is `most`, and a way to read a row in that unit."""
        largest = self._code.variable(self._code.constant(F32, 1e-30).spread(self._size))
        for row in self._code.range(0, count):
            for line in range(0, self._size, 16):  # the CPU does not guess so wide a stride
                (rows + (row + _AHEAD) * pitch + line).prefetch()
            largest.set(largest.max((rows + row * pitch).load(self._size).apply("fabs")))
        unit = reduce(largest, Value.max) / most
        factor = inverse(unit)
        return unit, lambda row: _whole((rows + row.min(count - 1) * pitch).load(self._size) * factor)

    def take(self, queries: Pointer, width: Value, count: Value) -> tuple[Value, Value]:
        """Keys and values follow the queries in their rows. Returns the units of scores and of results."""
        code, pairs, panel = self._code, self._size // 2, self._panel
        most = math.isqrt((2**31 - 1) // self._size)  # so that no score overflows
        query_unit, query = self._rounding(queries, width * 3, count, most)
        key_unit, key = self._rounding(queries + width, width * 3, count, most)
        value_unit, value = self._rounding(queries + width * 2, width * 3, count, _MOST)
        for row in code.range(0, count):
            (self._queries + row * pairs).store(query(row).to(I16))
        for row in code.range(0, (count + panel - 1) // panel * panel):
            column, paired = self._keys + row // panel * panel * pairs + row % panel, key(row).to(I16).view(I32, pairs)
            for at in range(pairs):
                (column + at * panel).store(paired[[at]])
        for row in code.range(0, count, 2):
            (self._values + row * pairs).store((value(row) & 0xFFFF) ^ (value(row + 1) << 16))
        return query_unit * key_unit / self._size**0.5, value_unit / _MOST

    def _product(
        self, rows: list[Pointer], matrix: Pointer, pitch: int, breadth: int, steps: Value | int
    ) -> Iterator[tuple[int, int, Value]]:
        """The row, the first column and the sums of each register."""
        code, lanes, columns = self._code, self._lanes, range(0, breadth, self._lanes)
        sums = [[code.variable(code.constant(I32, [0] * lanes)) for _ in columns] for _ in rows]
        for step in code.range(0, steps):
            loaded = [(matrix + step * pitch + at).load(lanes) for at in columns]
            for row, totals in zip(rows, sums, strict=True):
                pair = (row + step).load().spread(lanes)
                for total, vector in zip(totals, loaded, strict=True):
                    total.set(add_word_products(self._target, total, pair, vector))
        for down, totals in enumerate(sums):
            yield from ((down, at, total.to(F32)) for at, total in zip(columns, totals, strict=True))

    def _softmax(self, count: Value) -> None:
        """The weights add up to about `_MOST`, so that no sum of values overflows. The rows go side by side, since
        each step of one waits for the last."""
        code, lanes, rows = self._code, self._lanes, [self._scores + down * _PITCH for down in range(_QUERIES)]
        bests, totals = (
            [code.variable(code.constant(F32, first).spread(lanes)) for _ in rows] for first in (-math.inf, 0)
        )
        for row, best in zip(rows, bests, strict=True):
            (row + count).store(best)
        for at in code.range(0, count, lanes):
            for row, best in zip(rows, bests, strict=True):
                best.set(best.max((row + at).load(lanes)))
        highest = [reduce(best, Value.max) for best in bests]
        for at in code.range(0, count, lanes):
            for row, most, total in zip(rows, highest, totals, strict=True):
                (row + at).store(weight := exp((row + at).load(lanes) - most))
                total.set(total + weight)
        factors = [inverse(reduce(total, Value.__add__)) * _MOST for total in totals]
        for at in code.range(0, count, lanes):
            for down, (row, factor) in enumerate(zip(rows, factors, strict=True)):
                (self._weights.of(I16) + down * _PITCH + at).store(_whole((row + at).load(lanes) * factor).to(I16))

    def attend(self, top: Value, count: Value, units: tuple[Value, Value], results: Pointer, width: Value) -> None:
        """For the queries from `top` on. Past the window's end, the last one is done again."""
        code, size, panel, pairs = self._code, self._size, self._panel, self._size // 2
        rows = [(top + down).min(count - 1) for down in range(_QUERIES)]
        queries = [self._queries + row * pairs for row in rows]
        for left in code.range(0, count, panel):
            for down, at, sums in self._product(queries, self._keys + left * pairs, panel, panel, pairs):
                (self._scores + down * _PITCH + left + at).store(sums * units[0])
        self._softmax(count)
        weights, breadth = [self._weights + down * _PITCH // 2 for down in range(_QUERIES)], min(size, panel)
        for left in code.range(0, size, breadth):
            for down, at, sums in self._product(weights, self._values + left, size, breadth, (count + 1) // 2):
                (results + rows[down] * width + left + at).store(sums * units[1])


def _attend(
    code: Code, qkv: Floats, edges: Ints, windows: Int, heads: Int, results: Floats, *, size: int, target: Target
) -> None:
    head, width = _Head(code, size, target), heads * size
    for task in code.share(heads * windows):
        first, end = ((edges.of(I64) + task % windows + at).load() for at in range(2))
        left, count = task // windows * size, end - first
        units = head.take(qkv + first * width * 3 + left, width, count)
        for top in code.range(0, count, _QUERIES):
            head.attend(top, count, units, results + first * width + left, width)


@functools.cache
def _program(target: Target, size: int) -> Program:
    return Program(_attend, target, size=size)


def attend_in_windows(target: Target, qkv: Tensor, lengths: list[int]) -> Tensor:
    """Takes (rows, 3, heads, size), with one window's rows after another's. Returns (rows, heads * size)."""
    rows, three, heads, size = qkv.shape
    assert qkv.is_contiguous() and qkv.dtype is torch.float32 and three == 3 and size in HEAD_SIZES
    assert sum(lengths) == rows and 0 < min(lengths) <= max(lengths) <= LONGEST_WINDOW
    edges, results = torch.tensor([0, *itertools.accumulate(lengths)]), qkv.new_empty(rows, heads * size)
    _program(target, size)(qkv, edges, len(lengths), heads, results)
    return results
