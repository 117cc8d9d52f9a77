"""A loaded model: its forward pass, and the KV caches of what it has read lately."""

import threading
from collections.abc import Sequence

import torch
from torch import Tensor

from ..model.pretrained import Pretrained
from .attention import KVCache
from .jobs import Deadline, Job, logits_of, named_memory_errors
from .prefixes import Key, PrefixCache
from .sequences import ForwardRequest, Runner, TokenSequence

# The most tokens in one pass (chunked prefill). It bounds memory, and how long other requests wait.
CHUNK = 256


class Engine:
    def __init__(self, runner: Runner, source: Pretrained, cache_bytes: int) -> None:
        """It does not keep `source`, whose float weights a runner may have replaced."""
        self.runner, self.tokenizer, self.max_tokens = runner, source.tokenizer, source.max_tokens
        self.checkpoint, self.precision, self.is_encoder = source.checkpoint, source.precision, source.is_encoder
        self.configured_end_ids = source.end_ids
        self.can_batch = runner.packs and not self.precision.couples_rows
        self.prefixes = PrefixCache(cache_bytes)
        self._lock = threading.Lock()

    def forward(self, requests: list[ForwardRequest]) -> list[Tensor]:
        with self._lock, torch.inference_mode(), named_memory_errors():
            return self.runner.run(requests)

    def prefill(
        self, parts: Sequence[Sequence[int]], room: int, deadline: Deadline, *, decodes: bool = False
    ) -> Job[TokenSequence]:
        """A new sequence that has read the parts, from the cache where possible. `room` is a hint of what follows."""
        sequence = TokenSequence()
        if self.runner.packs:
            sequence.kv_cache = KVCache(sum(map(len, parts)) + room, wide=decodes)
        key: Key = ()
        for chunk in (list(part[at : at + CHUNK]) for part in parts for at in range(0, len(part), CHUNK)):
            key, first = (*key, tuple(chunk)), sequence.trunk
            if self.runner.packs and self.prefixes.restore(key, sequence.kv_cache, first):
                sequence.extend(chunk, None)
                continue
            yield from logits_of(ForwardRequest(sequence, chunk, []), deadline)
            if self.runner.packs:
                self.prefixes.store(key, sequence.kv_cache, first)
        return sequence
