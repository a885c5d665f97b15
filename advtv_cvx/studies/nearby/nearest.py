"""The nearest rows to each query, through a tree. They do not depend on the other queries.

The search goes down several levels at a step. Those boxes lie side by side, as do a leaf's points,
so both are measured by vectorised loops.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx.geometry.pairs.tree import LEAF_SIZE, NO_BOX, ROOT, count_leaves
from advtv_cvx.studies.nearby.crowd import QUERIES_A_TASK, Crowd, in_tasks
from advtv_cvx.studies.nearby.gauges import Gauge, add_distance, shortest

FAN = 16  # boxes in a step; a power of two
MOST_STEPS = 16


class Nearest(NamedTuple):
    """A list for each source, nearest first, padded with -1 and inf."""

    rows: Ints
    distances: Floats


class Targets(NamedTuple):
    """A crowd, with its points and the corners of its boxes laid out axis by axis."""

    points: Floats
    low: Floats
    high: Floats
    leaf_starts: Ints
    starts: Ints
    rows: Ints
    first_fan: int  # after this step from the root, full ones lead to the leaves
    beyond: float  # the least distance that is not close


class Trail(NamedTuple):
    """For each step down, the boxes that are still to be searched."""

    boxes: Ints
    distances: Floats
    sizes: Ints
    measured: Floats  # scratch


def add_nearest(gauge: Gauge, queries: Crowd, crowd: Crowd, counts: Ints, found: Nearest) -> None:
    """Merge a crowd into the lists. ``counts`` says how many of its rows each query is close to."""
    tree, first_fan = crowd.tree, count_leaves(crowd.tree)
    while first_fan > FAN:
        first_fan //= FAN
    padded = np.pad(tree.points, [(0, LEAF_SIZE), (0, 0)])
    points, low, high = (each.T.copy() for each in (padded, tree.low, tree.high))
    beyond = np.nextafter(gauge.reach, np.inf)
    targets = Targets(
        points, low, high, tree.leaf_starts, crowd.starts, crowd.rows, first_fan, beyond
    )
    shape = MOST_STEPS, FAN

    def search(first: int, stop: int) -> None:
        sizes, measured = np.empty(MOST_STEPS, np.int64), np.empty(max(FAN, LEAF_SIZE))
        trail = Trail(np.empty(shape, np.int64), np.empty(shape), sizes, measured)
        asked = first + np.flatnonzero(counts[first:stop])
        sources = queries.sources[asked]
        # The lists lie all over memory. Fetched together, they do not each stall a search.
        own = Nearest(*(each.take(sources, axis=0) for each in found))
        _search_all(gauge, targets, trail, own, queries.tree.points[asked], counts[asked])
        found.rows[sources], found.distances[sources] = own

    in_tasks(search, len(counts), QUERIES_A_TASK)


@compiled(_nrt=False)
def _search_all(
    gauge: Gauge,
    targets: Targets,
    trail: Trail,
    found: Nearest,
    points: Floats,
    counts: Ints,
) -> None:
    for query in range(len(points)):
        own = Nearest(found.rows[query], found.distances[query])
        _search(gauge, points[query], targets, counts[query], own, trail)


@inlined
def _search(
    gauge: Gauge, x: Floats, targets: Targets, unmet: int, own: Nearest, trail: Trail
) -> None:
    """Depth first, the nearest box first. Only what is nearer than ``bound`` can be listed."""
    n_leaves = len(targets.leaf_starts) - 1
    bound, step, box = min(own.distances[-1], targets.beyond), -1, ROOT
    while unmet:
        if box == NO_BOX:
            step -= 1
        elif box < n_leaves:
            step += 1
            fan = FAN if step else targets.first_fan
            _open(gauge, x, targets, box * fan, fan, bound, trail, step)
        else:
            unmet -= _search_leaf(gauge, x, targets, box - n_leaves, own, trail.measured)
            bound = min(own.distances[-1], targets.beyond)
        if step < 0:
            return
        box = _take_nearest(trail, step, bound)


@inlined
def _open(
    gauge: Gauge,
    x: Floats,
    targets: Targets,
    first: int,
    fan: int,
    bound: float,
    trail: Trail,
    step: int,
) -> None:
    """Put those of the boxes from ``first`` on that are near enough on the trail."""
    for at in range(fan):
        distance, box = 0.0, np.uint64(first + at)  # so that no sign is tested
        for axis in range(len(gauge.axes)):
            least, most = targets.low[axis, box] - x[axis], targets.high[axis, box] - x[axis]
            distance = add_distance(gauge, distance, axis, shortest(least, most))
        trail.measured[at] = distance
    size = 0
    for at in range(fan):
        trail.boxes[step, size], trail.distances[step, size] = first + at, trail.measured[at]
        size += trail.measured[at] < bound
    trail.sizes[step] = size


@inlined
def _take_nearest(trail: Trail, step: int, bound: float) -> int:
    """Remove a box from this step of the trail; NO_BOX if none is near enough."""
    last, nearest, least = trail.sizes[step] - 1, -1, bound
    for at in range(last + 1):
        nearest = at if trail.distances[step, at] < least else nearest
        least = min(least, trail.distances[step, at])
    if nearest < 0:
        return NO_BOX
    box, trail.sizes[step] = trail.boxes[step, nearest], last
    trail.boxes[step, nearest] = trail.boxes[step, last]
    trail.distances[step, nearest] = trail.distances[step, last]
    return box


@inlined
def _search_leaf(
    gauge: Gauge, x: Floats, targets: Targets, leaf: int, own: Nearest, measured: Floats
) -> int:
    """Returns how many rows it has dealt with, all of which are close."""
    first, n_met = targets.leaf_starts[leaf], 0
    for at in range(LEAF_SIZE):  # past the leaf's end, since a shorter loop would not vectorise
        distance, point = 0.0, np.uint64(first + at)
        for axis in range(len(gauge.axes)):
            distance = add_distance(gauge, distance, axis, targets.points[axis, point] - x[axis])
        measured[at] = distance
    for at in range(targets.leaf_starts[leaf + 1] - first):
        if measured[at] < min(own.distances[-1], targets.beyond):
            n_met += _insert(own, targets, first + at, measured[at])
    return n_met


@inlined
def _insert(own: Nearest, targets: Targets, point: int, distance: float) -> int:
    """List those of a point's rows that are near enough, and return how many it has."""
    start, stop = targets.starts[point], targets.starts[point + 1]
    for entry in range(start, stop):
        at = len(own.rows) - 1
        if own.distances[at] <= distance:
            break
        while at > 0 and own.distances[at - 1] > distance:
            own.rows[at], own.distances[at] = own.rows[at - 1], own.distances[at - 1]
            at -= 1
        own.rows[at], own.distances[at] = targets.rows[entry], distance
    return stop - start
