"""Free moves within a ball."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.conflicts.graph import L1_BALLS, L2_BALLS, PAIRWISE
from advtv_cvx.geometry.conflicts.witnesses import find_witnesses
from advtv_cvx.geometry.neighbourhood import Neighbourhood
from advtv_cvx.geometry.norms import Norm, lengths
from advtv_cvx.geometry.pairs.search import within_radius
from advtv_cvx.geometry.reach.base import Reach
from advtv_cvx.geometry.ties import Radius


@dataclass(frozen=True)
class Balls(Reach):
    norm: Norm
    radius: Radius

    def scaled(self, factor: float) -> Self:
        return replace(self, radius=self.radius.scaled(factor))

    def move_costs(self, sources: Ints, steps: Floats) -> Floats:
        return np.where(lengths(steps, self.norm) <= self.radius.inner, 0.0, np.inf)

    def arcs(self, queries: Floats, targets: Floats) -> Neighbourhood:
        return within_radius(queries, targets, self.radius.outer, self.norm)

    def witnesses(self, points: Floats, conflicts: Ints) -> tuple[Ints, Floats]:
        return find_witnesses(points, conflicts, self.norm, self.radius.inner)

    def search_shape(self, dimension: int) -> tuple[int, float]:
        # Intervals and squares that meet in pairs share a point, and an l1 disc is a square.
        if self.norm == "l2" and dimension > 1:
            return L2_BALLS, self.radius.outer
        if self.norm == "l1" and dimension > 2:
            return L1_BALLS, self.radius.outer
        return PAIRWISE, self.radius.outer

    def suits_trees(self) -> bool:
        return self.radius.outer > 0
