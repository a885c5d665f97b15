"""How many points lie in the window around each query, and the nearest few, through a k-d tree.

Distances are those of ``Window``: the largest share of a limit that a step uses.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx._jit import compiled, inlined
from advtv_cvx._threads import run_tasks
from advtv_cvx.geometry.pairs.ranges import MOST_LEVELS
from advtv_cvx.geometry.pairs.tree import ROOT, Tree, build_forest, count_leaves
from advtv_cvx.geometry.vicinities.window import Window

QUERIES_A_TASK = 2**14


class Search(NamedTuple):
    """The queries, their window, and what is found. Each row of ``distances`` stays sorted."""

    queries: Floats
    low: Floats
    high: Floats
    totals: Ints
    nearest: Ints
    distances: Floats


def close_in_window(
    window: Window, queries: Floats, targets: Floats, limit: int
) -> tuple[Ints, Ints, Floats]:
    """The count for each query, its nearest targets padded with -1, and their distances."""
    units = window.ruler([window]).units(targets)
    tree, shape = build_forest([targets], units)[0], (len(queries), max(limit, 1))
    found = np.zeros(len(queries), np.int64), np.full(shape, -1, np.int32), np.full(shape, np.inf)
    search = Search(
        np.array(queries, order="C"), np.array(window.low), np.array(window.high), *found
    )
    order = build_forest([queries], units)[0].order  # neighbours in turn find the tree in the cache
    tasks = [(tree, search, order[chunk]) for chunk in row_chunks(len(order), 1, QUERIES_A_TASK)]
    list(run_tasks(_search_all, tasks, shared_memory=True))
    return search.totals, search.nearest[:, :limit], search.distances[:, :limit]


@compiled()
def _search_all(tree: Tree, search: Search, queries: Ints) -> None:
    """A box that is all in the window, and too far to matter for the nearest, is counted whole."""
    n_leaves, stack = count_leaves(tree), np.empty(MOST_LEVELS, dtype=np.int64)
    for query in queries:
        stack[0], depth = ROOT, 1
        while depth:
            depth -= 1
            box = stack[depth]
            distance, is_inside = _measure(search, query, tree.low, tree.high, box)
            if distance == np.inf:
                continue
            if is_inside and distance >= search.distances[query, -1]:
                search.totals[query] += _count_points(tree, box)
            elif box >= n_leaves:
                _search_leaf(tree, search, query, box - n_leaves)
            else:  # the nearer child is searched first
                left = _measure(search, query, tree.low, tree.high, 2 * box)[0]
                nearer = 2 * box if left <= distance else 2 * box + 1
                sibling = nearer ^ 1
                stack[depth], stack[depth + 1] = sibling, nearer
                depth += 2


@inlined
def _measure(search: Search, query: int, low: Floats, high: Floats, box: int) -> tuple[float, bool]:
    """The distance to a box, which is inf if none of it is in the window, and whether all is."""
    distance, is_inside = 0.0, True
    for axis in range(len(search.low)):
        least = low[box, axis] - search.queries[query, axis]
        most = high[box, axis] - search.queries[query, axis]
        if most < search.low[axis] or least > search.high[axis]:
            distance = np.inf
            break
        if least > 0:
            distance = max(distance, least / search.high[axis])
        elif most < 0:
            distance = max(distance, most / search.low[axis])
        if least < search.low[axis] or most > search.high[axis]:
            is_inside = False
    return distance, is_inside


@inlined
def _count_points(tree: Tree, box: int) -> int:
    n_leaves, first, after = count_leaves(tree), box, box + 1
    while first < n_leaves:
        first, after = 2 * first, 2 * after
    return tree.leaf_starts[after - n_leaves] - tree.leaf_starts[first - n_leaves]


@inlined
def _search_leaf(tree: Tree, search: Search, query: int, leaf: int) -> None:
    for point in range(tree.leaf_starts[leaf], tree.leaf_starts[leaf + 1]):
        distance = _measure(search, query, tree.points, tree.points, point)[0]
        if distance < np.inf:
            search.totals[query] += 1
        if distance < search.distances[query, -1]:
            _insert(search, query, tree.order[point], distance)


@inlined
def _insert(search: Search, query: int, target: int, distance: float) -> None:
    nearest, distances = search.nearest, search.distances
    at = min(search.totals[query], distances.shape[1]) - 1
    while at > 0 and distances[query, at - 1] > distance:
        nearest[query, at], distances[query, at] = nearest[query, at - 1], distances[query, at - 1]
        at -= 1
    nearest[query, at], distances[query, at] = target, distance
