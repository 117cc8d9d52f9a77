"""Putting a batch's samples through a model in few passes."""

import inspect
import itertools
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from torch import Tensor

from ..engine.families import is_tested
from ..model.compat import rope_switch
from .samples import TrainingSample

_CPU_TOKENS, _GPU_TOKENS = 512, 4096  # in one pass
_TAKE_A_MASK = ("llama", "mistral", "qwen2", "qwen3", "phi3", "gpt_neox")  # one mask of ours for all of their layers


class Passes:
    """`model` is transformers' own, into which peft puts its layers."""

    def __init__(self, model: Any, *, is_encoder: bool) -> None:
        accepted = inspect.signature(model.forward).parameters
        self._model, self._is_encoder, self._device = model, is_encoder, model.device
        self._takes_types = "token_type_ids" in accepted and getattr(model.config, "type_vocab_size", 0) > 1
        self._keeps_logits = "logits_to_keep" in accepted
        takes_mask = model.config.model_type in _TAKE_A_MASK and is_tested(model) and not rope_switch(model.config)
        self._shares = not is_encoder and self._keeps_logits and takes_mask
        self._most_tokens = _GPU_TOKENS if model.device.type == "cuda" else _CPU_TOKENS

    def of(self, batch: Sequence[TrainingSample]) -> list[list[TrainingSample]]:
        """Questions on one context share a pass, or else rows of one kind and of like length, with little padding."""
        passes, alone = list[list[TrainingSample]](), list[TrainingSample]()
        for prefix, same in itertools.groupby(batch, lambda row: row.prefix):
            rows = list(same)
            if self._shares and prefix and len(rows) > 1:
                passes.append(rows)
            else:
                alone += rows
        rows = []
        for row in sorted(alone, key=lambda row: (row.targets is None, -len(row.ids))):
            alike = (
                rows and (rows[0].targets is None) == (row.targets is None) and len(row.ids) >= 0.8 * len(rows[0].ids)
            )
            if not (alike and len(rows[0].ids) * (len(rows) + 1) <= self._most_tokens):
                passes.append(rows := [])
            rows.append(row)
        return passes

    def log_probabilities(self, rows: Sequence[TrainingSample]) -> list[Tensor]:
        """For each row: an encoder's over starts and over ends, or a causal model's over the vocabulary."""
        shared = self._shares and rows[0].prefix and all(row.prefix == rows[0].prefix for row in rows)
        return [each.float().log_softmax(1) for each in (self._as_branches if shared else self._padded)(rows)]

    def _tensor(self, values: Any) -> Tensor:
        return torch.tensor(values, device=self._device)

    def _padded(self, rows: Sequence[TrainingSample]) -> Sequence[Tensor]:
        width = max(len(row.ids) for row in rows)

        def padded(lists: Iterator[list[int]]) -> Tensor:
            return self._tensor([each + [0] * (width - len(each)) for each in lists])

        inputs: dict[str, Any] = {"input_ids": padded(row.ids for row in rows)}
        inputs["attention_mask"] = padded([1] * len(row.ids) for row in rows)
        if self._is_encoder:
            inputs |= {"token_type_ids": padded(row.token_types or [] for row in rows)} if self._takes_types else {}
            output = self._model(**inputs)
            logits = torch.stack([output.start_logits, output.end_logits], 1)
            return [each[:, row.positions] for each, row in zip(logits, rows, strict=True)]
        inputs |= {"logits_to_keep": width - min(row.positions[0] for row in rows)} if self._keeps_logits else {}
        logits = self._model(**inputs, use_cache=False).logits
        return [each[[at - width for at in row.positions]] for each, row in zip(logits, rows, strict=True)]

    def _as_branches(self, rows: Sequence[TrainingSample]) -> Sequence[Tensor]:
        """One sequence: the context, then each question with its answer, which sees the context and itself."""
        ids, size = list(rows[0].prefix), len(rows[0].prefix)
        positions, branches, wanted = list(range(size)), [0] * size, list[int]()
        for branch, row in enumerate(rows, 1):
            wanted += (at - size + len(ids) for at in row.positions)
            ids += row.ids[size:]
            positions += range(size, len(row.ids))
            branches += [branch] * (len(row.ids) - size)
        owners = self._tensor(branches)
        sees = ((owners[:, None] == owners) | (owners == 0)).tril()
        mask = torch.zeros_like(sees, dtype=self._model.dtype).masked_fill(~sees, torch.finfo(self._model.dtype).min)
        output = self._model(
            input_ids=self._tensor([ids]),
            attention_mask=mask[None, None],
            position_ids=self._tensor([positions]),
            logits_to_keep=wanted,  # accelerate would move a tensor to the first GPU, away from the last one's states
            use_cache=False,
        )
        return output.logits[0].split([len(row.positions) for row in rows])
