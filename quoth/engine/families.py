"""Which runner a causal model gets. One that the parity test does not cover must earn it, on a sample."""

import re
from collections.abc import Iterator
from typing import Any

from ..model import compat
from ..model.pretrained import Pretrained
from .agreement import Reference
from .packed import PackedRunner
from .sequences import Runner
from .states import MiddleStates
from .stock import StockRunner

TESTED = (
    *("llama", "mistral", "mixtral", "phi3", "qwen2", "qwen3", "qwen3_moe"),
    *("gemma", "gemma2", "gemma3", "gemma3_text", "mpt", "gpt2", "gpt_neox"),
)
# Options that change a tested family's attention.
_UNTESTED_OPTIONS = {
    "scale_attn_by_inverse_layer_idx": False,
    "scale_attn_weights": True,
    "use_bidirectional_attention": False,
}
# Options that act only on a long text, where the sample cannot see them.
_THRESHOLDS = re.compile(r'(window_size|chunk_size|index_topk|scaling_beta)": [0.]*[1-9]')


def is_tested(model: Any) -> bool:
    config = model.config.get_text_config()
    usual = all(bool(getattr(config, name, value)) == value for name, value in _UNTESTED_OPTIONS.items())
    return usual and model.config.model_type in TESTED and type(model).__module__.startswith("transformers.models.")


def _may_pack(model: Any) -> bool:
    config = model.config.get_text_config()
    plain = set(getattr(config, "layer_types", None) or ()) <= {"full_attention", "sliding_attention"}
    plain &= not compat.rope_switch(config) and not _THRESHOLDS.search(config.to_json_string(use_diff=False))
    return plain and getattr(model, "_supports_attention_backend", False) and model.config.model_type != "mpt"


def _keeps_its_window(runner: PackedRunner) -> bool:
    """Some models put their sliding window in the mask alone, which Quoth's attention does not read."""
    config = runner.model.config.get_text_config()
    slides = "sliding_attention" in (getattr(config, "layer_types", None) or ["sliding_attention"])
    return not (slides and getattr(config, "sliding_window", None)) or config.sliding_window in runner.windows


def _cached_runners(model: Any, states: MiddleStates) -> Iterator[Runner]:
    if compat.steps_through_own_cache(model.config):
        yield StockRunner(model, states)
        yield StockRunner(model, states, batches=False)


def checked_runner(model: Any, sample: list[int]) -> tuple[Runner, str | None]:
    """The fastest runner that agrees with the model's own forward pass, and why a faster one did not, if so."""
    states = MiddleStates(model)
    reference, fault = Reference(StockRunner(model, states, batches=False, caches=False), sample), None
    if _may_pack(model):
        packed = PackedRunner(model, states)
        fault = reference.fault_of(packed)
        if fault is None and _keeps_its_window(packed):
            return packed, None
        packed.unplug()
    for runner in _cached_runners(model, states):
        if (found := reference.fault_of(runner)) is None:
            return runner, fault
        fault = found
    return reference.runner, fault or "this version of transformers cannot fill its cache in chunks"


def parity_words(source: Pretrained, runner: Runner, fallback: str | None) -> str:
    """For `info`: why the runner's logits can be trusted."""
    if runner.name == "pairs":
        return "It runs through its own forward pass."
    if source.is_encoder or is_tested(source.model):
        return "Its family is tested against its own forward pass."
    if fallback is None:
        return "On a sample, the runner agreed with the model's own forward pass."
    own = "forward pass, with no cache" if runner.name == "plain" else "attention"
    return f"Quoth fell back to the model's own {own}, which is right but slower: {fallback}."
