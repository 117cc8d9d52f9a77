"""Runs a transformers model with Quoth's attention in place of its own."""

import contextvars
import functools
import inspect
from typing import Any

import torch
import transformers
from torch import Tensor

from ..model import compat
from .attention import Batch, Scoring
from .longrope import LongRope
from .sequences import ForwardRequest
from .states import MiddleStates

_current: contextvars.ContextVar[tuple[Batch, set[int | None]]] = contextvars.ContextVar("pass")


def _attention(
    module: Any, queries: Tensor, keys: Tensor, values: Tensor, *_: Any, **options: Any
) -> tuple[Tensor, None]:
    scoring = Scoring(options.get("scaling"), options.get("sliding_window"), options.get("softcap"))
    batch, windows = _current.get()
    windows.add(scoring.window)
    new = torch.cat([keys, values.to(keys.dtype)])
    return batch.attend(module.layer_idx, queries[0], new, scoring)[None].contiguous(), None


def _mpt_attention(module: Any, layer: int, hidden: Tensor, position_bias: Tensor, **_: Any) -> Any:
    """MPT has no place to plug attention in, and its own ALiBi would count the slots of other branches."""
    projected = module.Wqkv(hidden)[0]
    if module.clip_qkv:
        projected = projected.clamp(-module.clip_qkv, module.clip_qkv)
    parts = projected.unflatten(1, (3, module.n_heads, -1)).permute(1, 2, 0, 3)
    scoring = Scoring(module.softmax_scale, slopes=-position_bias[:, 0, -2].to(projected.device))
    mixed = _current.get()[0].attend(layer, parts[0], parts[1:], scoring)
    return compat.mpt_attention_reply(module.out_proj(mixed.flatten(1)[None]))


class PackedRunner:
    name, packs = "packed", True

    def __init__(self, model: Any, states: MiddleStates) -> None:
        self.model, self._states = model, states
        self.windows: set[int | None] = set()  # the sliding windows that the layers have asked for
        self._accepted = inspect.signature(model.forward).parameters
        self._rope: LongRope | None = None
        if switch := compat.rope_switch(model.config):
            self._rope = model.base_model.rotary_emb = LongRope(model.base_model.rotary_emb, switch)
        if model.config.model_type == "mpt":
            for layer, block in enumerate(model.base_model.blocks):
                block.attn.forward = functools.partial(_mpt_attention, block.attn, layer)
        else:
            transformers.AttentionInterface.register("quoth", _attention)
            self._own_attention = compat.use_attention(model, "quoth")

    def unplug(self) -> None:
        compat.use_attention(self.model, self._own_attention)

    def run(self, requests: list[ForwardRequest]) -> list[Tensor]:
        if self._rope:
            self._rope.prepare(requests)
        batch = Batch(requests)
        device = self.model.get_input_embeddings().weight.device
        inputs: dict[str, Any] = {"input_ids": torch.tensor([batch.tokens], device=device), "use_cache": False}
        if "position_ids" in self._accepted:
            inputs["position_ids"] = torch.tensor([batch.positions], device=device)
        token = _current.set((batch, self.windows))
        try:
            if "logits_to_keep" in self._accepted:  # some models scale or cap their logits
                # As a list: accelerate would move a tensor to the first GPU, and it indexes the last one's states.
                logits = self.model(**inputs, logits_to_keep=batch.wanted).logits[0]
            else:
                logits = self.model.get_output_embeddings()(self.model.base_model(**inputs)[0][0, batch.wanted])
        finally:
            _current.reset(token)
        batch.report_states(self._states.take())
        return batch.split(logits)
