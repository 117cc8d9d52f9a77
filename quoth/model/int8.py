"""Finding a model's linear layers, showing them a sample, and putting 8-bit ones in their place."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import torch
from torch import Tensor, nn

from ..compiled.layout import Rounded
from .experts import Experts, is_stacked
from .linear import Linear, Parts, float_product
from .rounding import padded, round_layer

_WEIGHTS_AT_ONCE = 2**19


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
        rows = max(1, _WEIGHTS_AT_ONCE // self.in_features)
        return (block.float().contiguous() for part in self._read() for block in part.split(rows))

    def unscaled(self, rows: Tensor, factor: Tensor | None) -> tuple[Tensor, Tensor]:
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

    def rounded(self, *, reduce_range: bool) -> Rounded:
        if not len(self.smoothing):  # an expert that the sample never reached
            self(torch.ones(self.in_features))
        layer = round_layer(self.blocks(), self.out_features, self.smoothing, reduce_range=reduce_range, gain=self.gain)
        return layer if self.bias is None else layer._replace(bias=padded(self.bias))


class _StandIn(ObservedLinear):
    """In the place of a model's own layer, whose weights the model may read rather than call it."""

    def __init__(self, layer: nn.Module) -> None:
        weight = layer.get_parameter("weight").detach()
        weight = weight.T if type(layer).__name__ == "Conv1D" else weight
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


def observed_layers(model: nn.Module) -> Parts:
    """Those to quantize, once the model has seen a sample. One that it reads, and never calls, stays in float."""
    return {
        name: layer
        for name, layer in model.named_modules(remove_duplicate=False)
        if isinstance(layer, ObservedLinear)
        and not (isinstance(layer, _StandIn) and layer.was_read and not len(layer.smoothing))
    }


def put_in_place(model: nn.Module, layers: Mapping[str, Any]) -> None:
    for name, layer in layers.items():
        owner, _, attribute = name.rpartition(".")
        setattr(model.get_submodule(owner), attribute, layer)
    _swap(model, lambda _name, layer: layer.original().float() if isinstance(layer, _StandIn) else layer)
