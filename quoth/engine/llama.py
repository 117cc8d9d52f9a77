"""The Llama family on a CPU, in 8-bit: fused projections, and as few torch calls as will do."""

from typing import Any

import torch
from torch import Tensor, nn

from ..compiled.layout import Before
from ..model import compat
from ..model.checkpoint import WeightFiles
from ..model.cpu import instruction_sets
from ..model.int8 import ObservedLinear
from ..model.kernels import Kernel
from ..model.linear import Linear, Parts, as_module
from .attention import Batch, Scoring
from .families import is_tested
from .sequences import ForwardRequest
from .states import middle_layers


class _Fuser:
    def __init__(self, model: nn.Module, files: WeightFiles, head_size: int) -> None:
        self._names = {id(weight): name for name, weight in model.named_parameters()}
        self._files, self._head_size = files, head_size

    def _paired(self, outputs: Tensor) -> Tensor:
        """Puts the two channels of each rotary angle side by side, so that one complex product turns them."""
        return outputs.unflatten(0, (-1, 2, self._head_size // 2)).transpose(1, 2).flatten(0, 2)

    def __call__(self, *layers: nn.Linear, norm: Any = None, rotary: int = 0) -> Linear:
        """One layer for several that share an input, with the gain of the RMS norm before them.

        The first `rotary` of them feed the rotary embedding.
        """

        def read() -> list[Tensor]:
            weights = [self._files.read(self._names[id(layer.weight)], layer.weight) for layer in layers]
            return [*map(self._paired, weights[:rotary]), *weights[rotary:]]

        biases = [layer.bias for layer in layers if layer.bias is not None]
        bias = torch.cat([*map(self._paired, biases[:rotary]), *biases[rotary:]]) if biases else None
        shape = sum(layer.out_features for layer in layers), layers[0].in_features
        return ObservedLinear(read, shape, bias, norm.weight.detach().float() if norm else 1)


class LlamaRunner:
    name, packs = "llama", True

    @staticmethod
    def suits(model: Any) -> bool:
        config = model.config
        known = config.model_type in ("llama", "mistral", "qwen2") and not getattr(config, "use_sliding_window", False)
        biased = any(getattr(config, name, False) for name in ("mlp_bias", "attention_bias"))
        usual = known and config.hidden_act == "silu" and not biased and compat.rope_switch(config) is None
        return usual and is_tested(model) and hasattr(model, "lm_head")

    @staticmethod
    def take_apart(source: Any, files: WeightFiles) -> tuple[dict[str, Any], Parts]:
        config, body = source.config, source.model
        fuse = _Fuser(source, files, body.layers[0].self_attn.head_dim)
        parts: Parts = {"embeddings": body.embed_tokens.weight.detach(), "angles": body.rotary_emb.inv_freq.float()}
        for index, layer in enumerate(body.layers):
            attention, mlp = layer.self_attn, layer.mlp
            projections = attention.q_proj, attention.k_proj, attention.v_proj
            parts[f"{index}.qkv"] = fuse(*projections, norm=layer.input_layernorm, rotary=2)
            parts[f"{index}.out"] = fuse(attention.o_proj)
            parts[f"{index}.gate_up"] = fuse(mlp.gate_proj, mlp.up_proj, norm=layer.post_attention_layernorm)
            parts[f"{index}.down"] = fuse(mlp.down_proj)
        shape = {
            "layers": len(body.layers),
            "heads": config.num_attention_heads,
            "key_heads": config.num_key_value_heads,
            "epsilon": config.rms_norm_eps,
            "window": config.sliding_window if config.model_type == "mistral" else None,
            "rotary_gain": float(body.rotary_emb.attention_scaling),
        }
        return shape, parts | {"head": fuse(source.lm_head, norm=body.norm)}

    def __init__(self, shape: dict[str, Any], parts: Any, kernel: Kernel, dtype: str) -> None:
        self.model, self._shape = as_module(parts), shape
        self._embeddings, self._angles, self._head = parts["embeddings"], parts["angles"], parts["head"]
        names = "qkv", "out", "gate_up", "down"
        self._layers = [[parts[f"{index}.{name}"].project for name in names] for index in range(shape["layers"])]
        self._middle = middle_layers(len(self._layers)) if len(self._layers) > 1 else []
        self._scoring = Scoring(window=shape["window"], compiled=kernel.attention())
        # Keys and values take 16 bits. torch is faster with bfloat16, but Qwen's biases need more digits than it has.
        fast = "avx512_bf16" in instruction_sets() and parts["0.qkv"].bias is None and not self._scoring.compiled
        self._cache_dtype = torch.float32 if dtype == "float32" else torch.bfloat16 if fast else torch.float16

    def run(self, requests: list[ForwardRequest]) -> list[Tensor]:
        batch, shape = Batch(requests), self._shape
        hidden, epsilon = self._embeddings[batch.tokens].float(), shape["epsilon"]
        count, heads, turned, half = len(hidden), shape["heads"], shape["heads"] + shape["key_heads"], len(self._angles)
        angles = torch.tensor(batch.positions)[:, None, None] * self._angles
        turn = torch.complex(angles.cos(), angles.sin()) * shape["rotary_gain"]
        states = []
        for index, (to_qkv, out, gate_up, down) in enumerate(self._layers):
            qkv = to_qkv(hidden, Before.RMS_NORM, epsilon)
            qkv.view(torch.complex64).view(count, -1, half).narrow(1, 0, turned).mul_(turn)
            queries, new = qkv.view(count, -1, 2 * half).transpose(0, 1).tensor_split((heads,))
            new = new.to(self._cache_dtype).view(2, -1, count, 2 * half)
            mixed = batch.attend(index, queries, new, self._scoring).reshape(count, -1)
            if index == len(self._layers) - 1:
                # The cache is complete now, so the rest matters only where logits are wanted.
                if not batch.wanted:
                    return batch.split(torch.empty(0, 0))
                hidden, mixed = hidden[batch.wanted], mixed[batch.wanted]
            out(mixed, add_to=hidden)
            down(gate_up(hidden, Before.RMS_NORM, epsilon), Before.SWIGLU, add_to=hidden)
            if index in self._middle:
                states.append(hidden.clone())
        batch.report_states(torch.cat(states, 1) if states else None)
        return batch.split(self._head.project(hidden, Before.RMS_NORM, epsilon))
