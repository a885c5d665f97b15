"""Any move, at the cost of its squared l2 length over tau."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.geometry.conflicts.graph import SQUARED_COST
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.reach.paid import COST_ROUNDING, PaidMoves
from advtv_cvx.geometry.ties import Radius


@dataclass(frozen=True)
class SquaredCost(PaidMoves):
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

    def least_price(self, steps: Floats) -> Floats:
        return np.square(steps).sum(axis=-1) / self._generous_tau

    def search_shape(self, points: Floats) -> tuple[int, Floats]:
        return SQUARED_COST, np.full(len(points), self._generous_tau)

    def pair_costs(self, distances: Floats) -> Floats:
        return distances**2 / (2 * self._generous_tau) - COST_ROUNDING

    @property
    def even_distance(self) -> float:
        return math.sqrt(2 * self.tau)

    @property
    def _generous_tau(self) -> float:
        """With this, a computed cost is never above the true one."""
        return self.tau * (1 + 4 * self.radius.margin)
