"""Timing several pieces of work in one process."""

import time
from collections.abc import Callable, Mapping

import torch


def interleaved(works: Mapping[str, Callable[[], object]], rounds: int) -> dict[str, list[float]]:
    """The seconds that each takes in each round, after one round to warm up."""
    times: dict[str, list[float]] = {name: [] for name in works}
    on_gpu = torch.cuda.is_available()
    for _ in range(rounds + 1):
        for name, work in works.items():
            began = time.perf_counter()
            work()
            if on_gpu:
                torch.cuda.synchronize()
            times[name].append(time.perf_counter() - began)
    return {name: taken[1:] for name, taken in times.items()}
