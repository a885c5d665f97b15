"""Any move, at the cost of its squared l2 length over tau."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx.geometry.conflicts.graph import SQUARED_COST
from advtv_cvx.geometry.conflicts.witnesses import find_witnesses
from advtv_cvx.geometry.neighbourhood import Lists, Neighbourhood
from advtv_cvx.geometry.norms import Norm, lengths
from advtv_cvx.geometry.pairs.search import close_pairs
from advtv_cvx.geometry.reach.base import Reach
from advtv_cvx.geometry.ties import Radius

COST_ROUNDING = 1e-13  # of a cost below 1, beside the scores that it is added to
FARTHEST = 1e140  # coordinates, in units of the radius, whose squares can still be summed


@dataclass(frozen=True)
class SquaredCost(Reach):
    tau: float
    radius: Radius
    norm: Norm = "l2"

    @classmethod
    def of(cls, tau: float, margin: float) -> Self:
        """No move that costs more than 1 is worth making."""
        return cls(tau, Radius(math.sqrt(tau), math.sqrt(tau), margin))

    def scaled(self, factor: float) -> Self:
        return type(self)(self.tau * factor * factor, self.radius.scaled(factor))

    def price(self, distances: Floats) -> Floats:
        return distances**2 / self.tau

    def move_costs(self, sources: Ints, steps: Floats) -> Floats:
        return self.price(lengths(steps, self.norm))

    def arcs(self, queries: Floats, targets: Floats) -> Neighbourhood:
        query, target, distance = close_pairs(queries, targets, self.radius.outer, self.norm)
        return Lists.from_pairs(query, target, (len(queries), len(targets)), self.price(distance))

    def witnesses(self, points: Floats, conflicts: Ints) -> tuple[Ints, Floats]:
        return find_witnesses(points, conflicts, self.norm, None)

    def search_shape(self, dimension: int) -> tuple[int, float]:
        return SQUARED_COST, self._generous_tau

    def pair_costs(self, distances: Floats) -> Floats:
        return distances**2 / (2 * self._generous_tau) - COST_ROUNDING

    def meeting_costs(self, points: Floats, conflicts: Ints) -> Floats:
        costs = np.zeros(conflicts.shape)
        for chunk in row_chunks(len(conflicts), conflicts.shape[1] * points.shape[1]):
            group = conflicts[chunk]
            present = (group >= 0)[:, :, None]
            gaps = (points[group] - points[group.max(axis=1), None]) * present
            gaps -= gaps.sum(axis=1, keepdims=True) / present.sum(axis=1, keepdims=True)
            costs[chunk] = np.square(gaps * present).sum(axis=2) / self._generous_tau
        return costs

    def require_computable(self, extent: float, name: str) -> None:
        if not extent < FARTHEST * self.size:
            raise ValueError(
                f"{name} reaches {extent:g}, too far beside sqrt(tau) for costs to be computed. "
                "Drop such rows, or rescale it."
            )

    @property
    def rival_distance(self) -> float:
        return math.sqrt(2 * self.tau)

    @property
    def _generous_tau(self) -> float:
        """With this, a computed cost is never above the true one."""
        return self.tau * (1 + 4 * self.radius.margin)
