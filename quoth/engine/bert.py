"""BERT, RoBERTa and DistilBERT readers on a CPU, in 8-bit. Several windows share a pass, with no padding."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, linear, scaled_dot_product_attention

from ..compiled.layout import Before
from ..model.kernels import Kernel
from ..model.linear import as_module
from .sequences import ForwardRequest

_STEPS = "qkv", "out", "first_norm", "up", "down", "second_norm"


def _torch_attention(qkv: Tensor, lengths: list[int]) -> Tensor:
    windows = (window.permute(1, 2, 0, 3).split(1) for window in qkv.split(lengths))
    return torch.cat([scaled_dot_product_attention(*window)[0].transpose(0, 1) for window in windows]).flatten(1)


class BertRunner:
    name, packs = "bert", True

    def __init__(self, shape: dict[str, Any], parts: Any, kernel: Kernel, _dtype: str) -> None:
        self.model, self._shape, self._parts = as_module(parts), shape, parts
        self._layers = [[parts[f"{index}.{name}"] for name in _STEPS] for index in range(shape["layers"])]
        longest, width = parts["positions"].shape
        self._attention = kernel.window_attention(width // shape["heads"], longest) or _torch_attention

    def _embed(self, request: ForwardRequest) -> Tensor:
        parts, ids, padding = self._parts, torch.tensor(request.tokens), self._shape["padding"]
        # RoBERTa counts positions from after its padding id, and skips that id.
        positions = (
            torch.arange(len(ids)) if padding is None else (ids != padding).cumsum(0) * (ids != padding) + padding
        )
        types = request.token_types if request.token_types and len(parts["types"]) > 1 else 0
        embedded: Tensor = parts["embeddings"][request.tokens] + parts["types"][types]
        return embedded.add_(parts["positions"].index_select(0, positions))

    def _normed(self, rows: Tensor, norm: Tensor) -> Tensor:
        return layer_norm(rows, rows.shape[1:], norm[0], norm[1], self._shape["epsilon"])

    def run(self, requests: list[ForwardRequest]) -> list[Tensor]:
        parts, lengths = self._parts, [len(request.tokens) for request in requests]
        hidden = self._normed(torch.cat([*map(self._embed, requests)]), parts["norm"])
        for qkv, out, first_norm, up, down, second_norm in self._layers:
            mixed = self._attention(qkv.project(hidden).view(len(hidden), 3, self._shape["heads"], -1), lengths)
            hidden = self._normed(out.project(mixed, add_to=hidden), first_norm)
            hidden = self._normed(down.project(up.project(hidden), Before.GELU, add_to=hidden), second_norm)
        windows = zip(requests, hidden.split(lengths), strict=True)
        return [linear(rows[request.wanted], parts["head"], parts["head_bias"]).T for request, rows in windows]
