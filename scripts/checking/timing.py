"""Quoth beside a plain handler, which calls `generate` on the same weights."""

import itertools
import statistics
from collections.abc import Callable
from typing import Any

import torch
from benchmarking.clock import interleaved

from quoth import EndpointHandler
from quoth.qa.readers.templates import INSTRUCTION

from .replies import QUESTIONS
from .shapes import PARAGRAPH

_ANSWER_TOKENS, _NEW_TOKENS, _ROUNDS = 6, 32, 5


def _milliseconds(ours: Callable[[], object], plain: Callable[[], object], per: int = 1) -> list[float]:
    times = interleaved({"Quoth": ours, "plain": plain}, _ROUNDS)
    return [round(1000 * statistics.median(taken) / per, 1) for taken in times.values()]


def timings(handler: EndpointHandler, plain: Any) -> dict[str, list[float]]:
    """A random model never ends its reply, so the plain one writes a set number of tokens."""
    engine, counter = handler._runtime.engine, itertools.count()

    def run_plain(prompt: str, count: int, **options: Any) -> object:
        ids = torch.tensor([engine.tokenizer.encode_plain(prompt).ids], device=plain.device)
        if handler.info["kind"] == "encoder":
            return plain(input_ids=ids[:, : engine.max_tokens])[0].cpu()
        return plain.generate(ids, min_new_tokens=count, max_new_tokens=count, use_cache=True, **options).cpu()

    def ask() -> object:
        return handler({"inputs": {"question": QUESTIONS[0], "context": f"{next(counter)}. {PARAGRAPH}"}})

    prompt = INSTRUCTION.format(context=PARAGRAPH, question=QUESTIONS[0])
    found = {"question_ms": _milliseconds(ask, lambda: run_plain(prompt, _ANSWER_TOKENS, do_sample=False))}
    if handler.info["kind"] == "causal":
        sampling = {"do_sample": True, "temperature": 1.0, "top_p": 0.9, "top_k": 0}
        parameters = sampling | {"max_new_tokens": _NEW_TOKENS, "seed": 1, "details": True}
        request = {"inputs": QUESTIONS[0], "parameters": parameters}
        count = handler(request)[0]["details"]["generated_tokens"]
        jobs = lambda: handler(request), lambda: run_plain(QUESTIONS[0], count, **sampling)
        found["token_ms"] = _milliseconds(*jobs, per=count)
    return found
