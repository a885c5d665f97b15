"""Bounds on each variable that the rows of a conic form imply."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from advtv_cvx._arrays import Floats, sum_by
from advtv_cvx.certificates.conic.cones import diagonal_places
from advtv_cvx.certificates.conic.program import ConeProgram

MOST_PASSES = 20
WIDENING = 1e-9  # of a row's terms: far more than summing them can err by


class Box(NamedTuple):
    low: Floats
    high: Floats

    @classmethod
    def everywhere(cls, size: int) -> "Box":
        return cls(np.full(size, -np.inf), np.full(size, np.inf))

    def within(self, other: "Box") -> "Box":
        return Box(np.maximum(self.low, other.low), np.minimum(self.high, other.high))

    def up_to(self, size: Floats) -> "Box":
        """The part whose entries are no larger, or for each variable the nearest end."""
        return Box(np.clip(-size, self.low, self.high), np.clip(size, self.low, self.high))

    @property
    def n_finite(self) -> int:
        return int(np.isfinite(self.low).sum() + np.isfinite(self.high).sum())

    def least(self, slopes: Floats, curvature: Floats) -> Floats:
        """The least slopes * x + curvature * x^2 / 2, for each variable."""
        x = np.where(slopes > 0, self.low, np.where(slopes < 0, self.high, 0.0))
        np.divide(-slopes, curvature, out=x, where=curvature > 0)
        x = np.clip(x, self.low, self.high)
        with np.errstate(invalid="ignore", over="ignore"):
            return np.where(np.isfinite(x), (slopes + curvature * x / 2) * x, -np.inf)


class Inequalities(NamedTuple):
    """matrix @ x <= limits."""

    matrix: csr_array
    limits: Floats

    @classmethod
    def implied_by(cls, program: ConeProgram) -> "Inequalities":
        """The linear rows, and simple ones that hold on the other cones."""
        cones, A, b = program.cones, program.A, program.b
        parts = [(A[: cones.n_linear], b[: cones.n_linear])]
        parts.append((-A[: cones.n_equations], -b[: cones.n_equations]))
        for kind, rows, _ in cones.groups:
            if kind == "second order":  # the head is above each entry of the tail, and minus it
                heads, tails = np.repeat(rows[:, 0], rows.shape[1] - 1), rows[:, 1:].ravel()
                parts += [(A[heads] + s * A[tails], b[heads] + s * b[tails]) for s in (1, -1)]
            signed = {
                "second order": np.array([0]),
                "semidefinite": diagonal_places(rows.shape[1]),
                "exponential": np.array([1, 2]),
                "power": np.arange(rows.shape[1] - 1),
            }[kind]
            parts.append((A[rows[:, signed].ravel()], b[rows[:, signed].ravel()]))
        parts.append(_sums_of_pairs(A[cones.inequalities], b[cones.inequalities]))
        matrix = vstack([part[0] for part in parts], format="csr")
        matrix.eliminate_zeros()
        return cls(matrix, np.concatenate([part[1] for part in parts]))

    def stated_box(self) -> Box:
        """The rows with one entry, as they stand."""
        is_single = np.diff(self.matrix.indptr) == 1
        entries = self.matrix.indptr[:-1][is_single]
        slopes = self.matrix.data[entries]
        return self._box_of(entries, self.limits[is_single] / slopes)

    def tightened(self, box: Box) -> Box:
        """Go over the rows for as long as that makes more bounds finite."""
        row = np.repeat(np.arange(len(self.limits)), np.diff(self.matrix.indptr))
        slopes, column, size = self.matrix.data, self.matrix.indices, len(self.limits)
        for _ in range(MOST_PASSES):
            terms = slopes * np.where(slopes > 0, box.low[column], box.high[column])
            room, usable = _room_of_each_term(terms, row, self.limits, size)
            entries = np.flatnonzero(usable)
            before, box = box, box.within(self._box_of(entries, room[entries] / slopes[entries]))
            if box.n_finite in (before.n_finite, 2 * len(box.low)):
                break
        return box

    def _box_of(self, entries: np.ndarray, ends: Floats) -> Box:
        box, column = Box.everywhere(self.matrix.shape[1]), self.matrix.indices[entries]
        is_upper = self.matrix.data[entries] > 0
        np.fmin.at(box.high, column[is_upper], ends[is_upper])
        np.fmax.at(box.low, column[~is_upper], ends[~is_upper])
        return box


def _sums_of_pairs(matrix: csr_array, limits: Floats) -> tuple[csr_array, Floats]:
    """The sum of two rows that alone hold a variable. From t >= s and t >= -s, it gives t >= 0."""
    columns = matrix.tocsc()
    firsts = columns.indptr[:-1][np.diff(columns.indptr) == 2]
    firsts = firsts[columns.data[firsts] == columns.data[firsts + 1]]
    one, other = columns.indices[firsts], columns.indices[firsts + 1]
    sums = matrix[one] + matrix[other]
    is_bound = np.diff(sums.indptr) == 1
    return sums[is_bound], (limits[one] + limits[other])[is_bound]


def _room_of_each_term(
    least: Floats, row: np.ndarray, limits: Floats, size: int
) -> tuple[Floats, np.ndarray]:
    """What the other terms of its row leave for each, and where that is finite."""
    is_open = ~np.isfinite(least)
    finite = np.where(is_open, 0.0, least)
    widening = WIDENING * (sum_by(row, np.abs(finite), size) + np.abs(limits))
    room = (limits + widening - sum_by(row, finite, size))[row] + finite
    n_open = np.bincount(row[is_open], minlength=size)[row]
    return room, np.where(is_open, n_open == 1, n_open == 0)


def under_objective(program: ConeProgram, box: Box, ceiling: float) -> Box:
    """The part of the box in which the objective can be at most ``ceiling``."""
    # The coupled part of P only adds to the objective, and is left out.
    c, curvature, size = program.c, program.curvature, len(program.c)
    limit = np.array([ceiling - program.offset])
    room, usable = _room_of_each_term(box.least(c, curvature), np.zeros(size, int), limit, 1)
    with np.errstate(divide="ignore", invalid="ignore", over="ignore"):
        root = np.sqrt(np.maximum(c * c + 2 * curvature * room, 0)) * (1 + WIDENING)
        low = np.where(curvature > 0, (-c - root) / curvature, np.where(c < 0, room / c, np.nan))
        high = np.where(curvature > 0, (-c + root) / curvature, np.where(c > 0, room / c, np.nan))
    return Box(
        np.fmax(box.low, np.where(usable, low, np.nan)),
        np.fmin(box.high, np.where(usable, high, np.nan)),
    )
