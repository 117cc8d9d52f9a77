"""The Llama family on a CPU, in 8-bit: fused projections, and as few torch calls as will do."""

import functools
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import silu

from ..model.checkpoint import WeightFiles
from ..model.cpu import instruction_sets
from ..model.int8 import Int8Linear
from ..model.kernels import Kernel
from .attention import Batch
from .packed import can_pack
from .sequences import ForwardRequest
from .states import middle_layer


def is_llama_like(model: Any) -> bool:
    config = model.config
    known = config.model_type in ("llama", "mistral", "qwen2") and not getattr(config, "use_sliding_window", False)
    biased = any(getattr(config, name, False) for name in ("mlp_bias", "attention_bias"))
    return known and can_pack(model) and config.hidden_act == "silu" and not biased


class _Builder:
    def __init__(self, model: nn.Module, files: WeightFiles, kernel: Kernel, head_size: int) -> None:
        self._names = {id(weight): name for name, weight in model.named_parameters()}
        self._files, self._kernel, self._head_size = files, kernel, head_size
        self.built: list[Int8Linear] = []

    def _paired(self, outputs: Tensor) -> Tensor:
        """Puts the two channels of each rotary angle side by side, so that one complex product turns them."""
        return outputs.unflatten(0, (-1, 2, self._head_size // 2)).transpose(1, 2).flatten(0, 2)

    def _read(self, layers: tuple[nn.Linear, ...], rotary: int) -> list[Tensor]:
        weights = [self._files.read(self._names[id(layer.weight)], layer.weight) for layer in layers]
        return [*map(self._paired, weights[:rotary]), *weights[rotary:]]

    def fuse(self, *layers: nn.Linear, rotary: int = 0) -> Int8Linear:
        """One layer for several that share an input. The first `rotary` of them feed the rotary embedding."""
        biases = [layer.bias for layer in layers if layer.bias is not None]
        bias = torch.cat([*map(self._paired, biases[:rotary]), *biases[rotary:]]) if biases else None
        self.built.append(Int8Linear(functools.partial(self._read, layers, rotary), bias, self._kernel))
        return self.built[-1]


class _Normed:
    """An RMS norm and the projection after it. Rows are rounded to their own scale anyway, so the norm's
    division can wait until after the product, and its gain joins the layer's own channel scales."""

    def __init__(self, norm: Any, linear: Int8Linear) -> None:
        self.linear, self._gain = linear, norm.weight.float()
        self._epsilon, self._share = torch.tensor(norm.variance_epsilon), 1 / len(self._gain)

    def unscaled(self, rows: Tensor) -> tuple[Tensor, Tensor]:
        length = torch.linalg.vector_norm(rows, 2, 1, True)
        factor = torch.addcmul(self._epsilon, length, length, value=self._share).rsqrt_()
        if not self.linear.weight_bytes:
            first = self.linear.unscaled(rows * factor * self._gain)
            self.linear.absorb(self._gain)
            return first
        outputs, scale = self.linear.unscaled(rows)
        return outputs, scale.mul_(factor)


class _Layer:
    def __init__(self, source: Any, build: _Builder) -> None:
        attention, mlp = source.self_attn, source.mlp
        self.qkv = _Normed(
            source.input_layernorm, build.fuse(attention.q_proj, attention.k_proj, attention.v_proj, rotary=2)
        )
        self.out = build.fuse(attention.o_proj)
        self.gate_up = _Normed(source.post_attention_layernorm, build.fuse(mlp.gate_proj, mlp.up_proj))
        self.down = build.fuse(mlp.down_proj)

    def feed_forward(self, hidden: Tensor) -> None:
        both, scale = self.gate_up.unscaled(hidden)
        gate, up = both.mul_(scale).chunk(2, dim=1)
        hidden.addcmul_(*self.down.unscaled(silu(gate, inplace=True).mul_(up)))


class LlamaRunner:
    packs = True

    def __init__(self, model: Any, files: WeightFiles, kernel: Kernel) -> None:
        config, attention = model.config, model.model.layers[0].self_attn
        build = _Builder(model, files, kernel, attention.head_dim)
        self._embeddings = model.model.embed_tokens.weight
        self._rotary = model.model.rotary_emb
        self._layers = [_Layer(layer, build) for layer in model.model.layers]
        self._head = _Normed(model.model.norm, build.fuse(model.lm_head))
        self._middle = middle_layer(len(self._layers)) if len(self._layers) > 1 else None
        self._linears = build.built
        self._heads, self._key_heads = config.num_attention_heads, config.num_key_value_heads
        self._window = config.sliding_window if config.model_type == "mistral" else None
        # Keys and values take 16 bits. Qwen's biases make attention scores too large for bfloat16's few digits.
        fast = "avx512_bf16" in instruction_sets() and attention.k_proj.bias is None
        self._cache_dtype = torch.bfloat16 if fast else torch.float16

    @property
    def weight_bytes(self) -> int:
        return int(self._embeddings.nbytes) + sum(linear.weight_bytes for linear in self._linears)

    def run(self, requests: list[ForwardRequest]) -> list[Tensor]:
        rows = Batch(requests)
        hidden = self._embeddings[rows.tokens].float()
        count, heads, turned = len(hidden), self._heads, self._heads + self._key_heads
        cos, sin = (angle[0, :, None].chunk(2, -1)[0] for angle in self._rotary(hidden, torch.tensor([rows.positions])))
        turn, half = torch.complex(cos, sin), cos.shape[-1]
        for index, layer in enumerate(self._layers):
            qkv, scale = layer.qkv.unscaled(hidden)
            qkv.mul_(scale)
            if layer.qkv.linear.bias is not None:
                qkv += layer.qkv.linear.bias
            qkv.view(torch.complex64).view(count, -1, half).narrow(1, 0, turned).mul_(turn)
            queries, new = qkv.view(count, -1, 2 * half).transpose(0, 1).tensor_split((heads,))
            new = new.to(self._cache_dtype).view(2, -1, count, 2 * half)
            mixed = rows.attend(index, queries, new, None, self._window).reshape(count, -1)
            if layer is self._layers[-1]:
                # The cache is complete now, so the rest matters only where logits are wanted.
                if not rows.wanted:
                    return rows.split(torch.empty(0, 0))
                hidden, mixed = hidden[rows.wanted], mixed[rows.wanted]
            hidden.addcmul_(*layer.out.unscaled(mixed))
            layer.feed_forward(hidden)
            if index == self._middle:
                rows.report_states(hidden)
        logits, scale = self._head.unscaled(hidden)
        return rows.split(logits.mul_(scale))
