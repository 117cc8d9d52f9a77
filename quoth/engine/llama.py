"""The Llama family on a CPU, in 8-bit: fused projections, and as few torch calls as will do."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from ..model import compat
from ..model.checkpoint import WeightFiles
from ..model.cpu import instruction_sets
from ..model.int8 import Linear, ObservedLinear
from .attention import Batch, Scoring
from .sequences import ForwardRequest
from .states import middle_layers


def is_llama_like(model: Any) -> bool:
    config = model.config
    known = config.model_type in ("llama", "mistral", "qwen2") and not getattr(config, "use_sliding_window", False)
    biased = any(getattr(config, name, False) for name in ("mlp_bias", "attention_bias"))
    return known and config.hidden_act == "silu" and not biased and compat.rope_switch(config) is None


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


class _Layer(nn.Module):
    def __init__(self, source: Any, fuse: _Fuser) -> None:
        super().__init__()
        attention, mlp = source.self_attn, source.mlp
        self.qkv = fuse(attention.q_proj, attention.k_proj, attention.v_proj, norm=source.input_layernorm, rotary=2)
        self.out = fuse(attention.o_proj)
        self.gate_up = fuse(mlp.gate_proj, mlp.up_proj, norm=source.post_attention_layernorm)
        self.down = fuse(mlp.down_proj)


class LlamaRunner:
    name, packs = "llama", True

    def __init__(self, source: Any, files: WeightFiles, *, wide_cache: bool) -> None:
        config, attention = source.config, source.model.layers[0].self_attn
        fuse = _Fuser(source, files, attention.head_dim)
        self._embeddings, self._rotary = source.model.embed_tokens.weight, source.model.rotary_emb
        self._layers = [_Layer(layer, fuse) for layer in source.model.layers]
        self.model: Any = nn.ModuleDict({"layers": nn.ModuleList(self._layers)})
        self.model.embeddings, self.model.head = self._embeddings, fuse(source.lm_head, norm=source.model.norm)
        self._epsilon = torch.tensor(config.rms_norm_eps)
        self._middle = middle_layers(len(self._layers)) if len(self._layers) > 1 else []
        self._heads, self._key_heads = config.num_attention_heads, config.num_key_value_heads
        self._scoring = Scoring(window=config.sliding_window if config.model_type == "mistral" else None)
        # Keys and values take 16 bits. Qwen's biases make attention scores too large for bfloat16's few digits.
        fast = "avx512_bf16" in instruction_sets() and attention.k_proj.bias is None
        self._cache_dtype = torch.float32 if wide_cache else torch.bfloat16 if fast else torch.float16

    def _normed(self, linear: Linear, rows: Tensor) -> Tensor:
        """An RMS norm, and the layer that has its gain."""
        length = torch.linalg.vector_norm(rows, 2, 1, True)
        factor = torch.addcmul(self._epsilon, length, length, value=1 / rows.shape[1]).rsqrt_()
        return Tensor.mul_(*linear.unscaled(rows, factor))

    def run(self, requests: list[ForwardRequest]) -> list[Tensor]:
        batch = Batch(requests)
        hidden = self._embeddings[batch.tokens].float()
        count, heads, turned = len(hidden), self._heads, self._heads + self._key_heads
        angles = self._rotary(hidden, torch.tensor([batch.positions]))
        cos, sin = (angle[0, :, None].chunk(2, -1)[0] for angle in angles)
        turn, half = torch.complex(cos, sin), cos.shape[-1]
        states = []
        for index, layer in enumerate(self._layers):
            qkv = self._normed(layer.qkv, hidden)
            if layer.qkv.bias is not None:
                qkv += layer.qkv.bias
            qkv.view(torch.complex64).view(count, -1, half).narrow(1, 0, turned).mul_(turn)
            queries, new = qkv.view(count, -1, 2 * half).transpose(0, 1).tensor_split((heads,))
            new = new.to(self._cache_dtype).view(2, -1, count, 2 * half)
            mixed = batch.attend(index, queries, new, self._scoring).reshape(count, -1)
            if layer is self._layers[-1]:
                # The cache is complete now, so the rest matters only where logits are wanted.
                if not batch.wanted:
                    return batch.split(torch.empty(0, 0))
                hidden, mixed = hidden[batch.wanted], mixed[batch.wanted]
            hidden.addcmul_(*layer.out.unscaled(mixed))
            gate, up = self._normed(layer.gate_up, hidden).chunk(2, dim=1)
            hidden.addcmul_(*layer.down.unscaled(silu(gate, inplace=True).mul_(up)))
            if index in self._middle:
                states.append(hidden.clone())
        batch.report_states(torch.cat(states, 1) if states else None)
        return batch.split(self._normed(self.model.head, hidden))
