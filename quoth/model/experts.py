"""transformers 5 stacks a layer's experts in one tensor, where nothing that swaps linear layers would find them."""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn


def is_stacked(layer: Any) -> bool:
    """In the usual layout. Others stay in float."""
    unusual = any(getattr(layer, name, False) for name in ("is_transposed", "has_bias", "has_post_expert_norm"))
    return getattr(layer, "has_gate", False) and hasattr(layer, "gate_up_proj") and not unusual


class Experts(nn.Module):
    def __init__(self, stacked: Any, linear: Callable[[Tensor], nn.Module]) -> None:
        super().__init__()
        self.gate_up = nn.ModuleList(map(linear, stacked.gate_up_proj.detach()))
        self.down = nn.ModuleList(map(linear, stacked.down_proj.detach()))
        stacked.gate_up_proj = stacked.down_proj = None
        self._gate = stacked._apply_gate

    def forward(self, hidden_states: Tensor, top_k_index: Tensor, top_k_weights: Tensor) -> Tensor:
        mixed = torch.zeros_like(hidden_states)
        for expert in top_k_index.unique().tolist():
            rows, ranks = (top_k_index == expert).nonzero(as_tuple=True)
            output = self.down[expert](self._gate(self.gate_up[expert](hidden_states[rows])))
            mixed.index_add_(0, rows, output * top_k_weights[rows, ranks, None])
        return mixed
