"""What this machine's CPU can do, and how much of it the container may use."""

import ctypes
import math
import mmap
import os
import platform
from pathlib import Path

import torch

from .compat import cpu_has
from .forking import usable_threads

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3
_FEATURES = ("avx2", "avx512_bw", "avx512_vnni", "avx512_bf16", "amx_tile")
# What a cap on the instruction set hides. Values that are not listed hide nothing.
_CAPS = {
    "DEFAULT": _FEATURES,
    "SSE41": _FEATURES,
    "AVX": _FEATURES,
    "AVX2": _FEATURES[1:],
    "AVX2_VNNI": _FEATURES[1:],
    "AVX512_CORE": _FEATURES[2:],
    "AVX512_CORE_VNNI": _FEATURES[3:],
    "AVX512_CORE_BF16": _FEATURES[4:],
}


def lacks_fma() -> bool:
    """Some virtual machines show AVX2 without it. oneDNN and FBGEMM check for the one, and use both."""
    return cpu_has("avx2") and not cpu_has("fma3")


def keep_onednn_within_the_cpu() -> None:
    """torch calls it for float layers too. It reads this variable when it is first used."""
    if lacks_fma():
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX"


def instruction_sets() -> list[str]:
    """The instruction sets that matter to the kernels, less those that torch or oneDNN is told not to use."""
    if platform.machine().lower() in ("arm64", "aarch64"):
        return ["neon"]
    if lacks_fma():
        return []
    onednn_cap = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper()
    hidden = {*_CAPS.get(os.environ.get("ATEN_CPU_CAPABILITY", "").upper(), ())}
    hidden.update(_CAPS.get(onednn_cap, ()) if onednn_cap != "DEFAULT" else ())
    return [feature for feature in _FEATURES if cpu_has(feature) and feature not in hidden]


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


def set_threads(setting: int | None) -> int:
    torch.set_num_threads(usable_threads(choose_threads(setting, torch.get_num_threads(), cpu_quota())))
    return torch.get_num_threads()


def bound_kernel_caches() -> None:
    """oneDNN and torch each keep a kernel for the last 1,024 shapes, which comes to gigabytes: every new length
    of text is a new shape. Both read these variables when they are first used."""
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "16")


def keep_freed_memory(megabytes: int = 128) -> None:
    """Has glibc reuse the buffers of one pass in the next, rather than fault fresh pages in each time."""
    if platform.libc_ver()[0] == "glibc" and not any(name.startswith("MALLOC_") for name in os.environ):
        libc = ctypes.CDLL(None)
        libc.mallopt(_M_MMAP_THRESHOLD, 32 * 2**20)
        libc.mallopt(_M_TRIM_THRESHOLD, megabytes * 2**20)


def zeros_off_the_heap(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """A tensor in pages of its own. They take memory once they are written, and leave no hole when it is freed."""
    try:
        pages = mmap.mmap(-1, math.prod(shape) * dtype.itemsize, access=mmap.ACCESS_COPY)
    except OSError:
        raise MemoryError from None
    return torch.frombuffer(pages, dtype=dtype).view(shape)


def return_freed_memory() -> None:
    """Gives the holes in the heap back to the system."""
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)
