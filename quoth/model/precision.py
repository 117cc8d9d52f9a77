"""Deciding how a model's weights are held, from the settings and the machine."""

import importlib.util
import logging
import math
from dataclasses import dataclass
from typing import Any

import torch
from transformers import BitsAndBytesConfig

from ..errors import LoadError
from ..settings import Settings
from . import compat
from .kernels import Kernel, choose_kernel

_WIDE = 1024


@dataclass(frozen=True)
class Plan:
    arguments: dict[str, Any]  # for from_pretrained
    kernel: Kernel | None = None  # applied after loading


def _gpu_dtype(config: Any) -> torch.dtype:
    """float16 overflows on some models that were trained in bfloat16, which a T4 lacks."""
    native = torch.cuda.is_bf16_supported(including_emulation=False)
    return torch.bfloat16 if native and compat.stored_dtype(config) == torch.bfloat16 else torch.float16


def _bitsandbytes(settings: Settings, cuda: bool, encoder: bool) -> BitsAndBytesConfig:
    if importlib.util.find_spec("bitsandbytes") is None:
        raise LoadError('bitsandbytes is not installed. Run `pip install bitsandbytes`, or set `quantization` "none".')
    if not cuda and not compat.BITSANDBYTES_ON_CPU:
        raise LoadError('transformers 4 runs bitsandbytes on a GPU only. Set `quantization` to "auto", which is 8-bit.')
    # It reports its cast to float16 for every layer of every pass.
    logging.getLogger("bitsandbytes.autograd._functions").setLevel(logging.ERROR)
    return BitsAndBytesConfig(
        load_in_8bit=True,
        llm_int8_threshold=settings.outlier_threshold,
        llm_int8_skip_modules=["qa_outputs"] if encoder else None,
    )


def plan_precision(settings: Settings, config: Any, *, encoder: bool, gguf: bool = False) -> Plan:
    cuda = torch.cuda.is_available()
    arguments: dict[str, Any] = {"device_map": "auto"}
    if not cuda:
        # Weights are mapped from disk until they are quantized, so their float size must not cause offloading.
        arguments["max_memory"] = {"cpu": 2**60}
    dtype = compat.dtype_argument(_gpu_dtype(config) if cuda else torch.float32)
    if getattr(config, "quantization_config", None) or settings.quantization == "none":
        return Plan(arguments | dtype)
    if gguf and (cuda or settings.quantization == "bitsandbytes"):
        if settings.quantization == "bitsandbytes":
            raise LoadError('transformers cannot pass a GGUF file to bitsandbytes. Set `quantization` to "auto".')
        return Plan(arguments | dtype)
    if cuda or settings.quantization == "bitsandbytes":
        return Plan(arguments | dtype | {"quantization_config": _bitsandbytes(settings, cuda, encoder)})
    # An encoder reads a whole window in each pass. A causal model often reads a token or a few.
    small = not encoder and getattr(config, "hidden_size", math.inf) < _WIDE
    return Plan(arguments | compat.dtype_argument("auto"), choose_kernel(settings.kernel, small_products=small))


@dataclass(frozen=True)
class Precision:
    name: str
    kernel: str
    # Whether a row's result depends on the rows beside it. bitsandbytes picks outlier columns across all of them.
    couples_rows: bool = False


def loaded_precision(model: Any, kernel: Kernel | None) -> Precision:
    """Read from the model itself, since a checkpoint may bring its own quantization."""
    if kernel is not None:
        return Precision("int8", kernel.name)
    quantization = getattr(model.config, "quantization_config", None)
    # A GGUF file says that it is quantized even after transformers has widened it.
    packed = any(not weight.is_floating_point() or weight.itemsize == 1 for weight in model.state_dict().values())
    if quantization is None or not packed:
        return Precision(str(model.dtype).removeprefix("torch."), "none")
    described = quantization if isinstance(quantization, dict) else quantization.to_dict()
    if described.get("load_in_8bit"):
        return Precision("int8", "bitsandbytes", described["llm_int8_threshold"] > 0)
    if described.get("load_in_4bit"):
        return Precision(described["bnb_4bit_quant_type"], "bitsandbytes")
    method = str(getattr(described["quant_method"], "value", described["quant_method"]))
    return Precision(f"int{described['bits']}" if "bits" in described else method, method, couples_rows=True)
