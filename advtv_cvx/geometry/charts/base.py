"""What every chart answers."""

from abc import ABC, abstractmethod

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Floats, Ints
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.pairs.nearest import nearest


class Chart(ABC):
    """It takes *rows*, in the user's columns, to *points*. Both bounds rest on its being exact.

    A witness keeps its offset in the user's columns, so it outlives the chart that made it.
    """

    scale: float
    """The power of two by which lengths are multiplied."""
    keeps_units = True
    """Whether a witness's offset is in the user's units."""
    nearness: Norm
    """The norm in which to compare ``looks``."""

    @abstractmethod
    def points(self, rows: Floats) -> Floats:
        """The point of each row, of the data or not."""

    @abstractmethod
    def offsets_of_points(self, of_rows: Floats) -> Floats:
        """Offsets in the chart. One that is not 0 where no witness's needs to be becomes NaN."""

    @abstractmethod
    def offsets_of_rows(self, of_points: Floats) -> Floats:
        """The inverse of ``offsets_of_points``."""

    @abstractmethod
    def has_columns_of(self, other: "Chart") -> bool:
        """Whether both make the same use of each column, whatever their scales."""

    def offsets_from(self, anchors: Floats, of_rows: Floats) -> Floats:
        """``offsets_of_points``, for witnesses that are anchored at these points."""
        return self.offsets_of_points(of_rows)

    def own_points(self, rows: Floats) -> Floats:
        """The same for rows of the data, which may need less care."""
        return self.points(rows)

    def moved(self, rows: Floats, offsets: Floats) -> Floats:
        """Where these offsets take the rows, to the nearest float."""
        return rows + offsets

    def landing_error(self, rows: Floats, offsets: Floats) -> Floats:
        """By how much ``moved`` may miss a value of these rows that the offsets were to hit."""
        return 2 * ROUNDOFF * (np.abs(offsets) + np.abs(rows))

    def nearest(self, queries: Floats, rows: Floats, among: Ints) -> Ints:
        """The place in ``among`` of the row most like each query. No bound rests on this."""
        return nearest(self.looks(queries), self.looks(rows[among]), self.nearness)

    def looks(self, rows: Floats) -> Floats:
        """Coordinates in which rows that are near are alike. No bound rests on these."""
        return self.points(rows)
