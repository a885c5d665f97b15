"""How coarsely numbers were rounded, judged from their values as well as from their dtype.

By the time that data arrives it may have been widened, written as text, shifted or scaled. Each
function here recognises the trace that one such history leaves in a column.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Bools, Floats
from advtv_cvx.geometry.digits import (
    LONG,
    MOST_DIGITS,
    bits,
    column_bits,
    digits,
    last_bit,
    leading_place,
)

FLOAT64, FLOAT32, FLOAT16, BFLOAT16 = 2.0**-52, 2.0**-23, 2.0**-10, 2.0**-7
SAMPLED_ENTRIES, LEAST_SAMPLED_ROWS, MOST_SAMPLED_ROWS = 2**17, 64, 1024
MANY = 8  # distinct values that show a pattern; so many do not by chance


class Rounding(NamedTuple):
    """In column c, x != 0 is known to the larger of ``relative[c] * |x|`` and ``absolute[c]``."""

    relative: Floats
    absolute: Floats

    def last_places(self, values: Floats) -> Floats:
        return np.maximum(self.relative * np.abs(values), np.where(values, self.absolute, 0.0))


def precision(dtype: np.dtype) -> float:
    """The relative spacing of a dtype's numbers once they are held as float64."""
    return max(float(np.finfo(dtype).eps), 2 * ROUNDOFF) if dtype.kind == "f" else 0.0


def column_rounding(points: Floats, declared: Floats) -> Rounding:
    """The rounding of each column, whose dtype had the ``declared`` precision."""
    if not declared.any():
        return Rounding(declared, declared)
    sample = _Sample(points)
    relative = np.where(sample.is_exact(declared), np.minimum(declared, FLOAT64), declared)
    for traced, found in (
        (FLOAT32, sample.is_widened_float32() | sample.is_float32_text()),
        (FLOAT16, sample.is_widened_half(n_bits=11)),
        (BFLOAT16, sample.is_widened_half(n_bits=8)),
    ):
        relative = np.maximum(relative, np.where(found & (declared > 0), traced, 0.0))
    return Rounding(relative, np.maximum(sample.shift_error(relative), sample.lattice_error()))


def last_place(value: float, declared: float) -> float:
    """How well one number is known."""
    return float(column_rounding(np.array([[value]]), np.array([declared])).relative[0]) * value


def last_place_of_step(step: float, declared: float) -> float:
    """As ``last_place``, for a number that may be the difference of two far larger ones.

    Such a difference is long in decimal, and yet stops short of the last bits of its type.
    """
    value = np.array([step])
    is_difference = declared > 0 and digits(value)[0] == LONG and bits(value)[0] >= 14
    return max(last_place(step, declared), float(last_bit(value)[0]) if is_difference else 0.0)


