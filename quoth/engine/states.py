"""The hidden states in the middle of a model, which say more about whether a text holds an answer than its logits."""

from typing import Any

import torch
from torch import Tensor, nn


def middle_layers(count: int) -> list[int]:
    """The first tells best that a text is about something else, and the second that a question misleads.

    Older calibrations read the first alone, so it cannot move.
    """
    return sorted({(count - 1) * 9 // 16, (count - 1) * 7 // 10})


class MiddleStates:
    """Keeps what the middle layers of a transformers model gave in its last pass."""

    def __init__(self, model: Any) -> None:
        self._rows: dict[nn.Module, Tensor] = {}
        count = getattr(model.config.get_text_config(), "num_hidden_layers", 0)
        stacks = [module for module in model.modules() if isinstance(module, nn.ModuleList) and len(module) == count]
        for index in middle_layers(count) if stacks and count else ():
            stacks[0][index].register_forward_hook(self._keep)

    def _keep(self, layer: nn.Module, _inputs: Any, output: Any) -> None:
        hidden = output if isinstance(output, Tensor) else output[0]
        self._rows[layer] = hidden.reshape(-1, hidden.shape[-1])

    def take(self) -> Tensor | None:
        """For each token, its states side by side."""
        layers, self._rows = list(self._rows.values()), {}
        return torch.cat([rows.to(layers[0].device) for rows in layers], 1) if layers else None
