"""Functions of whole vectors. But for GELU, those of floats are right to about one part in a million."""

import math
from collections.abc import Callable

import numpy as np

from .language import F32, I8, I16, I32, Value
from .layout import Target

_NEGLIGIBLE = -60  # below this, exp gives exactly 0, and so never a slow denormal
_GELU_REACH, _GELU_DEGREE = 4.5, 10  # further from zero, GELU is ReLU


def reduce(vector: Value, combine: Callable[[Value, Value], Value]) -> Value:
    while (half := vector.lanes // 2) > 0:
        vector = combine(vector[[*range(half)]], vector[[*range(half, 2 * half)]])
    return vector.view(vector.element, 0)


def add_word_products(target: Target, sums: Value, left: Value, right: Value) -> Value:
    """To each lane, the products of its two pairs of 16-bit integers."""
    code, lanes = sums.code, target.lanes
    if target.has_vnni:
        return code.call("llvm.x86.avx512.vpdpwssd.512", sums.ir.type, sums, left, right)
    pmaddwd = "llvm.x86.avx512.pmaddw.d.512" if lanes == 16 else "llvm.x86.avx2.pmadd.wd"
    return sums + code.call(pmaddwd, sums.ir.type, left.view(I16, 2 * lanes), right.view(I16, 2 * lanes))


def add_byte_products(target: Target, sums: Value, unsigned: Value, signed: Value) -> Value:
    """To each lane, the products of its four pairs of bytes."""
    code, lanes = sums.code, target.lanes
    if target.has_vnni:
        return code.call("llvm.x86.avx512.vpdpbusd.512", sums.ir.type, sums, unsigned, signed)
    pmaddubsw = "llvm.x86.avx512.pmaddubs.w.512" if lanes == 16 else "llvm.x86.avx2.pmadd.ub.sw"
    ones = code.constant(I16, [1] * 2 * lanes)
    pairs = code.call(pmaddubsw, ones.ir.type, unsigned.view(I8, 4 * lanes), signed.view(I8, 4 * lanes))
    return add_word_products(target, sums, pairs, ones)


def _polynomial(x: Value, terms: tuple[float, ...]) -> Value:
    total = x.code.constant(F32, terms[-1])
    for term in reversed(terms[:-1]):
        total = x.apply("fma", total, term)
    return total


def exp(x: Value) -> Value:
    exponent = x.max(_NEGLIGIBLE).min(-_NEGLIGIBLE) * math.log2(math.e)
    whole = exponent.apply("rint")
    rest = _polynomial(exponent - whole, tuple(math.log(2) ** n / math.factorial(n) for n in range(7)))
    power = ((whole.to(I32) + 127) << 23).view(F32, x.lanes)
    zero = x.code.constant(F32, 0).spread(x.lanes)
    return (x < _NEGLIGIBLE).choose(zero, rest * power)


def inverse(x: Value) -> Value:
    return x.code.constant(F32, 1) / x


def silu(x: Value) -> Value:
    return x / (exp(x * -1) + 1)


def gelu(x: Value) -> Value:
    """ReLU less a polynomial. It is right to 0.00002, which is far finer than the rounding to 8 bits that follows."""
    sizes, middle = (np.polynomial.chebyshev.chebpts2(64) + 1) * _GELU_REACH / 2, _GELU_REACH / 2
    gaps = [size * math.erfc(size / math.sqrt(2)) / 2 for size in sizes]
    terms = np.polynomial.polynomial.polyfit(sizes - middle, gaps, _GELU_DEGREE)
    return x.max(0) - _polynomial(x.apply("fabs").min(_GELU_REACH) - middle, tuple(terms))
