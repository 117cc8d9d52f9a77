"""Runs any causal model through its own attention. Each branch is a row of one batch, as in beam search."""

import copy
import inspect
from typing import Any, NamedTuple

import torch
from torch import Tensor

from ..model import compat
from .sequences import ForwardRequest
from .states import MiddleStates

# The logits after each slot, and its state.
_Read = dict[int, tuple[Tensor, Tensor | None]]
# Each row has a copy of the cache, and logits for all of its tokens.
_MOST_CACHE_BYTES, _MOST_TOKENS = 2**30, 1024


class _Cached(NamedTuple):
    cache: Any = None
    length: int = 0  # how much of the trunk it holds


def _repeated(cache: Any, rows: int) -> Any:
    """A pass changes its cache, and a sliding window or a recurrent layer cannot step back."""
    if isinstance(cache, tuple):
        return tuple(tuple(held.expand(rows, *held.shape[1:]) for held in layer) for layer in cache)
    cache = copy.deepcopy(cache)
    if cache is not None and rows > 1:
        cache.reorder_cache(torch.zeros(rows, dtype=torch.long))
    return cache


class StockRunner:
    packs = False

    def __init__(self, model: Any, states: MiddleStates, *, batches: bool = True, caches: bool = True) -> None:
        """With neither, it is the model's own forward pass over the whole text, for each step and each branch."""
        self.model, self._states, self._batches, self._caches = model, states, batches, caches
        self.name = "stock" if caches else "plain"
        self._cache_name = compat.cache_argument(model)
        self._trims_logits = "logits_to_keep" in inspect.signature(model.forward).parameters
        self._switch = compat.rope_switch(model.config) or 0
        layers, width = getattr(model.config.get_text_config(), "num_hidden_layers", 1), self._embeddings.shape[1]
        self._token_bytes = 2 * layers * width * self._embeddings.itemsize  # at most

    @property
    def _embeddings(self) -> Tensor:
        weight: Tensor = self.model.get_input_embeddings().weight
        return weight

    def run(self, requests: list[ForwardRequest]) -> list[Tensor]:
        return [self._run_one(request) for request in requests]

    def _run_one(self, request: ForwardRequest) -> Tensor:
        sequence, first = request.sequence, len(request.sequence.tokens)
        sequence.kv_cache = [each for each in sequence.kv_cache or () if each.length <= sequence.trunk] or [_Cached()]
        sequence.extend(request.tokens, request.parents)
        slots = [first + index for index in request.wanted]
        read = self._read_trunk(request, slots) if request.parents is None else self._read_branches(request, slots)
        if request.states is not None:
            request.states.extend(state.float().cpu() for slot in slots if (state := read[slot][1]) is not None)
        return torch.stack([read[slot][0] for slot in slots]).float() if slots else torch.empty(0, 0)

    def _read_trunk(self, request: ForwardRequest, slots: list[int]) -> _Read:
        sequence, (*_, cached) = request.sequence, request.sequence.kv_cache
        # Only a pass that reaches past the switch takes LongRoPE's long factors.
        keeps = self._caches and not (sequence.long_rope and sequence.trunk <= self._switch)
        if not (slots or keeps):
            return {}
        returns = bool(slots) and not request.is_decode  # the next question starts from the same place
        start = cached._replace(cache=_repeated(cached.cache, 1)) if returns else cached
        last = tuple(range(min(slots, default=sequence.trunk - 1), sequence.trunk))
        read, cache = self._forward(start, sequence.tokens, last[0], [last])
        if keeps and cache is not None:
            sequence.kv_cache = [*[cached] * returns, _Cached(cache, sequence.trunk)]
        return read

    def _read_branches(self, request: ForwardRequest, slots: list[int]) -> _Read:
        sequence, (*_, cached) = request.sequence, request.sequence.kv_cache
        inner = {ancestor for slot in slots for ancestor in sequence.lineage[slot][:-1]}
        paths = sorted((sequence.lineage[slot] for slot in slots if slot not in inner), key=len, reverse=True)
        read: _Read = {}
        while paths:
            length = sequence.trunk + len(paths[0])
            most = min(_MOST_CACHE_BYTES // (length * self._token_bytes), _MOST_TOKENS // (length - cached.length))
            rows = min(len(paths), max(1, most)) if self._batches else 1
            start = cached._replace(cache=_repeated(cached.cache, rows))
            read |= self._forward(start, sequence.tokens, sequence.trunk, paths[:rows])[0]
            del paths[:rows]
        return read

    def _forward(
        self, start: _Cached, tokens: list[int], shared: int, paths: list[tuple[int, ...]]
    ) -> tuple[_Read, Any]:
        """Reads each path after the first `shared` tokens. Returns the cache too."""
        last, device = max(map(len, paths)), self._embeddings.device
        # Padding at the end needs no mask, since no token sees what follows it.
        rows = [tokens[start.length : shared] + [tokens[slot] for slot in (path * last)[:last]] for path in paths]
        options: dict[str, Any] = {"use_cache": self._caches}
        if self._caches:
            options[self._cache_name] = compat.fresh_cache(self.model) if start.cache is None else start.cache
        if self._trims_logits:
            options["logits_to_keep"] = last
        if self._cache_name != "cache_params":
            options["attention_mask"] = torch.ones(len(rows), shared + last, dtype=torch.long, device=device)
        output = self.model(input_ids=torch.tensor(rows, device=device), **options)
        logits, states = output.logits[:, -last:], self._states.take()
        states = None if states is None else states.unflatten(0, (len(rows), -1))[:, -last:]
        places = ((slot, (row, at)) for row, path in enumerate(paths) for at, slot in enumerate(path))
        read = {slot: (logits[place], None if states is None else states[place]) for slot, place in places}
        return read, output.get(self._cache_name, output.get("past_key_values"))
