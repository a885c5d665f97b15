"""Proving that a few l1 balls share no point.

They share none if, under some weights, ``_least_mean_distance`` is above their mean radius. The
simplex method only suggests the weights, so a set is never ruled out on the word of an iteration.
"""

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx.geometry.conflicts.simplex_l1 import find_centre

WELL_INSIDE = 1 - 1e-9  # of the radius: a centre this close to all members survives rounding


@compiled(_nrt=True)  # it allocates, even for callers that cannot
def l1_centre(points: Floats, members: Ints, radii: Floats, centre: Floats) -> float:
    """Write a centre's offset from the first member. Return how much all radii at least lack.

    Stops early once the centre is well within every member's radius.
    """
    size, dimension = len(members), len(centre)
    offsets = np.empty((dimension, size))
    owners = np.empty((dimension, size), dtype=np.int64)
    _sort_offsets(points, members, offsets, owners)
    least = np.inf
    for member in members:
        least = min(least, radii[member])
    leads = np.empty(size)  # how much longer each radius is than the least
    for member in range(size):
        leads[member] = radii[members[member]] - least
    weights = find_centre(offsets, owners, leads, least * WELL_INSIDE, centre)
    distance = _least_mean_distance(offsets, owners, weights, np.empty(size + 1))
    return distance - (least + _mean(leads, weights))


@compiled(_nrt=False, fastmath={"reassoc", "nnan", "nsz"})
def least_total_distance(points: Floats, a: int, b: int, c: int, d: int) -> float:
    """The least sum of the distances from one point to these four.

    On each axis it is the range of the first three, plus the fourth's distance from their median.
    ``abs`` keeps each difference whole when the sum is reordered, so that far from 0 none is lost.
    """
    total = 0.0
    for axis in range(points.shape[1]):
        x, y, z = points[a, axis], points[b, axis], points[c, axis]
        low, high = min(x, y), max(x, y)
        median = max(low, min(high, z))
        total += abs(max(high, z) - min(low, z)) + abs(points[d, axis] - median)
    return total


def l1_centres(points: Floats, conflicts: Ints, radii: Floats) -> Floats:
    """For each row of members, the offset from the first of a point within all their radii."""
    centres = np.empty((len(conflicts), points.shape[1]))
    _write_centres(points, conflicts, radii, centres)
    return centres


@compiled()
def _write_centres(points: Floats, conflicts: Ints, radii: Floats, centres: Floats) -> None:
    for row in range(len(conflicts)):
        l1_centre(points, conflicts[row], radii, centres[row])


@inlined
def _mean(values: Floats, weights: Floats) -> float:
    """Negative weights count as 0."""
    total = mass = 0.0
    for place in range(len(values)):
        total += max(weights[place], 0.0) * values[place]
        mass += max(weights[place], 0.0)
    return total / mass


@inlined
def _sort_offsets(points: Floats, members: Ints, offsets: Floats, owners: Ints) -> None:
    """On each axis, the members' offsets from the first in increasing order, and whose they are."""
    for axis in range(points.shape[1]):
        for member in range(len(members)):
            value = points[members[member], axis] - points[members[0], axis]
            place = member
            while place and offsets[axis, place - 1] > value:
                offsets[axis, place] = offsets[axis, place - 1]
                owners[axis, place] = owners[axis, place - 1]
                place -= 1
            offsets[axis, place], owners[axis, place] = value, member


@inlined
def _least_mean_distance(offsets: Floats, owners: Ints, weights: Floats, above: Floats) -> float:
    """The weighted mean distance from the weighted median. No point has a smaller one.

    Negative weights count as 0. ``above`` is scratch, for the weight from each place on an axis up.
    """
    size, total = len(weights), 0.0
    above[size] = 0.0
    for axis in range(len(offsets)):
        for place in range(size - 1, -1, -1):
            above[place] = above[place + 1] + max(weights[owners[axis, place]], 0.0)
        below = across = 0.0
        for place in range(1, size):  # the lighter side has to cross each gap
            below += max(weights[owners[axis, place - 1]], 0.0)
            across += min(below, above[place]) * (offsets[axis, place] - offsets[axis, place - 1])
        total += across
    return total / above[0]
