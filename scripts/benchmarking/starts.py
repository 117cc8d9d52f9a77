"""From a new process to its first answer, with the model's files already in the system's cache."""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from quoth.evaluation.data import Example

from .engines import Seconds

HERE, OTHER = Path(__file__).parents[2], "the other version"
_LABELLED, _FIELDS = 5, 3
_PROGRAM = """
import sys
from quoth import Quoth
model, threads, question, file = sys.argv[1:]
context = open(file, encoding="utf-8").read()
Quoth(model, threads=int(threads)).answer(question, context)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], "torch" in sys.modules, flush=True)
"""


def _start(checkout: Path, cache: Path, model: str, threads: int, example: Example) -> tuple[float, float, bool]:
    """Its seconds and gigabytes, and whether it imported torch."""
    (context := cache.with_name("context.txt")).write_text(example.context, "utf-8")
    command = [sys.executable, "-c", _PROGRAM, model, str(threads), example.question, str(context)]
    environment = os.environ | {"HF_ASSETS_CACHE": str(cache)}
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    os.sync()  # writing the weights out would slow the next start
    began = time.perf_counter()
    with subprocess.Popen(command, cwd=checkout, env=environment, stdout=subprocess.PIPE) as process:
        assert process.stdout is not None
        kilobytes, has_torch = process.stdout.readline().split()
        return time.perf_counter() - began, int(kilobytes) * 1024 / 1e9, has_torch == b"True"


def compare(model: str, threads: int, examples: list[Example], other: Path | None) -> dict[str, Any]:
    """`other` is a checkout of another version of Quoth. Each keeps its weights at a first start of its own."""
    checkouts, order = {"Quoth": HERE} | ({OTHER: other} if other else {}), random.Random(0)
    seconds: Seconds = {"start": defaultdict(list), "first start": {}}
    peaks, with_torch = defaultdict[str, float](float), dict[str, bool]()
    with tempfile.TemporaryDirectory() as caches:
        _start(HERE, Path(caches, "warm-up"), model, threads, examples[0])  # or the first would pay for cold files
        for name, checkout in checkouts.items():
            seconds["first start"][name] = [_start(checkout, Path(caches, name), model, threads, examples[0])[0]]
        for example in examples[1:]:
            for name, checkout in order.sample([*checkouts.items()], len(checkouts)):
                took, peak, with_torch[name] = _start(checkout, Path(caches, name), model, threads, example)
                seconds["start"][name].append(took)
                peaks[name] = max(peaks[name], peak)
    return {"seconds": seconds, "peak_gigabytes": peaks, "imports_torch": with_torch}


def compare_learnt(
    model: str, threads: int, contracts: list[list[Example]], rounds: int, other: Path | None
) -> dict[str, Any]:
    """Clauses as passages need no reader. The other version trains them, so that both can open the folder."""
    labelled, asked = contracts[:_LABELLED], contracts[_LABELLED:][: rounds + 1]
    long = [each.question for contract in labelled for each in contract if each.answers and len(each.answers[0]) > 100]
    questions = sorted(dict.fromkeys(long), key=long.count, reverse=True)[:_FIELDS]
    lines = (
        {
            "context": each.context,
            "question": each.question,
            "answers": {"text": each.answers, "answer_start": [start for start, _ in each.places]},
        }
        for contract in labelled
        for each in contract
        if each.question in questions
    )
    with tempfile.TemporaryDirectory() as folder:
        labels, fields, out = (Path(folder, name) for name in ("labels.jsonl", "fields.json", "learnt"))
        labels.write_text("".join(json.dumps(line) + "\n" for line in lines))
        fields.write_text(json.dumps({f"f{at}": {"question": q, "type": "passage"} for at, q in enumerate(questions)}))
        command: list[Any] = ["train", labels, "--fields", fields, "--model", model, "--out", out]
        environment = os.environ | {"HF_ASSETS_CACHE": folder}
        subprocess.run([sys.executable, "-m", "quoth", *command], cwd=other or HERE, env=environment, check=True)
        examples = [next(each for each in contract if each.question == questions[0]) for contract in asked]
        return compare(str(out), threads, examples, other)
