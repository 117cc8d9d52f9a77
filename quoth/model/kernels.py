"""Int8 matrix products for each class of CPU, behind one interface."""

import logging
import warnings
from collections.abc import Callable

import torch
from torch import Tensor

from ..errors import LoadError
from .cpu import instruction_sets

log = logging.getLogger("quoth")

# Takes float rows, which it may overwrite, and the per-token scale of each.
# Returns the product, still to be multiplied by those scales.
Product = Callable[[Tensor, Tensor], Tensor]


_ONEDNN_LINEAR = getattr(torch.ops.mkldnn, "_linear_pointwise", None) if torch.backends.mkldnn.is_available() else None


def float_product(rows: Tensor, weights: Tensor, *, many: bool) -> Tensor:
    """`rows @ weights.T`. On AMD, oneDNN does many rows about three times as fast as torch's default, MKL."""
    if many and _ONEDNN_LINEAR is not None:
        product: Tensor = _ONEDNN_LINEAR(rows, weights, None, "none", [], "")
        return product
    return torch.nn.functional.linear(rows, weights)


class Kernel:
    """The fallback, in plain torch: weights stay 8-bit in memory and are widened a block at a time."""

    name = "portable"
    # Without VNNI, x86 adds neighbouring products in 16 bits. Such weights must sum to 128 or less.
    reduce_range = False

    def pack(self, weights: Tensor, scales: Tensor) -> Product:
        """Takes int8 weights, one row for each output, and the scale of each row."""

        def product(rows: Tensor, scale: Tensor) -> Tensor:
            rows = rows / scale
            return torch.cat([rows @ block.float().T for block in weights.split(256)], dim=1).mul_(scales)

        return product


class OneDnn(Kernel):
    """AVX-512 VNNI and AMX."""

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
    """AVX2, and small models on VNNI. torch has deprecated these operators: `choose_kernel` tries them first."""

    name = "fbgemm"
    reduce_range = True

    def pack(self, weights: Tensor, scales: Tensor) -> Product:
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
        if weights.shape[0] % 4 or weights.shape[1] % 16:  # the vector code reads whole blocks
            return super().pack(weights, scales)
        ones = torch.ones(len(weights), dtype=torch.bfloat16)
        return lambda rows, scale: torch._weight_int8pack_mm((rows / scale).bfloat16(), weights, ones) * scales


KERNELS = {kernel.name: kernel for kernel in (OneDnn(), Fbgemm(), Int8Pack(), Kernel())}


def preferred_kernels(features: list[str], *, small_products: bool = False) -> list[str]:
    x86 = [("avx512_vnni", "onednn"), ("avx2", "fbgemm")]
    if small_products and "amx_tile" not in features:
        x86.reverse()  # oneDNN multiplies faster, but each call to it costs more
    return [name for feature, name in (*x86, ("neon", "int8pack")) if feature in features] + ["portable"]


def fault_of(kernel: Kernel) -> str | None:
    """Why the kernel cannot be used here, if so. Extreme values show up sums that overflow in silence."""
    weights = torch.full((16, 64), 64 if kernel.reduce_range else 127, dtype=torch.int8)
    weights[::2] *= -1
    rows = torch.tensor([[127.0], [-127.0], [3.0]]).repeat(1, 64)
    try:
        product = kernel.pack(weights, torch.ones(16))(rows.clone(), torch.ones(3, 1))
    except (AttributeError, RuntimeError, TypeError) as error:
        return str(error).splitlines()[0]
    return None if torch.allclose(product, rows @ weights.float().T, rtol=0.01) else "its sums overflow on this CPU"


def choose_kernel(setting: str, *, small_products: bool = False) -> Kernel:
    preferred = preferred_kernels(instruction_sets(), small_products=small_products)
    for name in preferred if setting == "auto" else [setting]:
        fault = fault_of(KERNELS[name])
        if fault is None:
            return KERNELS[name]
        log.warning("The %s kernel does not work here: %s", name, fault)
    raise LoadError(f'The {name} kernel does not work here ({fault}). Set `kernel` to "auto".')
