"""What a job asks of a model, and what a model must offer in return."""

from __future__ import annotations

import enum
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Protocol

if TYPE_CHECKING:
    from torch import Tensor, nn


class TokenSequence:
    """The tokens that one job has fed: a trunk, and branches that each see only their own ancestors."""

    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.trunk = 0
        self.lineage: dict[int, tuple[int, ...]] = {}  # for each branch slot, its path from the trunk
        self.kv_cache: Any = None  # in the runner's own form
        self.long_rope = False  # whether it is read with LongRoPE's long factors
        self.unread: tuple[tuple[int, ...], ...] = ()  # the prefix key of a last chunk that waits for the next pass
        self.twin: TokenSequence | None = None  # the same tokens with those factors, once a branch needs them

    def extend(self, tokens: list[int], parents: list[int] | None) -> list[int]:
        """Records new tokens and returns their positions."""
        first = len(self.tokens)
        self.tokens += tokens
        if parents is None:
            assert not self.lineage, "the trunk cannot grow under its branches"
            self.trunk = len(self.tokens)
            return list(range(first, self.trunk))
        for slot, parent in enumerate(parents, start=first):
            self.lineage[slot] = (*self.lineage.get(parent, ()), slot)
        return [self.position(slot) for slot in range(first, len(self.tokens))]

    def position(self, slot: int) -> int:
        return slot if slot < self.trunk else self.trunk - 1 + len(self.lineage[slot])

    def parent(self, slot: int) -> int:
        return slot - 1 if slot < self.trunk else (self.trunk - 1, *self.lineage[slot])[-2]

    def outline(self) -> TokenSequence:
        """A copy without the cache."""
        other = TokenSequence()
        other.tokens, other.trunk, other.lineage = [*self.tokens], self.trunk, {**self.lineage}
        return other

    def rewind(self, length: int) -> None:
        """Forgets all branches, and the trunk after `length` tokens."""
        assert length <= self.trunk
        del self.tokens[length:]
        self.trunk, self.lineage, self.twin = length, {}, None


class Depth(enum.Enum):
    """How much of an encoder that has exits a window passes."""

    WHOLE = enum.auto()
    TO_EXIT = enum.auto()  # a probe gives the logits, and the sequence keeps the hidden states
    LIKELY_TOKENS = enum.auto()  # from there if it has them, and through the last layer with the likely tokens alone


@dataclass(frozen=True)
class ForwardRequest:
    """Tokens to add to a sequence. The reply is the logits after those at `wanted`, on the model's device."""

    sequence: TokenSequence
    tokens: list[int]
    wanted: list[int]
    parents: list[int] | None = None  # the slot that each token follows; None extends the trunk
    is_decode: bool = False  # a decoding step, which may share a pass with other requests' steps
    states: list[Tensor] | None = None  # if given, it receives the middle layers' states at the wanted indices
    token_types: list[int] | None = None  # for an encoder, as the next is
    depth: Depth = Depth.WHOLE


class Runner(Protocol):
    name: str
    model: nn.Module
    # Whether several sequences can share a pass, and whether their caches are of the class KVCache.
    packs: bool

    def run(self, requests: list[ForwardRequest]) -> list[Tensor]: ...
