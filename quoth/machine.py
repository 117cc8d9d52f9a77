"""A process on its machine: how many cores it may use, the memory that it has, and when it ends."""

import contextlib
import ctypes
import gc
import math
import os
import platform
import threading
import time
from collections.abc import Iterator
from pathlib import Path

THREADS_VARIABLE = "OMP_NUM_THREADS"
_MOST_CORES = 8  # past which OCR gains nothing
_WATCH_SECONDS = 0.2

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def cpu_quota(cgroup: Path = Path("/sys/fs/cgroup")) -> float | None:
    """The container's share of the host, in cores, from cgroup v2 or v1."""
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        try:
            quota, period = " ".join((cgroup / file).read_text() for file in files).split()
            return int(quota) / int(period) if int(quota) > 0 else None
        except (OSError, ValueError):  # no such file, or "max"
            continue
    return None


def choose_threads(setting: int | None, cores: int, quota: float | None) -> int:
    """More threads than the quota pays for get throttled, and then all of them wait."""
    if setting is not None:
        return setting
    return cores if quota is None else max(1, min(cores, math.floor(quota)))


def all_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return choose_threads(None, cores, cpu_quota())


def usable_cores() -> int:
    """For OCR, which keeps to the same share of the machine as torch."""
    share = os.environ.get(THREADS_VARIABLE, "")
    return min(all_cores(), _MOST_CORES, (share.isdecimal() and int(share)) or _MOST_CORES)


def free_memory(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """Bytes, within the container's limit. Cached files count as free."""
    import psutil

    free = int(psutil.virtual_memory().available)
    for folder, limit, taken in (("", "memory.max", "anon"), ("memory", "memory.limit_in_bytes", "total_rss")):
        with contextlib.suppress(OSError, ValueError, KeyError):  # no such file, or "max"
            counts = dict(map(str.split, (cgroup / folder / "memory.stat").read_text().splitlines()))
            free = min(free, int((cgroup / folder / limit).read_text()) - int(counts[taken]))
    return free


def keep_freed_memory(megabytes: int = 128) -> None:
    """Has glibc reuse the buffers of one pass in the next, rather than fault fresh pages in each time."""
    if platform.libc_ver()[0] == "glibc" and not any(name.startswith("MALLOC_") for name in os.environ):
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, megabytes * 2**20)


def return_freed_memory() -> None:
    """Gives the holes in the heap back to the system."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)


@contextlib.contextmanager
def without_collecting() -> Iterator[None]:
    """For imports. They make a million objects that last, which the garbage collector would walk again and again."""
    was_on = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_on and not gc.get_freeze_count():  # this counts them all as old, with no walk
            gc.freeze()
            gc.unfreeze()
        if was_on:
            gc.enable()


def end_with(parent: int) -> None:
    """Even in the middle of its work. A thread that waited on standard input would make imports hang on Windows."""
    import psutil

    def watch(process: psutil.Process) -> None:
        try:
            while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                time.sleep(_WATCH_SECONDS)
        finally:
            os._exit(0)

    threading.Thread(target=watch, args=(psutil.Process(parent),), daemon=True).start()
