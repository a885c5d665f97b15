"""The relaxation of an atom's argument in a user's problem, where no statement gives weights."""

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.solvers.lazy.arcs import ArcRows
from advtv_cvx.solvers.lazy.family import Point
from advtv_cvx.solvers.lazy.relaxation import UNUSED, Relaxation


class FreeArcs(Relaxation):
    def __init__(self, space: Space, tol: float) -> None:
        self.arcs = ArcRows(space, tol)
        super().__init__(space, [self.arcs])
        self.add_all()
        self._missing: float | None = None

    def adopt(self, earlier: "FreeArcs") -> None:
        """Begin with the rows and multipliers that a solve on the same space has used."""
        if earlier.space is self.space and not self.is_complete:
            rows, last = self.arcs.rows, earlier.arcs.rows
            is_kept = last.multipliers > UNUSED * earlier.arcs.sizes(earlier.weights)
            is_kept[: len(rows)] = True  # the arcs to the homes come first in both
            rows.add(last.entries[is_kept])
            rows.multipliers = last.multipliers[is_kept]

    def take(self, point: Point, multipliers: Floats, shares: Floats | None = None) -> None:
        super().take(point, multipliers, shares)
        self._missing = None

    @property
    def weights(self) -> Floats:
        """A source with no price now may get one, so its mass counts too."""
        prices = self.prices()
        return np.maximum(prices, self.space.sources.mass * max(prices.sum(), 1))

    @property
    def missing(self) -> float:
        """The mean amount by which the scores are too high, beside the range of the argument."""
        if self._missing is None:
            excess = self.arcs.excess(self.point)
            self._missing = float(np.sum(self.space.sources.mass * excess)) / self.point.spread
        return self._missing

    def add_violated(self, allowance: float) -> int:
        return self.arcs.rows.add(self.arcs.violated(self.point, self.weights, allowance).entries)

    def learn(self, allowance: float, patience: int) -> int:
        self.drop_idle(self.weights, patience)
        return self.add_violated(allowance)
