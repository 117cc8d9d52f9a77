"""What a model will take on the endpoint's hardware, which need not be like this machine."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from torch import nn
from transformers.pytorch_utils import Conv1D

from ..model.compat import stored_dtype
from ..model.planning import gpu_dtype
from ..model.pretrained import load_pretrained
from ..model.source import resolve_alone
from .findings import Finding
from .hardware import Hardware

# Beyond what the weights or the smoke requests take: the working memory of a long request, and on a GPU its caches.
_CPU_HEADROOM, _GPU_HEADROOM, _GPU_FACTOR = 0.55, 2.0, 1.1


def _fits(needed: float, weights: float, hardware: Hardware) -> Iterator[Finding]:
    needs = f"The model needs about {needed:.1f} GB of memory, {weights:.1f} GB of it for weights"
    if hardware.gigabytes is None:
        problem = f"{needs}, and the memory of {hardware} is not known."
        yield Finding(problem, "Give `memory_gb` in the endpoint's settings.", fatal=False)
    elif needed > hardware.gigabytes:
        problem = f"{needs}, and {hardware} has {hardware.gigabytes:g} GB."
        yield Finding(problem, "Choose a larger `instance_size` in the endpoint's settings, or a smaller model.")


def on_a_cpu(report: dict[str, Any], hardware: Hardware) -> Iterator[Finding]:
    weights, cache = report["info"]["weight_bytes"] / 1e9, report["info"].get("cache_mb", 256) / 1000
    return _fits(max(weights, report["peak_bytes"] / 1e9) + cache + _CPU_HEADROOM, weights, hardware)


def _gpu_bytes(model: Any, dtype: torch.dtype, *, in_8_bit: bool) -> int:
    """bitsandbytes takes the linear layers, but not the output head."""
    layers = (each for each in model.modules() if type(each) in (nn.Linear, Conv1D) and in_8_bit)
    narrow = {id(layer.weight) for layer in layers if layer is not model.get_output_embeddings()}
    return sum(weight.numel() * (1 if id(weight) in narrow else dtype.itemsize) for weight in model.parameters())


def on_a_gpu(folder: Path, report: dict[str, Any], hardware: Hardware) -> Iterator[Finding]:
    settings, info = resolve_alone(folder), report["info"]
    empty = load_pretrained(settings, weights=False)
    config, widened = empty.model.config, settings.quantization == "none" or bool(empty.checkpoint.gguf_file)
    dtype = gpu_dtype(settings, config, has_bfloat16=hardware.has_bfloat16)
    quantized = getattr(config, "quantization_config", None) and not empty.checkpoint.gguf_file
    weights = (info["weight_bytes"] if quantized else _gpu_bytes(empty.model, dtype, in_8_bit=not widened)) / 1e9
    yield from _fits(weights * _GPU_FACTOR + _GPU_HEADROOM, weights, hardware)
    if dtype == torch.float16 and stored_dtype(config) == "bfloat16":
        yield Finding(
            f"The model was saved in bfloat16, and will run in float16 on {hardware}. Some such models, Gemma among "
            "them, overflow there, and then every request fails.",
            'If it does, use a GPU that has bfloat16, such as nvidia-l4, or set `dtype` to "float32" and '
            '`quantization` to "none".',
            fatal=False,
        )
    there = str(dtype).removeprefix("torch.")
    if widened and not quantized and there != info["precision"] and not info["calibration"].startswith("none"):
        yield Finding(
            f"The calibration is for {info['precision']}, and the model will run in {there}: its scores will not be "
            "calibrated there.",
            f'Set `dtype` to "{there}" and `quantization` to "none", and run `quoth calibrate` again.',
            fatal=False,
        )
