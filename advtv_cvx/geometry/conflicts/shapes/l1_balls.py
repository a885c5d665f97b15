"""l1 balls. Any three that meet in pairs share a point; more need an LP.

Four share one unless every point's distances to them add up to more than their radii do. That is
quick to test, and most larger sets that share no point have four such members.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import inlined
from advtv_cvx.geometry.conflicts.enclosing_l1 import WELL_INSIDE, l1_centre, least_total_distance
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.neighbours import Neighbours
from advtv_cvx.geometry.conflicts.path import Path
from advtv_cvx.geometry.conflicts.shapes.interface import MARGIN, SHUT_OUT

ALWAYS_MEET = 3  # members
MOST_COMBINED = 6  # of the earlier members; all their pairs would take too long in a large set
STEPS_AN_LP = 8
MOST_REFUSALS = 3


class L1Balls(NamedTuple):
    radii: Floats  # of each source
    points: Floats
    centre: Floats  # of the latest LP, from its first member

    @classmethod
    def of(cls, graph: ConflictGraph, n_classes: int) -> "L1Balls":
        return cls(graph.sizes, graph.points, np.zeros(graph.points.shape[1]))

    def may_meet(self, path: Path, depth: int) -> bool:
        size = depth + 1
        if size <= ALWAYS_MEET:
            return True
        a, b, c, d = path.members[0], path.members[1], path.members[2], path.members[3]
        if size == ALWAYS_MEET + 1 and not _spread_exceeds(self, a, b, c, d, 1 - MARGIN):
            return True
        if _centre_serves(self, path.members[:size]):  # a large set seldom moves it
            return True
        shortfall = l1_centre(self.points, path.members[:size], self.radii, self.centre)
        return not shortfall > 0  # NaN proves nothing

    def most_gain(self, path: Path, near: Neighbours, depth: int, neighbour: int) -> float:
        """Shut a neighbour out if it cannot meet the newest member and two earlier ones."""
        members, source = path.members, near.source[neighbour]
        for later in range(1, min(depth, MOST_COMBINED)):
            for earlier in range(later):
                a, b = members[earlier], members[later]
                if _spread_exceeds(self, a, b, members[depth], source, 1 + MARGIN):
                    return SHUT_OUT
        return near.score[neighbour]

    def steps_to_test(self, depth: int) -> int:
        return 0 if depth + 1 <= ALWAYS_MEET + 1 else STEPS_AN_LP

    def most_refusals(self) -> int:
        return MOST_REFUSALS

    def reads_squares(self) -> bool:
        return False


@inlined
def _centre_serves(shape: L1Balls, members: Ints) -> bool:
    """Whether the latest centre is well within every radius. The newest member is tried first."""
    points, anchor = shape.points, members[0]
    for place in range(len(members) - 1, -1, -1):
        member, distance = members[place], 0.0
        for axis in range(len(shape.centre)):
            distance += abs(points[member, axis] - points[anchor, axis] - shape.centre[axis])
        if not distance <= WELL_INSIDE * shape.radii[member]:
            return False
    return True


@inlined
def _spread_exceeds(shape: L1Balls, a: int, b: int, c: int, d: int, factor: float) -> bool:
    """Whether the least total distance to four sources is above this many times their radii."""
    radii = shape.radii[a] + shape.radii[b] + shape.radii[c] + shape.radii[d]
    return least_total_distance(shape.points, a, b, c, d) > factor * radii
