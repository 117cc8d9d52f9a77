"""From settings to an engine whose model is finished: on its device, with its runner, and in 8-bit."""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from ..errors import InputError
from ..machine import keep_freed_memory, return_freed_memory
from ..model import int8
from ..model.checkpoint import Checkpoint
from ..model.cpu import (
    bound_kernel_caches,
    keep_onednn_within_the_cpu,
    set_threads,
)
from ..model.kernels import Kernel, choose_kernel
from ..model.precision import Precision, is_mixed
from ..model.pretrained import Pretrained, checkpoint_of, explained, load_config, load_pretrained, reload_tokenizer
from ..model.stored import Quantized
from ..model.tokens import Tokenizer
from ..model.weights_cache import WeightsCache
from ..settings import Settings
from .budget import ON_A_CPU, budget_for
from .building import FUSED, facts_of, own_runner, quantize_fused, quantize_own
from .core import Engine, Facts
from .pairs import PairRunner


@contextlib.contextmanager
def _trying(settings: Settings, checkpoint: Checkpoint) -> Iterator[None]:
    fix = 'Try `quantization` "none".' if settings.quantization != "none" else "Try a newer transformers."
    with explained(checkpoint.name, f"It failed on a sample text. {fix}"), torch.no_grad():
        yield


def _can_be_kept(settings: Settings, checkpoint: Checkpoint) -> bool:
    """Not if Quoth quantizes nothing, or if the model's own code could make anything of its files."""
    config = checkpoint.read_json("config.json")
    its_own = config.get("quantization_config") or (settings.trust_remote_code and "auto_map" in config)
    return settings.quantization == "auto" and not torch.cuda.is_available() and not its_own


def _cache_for(settings: Settings, checkpoint: Checkpoint) -> WeightsCache | None:
    with contextlib.suppress(Exception):  # loading the model will say what is wrong with its files
        if _can_be_kept(settings, checkpoint):
            return WeightsCache(settings, checkpoint, choose_kernel(settings.kernel))
    return None


def _fused_engine(
    settings: Settings, checkpoint: Checkpoint, weights: Quantized, kernel: Kernel, tokenizer: Tokenizer
) -> Engine:
    notes = weights.notes
    tokenizer.fit_to(len(weights.tensors["embeddings"]))
    with _trying(settings, checkpoint):
        runner = FUSED[notes["runner"]](notes["shape"], weights.take(kernel), kernel, settings.dtype)
        precision = Precision("int8", kernel.name, "float32")
        return Engine(runner, tokenizer, checkpoint, precision, Facts(**notes["facts"]), budget_for(runner))


def _built_engine(
    settings: Settings, pretrained: Pretrained, cache: WeightsCache | None, weights: Quantized | None
) -> Engine:
    """From the model as transformers built it. `weights` are its layers in 8-bit, if those were kept."""

    def kept(fresh: Quantized) -> Quantized:
        return cache.keep(fresh) if cache else fresh

    checkpoint, kernel, precision = pretrained.checkpoint, pretrained.kernel, pretrained.precision
    with _trying(settings, checkpoint):
        if kernel and (fused := quantize_fused(pretrained, kernel)):
            return _fused_engine(settings, checkpoint, kept(fused), kernel, pretrained.tokenizer)
        runner, facts = own_runner(pretrained)
        if kernel:
            weights = weights or kept(quantize_own(pretrained, runner, kernel))
            int8.put_in_place(runner.model, weights.take(kernel))
        if precision.kernel != "none":
            precision = replace(precision, mixed=is_mixed(runner.model))
        return Engine(runner, pretrained.tokenizer, checkpoint, precision, facts, budget_for(runner))


def load_engine(settings: Settings) -> Engine:
    set_threads(settings.threads)
    keep_onednn_within_the_cpu()
    bound_kernel_caches()
    keep_freed_memory()
    checkpoint = checkpoint_of(settings)
    cache = _cache_for(settings, checkpoint)
    weights = cache.find() if cache else None
    if cache and weights and weights.notes["runner"]:
        tokenizer = reload_tokenizer(settings, checkpoint, *weights.notes["tokenizer"])
        return _fused_engine(settings, checkpoint, weights, cache.kernel, tokenizer)
    engine = _built_engine(settings, load_pretrained(settings, checkpoint), cache, weights)
    return_freed_memory()
    return engine


def write_quantized(settings: Settings, file: Path) -> None:
    """Writes what `quantized_weights` can name, on any machine."""
    keep_onednn_within_the_cpu()
    checkpoint = checkpoint_of(settings)
    load_config(settings, checkpoint)  # for what it has to say
    if not _can_be_kept(settings, checkpoint):
        raise InputError(
            "`--quantized` is for a model that Quoth itself quantizes: on a CPU, with `quantization` set to "
            '"auto", not quantized already, and with no code of its own. Leave it out, or if this machine has a '
            "GPU, set CUDA_VISIBLE_DEVICES to nothing."
        )
    pretrained = load_pretrained(settings, checkpoint)
    cache = WeightsCache(settings, checkpoint, choose_kernel(settings.kernel))
    with _trying(settings, checkpoint):
        weights = quantize_fused(pretrained, cache.kernel)
        weights = weights or quantize_own(pretrained, own_runner(pretrained)[0], cache.kernel)
    weights.write(file, cache.portable_key)


def hollow_engine(settings: Settings) -> Engine:
    """One without weights: it loads at once, and cannot run."""
    empty = load_pretrained(settings, weights=False)
    runner = PairRunner(empty.model)
    return Engine(runner, empty.tokenizer, empty.checkpoint, empty.precision, facts_of(empty, runner, None), ON_A_CPU)
