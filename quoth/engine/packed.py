"""Runs a transformers model with Quoth's attention in place of its own."""

import contextvars
from typing import Any

import torch
from torch import Tensor

from ..model import compat
from .attention import Batch
from .sequences import ForwardRequest
from .states import MiddleStates

# Architectures whose attention is plain, and tested against their own forward pass.
_ARCHITECTURES = ("llama", "mistral", "qwen2", "qwen3", "phi3", "gpt2", "gpt_neox")

_current: contextvars.ContextVar[Batch] = contextvars.ContextVar("pass")


def can_pack(model: Any) -> bool:
    config = model.config
    # These kinds of rotary embedding change with the longest sequence in a pass.
    stretches = compat.rope_type(config) in ("dynamic", "longrope")
    by_layer = getattr(config, "scale_attn_by_inverse_layer_idx", False)
    odd_scale = by_layer or not getattr(config, "scale_attn_weights", True)
    built_in = type(model).__module__.startswith("transformers.models.")
    return built_in and config.model_type in _ARCHITECTURES and not stretches and not odd_scale


def _attention(
    module: Any, queries: Tensor, keys: Tensor, values: Tensor, *_: Any, **options: Any
) -> tuple[Tensor, None]:
    scale, window = options.get("scaling"), options.get("sliding_window")
    new = torch.cat([keys, values.to(keys.dtype)])
    return _current.get().attend(module.layer_idx, queries[0], new, scale, window)[None].contiguous(), None


class PackedRunner:
    packs = True

    def __init__(self, model: Any) -> None:
        self.model, self._states = model, MiddleStates(model)
        compat.use_attention(model, "quoth", _attention)

    def run(self, requests: list[ForwardRequest]) -> list[Tensor]:
        batch = Batch(requests)
        device = self.model.get_input_embeddings().weight.device
        token = _current.set(batch)
        try:
            hidden = self.model.base_model(
                input_ids=torch.tensor([batch.tokens], device=device),
                position_ids=torch.tensor([batch.positions], device=device),
                use_cache=False,
            )[0][0]
        finally:
            _current.reset(token)
        batch.report_states(self._states.take())
        return batch.split(self.model.get_output_embeddings()(hidden[batch.wanted]))
