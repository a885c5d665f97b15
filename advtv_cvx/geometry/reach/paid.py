"""What all transport costs on samples share: any move is legal, and its length sets its price."""

from abc import abstractmethod
from functools import partial

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.geometry.conflicts.witnesses import find_witnesses, mean_offsets, rows_of_equal_size
from advtv_cvx.geometry.neighbourhood import Lists, Neighbourhood
from advtv_cvx.geometry.norms import Norm, lengths
from advtv_cvx.geometry.reach.base import Reach, size_ratio
from advtv_cvx.geometry.ties import Radius
from advtv_cvx.geometry.vicinities.base import Vicinity
from advtv_cvx.geometry.vicinities.within import Within

COST_ROUNDING = 1e-13  # of a cost below 1, beside the scores that it is added to
FARTHEST = 1e140  # coordinates, in units of the radius, whose squares can still be summed


class PaidMoves(Reach):
    """A move as long as the radius costs 1, and a conflict meets most cheaply at its mean."""

    norm: Norm
    radius: Radius

    @abstractmethod
    def price(self, distances: Floats) -> Floats:
        """The cost of moving a unit of mass over each distance."""

    @abstractmethod
    def least_price(self, steps: Floats) -> Floats:
        """The cost of each step along the last axis, never above the true one."""

    @property
    def size(self) -> float:
        return self.radius.value

    @property
    def longest_move(self) -> float:
        """No longer one is worth its cost."""
        return self.radius.outer

    @property
    @abstractmethod
    def even_distance(self) -> float:
        """At which a pair meets for just 1."""

    @property
    def rival_distance(self) -> float:
        """Short of a tie, however this and a pair's distance are rounded."""
        return self.even_distance * (1 - 4 * self.radius.margin)

    @property
    def is_free(self) -> bool:
        return False

    def moves(self, kind: int) -> Within:
        return Within(self.norm, self.longest_move)

    def meeting(self, kind: int, other: int) -> Within:
        return Within(self.norm, 2 * self.longest_move)

    def is_nearby(self, sources: Ints, offsets: Floats) -> Bools:
        return lengths(offsets, self.norm) <= 2 * self.size

    def coverage(self, needed: Reach) -> float:
        if not isinstance(needed, type(self)) or self.norm != needed.norm:
            return 0.0
        return size_ratio(np.array([self.size]), np.array([needed.size]))

    def move_costs(self, sources: Ints, steps: Floats) -> Floats:
        return self.price(lengths(steps, self.norm))

    def arcs(self, vicinity: Vicinity, queries: Floats, targets: Floats) -> Neighbourhood:
        query, target, distance = vicinity.pairs(queries, targets)
        return Lists.from_pairs(query, target, (len(queries), len(targets)), self.price(distance))

    def witnesses(self, points: Floats, conflicts: Ints) -> tuple[Ints, Floats]:
        return find_witnesses(conflicts, points.shape[1], partial(mean_offsets, points))

    def meeting_costs(self, points: Floats, conflicts: Ints) -> Floats:
        costs, present = np.zeros(conflicts.shape), conflicts >= 0
        for rows, count in rows_of_equal_size(present.sum(axis=1), points.shape[1]):
            at = rows[:, None], np.nonzero(present[rows])[1].reshape(-1, count)
            members = conflicts[at]
            gaps = points[members] - points[members.max(axis=1), None]
            gaps -= gaps.sum(axis=1, keepdims=True) / count
            costs[at] = self.least_price(gaps)
        return costs

    def require_computable(self, extent: float, name: str) -> None:
        """Refuse coordinates up to ``extent`` if costs would overflow on them."""
        if not extent < FARTHEST * self.size:
            raise ValueError(
                f"{name} reaches {extent:g}, too far beside tau^(1/power) for costs to be "
                "computed. Drop such rows, or rescale it."
            )
