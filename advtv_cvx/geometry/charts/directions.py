"""Rows of which only the direction matters."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import Array, Bools, Floats, Ints, row_chunks
from advtv_cvx.geometry.charts.curved import CurvedChart
from advtv_cvx.geometry.charts.likeness import Likeness
from advtv_cvx.geometry.charts.table import Groups
from advtv_cvx.geometry.norms import lengths

GROUP_STEP = 4.0  # between the coordinates of two groups; no chord is over 2
ROW_STEP = 2.0**-100  # between those of two rows: not 0, and yet far below any margin
NO_DIRECTION = 4.0  # each coordinate of a query that is 0, which puts it out of every reach
SHORTEST, LONGEST = 0.5, 2.0  # witness, before it is put on the sphere


@dataclass(frozen=True, eq=False)
class DirectionChart(CurvedChart):
    """The ``moving`` columns as a unit vector, then a coordinate for each of ``groups``.

    Where some rows stay, the first of those tells all rows apart, so that two of one direction are
    not one point. A witness's offset is from its anchor's unit vector. It has that row's length.
    """

    likeness: Likeness | None  # of the fixed columns

    nearness = "l2"

    @classmethod
    def of(
        cls, rows: Floats, categories: Mapping[int, Array], moves: Bools, *, some_stay: bool
    ) -> "DirectionChart":
        groups = [Groups.of(rows, np.arange(len(moves)), ROW_STEP)] if some_stay else []
        likeness = None
        if not moves.all():
            groups.append(Groups.of(rows, np.flatnonzero(~moves), GROUP_STEP))
            likeness = Likeness.of(np.where(moves, 0.0, rows), categories, np.zeros(len(moves)))
        return cls(np.flatnonzero(moves), len(moves), tuple(groups), likeness)

    def points(self, rows: Floats) -> Floats:
        directions = np.empty((len(rows), len(self.moving)))
        for chunk in row_chunks(*rows.shape):
            directions[chunk] = self._directions(rows[chunk])
        return self._beside_groups(directions, rows)

    def offsets_from(self, anchors: Floats, of_rows: Floats) -> Floats:
        """To the witness's own unit vector: from any other point, a chord says too little."""
        offsets, n_axes = self.offsets_of_points(of_rows), len(self.moving)
        turns = np.flatnonzero(offsets.any(axis=1))
        starts = anchors[turns, :n_axes]
        ends = starts + offsets[turns, :n_axes]
        sizes = lengths(ends, "l2")
        sizes[(sizes < SHORTEST) | (sizes > LONGEST)] = np.nan
        offsets[turns, :n_axes] = ends / sizes[:, None] - starts
        # However little it turns, it is no longer the anchor's row, where an honest row stays.
        offsets[turns[~offsets[turns].any(axis=1)], 0] = ROW_STEP
        return offsets

    def moved(self, rows: Floats, offsets: Floats) -> Floats:
        turns = np.ix_(offsets.any(axis=1), self.moving)
        starts, exponents = _near_one(rows[turns])
        sizes = lengths(starts, "l2")[:, None]
        ends = starts / sizes + offsets[turns]
        moved = rows.copy()
        moved[turns] = np.ldexp(ends * (sizes / lengths(ends, "l2")[:, None]), exponents)
        return moved

    def looks(self, rows: Floats) -> Floats:
        if self.likeness is None:
            return self._directions(rows)
        return np.hstack([self._directions(rows), self.likeness.looks(rows)])

    def _directions(self, rows: Floats) -> Floats:
        vectors, _ = _near_one(rows.take(self.moving, axis=1))
        sizes = lengths(vectors, "l2")[:, None]
        return np.divide(vectors, sizes, out=np.full(vectors.shape, NO_DIRECTION), where=sizes > 0)


def _near_one(vectors: Floats) -> tuple[Floats, Ints]:
    """Each vector over a power of two, so that it can be squared, and the exponents."""
    exponents = np.frexp(lengths(vectors, "linf"))[1][:, None]
    return np.ldexp(vectors, -exponents), exponents
