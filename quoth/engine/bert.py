"""BERT, RoBERTa and DistilBERT readers on a CPU, in 8-bit. Several windows share a pass, with no padding."""

from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import layer_norm, linear, scaled_dot_product_attention

from ..compiled.layout import Before
from ..model.kernels import Kernel
from ..model.linear import as_module
from .exits import Exits, logits_at_exit, probed
from .sequences import Depth, ForwardRequest

_LIKELY_TOKENS = 16  # as starts, and as many as ends
_STEPS = "qkv", "out", "first_norm", "up", "down", "second_norm"


def _torch_attention(qkv: Tensor, lengths: list[int]) -> Tensor:
    windows = (window.permute(1, 2, 0, 3).split(1) for window in qkv.split(lengths))
    return torch.cat([scaled_dot_product_attention(*window)[0].transpose(0, 1) for window in windows]).flatten(1)


def _torch_norm(rows: Tensor, norm: Tensor, epsilon: float) -> Tensor:
    return layer_norm(rows, rows.shape[1:], norm[0], norm[1], epsilon)


class BertRunner:
    name, packs = "bert", True
    exits: Exits | None = None

    def __init__(self, shape: dict[str, Any], parts: Any, kernel: Kernel, _dtype: str) -> None:
        self.model, self._shape, self._parts = as_module(parts), shape, parts
        self._layers = [[parts[f"{index}.{name}"] for name in _STEPS] for index in range(shape["layers"])]
        self.layers, (longest, width) = len(self._layers), parts["positions"].shape
        self._attention = kernel.window_attention(width // shape["heads"], longest) or _torch_attention
        self._layer_norm = kernel.layer_norm(width) or _torch_norm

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
        return self._layer_norm(rows, norm, self._shape["epsilon"])

    def embedded(self, request: ForwardRequest) -> Tensor:
        return self._normed(self._embed(request), self._parts["norm"])

    def through(self, layers: range, hidden: Tensor, lengths: list[int], rows: Tensor | None = None) -> Tensor:
        """It overwrites `hidden`. With `rows`, one layer gives those alone."""
        for qkv, out, first_norm, up, down, second_norm in self._layers[layers.start : layers.stop]:
            mixed = self._attention(qkv.project(hidden).view(len(hidden), 3, self._shape["heads"], -1), lengths)
            hidden, mixed = (hidden, mixed) if rows is None else (hidden[rows], mixed[rows])
            hidden = self._normed(out.project(mixed, add_to=hidden), first_norm)
            hidden = self._normed(down.project(up.project(hidden), Before.GELU, add_to=hidden), second_norm)
        return hidden

    def head(self, rows: Tensor) -> Tensor:
        return linear(rows, self._parts["head"], self._parts["head_bias"])

    def _up_to(self, layer: int, requests: list[ForwardRequest]) -> list[Tensor]:
        """The hidden states of each. Those that stopped at the exit join the others there."""
        exit_ = self.exits.layer if self.exits else layer
        states: list[Tensor] = [request.sequence.kv_cache for request in requests]
        if fresh := [at for at, each in enumerate(states) if each is None]:
            lengths = [len(requests[at].tokens) for at in fresh]
            hidden = self.through(range(exit_), torch.cat([self.embedded(requests[at]) for at in fresh]), lengths)
            for at, rows in zip(fresh, hidden.split(lengths), strict=True):
                states[at] = rows
        lengths = [*map(len, states)]
        return [*self.through(range(exit_, layer), torch.cat(states), lengths).split(lengths)]

    def _whole(self, requests: list[ForwardRequest]) -> list[Tensor]:
        windows = zip(requests, self._up_to(self.layers, requests), strict=True)
        return [self.head(rows[request.wanted]).T for request, rows in windows]

    def _to_exit(self, requests: list[ForwardRequest]) -> list[Tensor]:
        assert self.exits is not None
        found = []
        for request, rows in zip(requests, self._up_to(self.exits.layer, requests), strict=True):
            request.sequence.kv_cache = rows.clone()
            found.append(logits_at_exit(rows[request.wanted], self.exits).T)
        return found

    def _likely_tokens(self, requests: list[ForwardRequest]) -> list[Tensor]:
        """They still attend to all, so their logits are exact. The others have the probe's."""
        assert self.exits is not None
        last, first = self.layers - 1, 0
        states, found, chosen, rows = self._up_to(last, requests), [], [], []
        for request, hidden in zip(requests, states, strict=True):
            wanted = torch.tensor(request.wanted)
            found.append(logits := probed(hidden[wanted], self.exits.last))
            logits[0] = torch.inf
            chosen.append(logits.topk(min(_LIKELY_TOKENS, len(logits)), 0).indices.unique())
            rows.append(wanted[chosen[-1]] + first)
            first += len(hidden)
        hidden = self.through(range(last, last + 1), torch.cat(states), [*map(len, states)], torch.cat(rows))
        for logits, at, exact in zip(found, chosen, hidden.split([*map(len, chosen)]), strict=True):
            logits[at] = self.head(exact)
        return [logits.T for logits in found]

    def run(self, requests: list[ForwardRequest]) -> list[Tensor]:
        ways = {Depth.WHOLE: self._whole, Depth.TO_EXIT: self._to_exit, Depth.LIKELY_TOKENS: self._likely_tokens}
        found = {
            depth: iter(ways[depth]([each for each in requests if each.depth is depth]))
            for depth in {each.depth for each in requests}
        }
        return [next(found[each.depth]) for each in requests]
