"""Work on files in a child process, which is killed when one takes too much, and which stops no other thread."""

import atexit
import contextlib
import os
import pickle
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor, wait
from typing import Any, Protocol, TypeVar

import psutil

from ..errors import InputError, QuothError
from . import limits
from .progress import Listener, Progress

T = TypeVar("T")
_WATCH_SECONDS = 0.02
_IDLE_MB = 600  # a child that holds more after a file is ended, or the next file would have less of the limit


class Deadline(Protocol):
    @property
    def left(self) -> float: ...
    def extend(self, seconds: float) -> None: ...
    def check(self) -> None: ...


def _exchange(child: psutil.Popen, call: Callable[[], Any], listener: Listener) -> Any:
    """None, if the child has died."""
    with contextlib.suppress(OSError, ValueError, EOFError, pickle.UnpicklingError):
        pickle.dump(call, child.stdin)
        child.stdin.flush()
        while isinstance(message := pickle.load(child.stdout), Progress):
            listener(message)
        return message
    return None


def _megabytes(child: psutil.Popen) -> float:
    with contextlib.suppress(psutil.Error):
        launched = child.children() if psutil.WINDOWS else []  # there, a virtual environment's Python starts another
        return float(sum(each.memory_info().rss for each in (child, *launched)) / 10**6)
    return 0


def _check_limits(child: psutil.Popen, began: float, name: str) -> None:
    if time.monotonic() - began > limits.SECONDS:
        limit = f"{limits.SECONDS:g} seconds"
    elif _megabytes(child) > limits.MEMORY_MB:
        limit = f"{limits.MEMORY_MB:,} MB of memory"
    else:
        return
    raise InputError(f"{name} takes more than the limit of {limit} to read. Split it.")


class _Sandbox:
    """One child serves file after file, since one can take gigabytes. A new one takes over if it dies."""

    def __init__(self) -> None:
        self.queue = ThreadPoolExecutor(1, "files")
        self._child: psutil.Popen | None = None

    def end(self) -> None:
        child, self._child = self._child, None
        if child:
            with contextlib.suppress(psutil.Error):
                child.kill()
            with contextlib.suppress(OSError), child:
                pass  # closes its pipes, and reaps it

    def _started_child(self) -> psutil.Popen:
        if self._child is None:
            self._child = psutil.Popen(
                [sys.executable, "-P", "-m", f"{__package__}.child", str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # a library's complaint may quote the file
                env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
                start_new_session=True,  # so that Ctrl-C lets it finish
            )
        return self._child

    def _attempt(self, call: Callable[[], Any], name: str, check: Callable[[], None], listener: Listener | None) -> Any:
        """None, if the child has died."""
        check()
        child, began, result = self._started_child(), time.monotonic(), None

        def note(progress: Progress) -> None:
            nonlocal began
            began = time.monotonic()
            if listener:
                listener(progress)

        with ThreadPoolExecutor(1) as thread:
            try:
                exchange = thread.submit(_exchange, child, call, note)
                while wait([exchange], _WATCH_SECONDS).not_done:
                    check()
                    _check_limits(child, began, name)
                result = exchange.result()
            finally:
                if result is None or _megabytes(child) > _IDLE_MB:
                    self.end()
        return result

    def run(self, call: Callable[[], T], name: str, check: Callable[[], None], listener: Listener | None) -> T:
        """`check` ends the work by raising."""
        reused = self._child is not None
        result = self._attempt(call, name, check, listener)
        if result is None and reused:  # it may have died while idle, so only a new child's death is the file's fault
            result = self._attempt(call, name, check, listener)
        if result is None:
            raise InputError(f"{name} could not be read: it is damaged, or too large. Save it again, or split it.")
        if isinstance(result, QuothError):
            raise result
        returned: T = result
        return returned


_sandboxes: dict[tuple[int, str], _Sandbox] = {}  # by process and lane: a forked process must not use its parent's


@atexit.register
def end_children() -> None:
    for (process, _), sandbox in list(_sandboxes.items()):
        if process == os.getpid():
            sandbox.end()


@contextlib.contextmanager
def in_child(
    make_call: Callable[[], Callable[[], T]],
    name: str,
    deadline: Deadline | None = None,
    listener: Listener | None = None,
    lane: str = "",
) -> Iterator[Future[T]]:
    """The call is made ready when its turn comes, and the wait for that is not the deadline's time.

    Leaving the block ends the work. `name` is the file's, for messages. Each `lane` has its own child and queue.
    """
    sandbox = _sandboxes.setdefault((os.getpid(), lane), _Sandbox())
    left, queued_at = threading.Event(), time.monotonic()

    def check() -> None:
        if left.is_set():
            raise CancelledError
        if deadline:
            deadline.check()

    def work() -> T:
        if deadline:
            deadline.extend(time.monotonic() - queued_at)
        return sandbox.run(make_call(), name, check, listener)

    future = sandbox.queue.submit(work)
    try:
        yield future
    finally:
        left.set()
        future.cancel()
