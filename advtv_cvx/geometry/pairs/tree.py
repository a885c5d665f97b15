"""A k-d tree that finds the lowest key in range, so that close pairs need not be listed.

The distance to a box is computed by the same operations as the distance to a point in it, and
rounding is monotone, so pruning never loses a point that the direct comparison would keep.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numba import njit

from advtv_cvx._arrays import Array, Floats, Ints
from advtv_cvx._jit import compiled
from advtv_cvx._limits import MAX_PAIRS, check_running_count
from advtv_cvx._threads import run_tasks
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.norms import ORDER, Norm
from advtv_cvx.geometry.pairs.search import FEWER_PAIRS

LEAF_SIZE = 16


class Tree(NamedTuple):
    """A complete binary tree: box 1 is the root, and box b has children 2b and 2b + 1."""

    points: Floats  # in tree order
    order: Ints  # the original index of each
    low: Floats  # the corners of each box
    high: Floats
    leaf_starts: Ints  # leaf l is box n_leaves + l, and holds leaf_starts[l]:leaf_starts[l + 1]


def build_forest(parts: list[Floats]) -> tuple[Tree, Ints]:
    """One tree in which each set of points has a subtree to itself, and the roots of those."""
    n_roots = 1 << (len(parts) - 1).bit_length()
    span = 1 << max(0, (max(map(len, parts)) - 1) // LEAF_SIZE).bit_length()
    ends = np.cumsum([0] + [len(part) for part in parts] + [0] * (n_roots - len(parts)))
    leaf_starts = np.append(
        ends[:-1, None] + np.diff(ends)[:, None] * np.arange(span) // span, ends[-1]
    )
    low, high = np.empty((2, 2 * n_roots * span, parts[0].shape[1]))
    tree = Tree(
        np.ascontiguousarray(np.concatenate(parts)), np.arange(ends[-1]), low, high, leaf_starts
    )
    roots = n_roots + np.arange(len(parts))
    tasks = [(tree, int(root), span) for root in roots]
    list(run_tasks(_split_boxes, tasks, shared_memory=True))
    return tree, roots


@compiled()
def _split_boxes(tree: Tree, box: int, span: int) -> None:
    """Bound a box of ``span`` leaves, halve it along its widest axis, and go on with the halves."""
    n_leaves, root = len(tree.leaf_starts) - 1, box
    while box:
        first_leaf = box * span - n_leaves
        start, stop = tree.leaf_starts[first_leaf], tree.leaf_starts[first_leaf + span]
        widest, width = 0, -1.0
        for axis in range(tree.points.shape[1]):
            low, high = np.inf, -np.inf
            for point in range(start, stop):
                low = min(low, tree.points[point, axis])
                high = max(high, tree.points[point, axis])
            tree.low[box, axis], tree.high[box, axis] = low, high
            if high - low > width:
                widest, width = axis, high - low
        if span > 1:
            _select(tree, widest, start, stop - 1, tree.leaf_starts[first_leaf + span // 2])
            box, span = 2 * box, span // 2
        else:
            box = next_box(box, root)
            while box and box * span < n_leaves:
                span *= 2


@compiled()
def _select(tree: Tree, axis: int, first: int, last: int, middle: int) -> None:
    """Quickselect: afterwards no point before ``middle`` lies beyond one after it on ``axis``."""
    points, order = tree.points, tree.order
    while first < last:
        pivot = points[first + (last * 40503 + first * 9973) % (last - first + 1), axis]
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


@njit(inline="always")
def accumulate(total: float, gap: float, order: float) -> float:
    """One coordinate's share of a distance, which for l2 is left squared."""
    if order == 2:
        return total + gap * gap
    return total + abs(gap) if order == 1 else max(total, abs(gap))


@njit(inline="always")
def box_gap(tree: Tree, box: int, queries: Floats, query: int, order: float) -> float:
    total = 0.0
    for axis in range(queries.shape[1]):
        x = queries[query, axis]
        gap = max(tree.low[box, axis] - x, x - tree.high[box, axis], 0.0)
        total = accumulate(total, gap, order)
    return total


