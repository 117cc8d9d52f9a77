"""Everything that differs between transformers 4.51 and 5, or between torch 2.5 and later."""

import functools
import inspect
import os
from collections.abc import Callable, Mapping
from typing import Any

import huggingface_hub.utils
import torch
import transformers

TRANSFORMERS_5 = int(transformers.__version__.split(".")[0]) >= 5
# transformers 4 wants a GPU, or Intel's extension, before it lets bitsandbytes load.
BITSANDBYTES_ON_CPU = TRANSFORMERS_5


def dtype_argument(dtype: torch.dtype | str) -> dict[str, Any]:
    return {"dtype" if TRANSFORMERS_5 else "torch_dtype": dtype}


def stored_dtype(config: Any) -> torch.dtype | None:
    dtype = getattr(config, "dtype" if TRANSFORMERS_5 else "torch_dtype", None)
    return dtype if isinstance(dtype, torch.dtype) else None


def rope_type(config: Any) -> str:
    rope = getattr(config, "rope_parameters" if TRANSFORMERS_5 else "rope_scaling", None)
    return str(rope.get("rope_type", rope.get("type", "default"))) if isinstance(rope, Mapping) else "default"


def read_newer_config(config: Any) -> None:
    """transformers 4 would ignore what 5 saves under new names, and so turn positions by the wrong angles."""
    if TRANSFORMERS_5:
        return
    if isinstance(getattr(config, "dtype", None), str):
        config.torch_dtype = getattr(torch, config.dtype)
    rope = dict(getattr(config, "rope_parameters", None) or {})
    if "rope_theta" in rope:
        config.rope_theta = config.rotary_emb_base = rope.pop("rope_theta")
        if "partial_rotary_factor" in rope:
            config.partial_rotary_factor = config.rotary_pct = rope.pop("partial_rotary_factor")
        config.rope_scaling = None if rope.get("rope_type", "default") == "default" else rope


def tokenizer_loader(saved: Mapping[str, Any]) -> Callable[..., Any]:
    """Takes tokenizer_config.json. transformers 5 writes a class name and a list there that 4 does not know."""
    newer = not TRANSFORMERS_5 and saved.get("tokenizer_class") == "TokenizersBackend"
    load = (transformers.PreTrainedTokenizerFast if newer else transformers.AutoTokenizer).from_pretrained
    if not TRANSFORMERS_5 and isinstance(saved.get("extra_special_tokens"), list):
        return functools.partial(load, extra_special_tokens={})
    return functools.partial(load)


def cache_argument(model: torch.nn.Module) -> str:
    """The name under which `forward` takes its cache and returns it."""
    accepted = inspect.signature(model.forward).parameters
    return next((name for name in ("cache", "cache_params") if name in accepted), "past_key_values")


def fresh_cache(model: Any) -> Any:
    """An empty cache for models that would return bare tuples if left to make their own."""
    takes_cache_objects = not TRANSFORMERS_5 and getattr(model, "_supports_cache_class", False)
    return transformers.DynamicCache() if takes_cache_objects else None


def use_attention(model: Any, name: str, function: Any) -> None:
    transformers.AttentionInterface.register(name, function)
    model.config._attn_implementation = name


def cpu_has(feature: str) -> bool:
    """Whether the CPU has `avx2`, `avx512_vnni`, `avx512_bf16` or `amx_tile`."""
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get(feature))
    probe = getattr(torch.cpu, f"_is_{feature.replace('avx512_vnni', 'vnni')}_supported", None)
    return bool(probe and probe())


def hide_weights_progress() -> None:
    """Mapping weights takes an instant, and needs no bar. Downloads keep theirs."""
    transformers.logging.disable_progress_bar()
    if not os.environ.get("HF_HUB_DISABLE_PROGRESS_BARS"):
        huggingface_hub.utils.enable_progress_bars()
