"""What this machine's CPU can do, and how much of it the container may use."""

import ctypes
import math
import mmap
import os
import platform
import sys

import torch

from ..machine import choose_threads, cpu_quota
from .forking import usable_threads

_ARCH_PRCTL, _REQUEST_PERMISSION, _TILE_DATA = 158, 0x1023, 18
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


def cpu_has(feature: str) -> bool:
    """Whether the CPU has `avx2`, `fma3`, `avx512_bw`, `avx512_vnni`, `avx512_bf16` or `amx_tile`."""
    if hasattr(torch.cpu, "get_capabilities"):
        return bool(torch.cpu.get_capabilities().get(feature))
    if feature == "fma3":  # torch's own AVX2 code needs it
        return torch.backends.cpu.get_cpu_capability().startswith("AVX")
    name = {"avx512_bw": "avx512", "avx512_vnni": "vnni"}.get(feature, feature)
    probe = getattr(torch.cpu, f"_is_{name}_supported", None)
    return bool(probe and probe())


def _may_use_amx() -> bool:
    """Linux hands out AMX's registers on request, and an older kernel or a sandbox refuses."""
    return sys.platform != "linux" or ctypes.CDLL(None).syscall(_ARCH_PRCTL, _REQUEST_PERMISSION, _TILE_DATA) == 0


def lacks_fma() -> bool:
    """Some virtual machines show AVX2 without it. oneDNN and FBGEMM check for the one, and use both."""
    return cpu_has("avx2") and not cpu_has("fma3")


def keep_onednn_within_the_cpu() -> None:
    """torch calls it for float layers too. It reads this variable when it is first used."""
    if lacks_fma():
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX"


def instruction_sets() -> list[str]:
    """The instruction sets that matter to the kernels, less those that torch, oneDNN or the system rules out."""
    if platform.machine().lower() in ("arm64", "aarch64"):
        return ["neon"]
    if lacks_fma():
        return []
    onednn_cap = os.environ.get("ONEDNN_MAX_CPU_ISA", "").upper()
    hidden = {*_CAPS.get(os.environ.get("ATEN_CPU_CAPABILITY", "").upper(), ())}
    hidden.update(_CAPS.get(onednn_cap, ()) if onednn_cap != "DEFAULT" else ())
    found = [feature for feature in _FEATURES if cpu_has(feature) and feature not in hidden]
    return [feature for feature in found if feature != "amx_tile" or _may_use_amx()]


def set_threads(setting: int | None) -> int:
    torch.set_num_threads(usable_threads(choose_threads(setting, torch.get_num_threads(), cpu_quota())))
    return torch.get_num_threads()


def bound_kernel_caches() -> None:
    """oneDNN and torch each keep a kernel for the last 1,024 shapes, which comes to gigabytes: every new length
    of text is a new shape. Both read these variables when they are first used."""
    os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "64")
    os.environ.setdefault("LRU_CACHE_CAPACITY", "16")


def zeros_off_the_heap(shape: tuple[int, ...], dtype: torch.dtype) -> torch.Tensor:
    """A tensor in pages of its own. They take memory once they are written, and leave no hole when it is freed."""
    try:
        pages = mmap.mmap(-1, math.prod(shape) * dtype.itemsize, access=mmap.ACCESS_COPY)
    except OSError:
        raise MemoryError from None
    return torch.frombuffer(pages, dtype=dtype).view(shape)
