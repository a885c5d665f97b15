"""Finding a neighbour among explicit arcs."""

from typing import NamedTuple

from advtv_cvx._arrays import Ints
from advtv_cvx.solvers.flow.finders.interface import FRESH, NOBODY, Query


class ListFinder(NamedTuple):
    """Row 2v lists where vertex v leads, and row 2v + 1 what leads to it."""

    starts: Ints
    columns: Ints

    def find(self, labels: Ints, query: Query, cursor: int) -> tuple[int, int]:
        """The cursor is a place in the row."""
        row = 2 * query.vertex + query.way
        start = self.starts[row]
        for entry in range(start + cursor, self.starts[row + 1]):
            if labels[self.columns[entry]] == query.label:
                return self.columns[entry], entry - start
        return NOBODY, FRESH
