"""l1 balls. Any three that meet in pairs share a point; more need an LP."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.geometry.conflicts.enclosing_l1 import l1_centre
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.path import Path

ALWAYS_MEET = 3  # members
STEPS_AN_LP = 20
MOST_REFUSALS = 3


class L1Balls(NamedTuple):
    radii: Floats  # of each source
    points: Floats
    centre: Floats  # scratch

    @classmethod
    def of(cls, graph: ConflictGraph, n_classes: int) -> "L1Balls":
        return cls(graph.sizes, graph.points, np.empty(graph.points.shape[1]))

    def may_meet(self, path: Path, depth: int) -> bool:
        size = depth + 1
        if size <= ALWAYS_MEET:
            return True
        shortfall = l1_centre(self.points, path.members[:size], self.radii, self.centre)
        return not shortfall > 0  # NaN proves nothing

    def steps_to_test(self, depth: int) -> int:
        return 0 if depth + 1 <= ALWAYS_MEET else STEPS_AN_LP

    def most_refusals(self) -> int:
        return MOST_REFUSALS
