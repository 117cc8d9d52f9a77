"""Taking a transformers model apart into what the fused runners are made of. They need nothing more of that library."""

from typing import Any

import torch
from torch import Tensor, nn

from ..model import compat
from ..model.checkpoint import WeightFiles
from ..model.int8 import ObservedLinear
from ..model.linear import Linear, Parts
from .bert import BertRunner
from .families import is_tested
from .llama import LlamaRunner

_STEPS = "query", "key", "value", "out", "first_norm", "up", "down", "second_norm"
# Where each family keeps its layers, and the steps within one.
_BERT = (
    "encoder.layer",
    *("attention.self.query", "attention.self.key", "attention.self.value", "attention.output.dense"),
    *("attention.output.LayerNorm", "intermediate.dense", "output.dense", "output.LayerNorm"),
)
_DISTILBERT = (
    "transformer.layer",
    *("attention.q_lin", "attention.k_lin", "attention.v_lin", "attention.out_lin"),
    *("sa_layer_norm", "ffn.lin1", "ffn.lin2", "output_layer_norm"),
)
_FAMILIES = dict.fromkeys(("bert", "roberta", "xlm-roberta", "camembert"), _BERT) | {"distilbert": _DISTILBERT}


def _fused(*layers: nn.Linear) -> Linear:
    shape = sum(layer.out_features for layer in layers), layers[0].in_features
    biases = torch.cat([layer.bias for layer in layers])
    return ObservedLinear(lambda: [layer.weight.detach() for layer in layers], shape, biases)


def _gain_and_bias(norm: nn.Module) -> Tensor:
    return torch.stack([norm.get_parameter("weight"), norm.get_parameter("bias")]).detach().float()


def _is_bert(model: Any) -> bool:
    config = model.config
    known = config.model_type in _FAMILIES and type(model).__module__.startswith("transformers.models.")
    activation = getattr(config, "activation" if config.model_type == "distilbert" else "hidden_act", None)
    absolute = getattr(config, "position_embedding_type", None) in (None, "absolute")
    reads = hasattr(model, "qa_outputs") and not getattr(config, "is_decoder", False)
    return known and reads and absolute and activation == "gelu"


def _bert_parts(source: Any) -> tuple[dict[str, Any], Parts]:
    (stack, *paths), tables = _FAMILIES[source.config.model_type], source.base_model.embeddings
    words, layers = tables.word_embeddings.weight.detach(), source.base_model.get_submodule(stack)
    types = getattr(tables, "token_type_embeddings", None)
    parts: Parts = {
        "embeddings": words,
        "positions": tables.position_embeddings.weight.detach().float(),
        "types": torch.zeros(1, words.shape[1]) if types is None else types.weight.detach().float(),
        "norm": _gain_and_bias(tables.LayerNorm),
        "head": source.qa_outputs.weight.detach().float(),
        "head_bias": source.qa_outputs.bias.detach().float(),
    }
    for index, layer in enumerate(layers):
        steps = dict(zip(_STEPS, map(layer.get_submodule, paths), strict=True))
        parts[f"{index}.qkv"] = _fused(steps["query"], steps["key"], steps["value"])
        parts |= {f"{index}.{name}": _fused(steps[name]) for name in ("out", "up", "down")}
        parts |= {f"{index}.{name}": _gain_and_bias(steps[name]) for name in ("first_norm", "second_norm")}
    shape = {
        "layers": len(layers),
        "heads": source.config.num_attention_heads,
        "epsilon": tables.LayerNorm.eps,
        "padding": getattr(tables, "padding_idx", None),
    }
    return shape, parts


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


def _is_llama(model: Any) -> bool:
    config = model.config
    known = config.model_type in ("llama", "mistral", "qwen2") and not getattr(config, "use_sliding_window", False)
    biased = any(getattr(config, name, False) for name in ("mlp_bias", "attention_bias"))
    usual = known and config.hidden_act == "silu" and not biased and compat.rope_switch(config) is None
    return usual and is_tested(model) and hasattr(model, "lm_head")


def _llama_parts(source: Any, files: WeightFiles) -> tuple[dict[str, Any], Parts]:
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


def fused_kind(model: Any) -> type[LlamaRunner | BertRunner] | None:
    return LlamaRunner if _is_llama(model) else BertRunner if _is_bert(model) else None


def take_apart(model: Any, files: WeightFiles) -> tuple[dict[str, Any], Parts]:
    """The shape and the parts that its `fused_kind` takes."""
    return _llama_parts(model, files) if _is_llama(model) else _bert_parts(model)
