"""From settings to an engine whose model is finished: on its device, with its runner, and in 8-bit."""

from dataclasses import replace

import torch

from ..model import int8
from ..model.checkpoint import WeightFiles
from ..model.cpu import bound_kernel_caches, keep_freed_memory, return_freed_memory, set_threads
from ..model.precision import is_mixed
from ..model.pretrained import Pretrained, explained, load_pretrained
from ..settings import Settings
from .budget import ON_A_CPU, budget_for
from .core import Engine
from .families import checked_runner, is_tested
from .llama import LlamaRunner, is_llama_like
from .packed import PackedRunner
from .pairs import PairRunner, pair_request
from .sequences import ForwardRequest, Runner, TokenSequence
from .states import MiddleStates

# What a model reads once while it loads, to show which channels run large. Variety matters, not meaning.
_SAMPLE = (
    "The old harbour bridge, opened in 1932, carries 4,500 cars a day.\n"
    'Question: Who built it?\nAnswer: Nobody knows; see "notes" (p. 7).\n'
    "def f(x): return x + 1\nDas Wetter ist sch\u00f6n. \u4eca\u5929\u5f88\u597d\u3002"
)


def _sample(pretrained: Pretrained) -> ForwardRequest:
    tokenizer, most = pretrained.tokenizer, pretrained.max_tokens
    ids = tokenizer.encode_plain(_SAMPLE).ids
    if not pretrained.is_encoder:
        ids = tokenizer.with_one_bos(ids)[:most]
        return ForwardRequest(TokenSequence(), ids, list(range(len(ids))))
    question = tokenizer.encode_plain("Who built it?").ids
    return pair_request(tokenizer, question, ids[: most - len(tokenizer.pair_layout) - len(question)])


def _runner(pretrained: Pretrained, settings: Settings) -> tuple[Runner, str | None]:
    """And why a faster one was passed over. With a kernel, its linear layers are observed ones, and saw the sample."""
    model, sample = pretrained.model, _sample(pretrained)
    runner: Runner
    if pretrained.kernel and not pretrained.is_encoder and is_tested(model) and is_llama_like(model):
        runner = LlamaRunner(model, WeightFiles(pretrained.checkpoint), wide_cache=settings.dtype == "float32")
    else:
        if pretrained.kernel:
            int8.observe(model)
        if not (pretrained.is_encoder or is_tested(model)):
            return checked_runner(model, sample.tokens)
        runner = PairRunner(model) if pretrained.is_encoder else PackedRunner(model, MiddleStates(model))
    if pretrained.kernel:
        runner.run([sample])
    return runner, None


def load_engine(settings: Settings) -> Engine:
    set_threads(settings.threads)
    bound_kernel_caches()
    keep_freed_memory()
    pretrained = load_pretrained(settings)
    remedy = "It failed on a sample text. " + (
        'Try `quantization` "none".' if settings.quantization != "none" else "Try a newer transformers."
    )
    with explained(pretrained.checkpoint.name, remedy), torch.no_grad():
        runner, fallback = _runner(pretrained, settings)
        if pretrained.kernel:
            int8.quantize(runner.model, pretrained.kernel)
        budget = budget_for(runner)
    if pretrained.precision.kernel != "none" and not isinstance(runner, LlamaRunner):
        pretrained = replace(pretrained, precision=replace(pretrained.precision, mixed=is_mixed(runner.model)))
    return_freed_memory()
    return Engine(runner, pretrained, budget, fallback)


def hollow_engine(settings: Settings) -> Engine:
    """One without weights: it loads at once, and cannot run."""
    pretrained = load_pretrained(settings, weights=False)
    return Engine(PairRunner(pretrained.model), pretrained, ON_A_CPU, None)
