"""A k-d tree that finds the lowest key in range, so that close pairs need not be listed.

The distance to a box is computed by the same operations as the distance to a point in it, and
rounding is monotone, so pruning never loses a point that the direct comparison would keep.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx._limits import MAX_PAIRS, check_running_count
from advtv_cvx._threads import run_tasks
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.norms import ORDER, Norm
from advtv_cvx.geometry.pairs.found import FEWER_PAIRS

LEAF_SIZE = 16
NO_BOX, ROOT = 0, 1
MOST_LEVELS = 64
SCRAMBLE_FIRST, SCRAMBLE_LAST = 9973, 40503  # arbitrary; they pick pivots that follow no pattern


class Tree(NamedTuple):
    """A complete binary tree: box 1 is the root, and box b has children 2b and 2b + 1."""

    points: Floats  # in tree order
    order: Ints  # the original index of each
    low: Floats  # the corners of each box
    high: Floats
    leaf_starts: Ints  # leaf l is box n_leaves + l, and holds leaf_starts[l]:leaf_starts[l + 1]


def build_forest(parts: list[Floats]) -> tuple[Tree, Ints]:
    """One tree in which each set of points has a subtree to itself, and the roots of those."""
    n_roots = _power_of_two_from(len(parts))
    span = _power_of_two_from(math.ceil(max(map(len, parts)) / LEAF_SIZE))  # leaves under a root
    sizes = np.array([len(part) for part in parts] + [0] * (n_roots - len(parts)))
    part_starts, n_points = np.cumsum(sizes) - sizes, sizes.sum()
    leaf_starts = part_starts[:, None] + sizes[:, None] * np.arange(span) // span
    low, high = np.empty((2, 2 * n_roots * span, parts[0].shape[1]))
    points = np.ascontiguousarray(np.concatenate(parts))
    tree = Tree(points, np.arange(n_points), low, high, np.append(leaf_starts, n_points))
    roots = n_roots + np.arange(len(parts))
    tasks = [(tree, int(root), span) for root in roots]
    list(run_tasks(_split_boxes, tasks, shared_memory=True))
    return tree, roots


def _power_of_two_from(count: int) -> int:
    """The least power of two that is at least ``count``."""
    return 1 << max(0, count - 1).bit_length()


@compiled()
def _split_boxes(tree: Tree, root: int, span: int) -> None:
    """Bound a box of ``span`` leaves, halve it along its widest axis, and go on with the halves."""
    n_leaves, box = count_leaves(tree), root
    while box != NO_BOX:
        while box * span < n_leaves:  # we have come up from a leaf
            span *= 2
        first_leaf = box * span - n_leaves
        start, stop = tree.leaf_starts[first_leaf], tree.leaf_starts[first_leaf + span]
        widest = _bound_box(tree, box, start, stop)
        if span > 1:
            _select(tree, widest, start, stop - 1, tree.leaf_starts[first_leaf + span // 2])
            box, span = 2 * box, span // 2
        else:
            box = next_box(box, root)


@inlined
def _bound_box(tree: Tree, box: int, start: int, stop: int) -> int:
    """Fit a box around these points, and return its widest axis."""
    widest, width = 0, -1.0
    for axis in range(tree.points.shape[1]):
        low, high = np.inf, -np.inf
        for point in range(start, stop):
            low = min(low, tree.points[point, axis])
            high = max(high, tree.points[point, axis])
        tree.low[box, axis], tree.high[box, axis] = low, high
        if high - low > width:
            widest, width = axis, high - low
    return widest


@inlined
def _select(tree: Tree, axis: int, first: int, last: int, middle: int) -> None:
    """Quickselect: afterwards no point before ``middle`` lies beyond one after it on ``axis``."""
    points, order = tree.points, tree.order
    while first < last:
        scrambled = last * SCRAMBLE_LAST + first * SCRAMBLE_FIRST
        pivot = points[first + scrambled % (last - first + 1), axis]
        left, right = first, last
        while left <= right:
            while points[left, axis] < pivot:
                left += 1
            while points[right, axis] > pivot:
                right -= 1
            if left <= right:
                order[left], order[right] = order[right], order[left]
                for c in range(points.shape[1]):
                    points[left, c], points[right, c] = points[right, c], points[left, c]
                left += 1
                right -= 1
        if right < middle:
            first = left
        if middle < left:
            last = right


@inlined
def count_leaves(tree: Tree) -> int:
    """This is also the number of the first box that is a leaf."""
    return len(tree.leaf_starts) - 1


@inlined
def accumulate(total: float, gap: float, order: float) -> float:
    """One coordinate's share of a distance, which for l2 is left squared."""
    if order == 2:
        return total + gap * gap
    return total + abs(gap) if order == 1 else max(total, abs(gap))


@inlined
def box_gap(tree: Tree, box: int, queries: Floats, query: int, order: float) -> float:
    """A query's distance from a box, in the units of ``accumulate``."""
    total = 0.0
    for axis in range(queries.shape[1]):
        x = queries[query, axis]
        gap = max(tree.low[box, axis] - x, x - tree.high[box, axis], 0.0)
        total = accumulate(total, gap, order)
    return total


@inlined
def point_gap(tree: Tree, point: int, queries: Floats, query: int, order: float) -> float:
    total = 0.0
    for axis in range(queries.shape[1]):
        total = accumulate(total, tree.points[point, axis] - queries[query, axis], order)
    return total


