"""LongRoPE has two sets of factors. Once a sequence is longer than the switch, all of it takes the long ones."""

import torch
from torch import Tensor, nn

from .sequences import ForwardRequest


class LongRope(nn.Module):
    """Gives each row its own sequence's factors. transformers would go by the highest position in the pass."""

    def __init__(self, rotary: nn.Module, switch: int) -> None:
        super().__init__()
        self.rotary, self._switch = rotary, switch
        self._long: list[bool] = []

    def prepare(self, requests: list[ForwardRequest]) -> None:
        for request in requests:
            if not request.sequence.tokens and request.parents is None:
                request.sequence.long_rope |= len(request.tokens) > self._switch
        self._long = [request.sequence.long_rope for request in requests for _ in request.tokens]

    def forward(self, hidden: Tensor, position_ids: Tensor) -> tuple[Tensor, ...]:
        # A short sequence's rows past the switch only hold its slots in line: their logits come from its twin.
        short = self.rotary(hidden, position_ids.clamp(max=self._switch - 1))
        if not any(self._long):
            return tuple(short)
        long = self.rotary(hidden, nn.functional.pad(position_ids, (0, 1), value=self._switch))
        chosen = torch.tensor(self._long, device=short[0].device)[:, None]
        return tuple(torch.where(chosen, far[:, :-1], near) for far, near in zip(long, short, strict=True))
