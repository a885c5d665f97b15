"""What all transport costs on samples share: any move is legal, and its length sets its price."""

from abc import abstractmethod

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx.geometry.conflicts.witnesses import find_witnesses
from advtv_cvx.geometry.neighbourhood import Lists, Neighbourhood
from advtv_cvx.geometry.norms import lengths
from advtv_cvx.geometry.pairs.search import close_pairs
from advtv_cvx.geometry.reach.base import Reach

COST_ROUNDING = 1e-13  # of a cost below 1, beside the scores that it is added to
FARTHEST = 1e140  # coordinates, in units of the radius, whose squares can still be summed


class PaidMoves(Reach):
    """A move as long as the radius costs 1, and a conflict meets most cheaply at its mean."""

    @abstractmethod
    def price(self, distances: Floats) -> Floats:
        """The cost of moving a unit of mass over each distance."""

    @abstractmethod
    def least_price(self, steps: Floats) -> Floats:
        """The cost of each step along the last axis, never above the true one."""

    def move_costs(self, sources: Ints, steps: Floats) -> Floats:
        return self.price(lengths(steps, self.norm))

    def arcs(self, queries: Floats, targets: Floats) -> Neighbourhood:
        query, target, distance = close_pairs(queries, targets, self.radius.outer, self.norm)
        return Lists.from_pairs(query, target, (len(queries), len(targets)), self.price(distance))

    def witnesses(self, points: Floats, conflicts: Ints) -> tuple[Ints, Floats]:
        return find_witnesses(points, conflicts, self.norm, None)

    def meeting_costs(self, points: Floats, conflicts: Ints) -> Floats:
        costs = np.zeros(conflicts.shape)
        for chunk in row_chunks(len(conflicts), conflicts.shape[1] * points.shape[1]):
            group = conflicts[chunk]
            present = (group >= 0)[:, :, None]
            gaps = (points[group] - points[group.max(axis=1), None]) * present
            gaps -= gaps.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True)
            costs[chunk] = self.least_price(gaps * present)
        return costs

    def require_computable(self, extent: float, name: str) -> None:
        if not extent < FARTHEST * self.size:
            raise ValueError(
                f"{name} reaches {extent:g}, too far beside tau^(1/power) for costs to be "
                "computed. Drop such rows, or rescale it."
            )