@inlined
def next_box(box: int, root: int) -> int:
    """The box after this one's subtree, in depth-first order under ``root``, or NO_BOX."""
    while box & 1 and box != root:  # a second child
        box >>= 1
    return NO_BOX if box == root else box + 1


class Queries(NamedTuple):
    """Points, each of which reaches what lies within ``reach`` in the units of ``accumulate``."""

    points: Floats
    reach: float
    order: float


@inlined
def _find_floors(tree: Tree, keys: Floats, floors: Floats) -> None:
    """Write the lowest key in each box."""
    n_leaves = count_leaves(tree)
    for leaf in range(n_leaves):
        lowest = np.inf
        for point in range(tree.leaf_starts[leaf], tree.leaf_starts[leaf + 1]):
            lowest = min(lowest, keys[point])
        floors[n_leaves + leaf] = lowest
    for box in range(n_leaves - 1, NO_BOX, -1):
        floors[box] = min(floors[2 * box], floors[2 * box + 1])


@compiled()
def _lowest_in_range(tree: Tree, keys: Floats, queries: Queries, least: Floats, at: Ints) -> None:
    """Lower each ``least[query]`` to the lowest key in range, skipping boxes that cannot."""
    (points, reach, order), n_leaves = queries, count_leaves(tree)
    floors, stack = np.empty(2 * n_leaves), np.empty(MOST_LEVELS, dtype=np.int64)
    _find_floors(tree, keys, floors)
    for query in range(len(points)):
        stack[0], depth = ROOT, 1
        while depth:
            depth -= 1
            box = stack[depth]
            if floors[box] >= least[query] or box_gap(tree, box, points, query, order) > reach:
                continue
            if box < n_leaves:  # the child with the lower floor is searched first
                lower = 2 * box + 1 if floors[2 * box + 1] < floors[2 * box] else 2 * box
                sibling = lower ^ 1
                stack[depth], stack[depth + 1] = sibling, lower
                depth += 2
                continue
            leaf = box - n_leaves
            for point in range(tree.leaf_starts[leaf], tree.leaf_starts[leaf + 1]):
                is_lower = keys[point] < least[query]
                if is_lower and point_gap(tree, point, points, query, order) <= reach:
                    least[query], at[query] = keys[point], tree.order[point]


@compiled()
def _list_in_range(
    tree: Tree, queries: Queries, limit: int, starts: Ints, columns: Ints, gaps: Floats
) -> None:
    """Count the points in range into ``starts``, and write out as many as there is room for.

    The count stops once it passes ``limit``.
    """
    (points, reach, order), n_leaves = queries, count_leaves(tree)
    found = 0
    for query in range(len(points)):
        box = ROOT
        while box != NO_BOX and found <= limit:
            if box_gap(tree, box, points, query, order) <= reach:
                if box < n_leaves:
                    box *= 2
                    continue
                leaf = box - n_leaves
                for point in range(tree.leaf_starts[leaf], tree.leaf_starts[leaf + 1]):
                    gap = point_gap(tree, point, points, query, order)
                    if gap <= reach:
                        if found < len(columns):
                            columns[found], gaps[found] = tree.order[point], gap
                        found += 1
            box = next_box(box, ROOT)
        starts[query + 1] = found


@dataclass(frozen=True, eq=False)
class Ranges:
    """The neighbourhood in which each query reaches the targets within ``radius``."""

    queries: Floats
    targets: Floats
    radius: float
    norm: Norm

    @cached_property
    def tree(self) -> Tree:
        return build_forest([self.targets])[0]

    @property
    def reach(self) -> float:
        """The radius, in the units of ``accumulate``."""
        return self.radius * self.radius if self.norm == "l2" else self.radius

    @cached_property
    def transposed(self) -> "Ranges":
        return Ranges(self.targets, self.queries, self.radius, self.norm)

    def minimum(self, keys: Floats) -> Floats:
        return self.argmin(keys)[0]

    def argmin(self, keys: Floats, below: Floats | None = None) -> tuple[Floats, Ints]:
        least = np.full(len(self.queries), np.inf) if below is None else np.array(below)
        at = np.zeros(len(self.queries), dtype=np.int64)
        queries = Queries(np.array(self.queries, order="C"), self.reach, ORDER[self.norm])
        _lowest_in_range(self.tree, keys[self.tree.order], queries, least, at)
        return least, at

    def lists(self, rows: Ints) -> Lists:
        starts, columns, _ = self.distances(rows)
        return Lists(starts, columns, len(self.targets))

    def distances(self, rows: Ints) -> tuple[Ints, Ints, Floats]:
        """Row starts, columns and distances of everything that these rows reach."""
        queries = Queries(self.queries[rows], self.reach, ORDER[self.norm])
        starts = np.zeros(len(queries.points) + 1, dtype=np.int64)
        no_room = np.empty(0, dtype=np.int32), np.empty(0)
        _list_in_range(self.tree, queries, MAX_PAIRS, starts, *no_room)
        check_running_count(starts[-1], MAX_PAIRS, "close pairs", FEWER_PAIRS)
        columns, gaps = np.empty(starts[-1], dtype=np.int32), np.empty(starts[-1])
        _list_in_range(self.tree, queries, MAX_PAIRS, starts, columns, gaps)
        return starts, columns, np.sqrt(gaps) if self.norm == "l2" else gaps
