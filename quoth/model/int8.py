"""An 8-bit linear layer that keeps a model's quality.

A few channels of a language model are hundreds of times larger than the rest, and would take all
8 bits for themselves. Two changes that cancel out in the product tame them. Each channel is scaled
so that inputs and weights share the burden, and blocks of channels are mixed by a Hadamard matrix.
Inputs are then rounded row by row, so one token never changes another's result.
"""

import functools
import math
from collections.abc import Callable, Iterator

import torch
from torch import Tensor, nn
from transformers.pytorch_utils import Conv1D

from .kernels import Kernel, Product, float_product

# What a model reads once while it loads, to show which channels run large. Variety matters, not meaning.
SAMPLE_TEXT = (
    "The old harbour bridge, opened in 1932, carries 4,500 cars a day.\n"
    'Question: Who built it?\nAnswer: Nobody knows; see "notes" (p. 7).\n'
    "def f(x): return x + 1\nDas Wetter ist sch\u00f6n. \u4eca\u5929\u5f88\u597d\u3002"
)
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


class Int8Linear(nn.Module):
    """Its first call runs in float, and quantizes the weights to suit the input that it saw."""

    def __init__(self, read: Callable[[], list[Tensor]], bias: Tensor | None, kernel: Kernel) -> None:
        """`read` gives the weights of one layer, or of several that share an input, one row for each output."""
        super().__init__()
        self._read: Callable[[], list[Tensor]] | None = read
        self._kernel = kernel
        self.bias = None if bias is None else bias.detach().float().clone()
        self._product: Product
        self._smoothing: Tensor
        self.weight = torch.empty(0)  # some models ask a layer's weight for its dtype
        self.weight_bytes = 0

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, inputs.shape[-1])
        outputs = self.project(rows) if len(rows) else torch.empty(0, self.out_features)
        return outputs.view(*inputs.shape[:-1], outputs.shape[-1])

    def project(self, rows: Tensor) -> Tensor:
        outputs, scale = self.unscaled(rows)
        return outputs.mul_(scale) if self.bias is None else outputs.mul_(scale).add_(self.bias)

    def unscaled(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        """The product without the bias, and the factor that each of its rows still needs.

        A caller can often fold that factor into its own next step, and save a pass over the outputs.
        """
        if self._read is not None:
            return self.quantize(rows.float()), torch.ones(len(rows), 1)
        rotated = self._rotate(rows * self._smoothing)
        scale = torch.addcmul(_LEAST_SCALE, _largest(rotated), _UNIT)
        return self._product(rotated, scale), scale

    def absorb(self, gain: Tensor) -> None:
        """From now on, multiplies its inputs by `gain` first, at no cost."""
        self._smoothing = self._smoothing * gain

    def _rotate(self, rows: Tensor) -> Tensor:
        shape = rows.shape
        blocks = rows.reshape(-1, self._block)
        # For a handful of blocks MKL sums in another order, so a narrow row alone would differ from one in a batch.
        return float_product(blocks, self._hadamard, many=shape[0] > _FEW_ROWS or shape[1] < _NARROW).view(shape)

    def quantize(self, sample: Tensor | None = None) -> Tensor:
        """Returns the sample's exact product. Works on a few rows at a time: no float copy of the layer exists."""
        assert self._read is not None
        parts, self._read = self._read(), None

        def blocks() -> Iterator[Tensor]:
            return (block.float().contiguous() for part in parts for block in part.split(_ROWS_AT_ONCE))

        width = parts[0].shape[1]
        sample = torch.ones(1, width) if sample is None else sample
        outputs, squares = [], torch.zeros(width)
        for block in blocks():
            outputs.append(float_product(sample, block, many=True))
            squares += (block * block).sum(0)
        inputs_size, weights_size = sample.square().mean(0).sqrt(), squares.sqrt()
        # The floors allow for channels that the sample happened to leave quiet.
        inputs_size += inputs_size.median() / 2 + inputs_size.mean() / 1000 + 1e-12
        weights_size += weights_size.mean() / 20 + 1e-12
        self._smoothing = (weights_size / inputs_size).sqrt()
        self._block = math.gcd(width, _BLOCK)
        self._hadamard = _hadamard(self._block)
        rounded = [_round_rows(self._rotate(block / self._smoothing), self._kernel.reduce_range) for block in blocks()]
        weights, scales = (torch.cat(column) for column in zip(*rounded, strict=True))
        del rounded
        self._product = self._kernel.pack(weights, scales)
        self.out_features = len(weights)
        self.weight_bytes = weights.nbytes + scales.nbytes + self._smoothing.nbytes
        return torch.cat(outputs, dim=1)


def quantize_layers(model: nn.Module, kernel: Kernel, read_sample: Callable[[], object]) -> None:
    """Swaps a model's linear layers for 8-bit ones, and leaves the rest in float32."""
    swapped = []
    for parent in list(model.modules()):
        for name, layer in list(parent.named_children()):
            if type(layer) not in (nn.Linear, Conv1D):
                continue
            weight = layer.get_parameter("weight").detach()
            weight = weight.T if isinstance(layer, Conv1D) else weight
            if len(weight) >= 16:  # smaller ones are routers and answer heads: no gain, and touchy
                swapped.append(Int8Linear(functools.partial(list, [weight]), getattr(layer, "bias", None), kernel))
                setattr(parent, name, swapped[-1])
    model.float()
    with torch.no_grad():
        read_sample()
        for layer in swapped:
            if not layer.weight_bytes:  # an expert that the sample never reached
                layer.quantize()


def weight_bytes(model: nn.Module) -> int:
    packed = sum(layer.weight_bytes for layer in model.modules() if isinstance(layer, Int8Linear))
    return packed + sum(parameter.nbytes for parameter in model.parameters())
