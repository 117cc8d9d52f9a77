"""From a new process to its first answer, with the model's files already in the system's cache."""

import os
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from pathlib import Path
from typing import Any

from quoth.evaluation.data import Example

from .engines import Seconds

_PROGRAM = """
import sys
from quoth import Quoth
model, threads, question, context = sys.argv[1:]
Quoth(model, threads=int(threads)).answer(question, context)
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0], flush=True)
"""


def compare(model: str, threads: int, examples: list[Example], other: Path | None) -> dict[str, Any]:
    """`other` is a checkout of another version of Quoth."""
    here = Path(__file__).parents[2]
    starts = {"first start": here, "second start": here} | ({"the other version": other} if other else {})
    seconds: Seconds = {"start": defaultdict(list)}
    peaks: dict[str, float] = defaultdict(float)
    for example in examples:
        with tempfile.TemporaryDirectory() as cache:
            for name, folder in starts.items():
                command = [sys.executable, "-c", _PROGRAM, model, str(threads), example.question, example.context]
                environment = os.environ | {"HF_ASSETS_CACHE": cache}
                os.sync()  # writing the weights out would slow the next start
                began = time.perf_counter()
                with subprocess.Popen(command, cwd=folder, env=environment, stdout=subprocess.PIPE) as process:
                    assert process.stdout is not None
                    peaks[name] = max(peaks[name], int(process.stdout.readline()) * 1024 / 1e9)
                    seconds["start"][name].append(time.perf_counter() - began)
    return {"seconds": seconds, "peak_gigabytes": peaks}
