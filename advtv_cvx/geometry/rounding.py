"""How coarsely numbers were rounded, judged from their values as well as from their dtype.

By the time that data arrives it may have been widened, written as text, shifted or scaled. Each
function here recognises the trace that one such history leaves in a column.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Bools, Floats, Ints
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
EXCEPTIONS = 3  # values that fit a pattern, for each one that may break it
FEWEST_FLOAT32_BITS, FLOAT32_BITS = 20, 24  # of a number that shows that it was one
EVIDENCE_BITS = 12
GOLDEN = 0.6180339887498949
DIFFERENCE_BITS = 8  # with fewer, a long decimal is more likely an exact binary fraction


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
        (FLOAT16, sample.is_widened_half(n_bits=11, n_digits=3)),
        (BFLOAT16, sample.is_widened_half(n_bits=8, n_digits=2)),
    ):
        relative = np.maximum(relative, np.where(found & (declared > 0), traced, 0.0))
    return Rounding(relative, np.maximum(sample.shift_error(relative), sample.lattice_error()))


def last_place(value: float, declared: float) -> float:
    """How well one number is known. Alone, it can show no history but that of a float32."""
    if (
        declared <= FLOAT64
        and not FEWEST_FLOAT32_BITS <= bits(np.array([value]))[0] <= FLOAT32_BITS
    ):
        return declared * value
    return float(column_rounding(np.array([[value]]), np.array([declared])).relative[0]) * value


def last_place_of_step(step: float, declared: float) -> float:
    """As ``last_place``, for a number that may be the difference of two far larger ones.

    Such a difference is long in decimal, and yet stops short of the last bits of its type.
    """
    value = np.array([step])
    is_difference = declared > 0 and bits(value)[0] >= DIFFERENCE_BITS and digits(value)[0] == LONG
    return max(last_place(step, declared), float(last_bit(value)[0]) if is_difference else 0.0)


def grain_of_differences(values: Floats) -> float:
    """The last bit that many differences of far larger numbers share; 0 if they are none."""
    distinct = np.unique(values[np.isfinite(values)])
    is_difference = (digits(distinct) == LONG) & (bits(distinct) >= DIFFERENCE_BITS)
    return float(last_bit(distinct).min()) if is_difference.sum() >= MANY // 2 else 0.0


class _Sample:
    """Some rows, with each column sorted. A pattern may have exceptions, such as imputed values."""

    def __init__(self, points: Floats) -> None:
        self.points = points
        count = np.clip(SAMPLED_ENTRIES // points.shape[1], LEAST_SAMPLED_ROWS, MOST_SAMPLED_ROWS)
        if len(points) > count:  # by the golden ratio, which falls in with no period of the rows
            points = points[(np.arange(count) * GOLDEN % 1 * len(points)).astype(int)]
        self.values = np.sort(points, axis=0)
        self.is_new = np.ones(points.shape, dtype=bool)  # the first of each run of equal values
        self.is_new[1:] = self.values[1:] != self.values[:-1]
        self.digits = np.zeros(points.shape, dtype=np.int64)  # 0 at the repeats
        self.digits[self.is_new] = digits(self.values[self.is_new])
        self.bits = bits(self.values)
        # Counts, dates and timestamps are exact, whatever else their digits look like.
        self.is_whole = (self.values == np.rint(self.values)) & (np.abs(self.values) < 2.0**53)

    def is_exact(self, declared: Floats) -> Bools:
        """Short decimals that the narrow type holds exactly, such as whole pixel values."""
        is_half = declared > FLOAT32
        found = (declared > FLOAT64) & (self.digits.max(axis=0) <= np.where(is_half, 3, 6))
        if found.any():  # one rounded value in any row would count
            found &= column_bits(self.points) <= np.where(is_half, 10, 20)
        return found

    def is_widened_float32(self) -> Bools:
        """Long decimals that just fit in float32, or many that are differences of such."""
        is_long = (self.digits == LONG) & ~self.is_whole
        is_fine = last_bit(self.values) < 2.0**-10  # unlike halves of large whole numbers
        fills_float32 = self.bits >= FEWEST_FLOAT32_BITS
        n_fitting = (is_long & fills_float32 & (self.bits <= FLOAT32_BITS)).sum(axis=0)
        n_differences = (is_long & is_fine & fills_float32 & (self.bits <= 30)).sum(axis=0)
        n_found = np.where(n_differences >= MANY // 2, n_differences, n_fitting)
        n_others = (self.is_new & (self.bits > 30)).sum(axis=0)
        return n_found > EXCEPTIONS * n_others

    def is_widened_half(self, n_bits: int, n_digits: int) -> Bools:
        """A 16-bit float uses its last bit at every magnitude, and a fixed step at only one.

        Or it shows by being the nearest one to decimals of up to ``n_digits`` digits.
        """
        uses_last_bit = (self.bits == n_bits) & (self.digits > 3) & ~self.is_whole
        uses_last_bit &= EXCEPTIONS * (self.is_new & (self.bits > n_bits)).sum(axis=0) <= MANY
        found = uses_last_bit.any(axis=0)
        if uses_last_bit.sum() < MANY:
            return np.zeros_like(found)
        values, column = self.values[uses_last_bit], np.nonzero(uses_last_bit)[1]
        magnitudes = np.unique(np.column_stack([column, np.frexp(values)[1]]), axis=0)
        n_magnitudes = np.bincount(magnitudes[:, 0], minlength=len(found))
        spans_magnitudes = ((uses_last_bit.sum(axis=0) >= MANY) & (n_magnitudes >= 3)).any()
        unit = 10.0 ** (leading_place(values) - n_digits + 1)
        are_decimals = (abs(values - np.rint(values / unit) * unit) <= last_bit(values) / 2).all()
        return found & (spans_magnitudes or are_decimals)

    def is_float32_text(self) -> Bools:
        """Decimals that are float32 numbers as printed, and cut shorter than the column would be.

        Prices of up to eight digits may be float32 numbers as printed too. But they are cut at a
        fixed place, or after a fixed number of digits, and not where float32 runs out.
        """
        most = self.digits.max(axis=0)
        found = (most > 6) & (most <= MOST_DIGITS) & (np.abs(self.values).max(axis=0) < 1e38)
        found &= ~self.is_whole.all(axis=0)
        values, count = self.values[:, found], self.digits[:, found]
        narrow, leading = values.astype(np.float32), leading_place(values)
        unit = np.where(count > 0, 10.0 ** (leading - count + 1), np.inf)
        is_printed = (np.abs(values - narrow) <= 0.500001 * unit).all(axis=0)
        fixed_unit = np.maximum(unit.min(axis=0), 10.0 ** (leading - most[found] + 1))
        # A decimal of the fixed length is a printed float32 once in so many times.
        odds = np.where(count > 6, np.maximum(np.spacing(np.abs(narrow)) / fixed_unit, 1), 1)
        n_long, n_cut = (count > 6).sum(axis=0), (odds > 1).sum(axis=0)
        # Measurements seldom have over six decimal places, so those need less evidence.
        is_unlikely = (np.log2(odds).sum(axis=0) >= EVIDENCE_BITS) | (unit.min(axis=0) < 5e-7)
        found[found] = is_printed & (n_long >= 2) & (4 * n_cut >= n_long) & is_unlikely
        return found

    def shift_error(self, relative: Floats) -> Floats:
        """Subtracting a mean is exact, so it leaves small values on the grid of the large ones."""
        sizes = np.abs(self.values)
        largest = sizes.max(axis=0)
        has_small_long_value = ((self.digits == LONG) & (sizes < largest / 4)).any(axis=0)
        grain = np.minimum(last_bit(self.values).min(axis=0), relative * largest)
        return np.where(has_small_long_value, grain, 0.0)

    def lattice_error(self) -> Floats:
        """How uneven the steps are between measurements in equal steps; 0 for other columns.

        Arithmetic treats equal values alike, so they still repeat, which after noise they do not.
        Numbers with up to four decimal places are taken as written.
        """
        n_distinct = self.is_new.sum(axis=0)
        n_places = np.where(self.digits > 0, self.digits - leading_place(self.values) - 1, 0)
        fits = (n_distinct >= MANY) & (n_distinct <= 0.75 * len(self.values))
        fits &= 2 * (n_places > 4).sum(axis=0) > n_distinct
        error = np.zeros(len(fits))
        if not fits.any():
            return error
        with np.errstate(over="ignore", invalid="ignore"):
            gaps = np.diff(self.values[:, fits], axis=0)
            step, n_gaps = _order_statistic(gaps, gaps > 0, 0.5)
            off_by = np.abs(gaps - step)
            # Rounding touches many of the steps, and a real near miss only its own two.
            spread, n_regular = _order_statistic(off_by, off_by <= step / 1000, 0.8)
        error[fits] = np.where((n_regular >= MANY - 1) & (4 * n_regular >= n_gaps), spread, 0.0)
        return error


def _order_statistic(values: Floats, counted: Bools, share: float) -> tuple[Floats, Ints]:
    """In each column, the counted value with this share of them below it, and their number."""
    count = counted.sum(axis=0)
    place = np.maximum(np.minimum(share * count, count - 3), 0).astype(int)
    ordered = np.sort(np.where(counted, values, np.inf), axis=0)
    return ordered[place, np.arange(len(place))], count
