"""The opponents of the rows of samples: through trees where those suit, or else from the pairs."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, Ints, ragged_range, row_chunks
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.norms import ORDER
from advtv_cvx.geometry.vicinities.window import Window
from advtv_cvx.geometry.vicinities.within import Within, WithinGroup
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.studies.meetings import PAIRS_AT_ONCE

LEAF_SIZE = 32
PRUNING_FACTOR = 1.01  # a tree looks this much farther for the nearest; the count decides

Close = tuple[Ints, Ints, Floats]
"""For each query: how many targets are close, the nearest of them, and their distances.

The lists are padded with -1 and inf.
"""


def search_samples(space: SampleSpace, total: Ints, nearest: Ints) -> None:
    """Fill in how many rows each source can meet, and the nearest of them."""
    search = _search_trees if _suits_trees(space) else _search_pairs
    search(space, total, nearest)


def _suits_trees(space: SampleSpace) -> bool:
    """True wherever the solve lists no pairs, and for the like with more classes or costs."""
    kinds = {space.reach.kind_of(members) for members in space.members if len(members)}
    meetings = [space.reach.meeting(kind, other) for kind in kinds for other in kinds]
    sizes = np.bincount(space.sources.label).astype(float)
    n_pairs = (sizes.sum() ** 2 - sizes @ sizes) / 2
    is_known = all(type(meeting) in TREE_SEARCHES for meeting in meetings)
    return is_known and any(one.suits_trees(n_pairs, space.points.shape[1]) for one in meetings)


def _search_trees(space: SampleSpace, total: Ints, nearest: Ints) -> None:
    reach, limit = space.reach, nearest.shape[1]
    rows = np.flatnonzero(space.row_source >= 0)
    source = space.row_source[rows]
    label, kinds = space.sources.label[source], reach.kinds(source)
    for k in np.unique(label):
        members = space.members[k]
        queries, found, distances = space.points[members], [], []
        for kind in np.unique(kinds[label != k]):
            is_other = (label != k) & (kinds == kind)
            meeting = reach.meeting(reach.kind_of(members), kind)
            count, at, distance = TREE_SEARCHES[type(meeting)](
                meeting, queries, space.points[source[is_other]], limit, reach.rival_distance
            )
            total[members] += count
            found.append(np.append(rows[is_other], -1).astype(np.int32)[at])
            distances.append(distance)
        nearest[members] = _merged(found, distances)


def _merged(found: list[Ints], distances: list[Floats]) -> Ints:
    """The nearest of all kinds."""
    if len(found) == 1:
        return found[0]
    order = np.argsort(np.hstack(distances), axis=1, kind="stable")[:, : found[0].shape[1]]
    return np.take_along_axis(np.hstack(found), order, axis=1)


def _close_in_ball(ball: Within, queries: Floats, targets: Floats, limit: int, far: float) -> Close:
    from scipy.spatial import KDTree

    within = min(far, ball.radius)
    order = ORDER["linf" if ball.is_point else ball.norm]  # a square may underflow to 0
    tree = KDTree(targets, LEAF_SIZE, balanced_tree=False)
    count = tree.query_ball_point(queries, within, p=order, return_length=True, workers=-1)
    nearest = np.full((len(queries), limit), -1, dtype=np.int32)
    distances, opposed = np.full(nearest.shape, np.inf), np.flatnonzero(count)
    if limit and len(opposed):
        bound = np.nextafter(PRUNING_FACTOR * within, math.inf)
        apart, at = tree.query(
            queries[opposed], limit, p=order, distance_upper_bound=bound, workers=-1
        )
        is_counted = np.arange(limit) < count[opposed, None]
        nearest[opposed] = np.where(is_counted, at.reshape(-1, limit), -1)
        distances[opposed] = np.where(is_counted, apart.reshape(-1, limit), np.inf)
    return count, nearest, distances


def _close_in_box(box: Window, queries: Floats, targets: Floats, limit: int, far: float) -> Close:
    from advtv_cvx.studies.window_opponents import close_in_window  # imports Numba

    return close_in_window(box, queries, targets, limit)


TREE_SEARCHES: dict[type, Callable[[Any, Floats, Floats, int, float], Close]] = {
    Within: _close_in_ball,
    WithinGroup: _close_in_ball,
    Window: _close_in_box,
}


def _search_pairs(space: SampleSpace, total: Ints, nearest: Ints) -> None:
    """Here the solve has listed the pairs too."""
    n, limit = nearest.shape
    first, second, distance = space.conflicts.pairs.within(space.reach.rival_distance)
    rows = np.flatnonzero(space.row_source >= 0)
    rows_of = Lists.from_pairs(space.row_source[rows], rows, (n, len(space.row_source)))
    n_rows = np.diff(rows_of.starts)
    forward = Lists.from_pairs(first, second, (n, n), distance)
    for chunk in row_chunks(n, 2 * len(first) // n, budget=PAIRS_AT_ONCE):
        source, other = _nearest_first(forward, np.arange(n)[chunk])
        total[chunk] = np.bincount(source, n_rows[other], chunk.stop - chunk.start)
        is_near = ranks(source) < limit
        source, other = source[is_near], other[is_near]
        # Each opposing source stands for all the rows that were merged into it.
        taken = np.minimum(n_rows[other], limit)
        source = np.repeat(source, taken)
        row = rows_of.columns[ragged_range(rows_of.starts[other], taken)]
        rank = ranks(source)
        fits = rank < limit
        nearest[chunk][source[fits], rank[fits]] = row[fits]


def _nearest_first(forward: Lists, sources: Ints) -> tuple[Ints, Ints]:
    """The pairs of these sources, from either end: an index into ``sources``, and the other end."""
    halves = [forward.lists(sources), forward.transposed.lists(sources)]
    source = np.concatenate([half.rows for half in halves])
    other = np.concatenate([half.columns for half in halves])
    order = np.argsort(np.concatenate([half.listed_costs for half in halves]))
    order = order[np.argsort(source[order], kind="stable")]
    return source[order], other[order]


def ranks(groups: Ints) -> Ints:
    """Each entry's rank among its equals, in a sorted array."""
    counts = np.bincount(groups)
    return ragged_range(np.zeros_like(counts), counts)
