"""Layer norm, in place. torch's writes a copy, which takes a twentieth of an encoder's pass."""

import functools

import torch
from torch import Tensor

from .language import F32, I32, Code, Float, Floats, Int, Value
from .layout import BLOCK, Target
from .maths import inverse, reduce
from .program import Program


def _normalize(
    code: Code, rows: Floats, count: Int, width: Int, norm: Floats, epsilon: Float, *, target: Target
) -> None:
    size = width.to(I32).to(F32)
    for row in (rows + index * width for index in code.share(count)):
        total, squares = (code.variable(code.constant(F32, 0).spread(BLOCK)) for _ in range(2))
        for at in code.range(0, width, BLOCK):
            total.set(total + (row + at).load(BLOCK))
        mean = reduce(total, Value.__add__) / size
        for at in code.range(0, width, BLOCK):
            centred = (row + at).load(BLOCK) - mean
            squares.set(centred.apply("fma", centred, squares))
        factor = inverse((reduce(squares, Value.__add__) / size + epsilon).apply("sqrt"))
        for at in code.range(0, width, BLOCK):
            gain, bias = (norm + at).load(BLOCK), (norm + width + at).load(BLOCK)
            (row + at).store((((row + at).load(BLOCK) - mean) * factor).apply("fma", gain, bias))


@functools.cache
def _program(target: Target) -> Program:
    return Program(_normalize, target)


def normalize(target: Target, rows: Tensor, norm: Tensor, epsilon: float) -> Tensor:
    """`norm` has a row of gains and one of biases."""
    count, width = rows.shape
    assert norm.shape == (2, width) and width % BLOCK == 0
    assert all(each.is_contiguous() and each.dtype is torch.float32 for each in (rows, norm))
    _program(target)(rows, count, width, norm, epsilon)
    return rows
