"""Amounts as floats with eight bits moved from the mantissa to the exponent, held in integers.

They have thirteen digits, and reach from exp(-180,000) to exp(180,000). A larger integer is a
larger amount, and the smallest amount stands in for 0.
"""

from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import inlined
from advtv_cvx._kernels.bits import bits_of_float, float_of_bits
from advtv_cvx.solvers.smoothing import elementary

MOVED_BITS = 8
MANTISSA_BITS, BIAS = elementary.MANTISSA_BITS - MOVED_BITS, 2 ** (10 + MOVED_BITS)
MANTISSA_MASK, ONE = 2**MANTISSA_BITS - 1, bits_of_float(1.0)


class Wide(NamedTuple):
    nothing: int = 0

    def add(self, a: int, b: int) -> int:
        larger, smaller = max(a, b), min(a, b)
        n = _exponent(larger)
        return _from_float(_mantissa(larger) + _to_float(smaller, n), n)

    def quotient(self, x: float, a: int) -> int:
        ratio = _from_float(x / _mantissa(a), -_exponent(a))
        return ratio if x > 0 else self.nothing

    def exp(self, x: float) -> int:
        near_one, n = elementary.exp_in_parts(x)
        return _from_float(near_one, n)

    def log(self, a: int) -> float:
        return elementary.log(_mantissa(a)) + _exponent(a) * elementary.LOG_2

    def products(self, a: Ints, b: Ints) -> Floats:
        first, second = (1 + (each & MANTISSA_MASK) / 2**MANTISSA_BITS for each in (a, b))
        return np.ldexp(first * second, (_exponent(a) + _exponent(b)).astype(np.int32))


@inlined
def _exponent(a: Any) -> Any:
    """Of an amount, or of each in an array."""
    return (a >> MANTISSA_BITS) - BIAS


@inlined
def _mantissa(a: int) -> float:
    """From 1 up to 2."""
    return float_of_bits((a & MANTISSA_MASK) << MOVED_BITS | ONE)


@inlined
def _from_float(x: float, n: int) -> int:
    """x times 2^n."""
    return (bits_of_float(x) >> MOVED_BITS) + _offset(n)


@inlined
def _to_float(a: int, n: int) -> float:
    """a over 2^n, which must not be too large for a float. It is 0 if it is too small."""
    return float_of_bits(max(a - _offset(n), 0) << MOVED_BITS)


@inlined
def _offset(n: int) -> int:
    return (n + BIAS - elementary.EXPONENT_BIAS) << MANTISSA_BITS
