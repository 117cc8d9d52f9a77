"""The Llama family on a CPU, in 8-bit: fused projections, and as few torch calls as will do."""

from typing import Any

import torch
from torch import Tensor

from ..compiled.layout import Before
from ..model.cpu import instruction_sets
from ..model.kernels import Kernel
from ..model.linear import as_module
from .attention import Batch, Scoring
from .sequences import ForwardRequest
from .states import middle_layers


class LlamaRunner:
    name, packs = "llama", True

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
