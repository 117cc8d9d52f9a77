"""W8A8 linear layers: 8-bit weights and activations that keep a model's quality.

A few channels of a language model are hundreds of times larger than the rest, and would take all
8 bits for themselves. Two changes that cancel out in the product tame them: smoothing (SmoothQuant)
shares the burden between inputs and weights, and a Hadamard rotation (QuaRot) spreads it over blocks
of channels. Inputs then get a per-token scale, so one token never changes another's result.
"""

import functools
import math
from collections.abc import Callable, Iterator
from typing import Any

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from .experts import Experts, is_stacked
from .kernels import Kernel, float_product

_BLOCK = 64
_FEW_ROWS, _NARROW = 32, 960
_ROWS_AT_ONCE = 256
_UNIT = torch.tensor(1 / 127)
_LEAST_SCALE = torch.tensor(1e-30)


@functools.cache
def _hadamard(size: int) -> Tensor:
    """An orthogonal Hadamard matrix. Random signs keep a constant block from landing on one channel."""
    matrix = torch.ones(1, 1)
    while len(matrix) < size:
        matrix = torch.kron(torch.tensor([[1.0, 1.0], [1.0, -1.0]]), matrix)
    signs = torch.randint(2, (size, 1), generator=torch.Generator().manual_seed(0)) * 2 - 1
    return matrix * signs.T / math.sqrt(size)


def _rotate(rows: Tensor) -> Tensor:
    (count, width), block = rows.shape, math.gcd(rows.shape[1], _BLOCK)
    # For a handful of blocks MKL sums in another order, so a narrow row alone would differ from one in a batch.
    many = count > _FEW_ROWS or width < _NARROW
    return float_product(rows.reshape(-1, block), _hadamard(block), many=many).view(count, width)


def _largest(rows: Tensor) -> Tensor:
    """For a few rows the number of calls counts. For many, it is the memory that a copy would take."""
    if len(rows) <= _FEW_ROWS:
        return rows.abs().amax(1, keepdim=True)
    return torch.maximum(rows.amax(1, keepdim=True), rows.amin(1, keepdim=True).neg_())


def _round_rows(weights: Tensor, reduce_range: bool) -> tuple[Tensor, Tensor]:
    scales = weights.abs().amax(1) / 127
    if reduce_range and weights.shape[1] > 1:
        pairs = weights[:, :-1:2] + weights[:, 1::2]
        scales = torch.maximum(scales, pairs.abs().amax(1) / 127)  # rounding can add 1 to a pair
    scales = scales.clamp_min(1e-30)
    return (weights / scales[:, None]).round_().to(torch.int8), scales


class Linear(nn.Module):
    def __init__(self, shape: tuple[int, int], bias: Tensor | None) -> None:
        super().__init__()
        self.out_features, self.in_features = shape
        self.bias = None if bias is None else bias.detach().float().clone()
        self.weight = torch.empty(0)  # some models ask a layer's weight for its dtype

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, self.in_features)
        outputs = Tensor.mul_(*self.unscaled(rows)) if len(rows) else torch.empty(0, self.out_features)
        return (outputs if self.bias is None else outputs.add_(self.bias)).view(*inputs.shape[:-1], self.out_features)

    def unscaled(self, rows: Tensor, factor: Tensor | None = None) -> tuple[Tensor, Tensor]:
        """The product of `rows * factor` without the bias, and the scale that each of its rows still needs.

        A caller can often fold that scale into its own next step, and save a pass over the outputs.
        """
        raise NotImplementedError


