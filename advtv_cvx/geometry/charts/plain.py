"""Every column as it is."""

from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.charts.base import Chart
from advtv_cvx.geometry.norms import Norm, safe_scale
from advtv_cvx.geometry.pairs.nearest import nearest

FARTHEST_QUERY = 1e149  # in scaled units; its square is finite
SHORTEST_LENGTH = 1e-150  # in scaled units; its square does not underflow


@dataclass(frozen=True)
class PlainChart(Chart):
    scale: float
    nearness: Norm
    farthest: float  # a coordinate beyond this is out of every reach either way

    @classmethod
    def for_length(cls, length: float, extent: float, norm: Norm) -> "PlainChart":
        """For distances near ``length`` between coordinates up to ``extent``."""
        scale = safe_scale(length, extent)
        if norm == "l2" and length > 0 and length * scale < SHORTEST_LENGTH:
            raise ValueError(
                f"The data cannot resolve a distance of {length:g} beside values of {extent:g}. "
                "Centre or rescale its columns."
            )
        return cls(scale, norm, max(FARTHEST_QUERY, 2 * extent * scale))

    @classmethod
    def unscaled(cls) -> "PlainChart":
        """For a reach that squares nothing."""
        return cls(1.0, "l2", np.inf)

    def points(self, rows: Floats) -> Floats:
        if self.scale == 1 and max(rows.max(initial=0), -rows.min(initial=0)) <= self.farthest:
            return rows
        with np.errstate(over="ignore"):
            return np.clip(rows * self.scale, -self.farthest, self.farthest)

    def own_points(self, rows: Floats) -> Floats:
        return rows if self.scale == 1 else rows * self.scale

    def nearest(self, queries: Floats, rows: Floats, among: Ints) -> Ints:
        if self.scale != 1:
            return super().nearest(queries, rows, among)
        return nearest(self.points(queries), rows, self.nearness, among)  # no row is copied

    def offsets_of_points(self, of_rows: Floats) -> Floats:
        return of_rows * self.scale

    def offsets_of_rows(self, of_points: Floats) -> Floats:
        return of_points if self.scale == 1 else of_points / self.scale

    def has_columns_of(self, other: Chart) -> bool:
        return type(other) is type(self)
