"""What this machine can do at best."""

import functools
import time
from collections.abc import Callable

import torch

from quoth.machine import keep_freed_memory
from quoth.model.cpu import instruction_sets
from quoth.model.kernels import KERNELS, fault_of, preferred_kernels
from quoth.model.rounding import round_layer


def _best_seconds(work: Callable[[], object]) -> float:
    times = []
    for _ in range(8):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


class Limits:
    def __init__(self, threads: int) -> None:
        torch.set_num_threads(threads)
        keep_freed_memory()

    def int8_operations(self) -> float:
        """The best rate of any fast kernel, on large square matrices."""
        rates = []
        for name in preferred_kernels(instruction_sets())[:-1] or ["portable"]:
            for size in (2048, 4096) if fault_of(KERNELS[name]) is None else ():
                rounded = round_layer([torch.randn(size, size)], size, torch.ones(size), reduce_range=True)
                work = functools.partial(KERNELS[name].linear((size, size), rounded), torch.randn(512, size))
                rates.append(2 * 512 * size * size / _best_seconds(work))
        return max(rates)

    def bytes_a_second(self) -> float:
        block = torch.ones(2**27)
        return block.nbytes / _best_seconds(block.sum)
