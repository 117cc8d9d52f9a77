"""A causal model in Quoth and in its peers. Every round gives each engine the same work, in turn."""

import functools
import random
import statistics
import tempfile
from collections import defaultdict
from dataclasses import replace
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoTokenizer

from quoth.evaluation.data import Example
from quoth.evaluation.metrics import f1

from .causal_peers import CTranslate2, Float32, LlamaCpp, OpenVino, PlainHandler
from .engines import Ours, Seconds, Setup
from .limits import Limits
from .workers import Worker

PROMPT_TOKENS, NEW_TOKENS = 256, 24
PEERS: dict[str, dict[str, Any]] = {
    "transformers": {"plain handler": PlainHandler, "fp32 transformers": Float32},
    "ctranslate2": {"CTranslate2": CTranslate2},
    "openvino": {
        "OpenVINO": functools.partial(OpenVino, caches=False),
        "OpenVINO, prefix cache": functools.partial(OpenVino, caches=True),
    },
    "llama.cpp": {"llama.cpp": LlamaCpp},
}


def _convert(model: str, folder: str) -> None:
    from ctranslate2.converters import TransformersConverter

    TransformersConverter(model, copy_files=["tokenizer.json"]).convert(folder, quantization="int8", force=True)


def _layer_weights(model: str) -> tuple[int, int]:
    """The weights that every token passes through, and those of the output head."""
    config = AutoConfig.from_pretrained(model)
    width, keys = config.hidden_size, config.hidden_size * config.num_key_value_heads // config.num_attention_heads
    return config.num_hidden_layers * width * (
        2 * width + 2 * keys + 3 * config.intermediate_size
    ), config.vocab_size * width


def _time_peers(
    workers: dict[str, Worker], examples: list[Example], ids: list[int], rounds: int
) -> tuple[Seconds, dict[str, float]]:
    """Also gives each engine's F1 on those questions."""
    scores: dict[str, list[float]] = defaultdict(list)
    seconds: Seconds = {work: {name: [] for name in workers} for work in ("question", "read", "decode")}
    order = random.Random(0)  # an engine's time depends a little on which one ran before it
    # The first question warms each engine up, and fills its cache of the prompt's head.
    for number, example in enumerate(examples[: rounds + 1]):
        for name, worker in order.sample(list(workers.items()), len(workers)):
            took, reply = worker.run("answer", example.question, example.context)
            scores[name] += [f1(reply, example.answers)] if number else []
            seconds["question"][name] += [took] if number else []
    for number in range(max(3, rounds // 2)):
        prompt = ids[number * PROMPT_TOKENS : (number + 1) * PROMPT_TOKENS]
        for name, worker in order.sample(list(workers.items()), len(workers)):
            seconds["read"][name].append(worker.time("write", prompt, 1))
            short, long = (worker.time("write", prompt[:16], count) for count in (1, 1 + NEW_TOKENS))
            seconds["decode"][name].append((long - short) / NEW_TOKENS)
    scores.pop("fp32 transformers", None)  # it gets no prompt that would make it answer
    return seconds, {name: 100 * statistics.mean(each) for name, each in scores.items()}


def _time_reuse(ours: Worker, questions: list[str], ids: list[int], tokenizer: Any) -> Seconds:
    """What Quoth gains on itself. Every timed context is new to it, except where reuse is the point."""
    seconds: Seconds = defaultdict(lambda: defaultdict(list))
    for number in range(3):
        short, one, many = (
            tokenizer.decode(ids[7 * number + at :][:size]) for at, size in ((1, 500), (2, 1000), (3, 1000))
        )
        seconds["again"]["first"].append(ours.time("answer", questions[number], short))
        seconds["again"]["second"].append(ours.time("answer", questions[number + 1], short))
        seconds["twenty"]["one"].append(ours.time("answer", questions[number], one))
        seconds["twenty"]["twenty"].append(ours.time("answer_each", questions[:20], many))
        quote = ids[number * 60 : number * 60 + 60]
        for name, speculates in (("off", False), ("on", True)):
            seconds["drafting"][name].append(ours.time("write", quote + quote[:8], NEW_TOKENS, speculates))
    return seconds


def compare(
    setup: Setup, examples: list[Example], article: list[Example], rounds: int, peers: list[str], kernels: list[str]
) -> dict[str, Any]:
    """`examples` each have a context of their own. `article` is a run of neighbouring paragraphs' questions."""
    model, threads, tokenizer = setup.model, setup.threads, AutoTokenizer.from_pretrained(setup.model)
    ids = tokenizer(" ".join(dict.fromkeys(example.context for example in article))).input_ids
    engines: dict[str, Any] = {"Quoth": Ours}
    engines |= {f"Quoth, {name}": functools.partial(Ours, kernel=name) for name in kernels}
    for engine in engines.values():  # so that its weights are in the cache
        Worker(functools.partial(engine, setup)).close()
    engines |= {name: engine for peer in peers for name, engine in PEERS[peer].items()}
    with tempfile.TemporaryDirectory() as converted:
        if "ctranslate2" in peers:
            Worker(functools.partial(_convert, model, converted)).close()
        setup = replace(setup, converted=Path(converted))
        workers = {name: Worker(functools.partial(engine, setup)) for name, engine in engines.items()}
    limits = Worker(functools.partial(Limits, threads))
    try:
        operations, bandwidth = limits.get("int8_operations"), limits.get("bytes_a_second")
        seconds, scores = _time_peers(workers, examples, ids, rounds)
        peaks = {name: worker.get("peak") for name, worker in workers.items()}
        seconds |= _time_reuse(workers["Quoth"], [example.question for example in article], ids, tokenizer)
        operations, bandwidth = (
            max(operations, limits.get("int8_operations")),
            max(bandwidth, limits.get("bytes_a_second")),
        )
        texts = [ids[at : at + PROMPT_TOKENS] for at in range(0, 6 * PROMPT_TOKENS, PROMPT_TOKENS)]
        peak_after_long_texts = workers["Quoth"].get("peak")
        perplexity = {name: value for name, worker in workers.items() if (value := worker.get("perplexity", texts))}
    finally:
        for worker in (*workers.values(), limits):
            worker.close()
    layers, head = _layer_weights(model)
    seconds["read"]["the limit"] = [2 * layers * PROMPT_TOKENS / operations] * len(seconds["read"]["Quoth"])
    seconds["decode"]["the limit"] = [(layers + head) / bandwidth] * len(seconds["decode"]["Quoth"])
    return {
        "seconds": seconds,
        "peak_gigabytes": peaks | {"Quoth, after long texts": peak_after_long_texts},
        "load_seconds": {name: worker.load_seconds for name, worker in workers.items()},
        "f1": scores,
        "perplexity": perplexity,
        "limits": {"int8 GOP/s": operations / 1e9, "memory GB/s": bandwidth / 1e9},
    }
