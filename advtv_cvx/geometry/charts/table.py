"""Columns that move, and for the others only which rows agree on them."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.charts.base import Chart
from advtv_cvx.geometry.charts.likeness import Likeness
from advtv_cvx.geometry.charts.plain import PlainChart
from advtv_cvx.geometry.duplicates import first_equal_row

UNSEEN = -1.0  # the group of a query that agrees with no row of the data


class Groups(NamedTuple):
    """Rows that agree on ``columns`` are a group. Their coordinate is its number times ``step``."""

    columns: Ints
    values: Floats  # of each group of the data
    step: float

    @classmethod
    def of(cls, rows: Floats, columns: Ints, step: float = 1.0) -> "Groups":
        values = rows[:, columns]
        return cls(columns, values[first_equal_row(values) == np.arange(len(values))], step)

    def coordinates(self, rows: Floats) -> Floats:
        n_groups = len(self.values)
        group = first_equal_row(np.concatenate([self.values, rows[:, self.columns]]))[n_groups:]
        return self.step * np.where(group < n_groups, group, UNSEEN)


@dataclass(frozen=True, eq=False)
class TableChart(Chart):
    """The ``moving`` columns as ``plain`` has them, then a coordinate for each of ``groups``."""

    plain: PlainChart
    moving: Ints
    groups: tuple[Groups, ...]
    likeness: Likeness

    nearness = "l2"

    @property
    def scale(self) -> float:  # type: ignore[override]
        return self.plain.scale

    def points(self, rows: Floats) -> Floats:
        points = np.empty((len(rows), len(self.moving) + len(self.groups)))
        points[:, : len(self.moving)] = self.plain.points(rows[:, self.moving])
        for axis, groups in enumerate(self.groups, start=len(self.moving)):
            points[:, axis] = groups.coordinates(rows)
        return points

    def offsets_of_points(self, of_rows: Floats) -> Floats:
        offsets = np.zeros((len(of_rows), len(self.moving) + len(self.groups)))
        offsets[:, : len(self.moving)] = self.plain.offsets_of_points(of_rows[:, self.moving])
        offsets[np.delete(of_rows, self.moving, axis=1).any(axis=1)] = np.nan
        return offsets

    def offsets_of_rows(self, of_points: Floats) -> Floats:
        offsets = np.zeros((len(of_points), len(self.likeness.units)))
        offsets[:, self.moving] = self.plain.offsets_of_rows(of_points[:, : len(self.moving)])
        return offsets

    def has_columns_of(self, other: Chart) -> bool:
        return isinstance(other, TableChart) and self._layout == other._layout

    def looks(self, rows: Floats) -> Floats:
        return self.likeness.looks(rows)

    @property
    def _layout(self) -> list[list[int]]:
        return [self.moving.tolist(), *(groups.columns.tolist() for groups in self.groups)]
