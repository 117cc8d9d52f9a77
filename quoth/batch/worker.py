"""A process that has the model and asks one file at a time. If it dies, that file alone is lost."""

import contextlib
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from typing import Any, NamedTuple, TypeVar

import psutil
from threadpoolctl import threadpool_limits

from ..errors import LoadError, QuothError
from ..machine import THREADS_VARIABLE, end_with
from ..parsers.sandbox import end_children
from ..sheet.origins import file_digest, model_digest
from .asking import Asker, Batch, Result, Source, Task

T = TypeVar("T")
_OTHER_POOLS = ("MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM", "RAYON_NUM_THREADS")
_asker: Asker


class Footprint(NamedTuple):
    """Of a worker that has loaded."""

    own_bytes: int
    shared_bytes: int  # mapped files, of which the machine holds one copy
    is_on_gpu: bool


def _begin(parent: int) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent ends it
    end_with(parent)


def _use_threads(threads: int) -> None:
    """A `threads` setting stands."""
    os.environ.update(dict.fromkeys((THREADS_VARIABLE, *_OTHER_POOLS), str(threads)))
    threadpool_limits(threads, "blas")  # numpy has started its pool already
    end_children()  # OCR counts its threads as it starts
    if "torch" in sys.modules and not _asker.loaded[0].settings.threads:
        sys.modules["torch"].set_num_threads(threads)


def _load(batch: Batch, threads: int) -> Footprint:
    global _asker
    _asker = Asker(batch, quiet=True)
    _use_threads(threads)
    runtime, memory = _asker.loaded[0], psutil.Process().memory_info()
    shared = getattr(memory, "shared", 0)
    return Footprint(memory.rss - shared, shared, runtime.is_loaded and "cuda" in runtime.info["device"])


def _model_digest() -> str:
    return model_digest(_asker.loaded[0].settings, commits=False)


def _ask(task: Task) -> list[Result]:
    return list(_asker.ask(task))


class Worker:
    def __init__(self, batch: Batch, threads: int) -> None:
        self._batch, self._threads = batch, threads
        self._pool: ProcessPoolExecutor | None = None
        self._process: psutil.Process | None = None
        self._is_closed = self._is_busy = False

    def _call(self, function: Callable[..., T], *arguments: Any) -> T:
        if self._pool is None or self._is_closed:
            raise BrokenProcessPool
        self._is_busy = True
        result = self._pool.submit(function, *arguments).result()
        self._is_busy = False
        return result

    def load(self) -> Footprint:
        if self._pool:
            self._pool.shutdown()
        self._pool = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), _begin, (os.getpid(),))
        try:
            self._process = psutil.Process(self._call(os.getpid))
            return self._call(_load, self._batch, self._threads)
        except BrokenProcessPool:
            raise LoadError(
                "A worker died while it loaded the model. If memory ran out, lower `--workers` or use a smaller model."
            ) from None

    def use_threads(self, threads: int) -> None:
        if threads != self._threads:
            self._threads = threads
            self._call(_use_threads, threads)

    def model_digest(self) -> str:
        return self._call(_model_digest)

    def _is_alive(self) -> bool:
        try:
            return self._call(bool, True)
        except BrokenProcessPool:
            return False

    def ask(self, task: Task) -> list[Result]:
        """A new process takes over from one that has died."""
        if not self._is_alive():
            self.load()
        try:
            return self._call(_ask, task)
        except BrokenProcessPool:
            error = QuothError(
                f"{task.file} was not read: its worker died, perhaps out of memory. Run the command again to retry it."
            )
            return [Result(Source(task.file, file_digest(task.file)), task.names, error)]

    def close(self) -> None:
        """Even in the middle of a file."""
        with contextlib.suppress(RuntimeError, TimeoutError):
            if self._pool and not self._is_busy:  # so that its parser's time counts as the command's
                self._pool.submit(end_children).result(timeout=1)
        self._is_closed = True
        with contextlib.suppress(psutil.Error):
            if self._process:
                self._process.kill()
        if self._pool:
            self._pool.shutdown(wait=False)
