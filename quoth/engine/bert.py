"""BERT, RoBERTa and DistilBERT readers on a CPU, in 8-bit. Several windows share a pass, with no padding."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.functional import layer_norm, linear, scaled_dot_product_attention

from ..compiled.layout import Before
from ..model.checkpoint import WeightFiles
from ..model.int8 import ObservedLinear
from ..model.kernels import Kernel
from ..model.linear import Linear, Parts, as_module
from .sequences import ForwardRequest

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


def _torch_attention(qkv: Tensor, lengths: list[int]) -> Tensor:
    windows = (window.permute(1, 2, 0, 3).split(1) for window in qkv.split(lengths))
    return torch.cat([scaled_dot_product_attention(*window)[0].transpose(0, 1) for window in windows]).flatten(1)


class BertRunner:
    name, packs = "bert", True

    @staticmethod
    def suits(model: Any) -> bool:
        config = model.config
        known = config.model_type in _FAMILIES and type(model).__module__.startswith("transformers.models.")
        activation = getattr(config, "activation" if config.model_type == "distilbert" else "hidden_act", None)
        absolute = getattr(config, "position_embedding_type", None) in (None, "absolute")
        reads = hasattr(model, "qa_outputs") and not getattr(config, "is_decoder", False)
        return known and reads and absolute and activation == "gelu"

    @staticmethod
    def take_apart(source: Any, _files: WeightFiles) -> tuple[dict[str, Any], Parts]:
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

    def __init__(self, shape: dict[str, Any], parts: Any, kernel: Kernel, _dtype: str) -> None:
        self.model, self._shape, self._parts = as_module(parts), shape, parts
        self._layers = [[parts[f"{index}.{name}"] for name in ("qkv", *_STEPS[3:])] for index in range(shape["layers"])]
        longest, width = parts["positions"].shape
        self._attention = kernel.window_attention(width // shape["heads"], longest) or _torch_attention

    def _embed(self, request: ForwardRequest) -> Tensor:
        parts, ids, padding = self._parts, torch.tensor(request.tokens), self._shape["padding"]
        # RoBERTa counts positions from after its padding id, and skips that id.
        positions = (
            torch.arange(len(ids)) if padding is None else (ids != padding).cumsum(0) * (ids != padding) + padding
        )
        types = request.token_types if request.token_types and len(parts["types"]) > 1 else 0
        embedded: Tensor = parts["embeddings"][request.tokens] + parts["types"][types]
        return embedded.add_(parts["positions"].index_select(0, positions))

    def _normed(self, rows: Tensor, norm: Tensor) -> Tensor:
        return layer_norm(rows, rows.shape[1:], norm[0], norm[1], self._shape["epsilon"])

    def run(self, requests: list[ForwardRequest]) -> list[Tensor]:
        parts, lengths = self._parts, [len(request.tokens) for request in requests]
        hidden = self._normed(torch.cat([*map(self._embed, requests)]), parts["norm"])
        for qkv, out, first_norm, up, down, second_norm in self._layers:
            mixed = self._attention(qkv.project(hidden).view(len(hidden), 3, self._shape["heads"], -1), lengths)
            hidden = self._normed(out.project(mixed, add_to=hidden), first_norm)
            hidden = self._normed(down.project(up.project(hidden), Before.GELU, add_to=hidden), second_norm)
        windows = zip(requests, hidden.split(lengths), strict=True)
        return [linear(rows[request.wanted], parts["head"], parts["head_bias"]).T for request, rows in windows]