class _Sample:
    """Some rows of the points, with each column sorted. Only ``n_bits`` looks at all rows."""

    def __init__(self, points: Floats) -> None:
        self.n_bits = column_bits(points)
        count = np.clip(SAMPLED_ENTRIES // points.shape[1], LEAST_SAMPLED_ROWS, MOST_SAMPLED_ROWS)
        if len(points) > count:  # by the golden ratio, which falls in with no period of the rows
            points = points[(np.arange(count) * 0.6180339887498949 % 1 * len(points)).astype(int)]
        self.values = np.sort(points, axis=0)
        self.is_new = np.ones(points.shape, dtype=bool)  # the first of each run of equal values
        self.is_new[1:] = self.values[1:] != self.values[:-1]
        self.digits = np.zeros(points.shape, dtype=np.int64)
        self.digits[self.is_new] = digits(self.values[self.is_new])
        self.bits = bits(self.values)

    def is_exact(self, declared: Floats) -> Bools:
        """Short decimals that the narrow type holds exactly, such as whole pixel values."""
        is_half = declared > FLOAT32
        few_digits = self.digits.max(axis=0) <= np.where(is_half, 3, 6)
        return few_digits & (self.n_bits <= np.where(is_half, 10, 20))

    def is_widened_float32(self) -> Bools:
        """Long decimals that just fit in float32, or many that are differences of such."""
        is_long = (self.digits == LONG) & (self.bits >= 20)
        is_fine = last_bit(self.values) < 2.0**-10  # unlike large whole numbers, or their halves
        are_differences = (self.n_bits <= 30) & ((is_long & is_fine).sum(axis=0) >= MANY // 2)
        return ((self.n_bits <= 24) & is_long.any(axis=0)) | are_differences

    def is_widened_half(self, n_bits: int) -> Bools:
        """A 16-bit float uses its last bit at every magnitude, and a fixed step at only one."""
        uses_last_bit = (self.bits == n_bits) & (self.digits > 3) & (self.n_bits == n_bits)
        if not uses_last_bit.any():
            return uses_last_bit.any(axis=0)
        uses_last_bit &= self.values % 1 != 0
        exponents = np.frexp(self.values)[1]
        n_magnitudes = sum(
            (uses_last_bit & (exponents == exponent)).any(axis=0)
            for exponent in np.unique(exponents[uses_last_bit])
        )
        is_plain = (uses_last_bit.sum(axis=0) >= MANY) & (n_magnitudes >= 3)
        return uses_last_bit.any(axis=0) & is_plain.any()

    def is_float32_text(self) -> Bools:
        """Decimals that are float32 numbers as printed, and cut shorter than the column would be.

        Prices of up to eight digits are float32 numbers as printed too. But they are cut at a
        fixed place, or after a fixed number of digits, and not where float32 runs out.
        """
        most = self.digits.max(axis=0)
        found = (most > 6) & (most <= MOST_DIGITS) & (np.abs(self.values).max(axis=0) < 1e38)
        values, count = self.values[:, found], self.digits[:, found]
        narrow, leading = values.astype(np.float32), leading_place(values)
        unit = np.where(count > 0, 10.0 ** (leading - count + 1), np.inf)
        is_printed = (np.abs(values - narrow) <= 0.500001 * unit).all(axis=0)
        fixed_unit = np.maximum(unit.min(axis=0), 10.0 ** (leading - most[found] + 1))
        n_long = (count > 6).sum(axis=0)
        n_cut = ((count > 6) & (np.spacing(np.abs(narrow)) > fixed_unit)).sum(axis=0)
        found[found] = is_printed & (n_long >= 2) & (4 * n_cut >= n_long)
        return found

    def shift_error(self, relative: Floats) -> Floats:
        """Subtracting a mean is exact, so it leaves small values on the grid of the large ones."""
        sizes = np.abs(self.values)
        largest = sizes.max(axis=0)
        has_small_long_value = ((self.digits == LONG) & (sizes < largest / 4)).any(axis=0)
        grain = np.minimum(last_bit(self.values).min(axis=0), relative * largest)
        return np.where(has_small_long_value, grain, 0.0)

    def lattice_error(self) -> Floats:
        """How far measurements in equal steps are from equal steps; 0 for other columns.

        Arithmetic treats equal values alike, so they still repeat, which after noise they do not.
        Numbers with up to four decimal places are taken as written.
        """
        n_distinct = self.is_new.sum(axis=0)
        has_many_places = (self.digits - leading_place(self.values) - 1 > 4).any(axis=0)
        fits = has_many_places & (n_distinct >= MANY) & (n_distinct <= 0.75 * len(self.values))
        error = np.zeros(len(fits))
        if not fits.any():
            return error
        with np.errstate(all="ignore"):  # NaN fails the tests below
            offsets = self.values[:, fits] - self.values[0, fits]
            gaps = np.diff(offsets, axis=0, prepend=0)
            index = np.rint(gaps / gaps.min(axis=0, where=gaps > 0, initial=np.inf)).cumsum(axis=0)
            step = offsets[-1] / index[-1]
            spread = np.ptp(offsets - index * step, axis=0)
            is_lattice = (spread <= step / 1000) & (index[-1] <= 32 * n_distinct[fits])
        error[fits] = np.where(is_lattice, spread, 0.0)
        return error
