"""Runs any causal model through its own attention and cache, one path of tokens at a time.

MPT needs this: ALiBi measures distance in slots, so branches cannot lie side by side in one cache.
"""

import copy
import inspect
from dataclasses import dataclass
from typing import Any

import torch
from torch import Tensor

from ..model import compat
from .feeds import Feed, Thread
from .states import MiddleStates


@dataclass
class _Memory:
    cache: Any
    tokens: list[int]  # what the cache holds


class StockRunner:
    packs = False

    def __init__(self, model: Any) -> None:
        self.model, self._states = model, MiddleStates(model)
        self._cache_name = compat.cache_argument(model)
        self._trims_logits = "logits_to_keep" in inspect.signature(model.forward).parameters
        config = model.config.get_text_config()
        kinds = set(getattr(config, "layer_types", None) or ())
        # Sliding windows and recurrent layers forget what they would need to step back.
        self._keeps_all = not getattr(config, "sliding_window", None) and kinds <= {"full_attention"}

    def run(self, feeds: list[Feed]) -> list[Tensor]:
        return [self._run_one(feed) for feed in feeds]

    def _run_one(self, feed: Feed) -> Tensor:
        thread, first = feed.thread, len(feed.thread.tokens)
        memory = self._at_trunk(thread)
        thread.extend(feed.tokens, feed.parents)
        if feed.parents is None:
            logits = self._forward(
                memory, feed.tokens, len(feed.tokens) - min(feed.wanted, default=len(feed.tokens) - 1)
            )
            wanted, states = [index - len(feed.tokens) for index in feed.wanted], self._states.take()
            if feed.states is not None and states is not None:
                feed.states.extend(states[wanted].float().cpu())
            return logits[wanted]
        rows: dict[int, Tensor] = {}
        for index in sorted(feed.wanted, reverse=True):
            if first + index not in rows:
                path = thread.lineage[first + index]
                branch = memory if self._can_step_back(memory) else copy.deepcopy(memory)
                rows.update(
                    zip(path, self._forward(branch, [thread.tokens[slot] for slot in path], len(path)), strict=True)
                )
                memory = self._at_trunk(thread)
        return torch.stack([rows[first + index] for index in feed.wanted])

    def _can_step_back(self, memory: _Memory) -> bool:
        return self._keeps_all and hasattr(memory.cache, "crop")

    def _at_trunk(self, thread: Thread) -> _Memory:
        """The thread's cache, holding the trunk and nothing more."""
        memory: _Memory | None = thread.memory
        extra = len(memory.tokens) - thread.trunk if memory else 0
        if memory and extra and thread.trunk and self._can_step_back(memory):
            memory.cache.crop(-extra)
            del memory.tokens[thread.trunk :]
        elif memory is None or extra:
            memory = thread.memory = _Memory(compat.fresh_cache(self.model), [])
            if thread.trunk:
                self._forward(memory, thread.tokens[: thread.trunk], 1)
        return memory

    def _forward(self, memory: _Memory, tokens: list[int], last: int) -> Tensor:
        """The logits after each of the `last` final tokens."""
        memory.tokens += tokens
        device = self.model.get_input_embeddings().weight.device
        options = {self._cache_name: memory.cache, **({"logits_to_keep": last} if self._trims_logits else {})}
        if self._cache_name != "cache_params":
            options["attention_mask"] = torch.ones(1, len(memory.tokens), dtype=torch.long, device=device)
        # A model that returns no cache reads everything again.
        fed = memory.tokens if memory.cache is None else tokens
        output = self.model(input_ids=torch.tensor([fed], device=device), use_cache=True, **options)
        memory.cache = output.get(self._cache_name, output.get("past_key_values"))
        logits: Tensor = output.logits[0, -last:].float().cpu()
        return logits
