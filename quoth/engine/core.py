"""A loaded model: its forward pass, and the KV caches of what it has read lately."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from ..disk_cache import NOT_KEPT, DiskCache
from ..errors import OutOfMemoryError
from ..model.checkpoint import Checkpoint
from ..model.forking import fork_safe_lock
from ..model.precision import Precision
from ..model.tokens import Tokenizer
from .budget import Budget
from .jobs import Deadline, Job, logits_of, logits_of_each, named_memory_errors
from .kvcache import KVCache
from .prefixes import Key, PrefixCache
from .sequences import ForwardRequest, Runner, TokenSequence

_SHARED_TOKENS = 768


@dataclass(frozen=True)
class Facts:
    """What is known of a model once transformers has built it. It is kept with the quantized weights."""

    is_encoder: bool
    max_tokens: int
    end_ids: list[int]  # those that its own files list
    rope_switch: int | None
    fingerprint: str
    parity: str  # why the runner's logits can be trusted
    fallback: str | None  # why a faster runner was passed over


class Engine:
    def __init__(
        self,
        runner: Runner,
        tokenizer: Tokenizer,
        checkpoint: Checkpoint,
        precision: Precision,
        facts: Facts,
        budget: Budget,
        kept: DiskCache = NOT_KEPT,
    ) -> None:
        self.runner, self.tokenizer, self.checkpoint, self.precision = runner, tokenizer, checkpoint, precision
        self.facts, self.max_tokens, self.is_encoder, self.budget = facts, facts.max_tokens, facts.is_encoder, budget
        self.can_batch = runner.packs and not self.precision.couples_rows
        # How many tokens of separate windows may share a pass, whoever asked for them.
        self.shared_tokens = _SHARED_TOKENS if self.can_batch and self.is_encoder else 1
        # With compiled attention a row's result is the same in any pass, so a context's end can share the question's.
        self._is_compiled = runner.name == "llama" and precision.is_compiled
        self.has_exits = getattr(runner, "exits", None) is not None
        self.prefixes, self.kept = PrefixCache(0), kept
        self._lock = fork_safe_lock()

    def forward(self, requests: list[ForwardRequest]) -> list[Tensor]:
        try:
            with self._lock, torch.inference_mode(), named_memory_errors():
                return self.runner.run(requests)
        except OutOfMemoryError:
            self.prefixes.clear()  # so that the next try has more room
            raise

    def reach(self, sequence: TokenSequence) -> int:
        """How long a sequence can grow before LongRoPE needs all of it read again."""
        return self.max_tokens if sequence.long_rope else self.facts.rope_switch or self.max_tokens

    def _chunks(self, parts: Sequence[Sequence[int]]) -> Key:
        size = self.budget.chunk
        return tuple(tuple(part[at : at + size]) for part in parts for at in range(0, len(part), size))

    def keep_prefix(self, head: Sequence[int]) -> None:
        """Its KV cache will be on the disk for the next start, so it must hold nothing of a user's."""
        self.prefixes.keep_on_disk(self._chunks([head]), self.kept)

    def prefill(
        self,
        parts: Sequence[Sequence[int]],
        room: int,
        deadline: Deadline,
        *,
        rest: int = 0,
        decodes: bool = False,
        defers: bool = False,
    ) -> Job[TokenSequence]:
        """A new sequence that has read the parts, from the cache where possible.

        `rest` is how much of the prompt is still to come, and `room` a hint of all that follows. With `defers`,
        the last chunk may wait to share the next pass, which must then go through `logits_of`.
        """
        sequence, length = TokenSequence(), sum(map(len, parts))
        sequence.long_rope = length + rest > self.reach(sequence)
        if self.runner.packs:
            sequence.kv_cache = KVCache(length + room, wide=decodes and not self._is_compiled)
        key: Key = ((),) if sequence.long_rope else ()
        for chunk in map(list, self._chunks(parts)):
            key, first = (*key, tuple(chunk)), sequence.trunk
            if self.runner.packs and self.prefixes.restore(key, sequence.kv_cache, first):
                sequence.extend(chunk, None)
                continue
            if defers and self.runner.packs and self._is_compiled and first + len(chunk) == length:
                sequence.extend(chunk, None)
                sequence.unread = key
                break
            yield from logits_of(ForwardRequest(sequence, chunk, []), deadline)
            if self.runner.packs:
                self.prefixes.store(key, sequence.kv_cache, first)
        return sequence

    def _with_unread(self, request: ForwardRequest, deadline: Deadline) -> Job[Tensor]:
        sequence = request.sequence
        key, first, sequence.unread = sequence.unread, sequence.trunk - len(sequence.unread[-1]), ()
        sequence.rewind(first)
        _, logits = yield from logits_of_each([ForwardRequest(sequence, [*key[-1]], []), request], deadline)
        self.prefixes.store(key, sequence.kv_cache, first)
        return logits

    def logits_of(self, request: ForwardRequest, deadline: Deadline) -> Job[Tensor]:
        """For a pass whose rows may lie on both sides of LongRoPE's switch. The far ones are read in a twin."""
        sequence, first, reach = request.sequence, len(request.sequence.tokens), self.reach(request.sequence)
        if sequence.unread:
            return (yield from self._with_unread(request, deadline))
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