@njit(inline="always")
def point_gap(tree: Tree, point: int, queries: Floats, query: int, order: float) -> float:
    total = 0.0
    for axis in range(queries.shape[1]):
        total = accumulate(total, tree.points[point, axis] - queries[query, axis], order)
    return total


@njit(inline="always")
def next_box(box: int, root: int) -> int:
    """The box after this one's subtree, in depth-first order under ``root``; 0 at the end."""
    while box & 1 and box != root:
        box >>= 1
    return 0 if box == root else box + 1


@compiled()
def _lowest_in_range(
    tree: Tree, keys: Floats, queries: Floats, reach: float, order: float, least: Floats, at: Ints
) -> None:
    """Lower each ``least[query]`` to the lowest key in range, skipping boxes that cannot."""
    n_leaves = len(tree.leaf_starts) - 1
    floor = np.full(2 * n_leaves, np.inf)
    for leaf in range(n_leaves):
        for point in range(tree.leaf_starts[leaf], tree.leaf_starts[leaf + 1]):
            floor[n_leaves + leaf] = min(floor[n_leaves + leaf], keys[point])
    for box in range(n_leaves - 1, 0, -1):
        floor[box] = min(floor[2 * box], floor[2 * box + 1])
    stack = np.empty(64, dtype=np.int64)
    for query in range(len(queries)):
        stack[0], depth = 1, 1
        while depth:
            depth -= 1
            box = stack[depth]
            if floor[box] >= least[query] or box_gap(tree, box, queries, query, order) > reach:
                continue
            if box < n_leaves:
                lower = 2 * box + (floor[2 * box + 1] < floor[2 * box])
                stack[depth], stack[depth + 1] = lower ^ 1, lower
                depth += 2
                continue
            leaf = box - n_leaves
            for point in range(tree.leaf_starts[leaf], tree.leaf_starts[leaf + 1]):
                if (
                    keys[point] < least[query]
                    and point_gap(tree, point, queries, query, order) <= reach
                ):
                    least[query], at[query] = keys[point], tree.order[point]


@compiled()
def _list_in_range(
    tree: Tree,
    queries: Floats,
    reach: float,
    order: float,
    limit: int,
    columns: Array,
    gaps: Floats,
) -> Ints:
    """Count the points in range of each query, and write out as many as there is room for.

    The count stops once it passes ``limit``.
    """
    n_leaves = len(tree.leaf_starts) - 1
    starts = np.zeros(len(queries) + 1, dtype=np.int64)
    found = 0
    for query in range(len(queries)):
        box = 1
        while box and found <= limit:
            if box_gap(tree, box, queries, query, order) <= reach:
                if box < n_leaves:
                    box *= 2
                    continue
                leaf = box - n_leaves
                for point in range(tree.leaf_starts[leaf], tree.leaf_starts[leaf + 1]):
                    gap = point_gap(tree, point, queries, query, order)
                    if gap <= reach:
                        if found < len(columns):
                            columns[found], gaps[found] = tree.order[point], gap
                        found += 1
            box = next_box(box, 1)
        starts[query + 1] = found
    return starts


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
        queries, order = np.array(self.queries, order="C"), ORDER[self.norm]
        _lowest_in_range(self.tree, keys[self.tree.order], queries, self.reach, order, least, at)
        return least, at

    def lists(self, rows: Ints) -> Lists:
        starts, columns, _ = self.distances(rows)
        return Lists(starts, columns, len(self.targets))

    def distances(self, rows: Ints) -> tuple[Ints, Ints, Floats]:
        """Row starts, columns and distances of everything that these rows reach."""
        queries, order = self.queries[rows], ORDER[self.norm]
        starts = _list_in_range(
            self.tree, queries, self.reach, order, MAX_PAIRS, np.empty(0, np.int32), np.empty(0)
        )
        check_running_count(starts[-1], MAX_PAIRS, "close pairs", FEWER_PAIRS)
        columns, gaps = np.empty(starts[-1], dtype=np.int32), np.empty(starts[-1])
        _list_in_range(self.tree, queries, self.reach, order, MAX_PAIRS, columns, gaps)
        return starts, columns, np.sqrt(gaps) if self.norm == "l2" else gaps
