"""A loaded causal model: the runner that suits it, and what it has read lately."""

import threading
from collections.abc import Sequence

import torch
from torch import Tensor

from ..model.checkpoint import WeightFiles
from ..model.int8 import SAMPLE_TEXT, quantize_layers, weight_bytes
from ..model.loading import Loaded
from .attention import KeyValues
from .feeds import Feed, Runner, Thread
from .jobs import Job, check_finite, named_memory_errors
from .llama import LlamaRunner, is_llama_like
from .packed import PackedRunner, can_pack
from .prefixes import Key, PrefixCache
from .stock import StockRunner

# The most tokens in one pass. It bounds memory, and how long other requests wait.
CHUNK = 256


def _build_runner(loaded: Loaded) -> tuple[Runner, int]:
    model, kernel = loaded.model, loaded.kernel
    sample = loaded.tokenizer.with_one_bos(loaded.tokenizer.encode_plain(SAMPLE_TEXT).ids)[: loaded.max_tokens]
    feeds = [Feed(Thread(), sample, list(range(len(sample))))]
    if kernel is not None and is_llama_like(model):
        llama = LlamaRunner(model, WeightFiles(loaded.checkpoint), kernel)
        with torch.no_grad():
            llama.run(feeds)
        return llama, llama.weight_bytes
    runner = PackedRunner(model) if can_pack(model) else StockRunner(model)
    if kernel is not None:
        quantize_layers(model, kernel, lambda: runner.run(feeds))
    return runner, weight_bytes(model)


class CausalModel:
    def __init__(self, loaded: Loaded, cache_bytes: int) -> None:
        self.tokenizer = loaded.tokenizer
        self.max_tokens = loaded.max_tokens
        self.runner, self.weight_bytes = _build_runner(loaded)
        self.shares_passes = self.runner.packs and not loaded.precision.couples_rows
        self.prefixes = PrefixCache(cache_bytes)
        self._lock = threading.Lock()

    def run_pass(self, feeds: list[Feed]) -> list[Tensor]:
        with self._lock, torch.inference_mode(), named_memory_errors():
            return self.runner.run(feeds)

    def read(self, parts: Sequence[Sequence[int]], room: int, *, decodes: bool = False) -> Job[Thread]:
        """A new thread that has read the parts, from the cache where possible. `room` is a hint of what follows."""
        thread = Thread()
        if self.runner.packs:
            thread.memory = KeyValues(sum(map(len, parts)) + room, wide=decodes)
        key: Key = ()
        for chunk in (list(part[at : at + CHUNK]) for part in parts for at in range(0, len(part), CHUNK)):
            key, first = (*key, tuple(chunk)), thread.trunk
            if self.runner.packs and self.prefixes.restore(key, thread.memory, first):
                thread.extend(chunk, None)
                continue
            yield Feed(thread, chunk, [])
            if self.runner.packs:
                self.prefixes.store(key, thread.memory, first)
        return thread


def logits_of(feed: Feed) -> Job[Tensor]:
    logits: Tensor = yield feed
    check_finite(logits)
    return logits
