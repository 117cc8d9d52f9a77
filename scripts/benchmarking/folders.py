"""`quoth extract` on a folder: its rate on one core and on all, and its memory as the folder grows."""

import contextlib
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import psutil

from .engines import Seconds

_SAMPLE_SECONDS = 0.5


def _gigabytes(process: psutil.Process) -> Iterator[float]:
    """Of the command, and then of each of its workers and parsers. A shared page counts once among them."""
    for each in (process, *process.children(recursive=True)):
        with contextlib.suppress(psutil.Error):
            yield each.memory_full_info().pss / 1e9


def _command(folder: Path, out: Path, flags: list[str]) -> list[str]:
    out.unlink(missing_ok=True)
    return [sys.executable, "-m", "quoth", "extract", str(folder), "--out", str(out), *flags]


def rates(folder: Path, flags: list[str], rounds: int) -> dict[str, Any]:
    """Whole commands, with no cache of scanned pages."""
    cores, order = sorted(os.sched_getaffinity(0)), random.Random(0)
    seconds: Seconds = {"folder": defaultdict(list)}
    environment, sheets = os.environ | {"QUOTH_PAGE_CACHE_MB": "0"}, set[bytes]()
    with tempfile.TemporaryDirectory() as scratch:
        out = Path(scratch, "sheet.jsonl")
        for _ in range(rounds):
            for name, own in order.sample([("one core", cores[:1]), ("all cores", cores)], 2):
                pinned = ["taskset", "--cpu-list", ",".join(map(str, own)), *_command(folder, out, flags)]
                began = time.perf_counter()
                subprocess.run(pinned, env=environment, check=True)
                seconds["folder"][name].append(time.perf_counter() - began)
                sheets.add(out.read_bytes())
    assert len(sheets) == 1, "the rows depend on the number of workers"
    return {"seconds": seconds, "documents": sheets.pop().count(b"\n")}


def memory(folder: Path, flags: list[str], counts: list[int]) -> dict[str, Any]:
    """The peak, on so many copies of its files."""
    files, peaks = sorted(folder.iterdir()), defaultdict[str, float](float)
    for count in counts:
        with tempfile.TemporaryDirectory() as scratch:
            (copies := Path(scratch, "copies")).mkdir()
            for number in range(count):
                file = files[number % len(files)]
                (copies / f"{number}{file.suffix}").write_bytes(file.read_bytes())
            with psutil.Popen(_command(copies, Path(scratch, "sheet.csv"), flags)) as process:
                while process.poll() is None:
                    with contextlib.suppress(psutil.Error, ValueError):  # it has just ended
                        own, *others = _gigabytes(process)
                        for name, size in ((f"{count:,}, in all", own + sum(others)), (f"{count:,}, the command", own)):
                            peaks[name] = max(peaks[name], size)
                    time.sleep(_SAMPLE_SECONDS)
                assert not process.returncode
    return {"seconds": {}, "peak_gigabytes": peaks}
