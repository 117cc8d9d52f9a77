"""Frozen linear layers that multiply in 8-bit, forward and backward. On a CPU they are most of tuning's work."""

import functools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn

from ..model.int8 import ObservedLinear
from ..model.kernels import Kernel

Product = Callable[[Tensor], Tensor]


class _Quantizing:
    """Its first input is the sample from which it works out its smoothing."""

    def __init__(self, weight: Tensor, bias: Tensor | None, kernel: Kernel) -> None:
        shape = len(weight), weight.shape[1]
        self._observed = observed = ObservedLinear(lambda: [weight], shape, bias)
        self._quantized = functools.cache(
            lambda: kernel.linear(shape, observed.rounded(reduce_range=kernel.reduce_range))
        )

    def __call__(self, rows: Tensor) -> Tensor:
        layer = self._quantized() if len(self._observed.smoothing) else self._observed
        return layer.forward(rows.float()).to(rows.dtype)


class _Frozen(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, ahead: Product, back: Product) -> Tensor:
        context.back = back
        return ahead(inputs)

    @staticmethod
    def backward(context: Any, *gradients: Tensor) -> tuple[Tensor, None, None]:
        return context.back(gradients[0]), None, None


def multiply_in_8_bit(layer: nn.Linear, kernel: Kernel) -> None:
    """The float weights stay, for the LoRA to be merged into."""
    weight = layer.weight.detach()
    ahead, back = _Quantizing(weight, layer.bias, kernel), _Quantizing(weight.T, None, kernel)
    layer.forward = lambda inputs: _Frozen.apply(inputs, ahead, back)  # type: ignore[assignment, method-assign]
