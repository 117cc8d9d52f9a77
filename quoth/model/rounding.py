"""W8A8: 8-bit weights and activations that keep a model's quality.

A few channels of a language model are hundreds of times larger than the rest, and would take all
8 bits for themselves. Two changes that cancel out in the product tame them: smoothing (SmoothQuant)
shares the burden between inputs and weights, and a Hadamard rotation (QuaRot) spreads it over blocks
of channels. Inputs then get a per-token scale, so one token never changes another's result.
"""

import functools
import math
from collections.abc import Iterable

import torch
from torch import Tensor
from torch.nn.functional import pad

from ..compiled.layout import BLOCK, PANEL, Rounded
from .cpu import zeros_off_the_heap
from .linear import float_product

FEW_ROWS, _NARROW = 32, 960


@functools.cache
def _hadamard() -> Tensor:
    matrix = torch.ones(1, 1)
    while len(matrix) < BLOCK:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    return matrix / math.sqrt(BLOCK)


def padded(values: Tensor, filling: float = 0) -> Tensor:
    """To whole blocks, along the last axis."""
    spare = -values.shape[-1] % BLOCK
    return pad(values, (0, spare), value=filling) if spare else values


def rotate(rows: Tensor) -> Tensor:
    count, width = rows.shape
    # For a handful of blocks MKL sums in another order, so a narrow row alone would differ from one in a batch.
    many = count > FEW_ROWS or width < _NARROW
    return float_product(rows.reshape(-1, BLOCK), _hadamard(), many=many).view(count, width)


def _scales(weights: Tensor, reduce_range: bool) -> Tensor:
    largest = weights.abs().amax(1)
    if reduce_range:  # rounding can add 1 to a pair
        largest = torch.maximum(largest, (weights[:, ::2] + weights[:, 1::2]).abs_().amax(1))
    return (largest / 127).clamp_min(1e-30)


def round_layer(
    blocks: Iterable[Tensor], outputs: int, smoothing: Tensor, *, reduce_range: bool, gain: Tensor | float = 1
) -> Rounded:
    """Takes the weights a few rows at a time. `gain` multiplies the input. The bias is left at zero."""
    # Random signs keep a constant block from landing on one channel.
    signs = torch.randint(2, (BLOCK,), generator=torch.Generator().manual_seed(0)) * 2 - 1
    smoothing = smoothing * signs[torch.arange(len(smoothing)) % BLOCK]
    scales, width, done = padded(torch.ones(outputs), 1), len(padded(smoothing)), 0
    offsets, weights = torch.zeros_like(scales).int(), zeros_off_the_heap((len(scales), width), torch.int8)
    for block in blocks:
        rows, done = slice(done, done + len(block)), done + len(block)
        rotated = rotate(padded(block / smoothing))
        scales[rows] = _scales(rotated, reduce_range)
        weights[rows] = rotated.div_(scales[rows, None]).round_()
        offsets[rows] = rotated.sum(1).int() * -128
    for fours in weights.view(torch.int32).unflatten(0, (-1, PANEL)).split(PANEL):
        fours.copy_(fours.clone().mT.reshape(fours.shape))
    panels = weights.view(-1, width // 4, PANEL, 4)
    return Rounded(padded(smoothing * gain), panels, offsets, scales, torch.zeros_like(scales))
