"""Caps of the unit sphere, of several angles.

If a unit z has u_i . z >= cos(angle_i) for each i, then any mean of the u_i is at least as long as
that mean of the cosines. The variance of unit vectors is 1 less the square of that length. So a set
is ruled out by its variance alone, never on the word of the search for weights.

That search is the one for l2 balls of radius tan(angle_i) around u_i / cos(angle_i), which meet
just when the caps do. A cap's weight is its ball's, divided by its cosine.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._jit import inlined
from advtv_cvx.geometry.conflicts.enclosing_l2 import Hull, improve_weights, write_powers
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.path import Path
from advtv_cvx.geometry.conflicts.shapes.l2_balls import variance_of


class UnequalCaps(NamedTuple):
    cosines: Floats  # of each source
    versines: Floats  # 1 - cosine, without the cancellation
    tangents: Floats
    of_balls: Floats  # for each depth, the weights of the members' balls
    of_caps: Floats  # scratch
    powers: Floats  # scratch
    hull: Hull

    @classmethod
    def of(cls, graph: ConflictGraph, n_classes: int) -> "UnequalCaps":
        angles = graph.sizes
        of_balls, powers = np.zeros((2, n_classes, n_classes))
        of_balls[0, 0] = 1.0
        sizes = np.cos(angles), 2 * np.sin(angles / 2) ** 2, np.tan(angles)
        return cls(*sizes, of_balls, np.empty(n_classes), powers, Hull.empty(n_classes))

    def may_meet(self, path: Path, depth: int) -> bool:
        size = depth + 1
        _weigh_balls(self, path, depth)
        fall = mass = 0.0
        for member in range(size):
            source = path.members[member]
            self.of_caps[member] = self.of_balls[depth, member] / self.cosines[source]
            fall += self.of_caps[member] * self.versines[source]
            mass += self.of_caps[member]
        fall /= mass  # of the mean cosine, from 1
        is_too_wide = size > 2 and variance_of(path.squares, self.of_caps, size) > fall * (2 - fall)
        return not is_too_wide


@inlined
def _weigh_balls(caps: UnequalCaps, path: Path, depth: int) -> None:
    weights, size = caps.of_balls[depth], depth + 1
    for member in range(depth):
        weights[member] = caps.of_balls[depth - 1, member]
    weights[depth] = 0.0
    for i in range(size):
        for j in range(size):
            first, second = path.members[i], path.members[j]
            product = caps.cosines[first] * caps.cosines[second]
            rise = (caps.versines[first] - caps.versines[second]) / product
            caps.powers[i, j] = path.squares[i, j] / product + rise * rise
    write_powers(caps.powers, path.members, size, caps.tangents, caps.powers)
    improve_weights(caps.powers, size, weights, caps.hull)
