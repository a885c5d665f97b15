"""How many binary and decimal digits numbers need."""

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Array, Floats, Ints

FLOAT64_BITS = 53
MOST_DIGITS = 9  # enough to print any float32
LONG = MOST_DIGITS + 1


def bits(values: Floats) -> Ints:
    """The significant bits of each value, from its first 1 to its last."""
    return _bits_of_words(np.ascontiguousarray(values).view(np.uint64))


def column_bits(points: Floats) -> Ints:
    """The most ``bits`` of any value in each column."""
    words = np.ascontiguousarray(points).view(np.uint64)
    if words.shape[1] <= 8:  # NumPy is slow to reduce over many short rows
        return _bits_of_words(np.array([np.bitwise_or.reduce(column) for column in words.T]))
    return _bits_of_words(np.bitwise_or.reduce(words, axis=0))


def _bits_of_words(words: Array) -> Ints:
    mantissas = words | np.uint64(1 << (FLOAT64_BITS - 1))
    trailing_zeros = np.bitwise_count(~mantissas & (mantissas - np.uint64(1)))
    return FLOAT64_BITS - trailing_zeros.astype(np.int32)


def last_bit(values: Floats) -> Floats:
    """What the last 1 of each value is worth; inf for 0."""
    return np.where(values == 0, np.inf, np.ldexp(1.0, np.frexp(values)[1] - bits(values)))


def leading_place(values: Floats) -> Floats:
    """The power of ten that each value's first digit stands at; 0 for 0."""
    return np.floor(np.log10(np.where(values == 0, 1.0, np.abs(values))))


def digits(values: Floats) -> Ints:
    """The significant digits of the decimal that each value stands for; ``LONG`` past nine."""
    shift = np.minimum(MOST_DIGITS - 1 - leading_place(values), 300)
    shifted = np.abs(values) * 10.0**shift
    whole = np.rint(shifted)
    is_short = np.abs(shifted - whole) <= 8 * ROUNDOFF * shifted
    count = np.full(values.shape, LONG)
    short = np.flatnonzero(is_short & (whole > 0))
    numerals = whole.ravel()[short].astype(np.int64)
    zeros = sum(numerals % 10**place == 0 for place in range(1, MOST_DIGITS))
    count.flat[short] = MOST_DIGITS - zeros
    count[values == 0] = 0
    return count
