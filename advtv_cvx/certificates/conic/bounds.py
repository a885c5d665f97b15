"""A lower bound on a conic form from any x and y, rounded down.

For y in the dual cone and every feasible x', with q = c + A'y,

    objective(x') >= offset - b'y + q'x' + x''Px' / 2,

and the right side is minimised over a box that holds every x' that is as good as a known point.
Where no such box is known, the bound covers the solutions up to a stated size.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from advtv_cvx._arrays import ROUNDOFF, TINY, Floats
from advtv_cvx.certificates.conic.boxes import Box, Inequalities, under_objective
from advtv_cvx.certificates.conic.program import ConeProgram
from advtv_cvx.certificates.conic.sizes import cancelling, sizes_that_matter

SIZES = (1e4, 1e3, 1e2, 1e1, 3.0)
"""Solutions are covered up to one of these multiples of the size of x and of the data."""
REPAIRS = 4
SUM_ROUNDINGS = 128  # of np.sum, which adds in pairs


class Bound(NamedTuple):
    """No solution has a lower ``value`` unless one of its entries is larger than ``size``."""

    value: float
    size: float = math.inf


class DualBounds:
    """``known`` is a box that the true solutions are known to lie in, beside what the rows say.

    ``is_first_order`` says that x may not have moved at all along a nearly flat direction.
    """

    def __init__(
        self, program: ConeProgram, known: Box | None = None, *, is_first_order: bool = False
    ) -> None:
        self._is_first_order = is_first_order
        self.program, self._rows = program, Inequalities.implied_by(program)
        start = _widened(self._rows.stated_box())
        self._box = self._rows.tightened(start if known is None else start.within(known))

    def lower(self, x: Floats, y: Floats, upper: float, wanted: float, seen: float = 0.0) -> Bound:
        """The bound that covers most among those that reach ``wanted``, or else among all.

        ``upper`` may be any number: the bound is never above it, and so holds if it is too low.
        Solutions as large as ``seen``, the size of some feasible point, are always covered.
        """
        x = np.where(np.isfinite(x), x, 0.0)
        box = self._box
        if math.isfinite(upper):
            box = self._rows.tightened(under_objective(self.program, box, upper))
        with np.errstate(all="ignore"):
            y = self._repaired(x, self.program.cones.into_dual(y))
            lagrangian = self._lagrangian(x, y)
            bounds = [Bound(lagrangian.least(box))]
            if bounds[0].value < wanted:
                size = max(self.program.size_beside(x), seen)
                if self._is_first_order:
                    is_free = ((box.low < -size) | (box.high > size)) & (
                        self.program.curvature == 0
                    )
                    size *= cancelling(self.program, is_free)
                sizes = np.maximum(size, sizes_that_matter(self.program, x, y))
                bounds += [Bound(lagrangian.least(box.up_to(k * sizes)), k * size) for k in SIZES]
        finite = [bound for bound in bounds if bound.value > -math.inf] or bounds
        best = next((bound for bound in finite if bound.value >= wanted), finite[0])
        return best._replace(value=min(best.value, upper))

    def positive_up_to(self, y: Floats, cancelled: float) -> float:
        """For the objective 0: the size up to which y gives a bound above 0, or else 0.

        Only slopes that are at most ``cancelled`` times their terms may limit that size.
        """
        origin = np.zeros(len(self.program.c))
        with np.errstate(all="ignore"):
            y = self._repaired(origin, self.program.cones.into_dual(y))
            lagrangian = self._lagrangian(origin, y)
            if lagrangian.least(self._box) > 0:
                return math.inf
            sizes = np.abs(lagrangian.slopes) + lagrangian.errors
            is_flat = sizes <= cancelled * (self.program.sizes_of_A.T @ np.abs(y))
            rest = Box(*(np.where(is_flat, 0.0, end) for end in self._box))
            value = lagrangian.least(rest)
            return value / max(float(sizes[is_flat].sum()), TINY) if value > 0 else 0.0

    def _lagrangian(self, x: Floats, y: Floats) -> "_Lagrangian":
        """The coupled part of P is replaced by its tangent at x, which lies below it."""
        program = self.program
        x = np.where(program.curvature > 0, 0.0, x)
        pull, pull_size = program.P @ x, abs(program.P) @ np.abs(x)
        n_terms = 4 + _column_counts(program.A) + _column_counts(program.P)
        size = np.abs(program.c) + program.sizes_of_A.T @ np.abs(y) + pull_size
        terms = np.concatenate([[program.offset], -program.b * y, -x * pull / 2])
        error = SUM_ROUNDINGS * np.abs(terms).sum() + (n_terms * np.abs(x)) @ pull_size
        return _Lagrangian(
            constant=float(np.sum(terms) - ROUNDOFF * error),
            slopes=program.c + program.A.T @ y + pull,
            errors=ROUNDOFF * n_terms * size,
            curvature=program.curvature,
        )

    def _repaired(self, x: Floats, y: Floats) -> Floats:
        """Shrink the multipliers that would push a variable to an infinite end of its range.

        That settles scores and epigraph variables, whose rows all pull one way.
        """
        program, rows = self.program, self.program.cones.inequalities
        matrix = program.A[rows]
        row = np.repeat(np.arange(matrix.shape[0]), np.diff(matrix.indptr))
        is_flat = program.curvature == 0
        # The sign that a slope must not have, where only one end is infinite.
        is_open_below, is_open_above = np.isinf(self._box.low), np.isinf(self._box.high)
        way = np.where(
            is_flat & (is_open_below != is_open_above), np.where(is_open_below, 1, -1), 0
        )
        pushes = np.maximum(matrix.data * way[matrix.indices], 0)
        for _ in range(REPAIRS):
            lagrangian = self._lagrangian(x, y)
            excess = np.where(way, way * lagrangian.slopes + 2 * lagrangian.errors, 0)
            if not (excess > lagrangian.errors).any():
                break
            total = np.bincount(matrix.indices, pushes * y[rows][row], len(x))
            cuts = np.clip(excess / np.maximum(total, TINY), 0, 1)
            row_cuts = np.zeros(matrix.shape[0])
            np.maximum.at(row_cuts, row[pushes > 0], cuts[matrix.indices[pushes > 0]])
            y[rows] *= 1 - row_cuts
        return y


class _Lagrangian(NamedTuple):
    """constant + slopes @ x + curvature @ x^2 / 2, with each slope known to within its error."""

    constant: float
    slopes: Floats
    errors: Floats
    curvature: Floats

    def least(self, box: Box) -> float:
        if (box.low > box.high).any():
            return math.inf
        ends = [box.least(self.slopes + sign * self.errors, self.curvature) for sign in (-1, 1)]
        terms = np.minimum(*ends)
        value = self.constant + np.sum(terms) - SUM_ROUNDINGS * ROUNDOFF * np.abs(terms).sum()
        return float(value) if value > -math.inf else -math.inf


def _column_counts(matrix: csr_array) -> Floats:
    return np.bincount(matrix.indices, minlength=matrix.shape[1]).astype(float)


def _widened(box: Box) -> Box:
    """By the rounding of the division that made each end."""
    return Box(np.nextafter(box.low, -np.inf), np.nextafter(box.high, np.inf))
