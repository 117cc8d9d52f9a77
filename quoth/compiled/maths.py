"""Functions of whole vectors. Each is right to about one part in a million."""

import math
from collections.abc import Callable

from .language import F32, I32, Value

_NEGLIGIBLE = -60  # below this, exp gives exactly 0, and so never a slow denormal
# Abramowitz and Stegun, 7.1.26.
_ERFC_STEP, _ERFC_TERMS = 0.3275911, (0, 0.254829592, -0.284496736, 1.421413741, -1.453152027, 1.061405429)


def reduce(vector: Value, combine: Callable[[Value, Value], Value]) -> Value:
    while (half := vector.lanes // 2) > 0:
        vector = combine(vector[[*range(half)]], vector[[*range(half, 2 * half)]])
    return vector.view(vector.element, 0)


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
    size = x.apply("fabs")
    erfc = _polynomial(inverse(size.apply("fma", _ERFC_STEP / math.sqrt(2), 1)), _ERFC_TERMS) * exp(x * x * -0.5)
    return (size * -0.5).apply("fma", erfc, x.max(0))
