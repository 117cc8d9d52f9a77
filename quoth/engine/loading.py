"""From settings to an engine whose model is finished: on its device, with its runner, and in 8-bit."""

import torch

from ..model import int8
from ..model.checkpoint import WeightFiles
from ..model.cpu import bound_kernel_caches, keep_freed_memory, return_freed_memory, set_threads
from ..model.pretrained import Pretrained, load_pretrained
from ..settings import Settings
from .core import Engine
from .llama import LlamaRunner, is_llama_like
from .packed import PackedRunner, can_pack
from .pairs import PairRunner, pair_request
from .sequences import ForwardRequest, Runner, TokenSequence
from .stock import StockRunner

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


def _runner(pretrained: Pretrained) -> Runner:
    """With a kernel, its linear layers are observed ones."""
    model = pretrained.model
    if pretrained.kernel:
        if not pretrained.is_encoder and is_llama_like(model):
            return LlamaRunner(model, WeightFiles(pretrained.checkpoint))
        int8.observe(model)
    if pretrained.is_encoder:
        return PairRunner(model)
    return PackedRunner(model) if can_pack(model) else StockRunner(model)


def load_engine(settings: Settings) -> Engine:
    set_threads(settings.threads)
    bound_kernel_caches()
    keep_freed_memory()
    pretrained = load_pretrained(settings)
    runner = _runner(pretrained)
    if pretrained.kernel:
        with torch.no_grad():
            runner.run([_sample(pretrained)])
            int8.quantize(runner.model, pretrained.kernel)
    return_freed_memory()
    return Engine(runner, pretrained, settings.cache_mb * 2**20)
