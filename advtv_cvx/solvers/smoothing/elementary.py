"""exp and log to eleven digits, in arithmetic that compiles to vector instructions.

Numba's own call the C library for each number, which takes several times as long. Neither of these
may be compiled with arithmetic that reorders sums.
"""

import math

from advtv_cvx._jit import inlined
from advtv_cvx._kernels.bits import bits_of_float, float_of_bits

MANTISSA_BITS, EXPONENT_BIAS = 52, 1023
LOG_2, LOG2_E = math.log(2), math.log2(math.e)
# Adding this rounds a number to a whole one, which then fills the sum's last bits.
ROUNDER = 1.5 * 2.0**MANTISSA_BITS
ROUNDER_BITS = bits_of_float(ROUNDER)
ROOT_OF_HALF = bits_of_float(math.sqrt(0.5))
EXP_TERMS = tuple(1 / math.factorial(power) for power in range(9, -1, -1))
ATANH_TERMS = tuple(1 / power for power in range(13, 0, -2))


@inlined
def exp(x: float) -> float:
    """For x within ±700."""
    near_one, n = exp_in_parts(x)
    return near_one * float_of_bits((n + EXPONENT_BIAS) << MANTISSA_BITS)


@inlined
def exp_in_parts(x: float) -> tuple[float, int]:
    """exp(rest) and n, where x is n log(2) + rest, with a rest of at most log(2) / 2."""
    rounded = x * LOG2_E + ROUNDER
    rest, series = x - (rounded - ROUNDER) * LOG_2, 0.0
    for term in EXP_TERMS:
        series = series * rest + term
    return series, bits_of_float(rounded) - ROUNDER_BITS


@inlined
def log(x: float) -> float:
    """For x above 1e-307. It is n log(2) + log(m), with m within a factor of sqrt(2) of 1."""
    n = (bits_of_float(x) - ROOT_OF_HALF) >> MANTISSA_BITS
    m = float_of_bits(bits_of_float(x) - (n << MANTISSA_BITS))
    z, series = (m - 1) / (m + 1), 0.0
    for term in ATANH_TERMS:
        series = series * (z * z) + term
    return n * LOG_2 + 2 * z * series
