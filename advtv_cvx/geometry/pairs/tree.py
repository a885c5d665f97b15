"""A k-d tree over one or more sets of points."""

import math
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx._threads import n_workers, run_tasks

LEAF_SIZE = 16
NO_BOX, ROOT = 0, 1
LEAVES_A_TASK = 2**11  # the least that are worth a thread
SCRAMBLE_FIRST, SCRAMBLE_LAST = 9973, 40503  # arbitrary; they pick pivots that follow no pattern

Axes = tuple[int, int]


class Tree(NamedTuple):
    """A complete binary tree: box 1 is the root, and box b has children 2b and 2b + 1."""

    points: Floats  # in tree order
    order: Ints  # the original index of each
    low: Floats  # the corners of each box
    high: Floats
    leaf_starts: Ints  # leaf l is box n_leaves + l, and holds leaf_starts[l]:leaf_starts[l + 1]


def build_forest(parts: list[Floats], units: Floats) -> tuple[Tree, Ints]:
    """One tree in which each set of points has a subtree to itself, and the roots of those.

    A box's width along each axis is measured in its entry of ``units``.
    """
    n_roots = _power_of_two_from(len(parts))
    span = _power_of_two_from(math.ceil(max(map(len, parts)) / LEAF_SIZE))  # leaves under a root
    sizes = np.array([len(part) for part in parts] + [0] * (n_roots - len(parts)))
    part_starts, n_points = np.cumsum(sizes) - sizes, sizes.sum()
    leaf_starts = part_starts[:, None] + sizes[:, None] * np.arange(span) // span
    low, high = np.empty((2, 2 * n_roots * span, parts[0].shape[1]))
    points = np.ascontiguousarray(np.concatenate(parts))
    tree = Tree(points, np.arange(n_points), low, high, np.append(leaf_starts, n_points))
    roots = n_roots + np.arange(len(parts))
    _split_on_threads(tree, units, roots.tolist(), span)
    return tree, roots


def _split_on_threads(tree: Tree, units: Floats, boxes: list[int], span: int) -> None:
    """A level at a time, until there are several subtrees for each thread."""
    while span > LEAVES_A_TASK and len(boxes) < 4 * n_workers():
        tasks = [(tree, units, box, span, span) for box in boxes]
        list(run_tasks(_split_boxes, tasks, shared_memory=True))
        boxes, span = [2 * box + side for box in boxes for side in (0, 1)], span // 2
    tasks = [(tree, units, box, span, 1) for box in boxes]
    list(run_tasks(_split_boxes, tasks, shared_memory=True))


def _power_of_two_from(count: int) -> int:
    """The least power of two that is at least ``count``."""
    return 1 << max(0, count - 1).bit_length()


@compiled()
def _split_boxes(tree: Tree, units: Floats, root: int, span: int, last_span: int) -> None:
    """Bound a box of ``span`` leaves and halve it along its widest axis.

    Go on with the halves, down to the boxes of ``last_span`` leaves.
    """
    n_leaves, box = count_leaves(tree), root
    while box != NO_BOX:
        while box * span < n_leaves:  # we have come up from a smaller box
            span *= 2
        first_leaf = box * span - n_leaves
        start, stop = tree.leaf_starts[first_leaf], tree.leaf_starts[first_leaf + span]
        axes = _bound_box(tree, units, box, start, stop)
        if span > 1:
            _select(tree, axes, start, stop - 1, tree.leaf_starts[first_leaf + span // 2])
        if span > last_span:
            box, span = 2 * box, span // 2
        else:
            box = next_box(box, root)


@inlined
def _bound_box(tree: Tree, units: Floats, box: int, start: int, stop: int) -> Axes:
    """Fit a box around these points, and return its two widest axes."""
    widest, width, second, second_width = 0, -1.0, 0, -1.0
    for axis in range(tree.points.shape[1]):
        low, high = np.inf, -np.inf
        for point in range(start, stop):
            low = min(low, tree.points[point, axis])
            high = max(high, tree.points[point, axis])
        tree.low[box, axis], tree.high[box, axis] = low, high
        side = (high - low) / units[axis]
        if side > width:
            widest, width, second, second_width = axis, side, widest, width
        elif side > second_width:
            second, second_width = axis, side
    return widest, second


@inlined
def _select(tree: Tree, axes: Axes, first: int, last: int, middle: int) -> None:
    """Quickselect: no point before ``middle`` ends up beyond one after it on the first axis.

    The second breaks ties. Points with a common value, such as a group's, would otherwise be split
    at random, into boxes that overlap entirely.
    """
    points, order = tree.points, tree.order
    while first < last:
        scrambled = last * SCRAMBLE_LAST + first * SCRAMBLE_FIRST
        pivot = _key(points, first + scrambled % (last - first + 1), axes)
        left, right = first, last
        while left <= right:
            while _is_before(_key(points, left, axes), pivot):
                left += 1
            while _is_before(pivot, _key(points, right, axes)):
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
def _key(points: Floats, point: int, axes: Axes) -> tuple[float, float]:
    return points[point, axes[0]], points[point, axes[1]]


@inlined
def _is_before(key: tuple[float, float], other: tuple[float, float]) -> bool:
    return key[0] < other[0] or (key[0] == other[0] and key[1] < other[1])


@inlined
def count_leaves(tree: Tree) -> int:
    """This is also the number of the first box that is a leaf."""
    return len(tree.leaf_starts) - 1


@inlined
def next_box(box: int, root: int) -> int:
    """The box after this one's subtree, in depth-first order under ``root``, or NO_BOX."""
    while box & 1 and box != root:  # a second child
        box >>= 1
    return NO_BOX if box == root else box + 1
