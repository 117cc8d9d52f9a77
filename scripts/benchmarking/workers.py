"""Each engine lives in a process of its own, so that its memory and its threads are its own."""

import multiprocessing
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

_engine: Any = None


def peak_gigabytes(process: int | str = "self") -> float:
    status = Path(f"/proc/{process}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) * 1024 / 1e9


def _load(make: Callable[[], Any]) -> float:
    global _engine
    began = time.perf_counter()
    _engine = make()
    return time.perf_counter() - began


def _call(method: str, arguments: tuple[Any, ...], options: dict[str, Any]) -> tuple[float, Any]:
    began = time.perf_counter()
    result = getattr(_engine, method)(*arguments, **options)
    return time.perf_counter() - began, result


class Worker:
    def __init__(self, make: Callable[[], Any]) -> None:
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self.load_seconds = self._process.submit(_load, make).result()

    def run(self, method: str, *arguments: Any, **options: Any) -> tuple[float, Any]:
        time.sleep(0.25)  # the last engine's threads may still be spinning
        return self._process.submit(_call, method, arguments, options).result()

    def time(self, method: str, *arguments: Any, **options: Any) -> float:
        return self.run(method, *arguments, **options)[0]

    def get(self, method: str, *arguments: Any) -> Any:
        return self.run(method, *arguments)[1]

    def close(self) -> None:
        self._process.shutdown()
