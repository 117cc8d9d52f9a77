"""The hidden states halfway up a model, which say more about whether a text holds an answer than its logits do."""

from typing import Any

from torch import Tensor, nn


def middle_layer(count: int) -> int:
    return (count - 1) * 9 // 16


class MiddleStates:
    """Keeps what the middle layer of a transformers model gave in its last pass."""

    def __init__(self, model: Any) -> None:
        self._rows: Tensor | None = None
        count = getattr(model.config.get_text_config(), "num_hidden_layers", 0)
        stacks = [module for module in model.modules() if isinstance(module, nn.ModuleList) and len(module) == count]
        if stacks and count:
            stacks[0][middle_layer(count)].register_forward_hook(self._keep)

    def _keep(self, _layer: nn.Module, _inputs: Any, output: Any) -> None:
        hidden = output if isinstance(output, Tensor) else output[0]
        self._rows = hidden.reshape(-1, hidden.shape[-1])

    def take(self) -> Tensor | None:
        rows, self._rows = self._rows, None
        return rows
