"""8-bit linear layers for each class of CPU, behind one interface."""

import functools
import logging
import sys
import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from ..compiled.layout import AVX2, AVX512, BLOCK, HEAD_SIZES, LONGEST_WINDOW, VNNI, Before, Rounded, Target
from ..errors import LoadError
from .cpu import instruction_sets, lacks_fma
from .linear import Linear
from .rounding import FEW_ROWS, padded, rotate, round_layer

log = logging.getLogger("quoth")
_UNIT, _LEAST_SCALE, _ONE = torch.tensor(1 / 127), torch.tensor(1e-30), torch.tensor(1.0)

# Takes float rows, which it may overwrite, and the per-token scale of each.
# Returns the product, still to be multiplied by those scales.
Product = Callable[[Tensor, Tensor], Tensor]


def _largest(rows: Tensor) -> Tensor:
    """For a few rows the number of calls counts. For many, it is the memory that a copy would take."""
    if len(rows) <= FEW_ROWS:
        return rows.abs().amax(1, keepdim=True)
    return torch.maximum(rows.amax(1, keepdim=True), rows.amin(1, keepdim=True).neg_())


class _Int8Linear(Linear):
    def __init__(self, shape: tuple[int, int], rounded: Rounded) -> None:
        super().__init__(shape, rounded.bias[: shape[0]] if rounded.bias.any() else None)
        self.weight_bytes = rounded.panels.nbytes + rounded.scales.nbytes + rounded.smoothing.nbytes

    def _unpadded(self, outputs: Tensor) -> Tensor:
        return outputs[:, : self.out_features].contiguous() if self.out_features % BLOCK else outputs


class _TorchLinear(_Int8Linear):
    def __init__(self, shape: tuple[int, int], rounded: Rounded, kernel: "Kernel") -> None:
        super().__init__(shape, rounded)
        self._product, self._smoothing = kernel.pack(rounded.matrix, rounded.scales), rounded.smoothing

    def unscaled(self, rows: Tensor, factor: Tensor | None) -> tuple[Tensor, Tensor]:
        rotated = rotate(padded(rows) * self._smoothing)
        scale = torch.addcmul(_LEAST_SCALE, _largest(rotated), _UNIT)
        # Each row is rounded to its own scale, so its factor can wait until after the product.
        return self._unpadded(self._product(rotated, scale)), scale if factor is None else scale.mul_(factor)


class _CompiledLinear(_Int8Linear):
    def __init__(self, shape: tuple[int, int], rounded: Rounded, target: Target) -> None:
        from ..compiled.linear import Layer

        super().__init__(shape, rounded)
        self._fuses = not any(size % BLOCK for size in shape)  # padding has to go between the steps
        self._layer = Layer(target, rounded if self._fuses else rounded._replace(bias=torch.zeros_like(rounded.bias)))

    def project(
        self, rows: Tensor, before: Before = Before.NOTHING, epsilon: float = 0, add_to: Tensor | None = None
    ) -> Tensor:
        return (self._layer if self._fuses else super().project)(rows, before, epsilon, add_to)

    def unscaled(self, rows: Tensor, factor: Tensor | None) -> tuple[Tensor, Tensor]:
        return self._unpadded(self._layer(padded(rows), Before.NOTHING, 0, None)), _ONE if factor is None else factor


class Kernel:
    """The fallback, in plain torch: weights stay 8-bit in memory and are widened a block at a time."""

    name = "portable"
    # Without VNNI, x86 adds neighbouring products in 16 bits. Such weights must sum to 128 or less.
    reduce_range = False

    def linear(self, shape: tuple[int, int], rounded: Rounded) -> Linear:
        return _TorchLinear(shape, rounded, self)

    def attention(self) -> Callable[..., Tensor] | None:
        """One that is faster than torch's, if it has one."""
        return None

    def window_attention(self, head_size: int, longest: int) -> Callable[[Tensor, list[int]], Tensor] | None:
        """The same for an encoder, whose windows have up to `longest` tokens."""
        return None

    def layer_norm(self, width: int) -> Callable[[Tensor, Tensor, float], Tensor] | None:
        return None

    def pack(self, weights: Tensor, scales: Tensor) -> Product:
        """Takes int8 weights, one row for each output, and the scale of each row."""

        def product(rows: Tensor, scale: Tensor) -> Tensor:
            rows = rows / scale
            return torch.cat([rows @ block.float().T for block in weights.split(256)], dim=1).mul_(scales)

        return product


class Compiled(Kernel):
    """Quoth's own. It does in one call what takes torch a dozen, on weights that stay in their file."""

    def __init__(self, name: str, target: Target) -> None:
        self.name, self.reduce_range, self._target = name, not target.has_vnni, target

    def linear(self, shape: tuple[int, int], rounded: Rounded) -> Linear:
        if self._target.needs not in instruction_sets():
            raise RuntimeError(f"this CPU has no {self._target.needs}")
        from ..compiled.program import missing_features

        if missing := missing_features(self._target):
            raise RuntimeError(f"this CPU has no {', '.join(missing)}")
        return _CompiledLinear(shape, rounded, self._target)

    def attention(self) -> Callable[..., Tensor]:
        from ..compiled.attention import attend

        return functools.partial(attend, self._target)

    def window_attention(self, head_size: int, longest: int) -> Callable[[Tensor, list[int]], Tensor] | None:
        from ..compiled.window_attention import attend_in_windows

        suits = head_size in HEAD_SIZES and longest <= LONGEST_WINDOW
        return functools.partial(attend_in_windows, self._target) if suits else None

    def layer_norm(self, width: int) -> Callable[[Tensor, Tensor, float], Tensor] | None:
        from ..compiled.norm import normalize

        return None if width % BLOCK else functools.partial(normalize, self._target)


