"""The smallest l1 ball around a few points, by the simplex method.

The problem is min t subject to |x_i - z|_1 + slack_i = t. Between two neighbouring coordinates of
the points, each distance is linear in z_c with slope 1 or -1. So a basis has only such entries, and
is well conditioned however nearly the points coincide. Any prices of the rows prove a lower bound
on the radius by plain arithmetic, so a set is never ruled out on the word of an iteration.
"""

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled

NEGLIGIBLE = 1e-9  # beside prices and pivots, which are fractions with small denominators


@compiled()
def _sorted_offsets(points: Floats, members: Ints) -> tuple[Floats, Ints]:
    """On each axis, the members' offsets from the first in increasing order, and whose they are."""
    offsets = np.empty((points.shape[1], len(members)))
    owners = np.empty(offsets.shape, dtype=np.int64)
    for axis in range(points.shape[1]):
        for member in range(len(members)):
            value = points[members[member], axis] - points[members[0], axis]
            place = member
            while place and offsets[axis, place - 1] > value:
                offsets[axis, place] = offsets[axis, place - 1]
                owners[axis, place] = owners[axis, place - 1]
                place -= 1
            offsets[axis, place], owners[axis, place] = value, member
    return offsets, owners


@compiled()
def _distances(offsets: Floats, owners: Ints, centre: Floats) -> Floats:
    distances = np.zeros(offsets.shape[1])
    for axis in range(len(offsets)):
        for place in range(offsets.shape[1]):
            distances[owners[axis, place]] += abs(offsets[axis, place] - centre[axis])
    return distances


@compiled()
def _least_mean_distance(offsets: Floats, owners: Ints, prices: Floats) -> float:
    """The weighted mean distance from the weighted median: a lower bound on the radius."""
    size, total = len(prices), 0.0
    above = np.zeros(size + 1)
    for axis in range(len(offsets)):
        for place in range(size - 1, -1, -1):
            above[place] = above[place + 1] + max(prices[owners[axis, place]], 0.0)
        below = across = 0.0
        for place in range(1, size):  # the lighter side has to cross each gap
            below += max(prices[owners[axis, place - 1]], 0.0)
            across += min(below, above[place]) * (offsets[axis, place] - offsets[axis, place - 1])
        total += across
    return total / above[0]


@compiled()
def l1_centre(points: Floats, members: Ints, inside: float, centre: Floats) -> float:
    """Write a centre's offset from the first member, and return a proven bound below the radius.

    Stops early once the centre is within ``inside`` of all members.
    """
    size, dimension = len(members), len(centre)
    offsets, owners = _sorted_offsets(points, members)
    # Variable c is the centre's coordinate c, and dimension + i is a slack. A coordinate sits at
    # its offset number place[c] or, while it is basic, between that one and the next.
    place = np.full(dimension, size // 2)
    is_basic, values = np.zeros(dimension + size, dtype=np.bool_), np.zeros(dimension + size)
    for axis in range(dimension):
        values[axis] = offsets[axis, size // 2]
    distances = _distances(offsets, owners, values)
    top = distances.argmax()  # this place in the basis is always the radius's
    radius, basis, inverse = distances[top], np.arange(size) + dimension, np.eye(size)
    for i in range(size):
        values[dimension + i], is_basic[dimension + i] = radius - distances[i], i != top
        inverse[i, top] = -1.0
    prices, column, rates = np.empty(size), np.empty(size), np.empty(size)
    entering = idle = stalls = 0
    for _ in range(100 * size * (dimension + size)):
        if idle >= len(values) or radius <= inside:
            break
        entering, idle = (entering + 1) % len(values), idle + 1
        if is_basic[entering]:
            continue
        if entering >= dimension:
            if inverse[top, entering - dimension] < NEGLIGIBLE:
                continue
            way, room, segment = 1.0, np.inf, 0
            for i in range(size):
                column[i] = i == entering - dimension
        else:
            below = 0.0
            for at in range(place[entering]):
                below -= inverse[top, owners[entering, at]]
            if below > 0.5 + NEGLIGIBLE:
                way, segment = -1.0, place[entering] - 1
            elif below - inverse[top, owners[entering, place[entering]]] < 0.5 - NEGLIGIBLE:
                way, segment = 1.0, place[entering]
            else:
                continue
            room = offsets[entering, segment + 1] - offsets[entering, segment]
            for at in range(size):
                column[owners[entering, at]] = 1.0 if at <= segment else -1.0
        step, leaving = room, -1
        for i in range(size):
            rates[i] = 0.0
            for j in range(size):
                rates[i] -= way * inverse[i, j] * column[j]
            basic = basis[i]
            if i == top or abs(rates[i]) < NEGLIGIBLE or (basic >= dimension and rates[i] > 0):
                continue
            end = 0.0 if basic >= dimension else offsets[basic, place[basic] + (rates[i] > 0)]
            limit = max((end - values[basic]) / rates[i], 0.0)
            if limit < step or (limit == step and leaving >= 0 and basic < basis[leaving]):
                step, leaving = limit, i
        if step == np.inf:
            break
        radius += step * rates[top]
        for i in range(size):
            values[basis[i]] += step * rates[i] if i != top else 0.0
        values[entering] += way * step
        idle, stalls, settled = 0, 0 if step > 0 else stalls + (leaving >= 0), entering
        if entering < dimension:
            place[entering] = segment + (leaving < 0 and way > 0)
        if leaving >= 0:
            settled, basis[leaving] = basis[leaving], entering
            is_basic[settled], is_basic[entering] = False, True
            if settled < dimension:
                place[settled] += rates[leaving] > 0
            for j in range(size):
                pivot = inverse[leaving, j] / rates[leaving]
                for i in range(size):
                    inverse[i, j] = (
                        -way * pivot if i == leaving else inverse[i, j] - rates[i] * pivot
                    )
        values[settled] = offsets[settled, place[settled]] if settled < dimension else 0.0
        # Look at the same variable again; after many stalls at the first, as Bland's rule says.
        entering = -1 if stalls > 4 * size else entering - 1
    # Remove the rounding that the steps have added up.
    distances = _distances(offsets, owners, values)
    for i in range(size):
        prices[i] = -inverse[top, i]
        for j in range(size):
            if i != top and basis[i] < dimension:
                values[basis[i]] -= inverse[i, j] * (distances[j] + values[dimension + j] - radius)
    for axis in range(dimension):
        centre[axis] = values[axis]
    return _least_mean_distance(offsets, owners, prices)


@compiled()
def l1_centres(
    points: Floats, conflicts: Ints, sizes: Ints, inside: float, centres: Floats
) -> None:
    """For each row of members, write the offset from the first of a point within ``inside``."""
    for row in range(len(conflicts)):
        l1_centre(points, conflicts[row, : sizes[row]], inside, centres[row])
