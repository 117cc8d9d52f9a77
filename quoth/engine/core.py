"""A loaded causal model: the runner that suits it, and what it has read lately."""

import threading
from collections.abc import Sequence

import torch
from torch import Tensor

from ..model.checkpoint import WeightFiles
from ..model.int8 import SAMPLE_TEXT, quantize_layers, weight_bytes
from ..model.pretrained import Pretrained
from .attention import KVCache
from .jobs import Job, check_finite, named_memory_errors
from .llama import LlamaRunner, is_llama_like
from .packed import PackedRunner, can_pack
from .prefixes import Key, PrefixCache
from .sequences import ForwardRequest, Runner, TokenSequence
from .stock import StockRunner

# The most tokens in one pass. It bounds memory, and how long other requests wait.
CHUNK = 256


def _build_runner(loaded: Pretrained) -> tuple[Runner, int]:
    model, kernel = loaded.model, loaded.kernel
    sample = loaded.tokenizer.with_one_bos(loaded.tokenizer.encode_plain(SAMPLE_TEXT).ids)[: loaded.max_tokens]
    requests = [ForwardRequest(TokenSequence(), sample, list(range(len(sample))))]
    if kernel is not None and is_llama_like(model):
        llama = LlamaRunner(model, WeightFiles(loaded.checkpoint), kernel)
        with torch.no_grad():
            llama.run(requests)
        return llama, llama.weight_bytes
    runner = PackedRunner(model) if can_pack(model) else StockRunner(model)
    if kernel is not None:
        quantize_layers(model, kernel, lambda: runner.run(requests))
    return runner, weight_bytes(model)


class CausalModel:
    def __init__(self, loaded: Pretrained, cache_bytes: int) -> None:
        self.tokenizer = loaded.tokenizer
        self.max_tokens = loaded.max_tokens
        self.runner, self.weight_bytes = _build_runner(loaded)
        self.can_batch = self.runner.packs and not loaded.precision.couples_rows
        self.prefixes = PrefixCache(cache_bytes)
        self._lock = threading.Lock()

    def forward(self, requests: list[ForwardRequest]) -> list[Tensor]:
        with self._lock, torch.inference_mode(), named_memory_errors():
            return self.runner.run(requests)

    def prefill(self, parts: Sequence[Sequence[int]], room: int, *, decodes: bool = False) -> Job[TokenSequence]:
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
            yield ForwardRequest(sequence, chunk, [])
            if self.runner.packs:
                self.prefixes.store(key, sequence.kv_cache, first)
        return sequence


def logits_of(request: ForwardRequest) -> Job[Tensor]:
    logits: Tensor = yield request
    check_finite(logits)
    return logits
