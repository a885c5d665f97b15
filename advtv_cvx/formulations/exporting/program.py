"""A linear or quadratic program, as its file states it."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, diags_array

from advtv_cvx._arrays import Bools, Floats

SMALL_ENTRY, LARGE_ENTRY = 1e-6, 1e6  # of a row: well within what HiGHS keeps
WHOLE = 1e-9  # a bound so near to a whole number is that number


@dataclass(frozen=True)
class Program:
    """Minimise x'Px / 2 + c'x + offset, where low <= x <= high and Ax <= b, or Ax = b."""

    columns: list[str]
    c: Floats
    offset: float
    P: csr_array
    low: Floats
    high: Floats
    is_integer: Bools
    rows: list[str]
    A: csr_array
    b: Floats
    is_equation: Bools
    maximise: bool = False

    def with_bounds_for_rows(self) -> "Program":
        """A row on one variable becomes its bound, and a row on none is dropped if it holds."""
        counts = np.diff(self.A.indptr)
        single = np.flatnonzero(counts == 1)
        column, factor = self.A.indices[self.A.indptr[single]], self.A.data[self.A.indptr[single]]
        bound, is_fixed = self.b[single] / factor + 0.0, self.is_equation[single]
        low, high = self.low.copy(), self.high.copy()
        np.maximum.at(low, column, np.where(is_fixed | (factor < 0), bound, -np.inf))
        np.minimum.at(high, column, np.where(is_fixed | (factor > 0), bound, np.inf))
        low = np.where(self.is_integer, np.ceil(low - WHOLE) + 0.0, low)
        high = np.where(self.is_integer, np.floor(high + WHOLE), high)
        is_broken = np.where(self.is_equation, self.b != 0, self.b < 0)
        kept = np.flatnonzero((counts > 1) | ((counts == 0) & is_broken))
        program = replace(self, low=low, high=high, rows=[self.rows[row] for row in kept])
        return replace(program, A=self.A[kept], b=self.b[kept], is_equation=self.is_equation[kept])

    def with_rows_in_range(self) -> "Program":
        """HiGHS drops entries up to 1e-9, such as light masses. A power of 2 lifts them exactly."""
        filled = np.flatnonzero(np.diff(self.A.indptr))
        sizes, starts = np.abs(self.A.data), self.A.indptr[filled]
        wanted = np.ceil(np.log2(SMALL_ENTRY) - np.log2(np.minimum.reduceat(sizes, starts)))
        room = np.floor(np.log2(LARGE_ENTRY) - np.log2(np.maximum.reduceat(sizes, starts)))
        factors = np.ones(len(self.b))
        factors[filled] = 2.0 ** np.minimum(np.maximum(wanted, 0), room)
        return replace(self, A=csr_array(diags_array(factors) @ self.A), b=factors * self.b)


def numbered(name: str, shape: tuple[int, ...]) -> list[str]:
    """A name for each entry of an array, in C order."""
    return ["_".join([name, *map(str, index)]) for index in np.ndindex(shape)]
