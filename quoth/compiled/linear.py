"""A whole 8-bit linear layer in one call: activation or norm, smoothing, rotation, rounding, product and residual.

Its sums are integers, so a row's result is the same to the bit in any batch, on any number of threads.
"""

import functools

import torch
from torch import Tensor

from .language import F32, I8, I32, Bytes, Code, Float, Floats, Int, Ints, Pointer, Value
from .layout import BLOCK, PANEL, Before, Rounded, Target
from .maths import add_byte_products, gelu, inverse, reduce, silu
from .program import Program

_ROWS_IN_A_TASK = 96
_LINE = 64
_AHEAD = 256  # how far before their use a few rows fetch their weights, in fours


def _hadamard(block: Value) -> Value:
    """The fast Walsh-Hadamard transform, not normalized."""
    for bit in (1 << power for power in range(BLOCK.bit_length() - 1)):
        signs, partners = [-1 if at & bit else 1 for at in range(BLOCK)], [at ^ bit for at in range(BLOCK)]
        block = block.apply("fma", signs, block[partners])
    return block


def _round_row(
    code: Code,
    row: Pointer,
    width: Value,
    before: Value,
    epsilon: Value,
    smoothing: Pointer,
    work: Pointer,
    to: Pointer,
) -> None:
    """Writes the row as bytes, with 128 for zero, and after them their scale."""
    squares, largest = (code.variable(code.constant(F32, 0).spread(BLOCK)) for _ in range(2))
    for at in code.range(0, width, BLOCK):
        block = code.variable((row + at).load(BLOCK))
        with code.when(before.equals(Before.SWIGLU)):
            block.set(silu(block) * (row + width + at).load(BLOCK))
        with code.when(before.equals(Before.GELU)):
            block.set(gelu(block))
        squares.set(block.apply("fma", block, squares))
        rotated = _hadamard(block * (smoothing + at).load(BLOCK))
        largest.set(largest.max(rotated.apply("fabs")))
        (work + at).store(rotated)
    unit = reduce(largest, Value.max) / 127 + 1e-30
    for at in code.range(0, width, BLOCK):
        (to + at).store(((work + at).load(BLOCK) * inverse(unit)).apply("rint").to(I32).to(I8) ^ -128)
    total = reduce(squares, Value.__add__)
    norm = (total / width.to(I32).to(F32) + epsilon).apply("sqrt")
    # Rounding would hide a NaN. This carries it on, to be reported.
    scale = before.equals(Before.RMS_NORM).choose(unit / norm, unit) / BLOCK**0.5 + total * 0
    (to + width).store(scale)


def _linear(
    code: Code,
    rows: Floats,
    count: Int,
    before: Int,
    epsilon: Float,
    rounded: Bytes,
    results: Floats,
    adds: Int,
    width: Int,
    outputs: Int,
    smoothing: Floats,
    weights: Ints,
    offsets: Ints,
    scales: Floats,
    bias: Floats,
    *,
    target: Target,
) -> None:
    lanes, pitch, work = target.lanes, width + _LINE, code.floats(width)
    row_pitch = before.equals(Before.SWIGLU).choose(width * 2, width)
    for row in code.share(count):
        _round_row(code, rows + row * row_pitch, width, before, epsilon, smoothing, work, rounded + row * pitch)
    code.wait_for_all_threads()

    def tile(top: Value, height: int, left: Value, breadth: int, ahead: Pointer) -> None:
        """As many sums as there are registers for."""
        inputs, columns = [rounded + (top + down) * pitch for down in range(height)], range(0, breadth, lanes)
        panels = [weights + (left + at // PANEL * PANEL) * (width // 4) + at % PANEL for at in columns]
        sums = [[code.variable((offsets + left + at).load(lanes)) for at in columns] for _ in inputs]
        for step in code.range(0, width // 4):
            loaded = [(panel + step * PANEL).load(lanes) for panel in panels]
            for panel in panels[:: PANEL // lanes] if height < 4 else ():
                (panel + step * PANEL + _AHEAD).prefetch()
            if height > 1:
                (ahead + step * PANEL).prefetch()
            for source, totals in zip(inputs, sums, strict=True):
                four = (source.of(I32) + step).load().spread(lanes)
                for total, signed in zip(totals, loaded, strict=True):
                    total.set(add_byte_products(target, total, four, signed))
        for down, (source, totals) in enumerate(zip(inputs, sums, strict=True)):
            for at, total in zip(columns, totals, strict=True):
                scale = (scales + left + at).load(lanes) * (source + width).of(F32).load()
                result = total.to(F32).apply("fma", scale, (bias + left + at).load(lanes))
                place = results + (top + down) * outputs + left + at
                place.store(adds.equals(1).choose(place.load(lanes) + result, result))

    shapes = [(6, 64), (3, 64), (1, 64)] if target.registers == 32 else [(4, 16), (2, 32), (1, 32)]
    bands = (count + _ROWS_IN_A_TASK - 1) // _ROWS_IN_A_TASK
    for task in code.share(outputs // BLOCK * bands):
        block, first = task // bands * BLOCK, code.variable(task % bands * _ROWS_IN_A_TASK)
        last, fetched = count.min(first + _ROWS_IN_A_TASK), code.variable(code.integer(0))
        for height, breadth in shapes:
            end = last - (last - first) % height
            for left in code.range(block, block + BLOCK, breadth):
                for top in code.range(first, end, height):
                    # Meanwhile the next block's weights come from memory, a panel with each tile.
                    tile(top, height, left, breadth, weights + (block + BLOCK + fetched) * (width // 4))
                    fetched.set((fetched + PANEL).min(BLOCK - PANEL))
            first.set(end)


@functools.cache
def _program(target: Target) -> Program:
    return Program(_linear, target)


class Layer:
    def __init__(self, target: Target, rounded: Rounded) -> None:
        """The tensors are used where they lie."""
        self._width, self._outputs = width, outputs = len(rounded.smoothing), len(rounded.scales)
        assert [each.nbytes for each in rounded] == [4 * width, width * outputs, *[4 * outputs] * 3]
        assert width % BLOCK == outputs % BLOCK == 0 and all(each.is_contiguous() for each in rounded)
        self._run, self._rounded = _program(target), rounded
        self._arguments = width, outputs, *(each.data_ptr() for each in rounded)

    def __call__(self, rows: Tensor, before: Before, epsilon: float, add_to: Tensor | None) -> Tensor:
        rows, (count, width) = rows.float().contiguous(), rows.shape
        results = rows.new_empty(count, self._outputs) if add_to is None else add_to
        assert width == self._width * (2 if before is Before.SWIGLU else 1) and rows.is_cpu
        assert results.shape == (count, self._outputs) and results.dtype is rows.dtype and results.is_contiguous()
        rounded = torch.empty(count * (self._width + _LINE), dtype=torch.uint8)
        self._run(rows, count, before, epsilon, rounded, results, add_to is not None, *self._arguments)
        return results
