"""Columns of which it matters only whether two values are equal."""

from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.geometry.charts.curved import CurvedChart
from advtv_cvx.geometry.charts.table import Groups
from advtv_cvx.geometry.pairs.hamming import least_differing


@dataclass(frozen=True, eq=False)
class RankChart(CurvedChart):
    """The rank of each ``moving`` column's value among the data's, then any group's coordinate.

    A value that the data lacks ranks last. A witness's offset is in ranks, so it has a value of
    the data in every column, and its changes are counted without any rounding.
    """

    values: tuple[Floats, ...]  # of every column, in rising order

    @classmethod
    def of(cls, rows: Floats, moves: Bools) -> "RankChart":
        groups = () if moves.all() else (Groups.of(rows, np.flatnonzero(~moves)),)
        return cls(np.flatnonzero(moves), len(moves), groups, tuple(map(np.unique, rows.T)))

    def points(self, rows: Floats) -> Floats:
        return self._beside_groups(self._ranks(rows, self.moving), rows)

    def offsets_from(self, anchors: Floats, of_rows: Floats) -> Floats:
        offsets = self.offsets_of_points(of_rows)
        ranks = (anchors + offsets)[:, : len(self.moving)]
        counts = np.array([len(self.values[column]) for column in self.moving])
        is_value = (ranks >= 0) & (ranks < counts)
        offsets[~is_value.all(axis=1) | (offsets != np.rint(offsets)).any(axis=1)] = np.nan
        return offsets

    def moved(self, rows: Floats, offsets: Floats) -> Floats:
        ranks = self._ranks(rows, self.moving) + offsets[:, self.moving]
        moved = rows.copy()
        for column, rank in zip(self.moving, ranks.T, strict=True):
            moved[:, column] = self.values[column].take(rank.astype(int), mode="clip")
        return moved

    def nearest(self, queries: Floats, rows: Floats, among: Ints) -> Ints:
        """In Hamming distance, over the fixed columns too."""
        columns, rows = np.arange(self.dimension), rows[among]
        return least_differing(self._ranks(queries, columns), self._ranks(rows, columns))

    def _ranks(self, rows: Floats, columns: Ints) -> Floats:
        ranks = np.empty((len(columns), len(rows)))
        for axis, column in enumerate(columns):
            known, given = self.values[column], np.ascontiguousarray(rows[:, column])
            rank = np.searchsorted(known, given)
            ranks[axis] = np.where(known.take(rank, mode="clip") == given, rank, len(known))
        return np.ascontiguousarray(ranks.T)
