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
from .sequences import ForwardRequest, TokenSequence
from .states import MiddleStates


@dataclass
class _Cached:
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

    def run(self, requests: list[ForwardRequest]) -> list[Tensor]:
        return [self._run_one(request) for request in requests]

    def _run_one(self, request: ForwardRequest) -> Tensor:
        sequence, first = request.sequence, len(request.sequence.tokens)
        kv_cache = self._at_trunk(sequence)
        sequence.extend(request.tokens, request.parents)
        if request.parents is None:
            wanted = [index - len(request.tokens) for index in request.wanted]
            logits, states = self._forward(kv_cache, request.tokens, -min(wanted, default=-1)), self._states.take()
            if request.states is not None and states is not None:
                request.states.extend(states[wanted].float().cpu())
            return logits[wanted]
        rows: dict[int, Tensor] = {}
        for index in sorted(request.wanted, reverse=True):
            if first + index not in rows:
                path = sequence.lineage[first + index]
                branch = kv_cache if self._can_step_back(kv_cache) else copy.deepcopy(kv_cache)
                logits = self._forward(branch, [sequence.tokens[slot] for slot in path], len(path))
                rows.update(zip(path, logits, strict=True))
                kv_cache = self._at_trunk(sequence)
        return torch.stack([rows[first + index] for index in request.wanted])

    def _can_step_back(self, kv_cache: _Cached) -> bool:
        return self._keeps_all and hasattr(kv_cache.cache, "crop")

    def _at_trunk(self, sequence: TokenSequence) -> _Cached:
        """The sequence's cache, holding the trunk and nothing more."""
        kv_cache: _Cached | None = sequence.kv_cache
        extra = len(kv_cache.tokens) - sequence.trunk if kv_cache else 0
        if kv_cache and extra and sequence.trunk and self._can_step_back(kv_cache):
            kv_cache.cache.crop(-extra)
            del kv_cache.tokens[sequence.trunk :]
        elif kv_cache is None or extra:
            kv_cache = sequence.kv_cache = _Cached(compat.fresh_cache(self.model), [])
            if sequence.trunk:
                self._forward(kv_cache, sequence.tokens[: sequence.trunk], 1)
        return kv_cache

    def _forward(self, kv_cache: _Cached, tokens: list[int], last: int) -> Tensor:
        """The logits after each of the `last` final tokens."""
        kv_cache.tokens += tokens
        device = self.model.get_input_embeddings().weight.device
        options = {self._cache_name: kv_cache.cache, **({"logits_to_keep": last} if self._trims_logits else {})}
        if self._cache_name != "cache_params":
            options["attention_mask"] = torch.ones(1, len(kv_cache.tokens), dtype=torch.long, device=device)
        # A model that returns no cache reads everything again.
        fed = kv_cache.tokens if kv_cache.cache is None else tokens
        output = self.model(input_ids=torch.tensor([fed], device=device), use_cache=True, **options)
        kv_cache.cache = output.get(self._cache_name, output.get("past_key_values"))
        logits: Tensor = output.logits[0, -last:].float().cpu()
        return logits
