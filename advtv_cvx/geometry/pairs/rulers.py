"""How a search through a tree measures the way from a query to a point, or to a box of points.

A ruler has several *links*, one for each two sets of points that are compared. What has a gap of at
most ``reach[link]`` is in range. The gap to a box is computed by the same operations as the gap to
a point in it, and rounding is monotone, so pruning never loses a point that is in range.
"""

from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._jit import by_class, inlined
from advtv_cvx.geometry.norms import ORDER, Norm
from advtv_cvx.geometry.pairs.tree import Tree

Ruler = Any
# Units in which a tree is split first, and never, along an axis.
SPLIT_FIRST, NEVER_SPLIT = 1e-200, np.inf
ONE_SIDED_UNITS = 4  # in the points' range, where a window has no end on one side


@by_class
def box_gap(ruler: Ruler, link: int, tree: Tree, box: int, points: Floats, query: int) -> float:
    """At most the gap from ``points[query]`` to each point of a box."""
    raise NotImplementedError("A ruler needs a method box_gap.")


@by_class
def point_gap(ruler: Ruler, link: int, tree: Tree, point: int, points: Floats, query: int) -> float:
    """The gap from ``points[query]`` to one of the tree's points."""
    raise NotImplementedError("A ruler needs a method point_gap.")


class NormRuler(NamedTuple):
    """A gap is a distance, which for l2 is left squared."""

    reach: Floats
    order: float

    @classmethod
    def of(cls, norm: Norm, radii: list[float]) -> "NormRuler":
        reach = np.array(radii, dtype=float)
        return cls(reach * reach if norm == "l2" else reach, ORDER[norm])

    def reversed(self) -> "NormRuler":
        return self

    def units(self, points: Floats) -> Floats:
        return np.ones(points.shape[1])

    def box_gap(self, link: int, tree: Tree, box: int, points: Floats, query: int) -> float:
        total = 0.0
        for axis in range(points.shape[1]):
            x = points[query, axis]
            gap = max(tree.low[box, axis] - x, x - tree.high[box, axis], 0.0)
            total = _accumulate(total, gap, self.order)
        return total

    def point_gap(self, link: int, tree: Tree, point: int, points: Floats, query: int) -> float:
        total = 0.0
        for axis in range(points.shape[1]):
            total = _accumulate(total, tree.points[point, axis] - points[query, axis], self.order)
        return total


@inlined
def _accumulate(total: float, gap: float, order: float) -> float:
    if order == 2:
        return total + gap * gap
    return total + abs(gap) if order == 1 else max(total, abs(gap))


class WindowRuler(NamedTuple):
    """The gap is 0 if each difference lies from ``low[link]`` to ``high[link]``, and else 1."""

    reach: Floats
    low: Floats
    high: Floats

    @classmethod
    def of(cls, lows: list[Floats], highs: list[Floats]) -> "WindowRuler":
        return cls(np.zeros(len(lows)), np.array(lows), np.array(highs))

    def reversed(self) -> "WindowRuler":
        return WindowRuler(self.reach, -self.high, -self.low)

    def units(self, points: Floats) -> Floats:
        """The widest window along each axis."""
        with np.errstate(over="ignore"):
            units = (self.high - self.low).max(axis=0)
            for axis in np.flatnonzero(np.isinf(units)):
                units[axis] = np.ptp(points[:, axis]) / ONE_SIDED_UNITS
        units[(np.isinf(self.low) & np.isinf(self.high)).any(axis=0)] = NEVER_SPLIT
        return np.maximum(units, SPLIT_FIRST)

    def box_gap(self, link: int, tree: Tree, box: int, points: Floats, query: int) -> float:
        for axis in range(points.shape[1]):
            x = points[query, axis]
            is_below = tree.high[box, axis] - x < self.low[link, axis]
            if is_below or tree.low[box, axis] - x > self.high[link, axis]:
                return 1.0
        return 0.0

    def point_gap(self, link: int, tree: Tree, point: int, points: Floats, query: int) -> float:
        for axis in range(points.shape[1]):
            step = tree.points[point, axis] - points[query, axis]
            if step < self.low[link, axis] or step > self.high[link, axis]:
                return 1.0
        return 0.0
