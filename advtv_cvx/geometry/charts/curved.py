"""What the charts share in which a step along a column is no difference of its values."""

from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.charts.base import Chart
from advtv_cvx.geometry.charts.table import Groups


@dataclass(frozen=True, eq=False)
class CurvedChart(Chart):
    """A coordinate for each ``moving`` column, and then one for each of ``groups``.

    A witness's offset has the user's columns, but the chart's units.
    """

    moving: Ints
    dimension: int  # of the rows
    groups: tuple[Groups, ...]

    scale = 1.0
    keeps_units = False

    def _beside_groups(self, of_moving: Floats, rows: Floats) -> Floats:
        of_groups = [groups.coordinates(rows) for groups in self.groups]
        return np.column_stack([of_moving, *of_groups]) if of_groups else of_moving

    def offsets_of_points(self, of_rows: Floats) -> Floats:
        offsets = np.zeros((len(of_rows), len(self.moving) + len(self.groups)))
        offsets[:, : len(self.moving)] = of_rows[:, self.moving]
        offsets[np.delete(of_rows, self.moving, axis=1).any(axis=1)] = np.nan
        return offsets

    def offsets_of_rows(self, of_points: Floats) -> Floats:
        offsets = np.zeros((len(of_points), self.dimension))
        offsets[:, self.moving] = of_points[:, : len(self.moving)]
        return offsets

    def has_columns_of(self, other: Chart) -> bool:
        return isinstance(other, type(self)) and self._layout == other._layout

    def landing_error(self, rows: Floats, offsets: Floats) -> Floats:
        return np.zeros(rows.shape)

    @property
    def _layout(self) -> list[list[int]]:
        return [self.moving.tolist(), *(groups.columns.tolist() for groups in self.groups)]
