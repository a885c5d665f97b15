"""l1 balls of one radius. Any three that meet in pairs share their median; more need an LP."""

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
    radius: float
    points: Floats
    centre: Floats  # scratch

    @classmethod
    def of(cls, graph: ConflictGraph, n_classes: int) -> "L1Balls":
        return cls(float(graph.reach), graph.points, np.empty(graph.points.shape[1]))

    def may_meet(self, path: Path, depth: int) -> bool:
        size = depth + 1
        if size <= ALWAYS_MEET:
            return True
        least_radius = l1_centre(self.points, path.members[:size], self.radius, self.centre)
        return not least_radius > self.radius  # NaN proves nothing

    def steps_to_test(self, depth: int) -> int:
        return 0 if depth + 1 <= ALWAYS_MEET else STEPS_AN_LP

    def most_refusals(self) -> int:
        return MOST_REFUSALS
