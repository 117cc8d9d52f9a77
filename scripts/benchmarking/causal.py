"""A causal model in Quoth and in its peers. Every round gives each engine the same work, in turn."""

import functools
import random
import shutil
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from transformers import AutoConfig, AutoTokenizer

from quoth.evaluation.data import Example
from quoth.model.cpu import instruction_sets
from quoth.model.kernels import KERNELS, preferred_kernels
from quoth.model.precision import plan_precision
from quoth.settings import Settings

from .engines import CTranslate2, Float32, LlamaCpp, Ours, PlainHandler, Setup
from .limits import Limits
from .workers import Worker

PROMPT_TOKENS, NEW_TOKENS = 256, 24
Seconds = dict[str, dict[str, list[float]]]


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


def _time_peers(workers: dict[str, Worker], examples: list[Example], ids: list[int], rounds: int) -> Seconds:
    seconds: Seconds = {work: {name: [] for name in workers} for work in ("question", "read", "decode")}
    order = random.Random(0)  # an engine's time depends a little on which one ran before it
    # The first question warms each engine up, and fills its cache of the prompt's head.
    for number, example in enumerate(examples[: rounds + 1]):
        for name, worker in order.sample(list(workers.items()), len(workers)):
            took = worker.time("answer", example.question, example.context)
            seconds["question"][name] += [took] if number else []
    for number in range(max(3, rounds // 2)):
        prompt = ids[number * PROMPT_TOKENS : (number + 1) * PROMPT_TOKENS]
        for name, worker in order.sample(list(workers.items()), len(workers)):
            seconds["read"][name].append(worker.time("write", prompt, 1))
            short, long = (worker.time("write", prompt[:16], count) for count in (1, 1 + NEW_TOKENS))
            seconds["decode"][name].append((long - short) / NEW_TOKENS)
    return seconds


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
    model: str, threads: int, examples: list[Example], article: list[Example], rounds: int, gguf: Path | None
) -> dict[str, Any]:
    """`examples` each have a context of their own. `article` is a run of neighbouring paragraphs' questions."""
    tokenizer = AutoTokenizer.from_pretrained(model)
    ids = tokenizer(" ".join(dict.fromkeys(example.context for example in article))).input_ids
    engines: dict[str, Any] = {
        "Quoth": Ours,
        "plain handler": PlainHandler,
        "fp32 transformers": Float32,
        "CTranslate2": CTranslate2,
    }
    default = plan_precision(Settings(), AutoConfig.from_pretrained(model), encoder=False).kernel
    for name in preferred_kernels(instruction_sets())[:-1]:
        if default is not KERNELS[name]:
            engines[f"Quoth, {name}"] = functools.partial(Ours, kernel=name)
    if gguf and shutil.which("llama-server"):
        engines["llama.cpp"] = LlamaCpp
    else:
        print("Leaving llama.cpp out: it needs llama-server on PATH, and --gguf.")
    with tempfile.TemporaryDirectory() as converted:
        Worker(functools.partial(_convert, model, converted)).close()
        setup = Setup(model, threads, Path(converted), gguf)
        workers = {name: Worker(functools.partial(engine, setup)) for name, engine in engines.items()}
    limits = Worker(functools.partial(Limits, threads))
    try:
        operations, bandwidth = limits.get("int8_operations"), limits.get("bytes_a_second")
        seconds = _time_peers(workers, examples, ids, rounds)
        peaks = {name: worker.get("peak") for name, worker in workers.items()}
        seconds |= _time_reuse(workers["Quoth"], [example.question for example in article], ids, tokenizer)
        operations, bandwidth = (
            max(operations, limits.get("int8_operations")),
            max(bandwidth, limits.get("bytes_a_second")),
        )
        texts = [ids[at : at + PROMPT_TOKENS] for at in range(0, 6 * PROMPT_TOKENS, PROMPT_TOKENS)]
        peak_after_long_texts = workers["Quoth"].get("peak")
        perplexity = {
            name: workers[name].get("perplexity", texts) for name in workers if name.startswith(("Quoth", "fp32"))
        }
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
        "perplexity": perplexity,
        "limits": {"int8 GOP/s": operations / 1e9, "memory GB/s": bandwidth / 1e9},
    }
