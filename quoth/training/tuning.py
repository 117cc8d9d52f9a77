"""Tuning the reader with a LoRA. It is cheaper than tuning every weight, and the untuned model stays at hand."""

import copy
import inspect
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import peft
import torch
from torch import Tensor

from ..model.compat import cpu_has
from ..model.pretrained import load_pretrained
from ..settings import Settings
from .lessons import Lesson

_RANK, _RATE, _WARM_UP = 16, 5e-4, 0.05
_CPU_TOKENS, _GPU_TOKENS = 768, 4096  # in one pass
_REHEARSAL_WEIGHT = 1.0


class Tuner:
    def __init__(self, settings: Settings) -> None:
        self._pretrained = pretrained = load_pretrained(replace(settings, quantization="none"))
        self._is_encoder, model = pretrained.is_encoder, pretrained.model
        torch.manual_seed(0)
        config = peft.LoraConfig(
            task_type="QUESTION_ANS" if self._is_encoder else "CAUSAL_LM",
            r=_RANK,
            lora_alpha=2 * _RANK,
            target_modules="all-linear",
            exclude_modules=["qa_outputs"] if self._is_encoder else None,
        )
        accepted = inspect.signature(model.forward).parameters
        self._takes_types = "token_type_ids" in accepted and getattr(model.config, "type_vocab_size", 0) > 1
        self._keeps_logits = "logits_to_keep" in accepted
        self._model, self._device = peft.get_peft_model(model, config), model.device
        self._weights = {name: each for name, each in self._model.named_parameters() if each.requires_grad}
        self._optimizer = torch.optim.AdamW(self._weights.values(), _RATE, weight_decay=0)
        on_gpu = self._device.type == "cuda"
        self._half = torch.cuda.is_bf16_supported(including_emulation=False) if on_gpu else cpu_has("avx512_bf16")
        self._most_tokens = _GPU_TOKENS if on_gpu else _CPU_TOKENS
        # In float16, small gradients would round to zero.
        self._scaler = torch.amp.GradScaler(enabled=on_gpu and model.dtype == torch.float16)

    def step(self, batch: Sequence[Lesson], progress: float) -> float:
        """One update, at the rate for this point of the run. Returns the mean loss."""
        self._optimizer.param_groups[0]["lr"] = _RATE * min(progress / _WARM_UP + 0.05, 1.02 - progress)
        total = 0.0
        for rows in _passes(batch, self._most_tokens):
            with torch.autocast(self._device.type, torch.bfloat16, enabled=self._half):
                loss = self._rehearse(rows) if rows[0].targets is None else self._learn(rows)
            self._scaler.scale(loss / len(batch)).backward()
            total += loss.item()
        self._scaler.unscale_(self._optimizer)
        torch.nn.utils.clip_grad_norm_(self._weights.values(), 1.0)
        self._scaler.step(self._optimizer)
        self._scaler.update()
        self._optimizer.zero_grad()
        return total / len(batch)

    def _log_probabilities(self, rows: Sequence[Lesson]) -> list[Tensor]:
        """For each row: an encoder's over starts and over ends, or a causal model's over the vocabulary."""
        width = max(len(row.ids) for row in rows)

        def padded(lists: Iterator[list[int]]) -> Tensor:
            return torch.tensor([each + [0] * (width - len(each)) for each in lists], device=self._device)

        inputs: dict[str, Any] = {"input_ids": padded(row.ids for row in rows)}
        inputs["attention_mask"] = padded([1] * len(row.ids) for row in rows)
        if self._is_encoder:
            inputs |= {"token_type_ids": padded(row.token_types or [] for row in rows)} if self._takes_types else {}
            output = self._model(**inputs)
            logits = torch.stack([output.start_logits, output.end_logits], 1)
            return [each[:, row.positions].float().log_softmax(1) for each, row in zip(logits, rows, strict=True)]
        inputs |= {"logits_to_keep": width - min(row.positions[0] for row in rows)} if self._keeps_logits else {}
        logits = self._model(**inputs, use_cache=False).logits
        kept = (each[[at - width for at in row.positions]] for each, row in zip(logits, rows, strict=True))
        return [each.float().log_softmax(1) for each in kept]

    def _learn(self, rows: Sequence[Lesson]) -> Tensor:
        losses = []
        for row, said in zip(rows, self._log_probabilities(rows), strict=True):
            targets = torch.tensor(row.targets, device=said.device)
            if self._is_encoder:  # any one of the labelled spans will do
                losses.append(-(said[0, targets[:, 0]] + said[1, targets[:, 1]]).logsumexp(0))
            else:
                losses.append(-said.gather(1, targets[:, None]).sum() / len(targets) ** 0.5)
        return torch.stack(losses).sum()

    def _rehearse(self, rows: Sequence[Lesson]) -> Tensor:
        """Distillation from the untuned model."""
        with torch.no_grad(), self._model.disable_adapter():
            earlier = self._log_probabilities(rows)
        pairs = zip(earlier, self._log_probabilities(rows), strict=True)
        divergences = [(old.exp() * (old - new)).sum() / len(old) ** 0.5 for old, new in pairs]
        return _REHEARSAL_WEIGHT * torch.stack(divergences).sum()

    def save(self, folder: Path) -> None:
        """A causal model as an adapter, if an adapter can name its base. Anything else whole."""
        base = self._pretrained.checkpoint
        if self._is_encoder or base.adapter or base.gguf_file:
            copy.deepcopy(self._model).merge_and_unload().save_pretrained(folder)
        else:
            config = self._model.peft_config["default"]
            config.base_model_name_or_path, config.revision = base.name, base.revision
            self._model.save_pretrained(folder, save_embedding_layers=False)
        self._pretrained.tokenizer.pretrained.save_pretrained(folder)

    def state(self) -> dict[str, Tensor]:
        moments = ((name, self._optimizer.state[weight]) for name, weight in self._weights.items())
        tensors = {f"{name}:{key}": value for name, state in moments for key, value in state.items()}
        return {name: each.detach().cpu().contiguous() for name, each in (self._weights | tensors).items()}

    def restore(self, state: dict[str, Tensor]) -> None:
        for full, value in state.items():
            name, _, key = full.partition(":")
            weight = self._weights[name]
            if key:
                self._optimizer.state[weight][key] = value.to(weight.device) if value.dim() else value
            else:
                weight.data.copy_(value)


def _passes(batch: Sequence[Lesson], most_tokens: int) -> list[list[Lesson]]:
    """Rows of one kind and of like length share a pass, so that little is padding."""
    passes: list[list[Lesson]] = []
    for row in sorted(batch, key=lambda row: (row.targets is None, -len(row.ids))):
        first = passes[-1][0] if passes else None
        alike = first and (first.targets is None) == (row.targets is None) and len(row.ids) >= 0.8 * len(first.ids)
        if not (first and alike and len(first.ids) * (len(passes[-1]) + 1) <= most_tokens):
            passes.append([])
        passes[-1].append(row)
    return passes