class ObservedLinear(Linear):
    """A float layer that works out its smoothing from the first input that it sees."""

    def __init__(
        self, read: Callable[[], list[Tensor]], shape: tuple[int, int], bias: Tensor | None, gain: Tensor | float = 1
    ) -> None:
        """`read` gives the weights of one layer, or of several that share an input. `gain` multiplies the input."""
        super().__init__(shape, bias)
        self._read, self.gain = read, gain
        self.smoothing = torch.empty(0)

    def blocks(self) -> Iterator[Tensor]:
        """A few rows at a time, so that no float copy of the layer exists."""
        return (block.float().contiguous() for part in self._read() for block in part.split(_ROWS_AT_ONCE))

    def unscaled(self, rows: Tensor, factor: Tensor | None = None) -> tuple[Tensor, Tensor]:
        rows = (rows if factor is None else rows * factor).float() * self.gain
        outputs, squares = [], torch.zeros(self.in_features)
        for block in self.blocks():
            outputs.append(float_product(rows, block, many=True))
            squares += 0 if len(self.smoothing) else (block * block).sum(0)
        if not len(self.smoothing):
            inputs_size, weights_size = rows.square().mean(0).sqrt(), squares.sqrt()
            # The floors allow for channels that the sample happened to leave quiet.
            inputs_size += inputs_size.median() / 2 + inputs_size.mean() / 1000 + 1e-12
            weights_size += weights_size.mean() / 20 + 1e-12
            self.smoothing = (weights_size / inputs_size).sqrt()
        return torch.cat(outputs, dim=1), torch.ones(len(rows), 1)


class Int8Linear(Linear):
    def __init__(self, source: ObservedLinear, kernel: Kernel) -> None:
        super().__init__((source.out_features, source.in_features), source.bias)
        if not len(source.smoothing):  # an expert that the sample never reached
            source(torch.ones(source.in_features))
        rounded = (_round_rows(_rotate(block / source.smoothing), kernel.reduce_range) for block in source.blocks())
        weights, scales = map(torch.cat, zip(*rounded, strict=True))
        self._product, self._smoothing = kernel.pack(weights, scales), source.smoothing * source.gain
        self.weight_bytes = weights.nbytes + scales.nbytes + self._smoothing.nbytes

    def unscaled(self, rows: Tensor, factor: Tensor | None = None) -> tuple[Tensor, Tensor]:
        rotated = _rotate(rows * self._smoothing)
        scale = torch.addcmul(_LEAST_SCALE, _largest(rotated), _UNIT)
        # Each row is rounded to its own scale, so its factor can wait until after the product.
        return self._product(rotated, scale), scale if factor is None else scale.mul_(factor)


class _StandIn(ObservedLinear):
    """In the place of a model's own layer, whose weights the model may read rather than call it."""

    def __init__(self, layer: nn.Module) -> None:
        weight = layer.get_parameter("weight").detach()
        weight = weight.T if isinstance(layer, Conv1D) else weight
        super().__init__(lambda: [weight], (len(weight), weight.shape[1]), getattr(layer, "bias", None))
        self.original, self.was_read = lambda: layer, False
        del self.weight

    def __getattr__(self, name: str) -> Any:
        if name != "weight":
            return super().__getattr__(name)
        self.was_read = True
        return self.original().get_parameter("weight").detach().float()


def _observed(name: str, layer: nn.Module) -> nn.Module:
    if is_stacked(layer):
        return Experts(layer, lambda weight: ObservedLinear(lambda: [weight], (len(weight), weight.shape[1]), None))
    if type(layer).__name__ not in ("Linear", "Conv1D", "FalconLinear") or name in ("gate", "router"):
        return layer
    # A router or an answer head would gain nothing, and is touchy.
    return stand_in if (stand_in := _StandIn(layer)).out_features >= 16 else layer


def _swap(model: nn.Module, replacement: Callable[[str, nn.Module], nn.Module]) -> None:
    for name, child in model.named_children():
        _swap(child, replacement)
        if (new := replacement(name, child)) is not child:
            setattr(model, name, new)


def observe(model: nn.Module) -> None:
    """Prepares a model's linear layers to see a sample, and makes the rest float32."""
    _swap(model, _observed)
    model.float()


def quantize(model: nn.Module, kernel: Kernel) -> None:
    """Swaps the layers that have seen a sample for 8-bit ones."""

    def quantized(_name: str, layer: nn.Module) -> nn.Module:
        if isinstance(layer, _StandIn) and layer.was_read and not len(layer.smoothing):
            return layer.original().float()
        return Int8Linear(layer, kernel) if isinstance(layer, ObservedLinear) else layer

    _swap(model, quantized)


def weight_bytes(model: nn.Module) -> int:
    packed = sum(layer.weight_bytes for layer in model.modules() if isinstance(layer, Int8Linear))
    return packed + sum(parameter.nbytes for parameter in model.parameters())
