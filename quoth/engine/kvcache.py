"""The keys and values of one sequence."""

import math

import torch
from torch import Tensor

from ..machine import return_freed_memory
from ..model.cpu import zeros_off_the_heap

_SPARE_SLOTS = 64
_LARGE = 2**23  # bytes in a layer. The heap is quicker, but keeps the holes that such caches leave as they grow


class KVCache:
    """A sequence's cache: for each layer a tensor of (keys and values, heads, slots, head size)."""

    def __init__(self, expected: int = 0, *, wide: bool = False) -> None:
        """A `wide` cache is float32 on a CPU: twice the size, but not converted again at each decoding step."""
        self.layers: dict[int, Tensor] = {}
        self.given_dtype = torch.float32
        self._expected, self._wide = expected, wide

    def write(self, layer: int, first: int, new: Tensor) -> Tensor:
        """Stores `new` from slot `first` on, and returns all slots up to its end."""
        end = first + new.shape[2]
        held = self.layers.get(layer)
        if held is None or held.shape[2] < end:
            slots = (self._expected if end <= self._expected else end + end // 8) + _SPARE_SLOTS
            self.given_dtype, dtype = new.dtype, torch.float32 if new.is_cpu and self._wide else new.dtype
            shape = 2, new.shape[1], slots, new.shape[3]
            is_large = new.is_cpu and math.prod(shape) * dtype.itemsize > _LARGE
            if is_large and layer == 0:
                return_freed_memory()
            grown = zeros_off_the_heap(shape, dtype) if is_large else new.new_empty(shape, dtype=dtype)
            if held is not None:
                grown[:, :, :first] = held[:, :, :first]
            held = self.layers[layer] = grown
        held.narrow(2, first, end - first).copy_(new)
        return held.narrow(2, 0, end)
