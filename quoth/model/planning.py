"""Deciding how a model's weights are held, from the settings and the machine."""

import importlib.util
import logging
from dataclasses import dataclass
from typing import Any

import torch
import transformers

from ..errors import LoadError
from ..settings import Settings
from . import compat
from .kernels import Kernel, choose_kernel
from .precision import described_quantization


@dataclass(frozen=True)
class Plan:
    arguments: dict[str, Any]  # for from_pretrained
    kernel: Kernel | None = None  # applied after loading
    bitsandbytes: bool = False


def gpu_dtype(settings: Settings, config: Any, *, has_bfloat16: bool) -> torch.dtype:
    """float16 overflows on some models that were trained in bfloat16, which a T4 lacks."""
    return _dtype(settings, "bfloat16" if has_bfloat16 and compat.stored_dtype(config) == "bfloat16" else "float16")


def _dtype(settings: Settings, usual: str) -> torch.dtype:
    dtype: torch.dtype = getattr(torch, usual if settings.dtype == "auto" else settings.dtype)
    return dtype


def _require_bitsandbytes(otherwise: str) -> None:
    if importlib.util.find_spec("bitsandbytes") is None:
        raise LoadError(
            "This needs bitsandbytes, which is not installed. Run `pip install bitsandbytes` (on a Mac it needs Apple "
            f"silicon and macOS 14), or {otherwise}."
        )


def _bitsandbytes(settings: Settings, cuda: bool, encoder: bool) -> Any:
    _require_bitsandbytes('set `quantization` to "none"' if cuda else 'set `quantization` to "auto", which is 8-bit')
    if not cuda and not compat.BITSANDBYTES_ON_CPU:
        raise LoadError('transformers 4 runs bitsandbytes on a GPU only. Set `quantization` to "auto", which is 8-bit.')
    # It reports its cast to float16 for every layer of every pass.
    logging.getLogger("bitsandbytes.autograd._functions").setLevel(logging.ERROR)
    return transformers.BitsAndBytesConfig(
        load_in_8bit=True,
        llm_int8_threshold=settings.outlier_threshold,
        llm_int8_skip_modules=["qa_outputs", "classifier"] if encoder else None,
    )


def plan_precision(settings: Settings, config: Any, *, encoder: bool, gguf: bool = False) -> Plan:
    cuda = torch.cuda.is_available()
    arguments: dict[str, Any] = {"device_map": "auto"}
    if not cuda:
        # Weights are mapped from disk until they are quantized, so their float size must not cause offloading.
        arguments["max_memory"] = {"cpu": 2**60}
    native = cuda and torch.cuda.is_bf16_supported(including_emulation=False)
    held = gpu_dtype(settings, config, has_bfloat16=native) if cuda else _dtype(settings, "float32")
    dtype = compat.dtype_argument(held)
    its_own = described_quantization(getattr(config, "quantization_config", None) or {})
    if its_own.get("load_in_8bit") or its_own.get("load_in_4bit"):
        _require_bitsandbytes("set `model` to a checkpoint that it has not quantized")
        return Plan(arguments | dtype, bitsandbytes=True)
    if its_own or settings.quantization == "none":
        return Plan(arguments | dtype)
    if gguf and (cuda or settings.quantization == "bitsandbytes"):
        if settings.quantization == "bitsandbytes":
            raise LoadError('transformers cannot pass a GGUF file to bitsandbytes. Set `quantization` to "auto".')
        return Plan(arguments | dtype)
    if cuda or settings.quantization == "bitsandbytes":
        arguments["quantization_config"] = _bitsandbytes(settings, cuda, encoder)
        return Plan(arguments | dtype, bitsandbytes=True)
    return Plan(arguments | compat.dtype_argument("auto"), choose_kernel(settings.kernel))
