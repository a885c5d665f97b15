"""The cost d^2 / tau in l2. Any set can meet, and does so most cheaply at its mean.

The search may skip sets that are not *minimal*: those with a part that is violated too. Scores that
violate no minimal set violate none. Lowering scores only makes the search skip more, so a set that
is minimal for the repaired scores was not skipped.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.neighbours import Neighbours, square_to
from advtv_cvx.geometry.conflicts.path import Path
from advtv_cvx.geometry.conflicts.shapes.interface import MARGIN, SHUT_OUT

COST_ROUNDING = 1e-13


class SquaredCostShape(NamedTuple):
    tau: float
    nearest: Floats  # for each source, its distance to the nearest of another class
    pair_sum: Floats  # for each depth, the sum of the squared distances between the members
    variance: Floats  # for each depth, their mean squared distance from their mean
    credit: Floats  # for each depth; see ``is_dead_end``

    @classmethod
    def of(cls, graph: ConflictGraph, n_classes: int) -> "SquaredCostShape":
        pair_sum, variance, credit = np.zeros((3, n_classes))
        return cls(float(graph.sizes.max()), graph.nearest, pair_sum, variance, credit)

    def meeting_cost(self, path: Path, depth: int) -> float:
        size, pair_sum = depth + 1, self.pair_sum[depth - 1]
        for member in range(depth):
            pair_sum += path.squares[depth, member]
        self.pair_sum[depth], self.variance[depth] = pair_sum, pair_sum / (size * size)
        return pair_sum / (size * self.tau)

    def cost_rounding(self) -> float:
        return COST_ROUNDING

    def most_gain(self, path: Path, near: Neighbours, depth: int, neighbour: int) -> float:
        """A newcomer pays least when it joins alone, or else with one of every other class.

        Those pull the mean toward it, but keep their distance from it.
        """
        size, n_classes, score = depth + 1, len(path.members), near.score[neighbour]
        square = -self.variance[depth]  # becomes its squared distance from the members' mean
        for member in range(size):
            square += 1 / size * square_to(near, member, neighbour)
        pull = square * (size * (1 - MARGIN) / self.tau)
        cost_alone = pull / (size + 1)
        if path.weight[depth] + score - cost_alone < -MARGIN:
            return SHUT_OUT  # no part of a minimal violated set weighs below 0
        nearest = self.nearest[near.source[neighbour]]
        apart = nearest * nearest * (1 - MARGIN) / self.tau
        cost_in_a_crowd = (pull + (n_classes - size - 1) * apart / 2) / n_classes
        return score - min(cost_alone, cost_in_a_crowd)

    def sort_key(self, score: float, distance: float) -> float:
        """The score, less what it would cost to move all the way to the root."""
        return score - 1 / self.tau * distance * distance

    def is_dead_end(self, path: Path, depth: int, key: float) -> bool:
        """A minimal violated set has a positive *credit*: g_root - 1 + sum_j (g_root + key_j).

        Keys only fall from here on, so a credit that is spent and falling stays spent.
        """
        root_score = path.total[0]
        credit = self.credit[depth] if depth else root_score - 1 + MARGIN
        profit = root_score + key
        self.credit[depth + 1] = credit + profit
        return profit <= 0 and credit + profit <= 0

    def most_refusals(self) -> int:
        """Every further member raises the cost, so a found conflict is left as it is."""
        return 0
