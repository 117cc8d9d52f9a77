"""Tuning the reader with a LoRA. It is cheaper than tuning every weight, and the untuned model stays at hand."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import torch
from torch import Tensor

from ..machine import keep_freed_memory
from ..model.adapters import import_peft
from ..model.kernels import choose_kernel
from ..model.pretrained import load_pretrained
from ..settings import Settings
from .frozen import multiply_in_8_bit
from .passes import Passes
from .samples import TrainingSample

_RANK, _RATE, _WARM_UP = 16, 1e-3, 0.05
_LOWER_SHARE, _KEPT_MEGABYTES = 1 / 3, 2000
_LOSS_SCALE = 2.0**10  # each step that overflows is lost, and from torch's 2**16 a short run would lose many
_FAST_KERNELS = ("vnni", "avx512", "avx2", "onednn", "fbgemm")


class Tuner:
    def __init__(self, settings: Settings) -> None:
        self._pretrained = pretrained = load_pretrained(replace(settings, quantization="none"))
        self._is_encoder, model = pretrained.is_encoder, pretrained.model
        self._dtype = model.dtype
        layers = getattr(model.config.get_text_config(), "num_hidden_layers", 0)
        torch.manual_seed(0)
        peft = import_peft()
        config = peft.LoraConfig(
            task_type="QUESTION_ANS" if self._is_encoder else "CAUSAL_LM",
            r=_RANK,
            lora_alpha=2 * _RANK,
            target_modules="all-linear",
            exclude_modules=_left_alone(
                self._is_encoder, int(layers * _LOWER_SHARE) if model.device.type == "cpu" else 0
            ),
        )
        self._passes = Passes(model, is_encoder=self._is_encoder)
        self._model, self._device = peft.get_peft_model(model, config), model.device
        _train_in_float32(self._model)
        self._weights = {name: each for name, each in self._model.named_parameters() if each.requires_grad}
        self._optimizer = torch.optim.AdamW(self._weights.values(), _RATE, weight_decay=0)
        self._half = self._device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
        if self._device.type == "cpu" and (kernel := choose_kernel(settings.kernel)).name in _FAST_KERNELS:
            for layer in model.base_model.modules():
                if type(layer) is torch.nn.Linear and not layer.weight.requires_grad:
                    multiply_in_8_bit(layer, kernel)
        # In float16, small gradients would round to zero.
        self._scaler = torch.amp.GradScaler(self._device.type, _LOSS_SCALE, enabled=self._dtype == torch.float16)

    def step(self, batch: Sequence[TrainingSample], progress: float) -> float:
        """One update, at the rate for this point of the run. Returns the mean loss."""
        self._optimizer.param_groups[0]["lr"] = _RATE * min(progress / _WARM_UP + 0.05, 1.02 - progress)
        total = 0.0
        keep_freed_memory(_KEPT_MEGABYTES)  # loading a model to score it sets this back
        for rows in self._passes.of(batch):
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

    def _learn(self, rows: Sequence[TrainingSample]) -> Tensor:
        losses = []
        for row, said in zip(rows, self._passes.log_probabilities(rows), strict=True):
            targets = torch.tensor(row.targets, device=said.device)
            if self._is_encoder:  # any one of the labelled spans will do
                losses.append(-(said[0, targets[:, 0]] + said[1, targets[:, 1]]).logsumexp(0))
            else:
                losses.append(-said.gather(1, targets[:, None]).sum() / len(targets) ** 0.5)
        return torch.stack(losses).sum()

    def _rehearse(self, rows: Sequence[TrainingSample]) -> Tensor:
        """Distillation from the untuned model."""
        with torch.no_grad(), self._model.disable_adapter():
            earlier = self._passes.log_probabilities(rows)
        pairs = zip(earlier, self._passes.log_probabilities(rows), strict=True)
        divergences = [(old.exp() * (old - new)).sum() / len(old) ** 0.5 for old, new in pairs]
        return torch.stack(divergences).sum()

    def save(self, folder: Path) -> None:
        """A causal model as an adapter, if an adapter can name its base. Anything else whole."""
        base = self._pretrained.checkpoint
        if self._is_encoder or base.adapter or base.gguf_file:
            copy.deepcopy(self._model).merge_and_unload().to(self._dtype).save_pretrained(folder)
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


def _train_in_float32(model: torch.nn.Module) -> None:
    """16 bits would round small updates away. peft widens its own layers, but not an answer head."""
    for layer in model.modules():
        if any(each.requires_grad and each.dtype != torch.float32 for each in layer.parameters(recurse=False)):
            layer.float().register_forward_pre_hook(lambda _, inputs: (inputs[0].float(), *inputs[1:]))


def _left_alone(has_head: bool, lower_layers: int) -> str | None:
    """A pattern for the answer head, which is tuned whole, and for layers that the backward pass then never reaches."""
    return "|".join([*["qa_outputs.*"] * has_head, *(rf"\D*\.{index}\..*" for index in range(lower_layers))]) or None
