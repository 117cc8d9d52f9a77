"""A process on its machine: how many cores it may use, the memory that it has freed, and when it ends."""

import ctypes
import math
import os
import platform
import threading
import time
from pathlib import Path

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


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return choose_threads(None, min(cores, _MOST_CORES), cpu_quota())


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
