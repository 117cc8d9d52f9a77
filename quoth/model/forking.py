"""Keeping a loaded model usable in a forked child, which inherits its parent's memory and only one of its threads."""

import ctypes
import functools
import os
import sys
import threading
import weakref
from typing import Any

_OMP_PAUSE_SOFT = 1
_locks: "weakref.WeakSet[threading.Lock]" = weakref.WeakSet()
_forking = threading.Lock()
_held: list[threading.Lock] = []
_pool_is_lost = False


def fork_safe_lock() -> threading.Lock:
    """A fork waits for it, since no thread in the child would release it. Never hold two of them at once."""
    with _forking:
        _locks.add(lock := threading.Lock())
    return lock


def usable_threads(wanted: int) -> int:
    return 1 if _pool_is_lost else wanted


@functools.cache
def _pause_openmp() -> Any:
    """OpenMP 5's call to end its pool of threads, which the next pass starts again. Older wheels of torch lack it."""
    import torch

    return getattr(ctypes.CDLL(torch._C.__file__), "omp_pause_resource_all", None)


def _before_fork() -> None:
    _forking.acquire()
    for lock in list(_locks):
        lock.acquire()
        _held.append(lock)
    # Else the child would wait for ever for the pool's threads.
    if "torch" in sys.modules and (pause := _pause_openmp()):
        pause(_OMP_PAUSE_SOFT)


def _after_fork() -> None:
    while _held:
        _held.pop().release()
    _forking.release()


def _in_child() -> None:
    global _pool_is_lost
    _after_fork()
    if "torch" in sys.modules and not _pause_openmp():
        import torch

        _pool_is_lost = True
        torch.set_num_threads(1)


if hasattr(os, "register_at_fork"):  # Windows has no fork
    os.register_at_fork(before=_before_fork, after_in_parent=_after_fork, after_in_child=_in_child)
