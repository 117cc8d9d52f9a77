"""Steps that grow with the vocabulary or the prompt. They need no model, and run on a GPU if there is one."""

from collections.abc import Callable
from typing import Any

import torch
from transformers import TopPLogitsWarper

from quoth.engine.attention import Batch, Scoring
from quoth.engine.budget import ON_A_GPU
from quoth.engine.kvcache import KVCache
from quoth.engine.sequences import ForwardRequest, TokenSequence
from quoth.generation.sampling import Sampler
from quoth.machine import keep_freed_memory
from quoth.options import GenerateOptions

from .clock import interleaved

_VOCABULARY, _PROMPT, _TOP_P = 152_000, 32_000, 0.9
_GPU = torch.cuda.is_available()


def _sampling(spread: float) -> dict[str, Callable[[], object]]:
    noise = torch.randn(_VOCABULARY, generator=torch.Generator().manual_seed(0))
    logits = spread * noise.to("cuda" if _GPU else "cpu")
    options, warper = GenerateOptions(top_p=_TOP_P, seed=0), TopPLogitsWarper(_TOP_P)
    sampler = Sampler(options, [])
    return {
        "Quoth": lambda: sampler.choose(logits, []),
        "transformers": lambda: int(torch.multinomial(warper(None, logits[None]).softmax(-1), 1)),
    }


def _masking() -> dict[str, Callable[[], object]]:
    """Without a GPU, tensors that hold no data stand in for it. That leaves the work of the host."""
    device, rows = "cuda" if _GPU else "meta", ON_A_GPU.chunk
    new, cache = torch.zeros(2, 1, _PROMPT + rows, 64, dtype=torch.float16, device=device), KVCache()
    cache.write(0, 0, new)

    def attend() -> None:
        sequence = TokenSequence()
        sequence.tokens, sequence.trunk, sequence.kv_cache = [0] * _PROMPT, _PROMPT, cache
        Batch([ForwardRequest(sequence, [0] * rows, [])]).attend(0, new[0, :, :rows], new[:, :, :rows], Scoring())

    def on_the_cpu() -> None:
        torch.full((rows, _PROMPT + rows), -torch.inf).triu_(_PROMPT + 1).to(new)

    return {"Quoth": attend, "a mask from the CPU": on_the_cpu}


def compare(rounds: int) -> dict[str, Any]:
    keep_freed_memory()  # as loading a model does
    works = {"top_p": _sampling(4), "flat top_p": _sampling(0.3), "mask": _masking()}
    return {"seconds": {name: interleaved(work, rounds) for name, work in works.items()}}
