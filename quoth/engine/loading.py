"""From settings to an engine whose model is finished: on its device, with its runner, and in 8-bit.

transformers takes seconds to import, so what needs it is imported late. A fused runner that was kept needs none of it.
"""

import contextlib
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import torch

from ..compiled import layout
from ..disk_cache import NOT_KEPT, DiskCache
from ..errors import InputError
from ..machine import keep_freed_memory, return_freed_memory
from ..model.checkpoint import Checkpoint, checkpoint_of, explained
from ..model.cpu import bound_kernel_caches, keep_onednn_within_the_cpu, set_threads
from ..model.kernels import Kernel, choose_kernel
from ..model.precision import Precision, is_mixed
from ..model.stored import Quantized
from ..model.tokens import Tokenizer
from ..model.weights_cache import WeightsCache, kernel_cache
from ..settings import Settings
from .bert import BertRunner
from .budget import ON_A_CPU, budget_for
from .core import Engine, Facts
from .exits import shipped_exits
from .llama import LlamaRunner
from .pairs import PairRunner

_FUSED: dict[str, type[LlamaRunner | BertRunner]] = {"llama": LlamaRunner, "bert": BertRunner}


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
    settings: Settings,
    checkpoint: Checkpoint,
    weights: Quantized,
    kernel: Kernel,
    tokenizer: Tokenizer,
    kept: DiskCache,
) -> Engine:
    notes = weights.notes
    tokenizer.fit_to(len(weights.tensors["embeddings"]))
    with _trying(settings, checkpoint):
        runner = _FUSED[notes["runner"]](notes["shape"], weights.take(kernel), kernel, settings.dtype)
        precision, facts = Precision("int8", kernel.name, "float32"), Facts(**notes["facts"])
        if isinstance(runner, BertRunner) and settings.early_exit:
            runner.exits = shipped_exits(facts.fingerprint)
        return Engine(runner, tokenizer, checkpoint, precision, facts, budget_for(runner), kept)


def _kept_engine(settings: Settings, checkpoint: Checkpoint, cache: WeightsCache, weights: Quantized) -> Engine:
    kept = cache.beside(weights)
    if (tokenizer := Tokenizer.kept_in(kept)) is None:
        from ..model.pretrained import reload_tokenizer

        tokenizer = reload_tokenizer(settings, checkpoint, *weights.notes["tokenizer"])
        tokenizer.keep_in(kept)
    return _fused_engine(settings, checkpoint, weights, cache.kernel, tokenizer, kept)


def _built_engine(
    settings: Settings, checkpoint: Checkpoint, cache: WeightsCache | None, weights: Quantized | None
) -> Engine:
    """From the model as transformers builds it. `weights` are its layers in 8-bit, if those were kept."""
    from ..model import int8
    from ..model.pretrained import load_pretrained
    from .building import own_runner, quantize_fused, quantize_own

    def keep(fresh: Quantized) -> Quantized:
        return cache.keep(fresh) if cache else fresh

    pretrained = load_pretrained(settings, checkpoint)
    tokenizer, kernel, precision = pretrained.tokenizer, pretrained.kernel, pretrained.precision
    with _trying(settings, checkpoint):
        if kernel and (fused := quantize_fused(pretrained, kernel)):
            fused = keep(fused)
            kept = cache.beside(fused) if cache else NOT_KEPT
            tokenizer.keep_in(kept)
            return _fused_engine(settings, checkpoint, fused, kernel, tokenizer, kept)
        runner, facts = own_runner(pretrained)
        if kernel:
            weights = weights or keep(quantize_own(pretrained, runner, kernel))
            int8.put_in_place(runner.model, weights.take(kernel))
        if precision.kernel != "none":
            precision = replace(precision, mixed=is_mixed(runner.model))
        return Engine(runner, tokenizer, checkpoint, precision, facts, budget_for(runner))


def load_engine(settings: Settings, checkpoint: Checkpoint, *, quiet: bool = False) -> Engine:
    """If `quiet`, only a download has a progress bar."""
    set_threads(settings.threads)
    keep_onednn_within_the_cpu()
    bound_kernel_caches()
    keep_freed_memory()
    layout.kernel_cache = kernel_cache(settings)
    cache = _cache_for(settings, checkpoint)
    weights = cache.find() if cache else None
    is_fused = bool(weights and weights.notes["runner"])
    if quiet and (settings.embedding_model or not is_fused):
        from ..model.compat import hide_weights_progress

        hide_weights_progress()
    if cache and weights and is_fused:
        return _kept_engine(settings, checkpoint, cache, weights)
    engine = _built_engine(settings, checkpoint, cache, weights)
    return_freed_memory()
    return engine


def write_quantized(settings: Settings, file: Path) -> None:
    """Writes what `quantized_weights` can name, on any machine."""
    from ..model.pretrained import load_config, load_pretrained
    from .building import own_runner, quantize_fused, quantize_own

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


def hollow_engine(settings: Settings, checkpoint: Checkpoint) -> Engine:
    """One without weights: it loads at once, and cannot run."""
    from ..model.pretrained import load_pretrained
    from .building import facts_of

    empty = load_pretrained(settings, checkpoint, weights=False)
    runner = PairRunner(empty.model)
    return Engine(runner, empty.tokenizer, empty.checkpoint, empty.precision, facts_of(empty, runner, None), ON_A_CPU)
