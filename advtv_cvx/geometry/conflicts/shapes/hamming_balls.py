"""Hamming balls, with a whole radius for each source."""

from typing import NamedTuple

from advtv_cvx._arrays import Floats
from advtv_cvx.geometry.conflicts.closest_string import APART, Strings, closest_string
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.path import Path

EFFORT = 20_000  # steps back, after which a set may meet
QUICK_UP_TO = 3  # members
STEPS_A_SEARCH = 10
MOST_REFUSALS = 5


class HammingBalls(NamedTuple):
    radii: Floats  # of each source
    points: Floats
    strings: Strings

    @classmethod
    def of(cls, graph: ConflictGraph, n_classes: int) -> "HammingBalls":
        return cls(graph.sizes, graph.points, Strings.empty(n_classes, graph.points.shape[1]))

    def may_meet(self, path: Path, depth: int) -> bool:
        if depth == 1:
            return True
        members = path.members[: depth + 1]
        return closest_string(self.points, members, self.radii, self.strings, EFFORT) != APART

    def steps_to_test(self, depth: int) -> int:
        return 0 if depth + 1 <= QUICK_UP_TO else STEPS_A_SEARCH

    def most_refusals(self) -> int:
        return MOST_REFUSALS
