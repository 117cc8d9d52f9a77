"""An encoder in Quoth and in ONNX Runtime: one question, and the fields of a contract."""

import functools
import json
import random
import statistics
import subprocess
import sys
import tempfile
from collections import defaultdict
from pathlib import Path
from typing import Any

from quoth.evaluation.data import Example
from quoth.evaluation.metrics import f1

from .engines import Engine, Ours, Seconds, Setup
from .workers import Worker

FIELDS, _JUDGED = 20, 240
_WINDOW, _OVERLAP, _LONGEST = 384, 128, 30
_WINDOWS = """
import json, sys
from quoth import Quoth
from quoth.requests import parse_question
runtime = Quoth(sys.argv[1], quantization="none")._runtime
prompts = lambda question, text: runtime.prompts(runtime.parser.answer([parse_question(question)], text, None, {}))
print(json.dumps([[ids for each in asked for ids in prompts(each, text)] for asked, text in json.load(sys.stdin)]))
"""


def _convert(model: str, folder: Path) -> None:
    """Neither ONNX Runtime's fused attention nor an export of torch's was faster than this."""
    import torch
    from onnxruntime.quantization import quantize_dynamic
    from transformers import AutoModelForQuestionAnswering, AutoTokenizer

    AutoTokenizer.from_pretrained(model).save_pretrained(folder)
    reader = AutoModelForQuestionAnswering.from_pretrained(model, attn_implementation="eager").eval()
    inputs, outputs = ["input_ids", "attention_mask"], ["starts", "ends"]
    torch.onnx.export(
        reader,
        (torch.full((2, 9), 5), torch.ones(2, 9, dtype=torch.long).tril(7)),
        folder / "float.onnx",
        input_names=inputs,
        output_names=outputs,
        dynamic_axes={name: {0: "rows", 1: "tokens"} for name in inputs + outputs},
        dynamo=False,
    )
    quantize_dynamic(folder / "float.onnx", folder / "int8.onnx", per_channel=True, reduce_range=True)


class OnnxRuntime(Engine):
    """Dynamic int8. It reads one window at a time, which on a CPU is faster than in batches."""

    def __init__(self, setup: Setup) -> None:
        import onnxruntime
        from tokenizers import Tokenizer

        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = setup.threads
        self.session = onnxruntime.InferenceSession(setup.converted / "int8.onnx", options)
        self.tokenizer = Tokenizer.from_file(str(setup.converted / "tokenizer.json"))
        self.tokenizer.enable_truncation(_WINDOW, stride=_OVERLAP, strategy="only_second")

    def read(self, windows: list[list[int]]) -> list[list[Any]]:
        return [self.session.run(None, {"input_ids": [ids], "attention_mask": [[1] * len(ids)]}) for ids in windows]

    def answer(self, question: str, context: str) -> str:
        import numpy as np

        first, found = self.tokenizer.encode(question, context), []
        for window in (first, *first.overflowing):
            ((starts, ends),) = self.read([window.ids])
            inside = np.array(window.sequence_ids) == 1
            allowed = np.tril(np.triu(inside[:, None] & inside), _LONGEST - 1)
            scores = np.where(allowed, starts.T + ends, -np.inf)
            start, end = divmod(int(scores.argmax()), len(scores))
            found.append((scores.max(), context[window.offsets[start][0] : window.offsets[end][1]]))
        return str(max(found)[1])


def _windows(checkout: Path, model: str, contracts: list[list[Example]]) -> list[list[list[int]]]:
    """For each contract, the tokens of every window that this checkout of Quoth reads."""
    asked = [([example.question for example in each[:FIELDS]], each[0].context) for each in contracts]
    command = [sys.executable, "-c", _WINDOWS, model]
    done = subprocess.run(command, cwd=checkout, input=json.dumps(asked).encode(), stdout=subprocess.PIPE, check=True)
    return list(json.loads(done.stdout))


def compare(
    model: str, threads: int, examples: list[Example], contracts: list[list[Example]], checkout: Path
) -> dict[str, Any]:
    """`examples` each have a context of their own. `contracts` holds the questions on each contract."""
    read = _windows(checkout, model, contracts)
    engines: dict[str, Any] = {
        "Quoth": Ours,
        "fp32 transformers": functools.partial(Ours, quantization="none"),
        "ONNX Runtime": OnnxRuntime,
    }
    Worker(functools.partial(Ours, Setup(model, threads))).close()  # so that its weights are in the cache
    with tempfile.TemporaryDirectory() as converted:
        Worker(functools.partial(_convert, model, Path(converted))).close()
        setup = Setup(model, threads, Path(converted))
        workers = {name: Worker(functools.partial(engine, setup)) for name, engine in engines.items()}
    seconds: Seconds = defaultdict(lambda: defaultdict(list))
    order, judged = random.Random(0), examples[-_JUDGED:]
    try:
        for number, example in enumerate(examples[:41]):  # the first warms each engine up
            for name, worker in order.sample([*workers.items()], len(workers)):
                took = worker.time("answer", example.question, example.context)
                seconds["question"][name] += [took] if number else []
        for contract, windows in zip(contracts, read, strict=True):
            questions, text = [example.question for example in contract[:FIELDS]], contract[0].context
            works: dict[str, Any] = {"Quoth": ("answer_each", questions, text), "ONNX Runtime": ("read", windows)}
            for name in order.sample([*works], len(works)):
                seconds["fields"][name].append(workers[name].time(*works[name]))
        peaks = {name: worker.get("peak") for name, worker in workers.items()}
        pairs = [(example.question, example.context) for example in judged]
        replies = {name: worker.get("answer_all", pairs) for name, worker in workers.items()}
    finally:
        for worker in workers.values():
            worker.close()
    truths = [example.answers for example in judged]
    return {
        "seconds": seconds,
        "peak_gigabytes": peaks,
        "load_seconds": {name: worker.load_seconds for name, worker in workers.items()},
        "f1": {name: 100 * statistics.mean(map(f1, given, truths)) for name, given in replies.items()},
    }
