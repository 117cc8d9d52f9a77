"""What Quoth's linear layers have in common, whether they multiply in float or in 8-bit."""

import torch
from torch import Tensor, nn
from torch.nn.functional import gelu, silu

from ..compiled.layout import Before

_ONEDNN_LINEAR = getattr(torch.ops.mkldnn, "_linear_pointwise", None) if torch.backends.mkldnn.is_available() else None


def float_product(rows: Tensor, weights: Tensor, *, many: bool) -> Tensor:
    """`rows @ weights.T`. On AMD, oneDNN does many rows about three times as fast as torch's default, MKL."""
    if many and _ONEDNN_LINEAR is not None:
        product: Tensor = _ONEDNN_LINEAR(rows, weights, None, "none", [], "")
        return product
    return torch.nn.functional.linear(rows, weights)


class Linear(nn.Module):
    weight_bytes = 0  # beside its parameters

    def __init__(self, shape: tuple[int, int], bias: Tensor | None) -> None:
        super().__init__()
        self.out_features, self.in_features = shape
        self.bias = None if bias is None else bias.detach().float().clone()
        self.weight = torch.empty(0)  # some models ask a layer's weight for its dtype

    def forward(self, inputs: Tensor) -> Tensor:
        rows = inputs.reshape(-1, self.in_features)
        outputs = self.project(rows) if len(rows) else torch.empty(0, self.out_features)
        return outputs.view(*inputs.shape[:-1], self.out_features)

    def project(
        self, rows: Tensor, before: Before = Before.NOTHING, epsilon: float = 0, add_to: Tensor | None = None
    ) -> Tensor:
        """The layer with its neighbours: a norm or an activation, which may overwrite `rows`, and a residual."""
        factor = None
        if before is Before.RMS_NORM:
            factor = torch.linalg.vector_norm(rows, 2, 1, True).square_().div_(rows.shape[1]).add_(epsilon).rsqrt_()
        elif before is Before.SWIGLU:
            gate, up = rows.chunk(2, dim=1)
            rows = silu(gate, inplace=True).mul_(up)
        elif before is Before.GELU:
            rows = gelu(rows)
        product, scale = self.unscaled(rows, factor)
        outputs = product.mul_(scale) if add_to is None else add_to.addcmul_(product, scale)
        return outputs if self.bias is None else outputs.add_(self.bias)

    def unscaled(self, rows: Tensor, factor: Tensor | None) -> tuple[Tensor, Tensor]:
        """The product of `rows * factor` without the bias, and the scale that each of its rows still needs."""
        raise NotImplementedError


# What a runner is made of, by name.
Parts = dict[str, Linear | Tensor]


def as_module(parts: Parts) -> nn.Module:
    layers = nn.ModuleList(part for part in parts.values() if isinstance(part, nn.Module))
    tensors = (nn.Parameter(part, requires_grad=False) for part in parts.values() if isinstance(part, Tensor))
    return nn.ModuleList([layers, nn.ParameterList(tensors)])


def weight_bytes(model: nn.Module) -> int:
    packed = sum(layer.weight_bytes for layer in model.modules() if isinstance(layer, Linear))
    return packed + sum(parameter.nbytes for parameter in model.parameters())
