"""What the kernels and their callers agree on. This module alone imports without llvmlite."""

import enum
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor

from ..disk_cache import NOT_KEPT

BLOCK = 64  # a layer's inputs and outputs are padded to a multiple of this, and its inputs are rotated by as many
PANEL = 16  # outputs whose weights are interleaved, 4 inputs at a time, to fill a cache line
MOST_LANES = 32  # the rows of an attention mask are padded to a multiple of this
# What an encoder's 16-bit attention takes. In a longer window, its weights would be rounded too coarsely.
HEAD_SIZES, LONGEST_WINDOW = (16, 32, 64, 128), 1024

kernel_cache = NOT_KEPT  # loading a model sets it


@dataclass(frozen=True)
class Target:
    """A class of CPU."""

    cpu: str  # LLVM's name for its oldest member
    needs: str  # the instruction set that marks it
    lanes: int  # floats in a register
    assumes: tuple[str, ...]  # all that LLVM may use in code for `cpu`, by its names. A virtual machine can hide any

    @property
    def has_vnni(self) -> bool:
        return self.needs == "avx512_vnni"

    @property
    def registers(self) -> int:
        return 32 if self.lanes == 16 else 16


_X86_64_V2 = ("cx16", "popcnt", "sahf", "sse3", "ssse3", "sse4.1", "sse4.2")
_X86_64_V3 = (*_X86_64_V2, "avx", "avx2", "bmi", "bmi2", "f16c", "fma", "lzcnt", "movbe")
_X86_64_V4 = (*_X86_64_V3, "avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl")
AVX2 = Target("haswell", "avx2", 8, _X86_64_V3)
AVX512 = Target("skylake-avx512", "avx512_bw", 16, _X86_64_V4)
VNNI = Target("cascadelake", "avx512_vnni", 16, (*_X86_64_V4, "avx512vnni"))


class Before(enum.IntEnum):
    """What happens to a layer's input first. An RMS norm's gain is already in the smoothing."""

    NOTHING, RMS_NORM, SWIGLU, GELU = range(4)


class Rounded(NamedTuple):
    """An 8-bit layer, padded, as it lies in memory and on disk."""

    smoothing: Tensor  # for each input
    panels: Tensor  # int8: (outputs / PANEL, inputs / 4, PANEL, 4)
    offsets: Tensor  # int32, for each output: it takes back what the 128 in every unsigned input adds to the sum
    scales: Tensor
    bias: Tensor

    @property
    def matrix(self) -> Tensor:
        """A copy of the weights, with one row for each output."""
        fours = self.panels.view(torch.int32)[..., 0]
        return fours.mT.reshape(len(self.scales), -1).view(torch.int8)
