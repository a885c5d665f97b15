"""l2 balls of one radius.

Under any weights, the variance of some points is at most the squared radius of a ball around them.
So a set is ruled out by ``variance_of`` alone, never on the word of the search for good weights.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import inlined
from advtv_cvx.geometry.conflicts.enclosing_l2 import Hull, improve_weights, list_support
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.neighbours import Neighbours, square_to
from advtv_cvx.geometry.conflicts.path import Path
from advtv_cvx.geometry.conflicts.shapes.interface import MARGIN, SHUT_OUT


class L2Balls(NamedTuple):
    squared_radius: float
    weights: Floats  # for each depth, the weights of the members whose mean is the centre
    variance: Floats  # for each depth, under those weights
    support: Ints  # for each depth, the members that have any weight: few, even in a large set
    n_support: Ints
    hull: Hull

    @classmethod
    def of(cls, graph: ConflictGraph, n_classes: int) -> "L2Balls":
        radius, weights = float(graph.sizes.max()), np.zeros((n_classes, n_classes))
        support, n_support = np.zeros(weights.shape, np.uint32), np.zeros(n_classes, np.int64)
        variance, hull = np.zeros(n_classes), Hull.empty(n_classes)
        return cls(radius * radius, weights, variance, support, n_support, hull)

    def may_meet(self, path: Path, depth: int) -> bool:
        weights, size = self.weights[depth], depth + 1
        if size == 2:
            weights[0] = weights[1] = 0.5
        else:
            for member in range(depth):
                weights[member] = self.weights[depth - 1, member]
            weights[depth] = 0.0
            improve_weights(path.squares, size, weights, self.hull)
        self.n_support[depth] = list_support(weights, size, self.support[depth])
        self.variance[depth] = variance_of(path.squares, weights, size)
        is_too_wide = size > 2 and self.variance[depth] > self.squared_radius
        return not is_too_wide

    def most_gain(self, path: Path, near: Neighbours, depth: int, neighbour: int) -> float:
        """Shut a neighbour out if moving weight onto it already spreads the set too far.

        At a squared distance s > v from the centre, the variance v can rise to (s + v)^2 / 4s.
        """
        if depth == 0:
            return near.score[neighbour]
        variance = self.variance[depth]
        square = -variance
        for place in range(self.n_support[depth]):
            member = self.support[depth, place]
            square += self.weights[depth, member] * square_to(near, member, neighbour)
        limit = 4 * square * self.squared_radius * (1 + MARGIN)
        if square > variance and (square + variance) * (square + variance) > limit:
            return SHUT_OUT
        return near.score[neighbour]


@inlined
def variance_of(squares: Floats, weights: Floats, size: int) -> float:
    """The weighted variance of the points: a lower bound on the squared radius."""
    total = mass = 0.0
    for point in range(size):
        if weights[point] == 0:
            continue
        mass += weights[point]
        row = 0.0
        for other in range(point):
            row += weights[other] * squares[point, other]
        total += weights[point] * row
    return total / (mass * mass)
