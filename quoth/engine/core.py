"""A loaded model: its forward pass, and the KV caches of what it has read lately."""

import threading
from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor

from ..errors import OutOfMemoryError
from ..model.pretrained import Pretrained
from .budget import Budget
from .families import parity_words
from .jobs import Deadline, Job, logits_of, named_memory_errors
from .kvcache import KVCache
from .prefixes import Key, PrefixCache
from .sequences import ForwardRequest, Runner, TokenSequence


class Engine:
    def __init__(self, runner: Runner, source: Pretrained, budget: Budget, fallback: str | None) -> None:
        """It does not keep `source`, whose float weights a runner may have replaced."""
        self.runner, self.tokenizer, self.max_tokens = runner, source.tokenizer, source.max_tokens
        self.checkpoint, self.precision, self.is_encoder = source.checkpoint, source.precision, source.is_encoder
        self.configured_end_ids, self._rope_switch = source.end_ids, source.rope_switch
        self.parity = parity_words(source, runner, fallback)
        self.budget, self.fallback = budget, fallback  # why a faster runner was passed over
        self.can_batch = runner.packs and not self.precision.couples_rows
        self.prefixes = PrefixCache(0)
        self._lock = threading.Lock()

    def forward(self, requests: list[ForwardRequest]) -> list[Tensor]:
        try:
            with self._lock, torch.inference_mode(), named_memory_errors():
                return self.runner.run(requests)
        except OutOfMemoryError:
            self.prefixes.clear()  # so that the next try has more room
            raise

    def reach(self, sequence: TokenSequence) -> int:
        """How long a sequence can grow before LongRoPE needs all of it read again."""
        return self.max_tokens if sequence.long_rope else self._rope_switch or self.max_tokens

    def prefill(
        self, parts: Sequence[Sequence[int]], room: int, deadline: Deadline, *, rest: int = 0, decodes: bool = False
    ) -> Job[TokenSequence]:
        """A new sequence that has read the parts, from the cache where possible.

        `rest` is how much of the prompt is still to come, and `room` a hint of all that follows.
        """
        sequence, length, size = TokenSequence(), sum(map(len, parts)), self.budget.chunk
        sequence.long_rope = length + rest > self.reach(sequence)
        if self.runner.packs:
            sequence.kv_cache = KVCache(length + room, wide=decodes)
        key: Key = ((),) if sequence.long_rope else ()
        for chunk in (list(part[at : at + size]) for part in parts for at in range(0, len(part), size)):
            key, first = (*key, tuple(chunk)), sequence.trunk
            if self.runner.packs and self.prefixes.restore(key, sequence.kv_cache, first):
                sequence.extend(chunk, None)
                continue
            yield from logits_of(ForwardRequest(sequence, chunk, []), deadline)
            if self.runner.packs:
                self.prefixes.store(key, sequence.kv_cache, first)
        return sequence

    def logits_of(self, request: ForwardRequest, deadline: Deadline) -> Job[Tensor]:
        """For a pass whose rows may lie on both sides of LongRoPE's switch. The far ones are read in a twin."""
        sequence, first, reach = request.sequence, len(request.sequence.tokens), self.reach(request.sequence)
        if first + len(request.tokens) <= reach or reach == self.max_tokens:
            return (yield from logits_of(request, deadline))
        shared, planned = sequence.tokens[: sequence.trunk], sequence.outline()
        positions = planned.extend(request.tokens, request.parents)
        far = [index for index in request.wanted if positions[index] >= reach]
        near = replace(request, wanted=[index for index in request.wanted if positions[index] < reach], states=[])
        rows, states = [*(yield from logits_of(near, deadline))], near.states or []
        if far:
            sequence.twin = twin = sequence.twin or (yield from self.prefill([shared], 0, deadline, rest=reach + 1))
            slots = range(len(twin.tokens), len(planned.tokens))
            wanted, parents = [first + index - slots.start for index in far], [*map(planned.parent, slots)]
            again = ForwardRequest(twin, planned.tokens[slots.start :], wanted, parents, states=states)
            rows += yield from logits_of(again, deadline)
        order = [(near.wanted + far).index(index) for index in request.wanted]
        if request.states is not None and states:
            request.states.extend(states[at] for at in order)
        return torch.stack([rows[at] for at in order])
