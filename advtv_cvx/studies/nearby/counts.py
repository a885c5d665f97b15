"""Counting through two trees.

The queries go a box at a time. A box of targets that is close to all of them is counted whole.
Those on the rim are copied side by side, and each query runs over them in one vectorised loop.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx.geometry.pairs.tree import LEAF_SIZE, NO_BOX, ROOT, Tree, count_leaves, next_box
from advtv_cvx.studies.nearby.crowd import QUERIES_A_TASK, Crowd, in_tasks, points_in
from advtv_cvx.studies.nearby.gauges import Gauge, add_gap, shortest

QUERY_LEAVES, TARGET_LEAVES = 2, 2  # in a box that is not split further
RIM_SIZE = 512  # points, which stay in the fastest cache


class Rim(NamedTuple):
    coordinates: Floats  # axes x points
    n_rows: Ints


def count_in_trees(gauge: Gauge, queries: Tree, targets: Crowd) -> Ints:
    """How many rows are close to each query, in the order of their tree."""
    counts = np.zeros(len(queries.points), dtype=np.int64)
    n_boxes = max(count_leaves(queries) // QUERY_LEAVES, 1)
    size = QUERIES_A_TASK // (QUERY_LEAVES * LEAF_SIZE)
    in_tasks(_count, n_boxes, size, gauge, queries, targets, counts, n_boxes)
    return counts


@compiled()
def _count(
    gauge: Gauge, queries: Tree, targets: Crowd, counts: Ints, n_boxes: int, first: int, stop: int
) -> None:
    """The level of the queries' tree with ``n_boxes`` boxes starts at that number."""
    rim = Rim(np.empty((len(gauge.axes), RIM_SIZE)), np.empty(RIM_SIZE, dtype=np.int64))
    for own in range(n_boxes + first, n_boxes + stop):
        _count_box(gauge, queries, own, targets, rim, counts)


@inlined
def _count_box(
    gauge: Gauge, queries: Tree, own: int, targets: Crowd, rim: Rim, counts: Ints
) -> None:
    tree, box, whole, size = targets.tree, ROOT, 0, 0
    while box != NO_BOX:
        least, most = _gaps(gauge, queries, own, tree, box)
        if least <= gauge.reach:
            if most > gauge.reach and box * TARGET_LEAVES < count_leaves(tree):
                box *= 2
                continue
            start, stop = points_in(tree, box)
            if most <= gauge.reach:
                whole += targets.starts[stop] - targets.starts[start]
            else:
                if size + stop - start > RIM_SIZE:
                    _add_rim(gauge, queries, own, rim, size, counts)
                    size = 0
                size = _extend_rim(gauge, rim, size, targets, start, stop)
        box = next_box(box, ROOT)
    _add_rim(gauge, queries, own, rim, size, counts)
    start, stop = points_in(queries, own)
    for query in range(start, stop):
        counts[query] += whole


@inlined
def _gaps(gauge: Gauge, queries: Tree, own: int, tree: Tree, box: int) -> tuple[float, float]:
    """The least and the greatest from a point of one box to a point of the other."""
    least = most = 0.0
    for axis in range(len(gauge.axes)):
        low = tree.low[box, axis] - queries.high[own, axis]
        high = tree.high[box, axis] - queries.low[own, axis]
        least = add_gap(gauge, least, axis, shortest(low, high))
        most = max(add_gap(gauge, most, axis, low), add_gap(gauge, most, axis, high))
    return least, most


@inlined
def _extend_rim(gauge: Gauge, rim: Rim, size: int, targets: Crowd, start: int, stop: int) -> int:
    for offset in range(stop - start):
        at, point = np.uint64(size + offset), np.uint64(start + offset)  # so no sign is tested
        for axis in range(len(gauge.axes)):
            rim.coordinates[axis, at] = targets.tree.points[point, axis]
        rim.n_rows[at] = targets.starts[point + np.uint64(1)] - targets.starts[point]
    return size + stop - start


@inlined
def _add_rim(gauge: Gauge, queries: Tree, own: int, rim: Rim, size: int, counts: Ints) -> None:
    start, stop = points_in(queries, own)
    for query in range(start, stop):
        count = 0
        for at in range(size):
            gap = 0.0
            for axis in range(len(gauge.axes)):
                step = rim.coordinates[axis, at] - queries.points[query, axis]
                gap = add_gap(gauge, gap, axis, step)
            count += rim.n_rows[at] * (gap <= gauge.reach)
        counts[query] += count
