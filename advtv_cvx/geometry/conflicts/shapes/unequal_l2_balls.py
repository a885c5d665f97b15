"""l2 balls of several radii.

Under any weights, the variance of the centres of balls that share a point is at most their mean
squared radius. So a set is ruled out by that alone, never on the word of the search for weights.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.geometry.conflicts.enclosing_l2 import Hull, improve_weights, write_powers
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.path import Path
from advtv_cvx.geometry.conflicts.shapes.l2_balls import variance_of


class UnequalL2Balls(NamedTuple):
    radii: Floats  # of each source
    weights: Floats  # for each depth, the weights of the members whose mean is the centre
    powers: Floats  # scratch
    hull: Hull

    @classmethod
    def of(cls, graph: ConflictGraph, n_classes: int) -> "UnequalL2Balls":
        weights, powers = np.zeros((2, n_classes, n_classes))
        weights[0, 0] = 1.0
        return cls(graph.sizes, weights, powers, Hull.empty(n_classes))

    def may_meet(self, path: Path, depth: int) -> bool:
        weights, size = self.weights[depth], depth + 1
        for member in range(depth):
            weights[member] = self.weights[depth - 1, member]
        weights[depth] = 0.0
        write_powers(path.squares, path.members, size, self.radii, self.powers)
        improve_weights(self.powers, size, weights, self.hull)
        room = mass = 0.0
        for member in range(size):
            radius = self.radii[path.members[member]]
            room += weights[member] * radius * radius
            mass += weights[member]
        is_too_wide = size > 2 and variance_of(path.squares, weights, size) > room / mass
        return not is_too_wide
