"""Everything that differs between transformers 4.51 and 5."""

import dataclasses
import functools
import inspect
import os
import typing
from collections.abc import Callable, Mapping
from typing import Any

import huggingface_hub.utils
import torch
import transformers

TRANSFORMERS_5 = int(transformers.__version__.split(".")[0]) >= 5
# transformers 4 wants a GPU, or Intel's extension, before it lets bitsandbytes load.
BITSANDBYTES_ON_CPU = TRANSFORMERS_5
_SWITCH = "original_max_position_embeddings"


def dtype_argument(dtype: torch.dtype | str) -> dict[str, Any]:
    return {"dtype" if TRANSFORMERS_5 else "torch_dtype": dtype}


def widening_gguf() -> dict[str, Any]:
    """transformers 4 always widens a GGUF file. Unless told to, 5 first looks on the Hub for a kernel to run it."""
    config = getattr(transformers, "GgufConfig", None)
    return {"quantization_config": config(dequantize=True)} if config else {}


def stored_dtype(config: Any) -> str | None:
    dtype = getattr(config, "dtype" if TRANSFORMERS_5 else "torch_dtype", None)
    return None if dtype is None else str(dtype).removeprefix("torch.")


def rope_switch(config: Any) -> int | None:
    """With LongRoPE, the longest sequence that takes the short factors."""
    config = config.get_text_config()
    rope = getattr(config, "rope_parameters" if TRANSFORMERS_5 else "rope_scaling", None) or {}
    return rope.get(_SWITCH, getattr(config, _SWITCH, None)) if "long_factor" in rope else None


def read_newer_config(config: Any) -> None:
    """transformers 4 would ignore what 5 saves under new names, and so turn positions by the wrong angles."""
    if TRANSFORMERS_5:
        return
    if config.get_text_config() is not config:
        read_newer_config(config.get_text_config())
    if isinstance(getattr(config, "dtype", None), str):
        config.torch_dtype = getattr(torch, config.dtype)
    if hasattr(config, "num_local_experts"):
        config.num_experts = config.num_local_experts
    rope = getattr(config, "rope_parameters", None) or {}
    if "sliding_attention" in rope:  # Gemma 3 and ModernBERT have one for each kind of layer
        config.rope_local_base_freq = config.local_rope_theta = rope["sliding_attention"]["rope_theta"]
        config.global_rope_theta = rope["full_attention"]["rope_theta"]
    if (kinds := getattr(config, "layer_types", None)) and hasattr(config, "sliding_window_pattern"):
        config.sliding_window_pattern = [*kinds, "full_attention"].index("full_attention") + 1
    rope = dict(rope.get("full_attention", rope))
    if "rope_theta" in rope:
        config.rope_theta = config.rotary_emb_base = rope.pop("rope_theta")
        if "partial_rotary_factor" in rope:
            config.partial_rotary_factor = config.rotary_pct = rope.pop("partial_rotary_factor")
        if "long_factor" in rope and _SWITCH in rope:
            setattr(config, _SWITCH, rope[_SWITCH])
        config.rope_scaling = None if rope.get("rope_type", "default") == "default" else rope


def _retyped(kind: Any, values: Mapping[str, Any]) -> dict[str, Any]:
    declared = {field.name: field.type for field in dataclasses.fields(kind)} if dataclasses.is_dataclass(kind) else {}
    retyped, parts = dict(values), getattr(kind, "sub_configs", {})
    for name, value in values.items():
        allowed = typing.get_args(declared.get(name)) or (declared.get(name),)
        if isinstance(value, dict) and name in parts:
            retyped[name] = _retyped(parts[name], value)
        elif type(value) is int and float in allowed and int not in allowed:
            retyped[name] = float(value)
        elif type(value) is float and int in allowed and float not in allowed:
            retyped[name] = int(value) if value.is_integer() or "drop" in name else value  # no dropout runs here
    return retyped


def read_older_config(saved: Mapping[str, Any]) -> Any:
    """transformers 5 refuses 6 where it wants 6.0, and 0.0 where it wants 0. None if `saved` has no such number."""
    if not TRANSFORMERS_5 or saved.get("model_type") not in transformers.CONFIG_MAPPING:
        return None
    kind = transformers.CONFIG_MAPPING[saved["model_type"]]
    retyped = _retyped(kind, saved)
    return None if repr(retyped) == repr(dict(saved)) else kind.from_dict(retyped)


def tokenizer_loader(saved: Mapping[str, Any], config: Any) -> Callable[..., Any]:
    """Takes tokenizer_config.json. transformers 5 writes a class name and a list there that 4 does not know.

    Without `config`, AutoTokenizer reads config.json again, and refuses what `read_older_config` accepts.
    """
    load = functools.partial(transformers.AutoTokenizer.from_pretrained, config=config)
    if not TRANSFORMERS_5 and saved.get("tokenizer_class") == "TokenizersBackend":
        load = functools.partial(transformers.PreTrainedTokenizerFast.from_pretrained)
    if not TRANSFORMERS_5 and isinstance(saved.get("extra_special_tokens"), list):
        return functools.partial(load, extra_special_tokens={})
    return load


def cache_argument(model: torch.nn.Module) -> str:
    """The name under which `forward` takes its cache and returns it."""
    accepted = inspect.signature(model.forward).parameters
    return next((name for name in ("cache", "cache_params") if name in accepted), "past_key_values")


def fresh_cache(model: Any) -> Any:
    """An empty cache for models that would return bare tuples if left to make their own."""
    takes_cache_objects = not TRANSFORMERS_5 and getattr(model, "_supports_cache_class", False)
    return transformers.DynamicCache() if takes_cache_objects else None


def steps_through_own_cache(config: Any) -> bool:
    """transformers 4 cuts a sliding layer's mask to fit a HybridCache, which cannot take a text in chunks."""
    return TRANSFORMERS_5 or getattr(config.get_text_config(), "cache_implementation", None) != "hybrid"


def use_attention(model: Any, name: str) -> str:
    """Returns the name of the attention that it had. On transformers 4, a part may have its own copy of the config."""
    earlier = model.config.get_text_config()._attn_implementation
    for layer in model.modules():
        if isinstance(config := getattr(layer, "config", None), transformers.PretrainedConfig):
            config._attn_implementation = name
    return str(earlier)


def mpt_attention_reply(output: torch.Tensor) -> tuple[torch.Tensor | None, ...]:
    return (output, None) if TRANSFORMERS_5 else (output, None, None)


def turn_off_cudnn_attention() -> None:
    """torch prefers it on an H200, where it builds a plan for each new length. Here most passes have one."""
    torch.backends.cuda.enable_cudnn_sdp(False)


def hide_weights_progress() -> None:
    """Mapping weights takes an instant, and needs no bar. Downloads keep theirs."""
    transformers.logging.disable_progress_bar()
    if not os.environ.get("HF_HUB_DISABLE_PROGRESS_BARS"):
        huggingface_hub.utils.enable_progress_bars()