class OneDnn(Kernel):
    """AMX, and AVX-512 VNNI."""

    name = "onednn"

    def pack(self, weights: Tensor, scales: Tensor) -> Product:
        packed = torch.ops.onednn.qlinear_prepack(weights, [64, weights.shape[1]])
        zeros = torch.zeros(len(weights), dtype=torch.long)
        multiply = torch.ops.onednn.qlinear_pointwise.default
        top_bit = torch.tensor(128, dtype=torch.uint8)

        def product(rows: Tensor, scale: Tensor) -> Tensor:
            # With signed inputs oneDNN falls back to a reference loop. Flipping the top bit adds 128,
            # and is several times faster than torch's cast to unsigned.
            unsigned = rows.div_(scale).round_().to(torch.int8).view(torch.uint8).bitwise_xor_(top_bit)
            result: Tensor = multiply(
                unsigned, 1.0, 128, packed, scales, zeros, None, 1.0, 0, torch.float32, "none", [], ""
            )
            return result

        return product


class Fbgemm(Kernel):
    """AVX2. torch has deprecated these operators: `choose_kernel` tries them first."""

    name = "fbgemm"
    reduce_range = True

    def pack(self, weights: Tensor, scales: Tensor) -> Product:
        if lacks_fma():
            raise RuntimeError("this CPU has no fma")
        zeros = torch.zeros(len(weights), dtype=torch.long)
        engine = torch.backends.quantized.engine
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")
            torch.backends.quantized.engine = "fbgemm"
            try:
                quantized = torch._make_per_channel_quantized_tensor(weights, scales.double(), zeros, 0)
                packed = torch.ops.quantized.linear_prepack(quantized, None)
            finally:
                torch.backends.quantized.engine = engine
        multiply = torch.ops.quantized.linear_with_input_q_dq_qweight_dq_output_fp32.default
        return lambda rows, scale: multiply(rows.div_(scale), 1.0, 128, packed)


class Int8Pack(Kernel):
    """Arm: 8-bit weights and bfloat16 activations, for which torch has NEON code."""

    name = "int8pack"

    def pack(self, weights: Tensor, scales: Tensor) -> Product:
        ones = torch.ones(len(weights), dtype=torch.bfloat16)
        return lambda rows, scale: torch._weight_int8pack_mm((rows / scale).bfloat16(), weights, ones) * scales


_COMPILED = Compiled("vnni", VNNI), Compiled("avx512", AVX512), Compiled("avx2", AVX2)
KERNELS = {kernel.name: kernel for kernel in (*_COMPILED, OneDnn(), Fbgemm(), Int8Pack(), Kernel())}
# Quoth's own comes first with AMX too. oneDNN copies the weights in each process, and fuses nothing around its product.
_BEST_FIRST = (
    *(("avx512_vnni", "vnni"), ("avx512_vnni", "onednn"), ("avx512_bw", "avx512")),
    *(("avx2", "avx2"), ("avx2", "fbgemm"), ("neon", "int8pack")),
)


def preferred_kernels(features: list[str]) -> list[str]:
    names = dict.fromkeys(name for feature, name in _BEST_FIRST if feature in features)
    # Quoth's own run on GNU OpenMP's threads, which torch has on Linux alone.
    return [*(name for name in names if sys.platform == "linux" or not isinstance(KERNELS[name], Compiled)), "portable"]


def fault_of(kernel: Kernel) -> str | None:
    """Why the kernel cannot be used here, if so. Extreme values show up sums that overflow in silence."""
    # The rotation spreads one channel evenly over its block, so every weight and input is as large as can be.
    weights, rows = torch.zeros(BLOCK, BLOCK), torch.zeros(3, BLOCK)
    weights[:, 0], rows[:, 0] = torch.tensor([1.0, -1.0]).repeat(BLOCK // 2), torch.tensor([1.0, -1.0, 3.0])
    rounded = round_layer([weights], BLOCK, torch.ones(BLOCK), reduce_range=kernel.reduce_range)
    try:
        product = kernel.linear((BLOCK, BLOCK), rounded).project(rows)
    except (AttributeError, ImportError, OSError, RuntimeError, TypeError) as error:
        return str(error).splitlines()[0]
    return None if torch.allclose(product, rows @ weights.T, rtol=0.02) else "its sums overflow on this CPU"


def choose_kernel(setting: str) -> Kernel:
    for name in preferred_kernels(instruction_sets()) if setting == "auto" else [setting]:
        fault = fault_of(KERNELS[name])
        if fault is None:
            return KERNELS[name]
        log.warning("The %s kernel does not work here: %s", name, fault)
    raise LoadError(f'The {name} kernel does not work here ({fault}). Set `kernel` to "auto".')
