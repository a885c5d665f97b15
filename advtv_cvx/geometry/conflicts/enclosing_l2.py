"""The smallest l2 ball around a few points.

The method works on weights of the points. Any weights prove a lower bound on the radius by
plain arithmetic, so a set is never ruled out on the word of an iteration.
"""

import numpy as np
from numba import njit

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled


@compiled()
def spread(squares: Floats, weights: Floats, size: int) -> float:
    """The weighted variance of the points: a lower bound on the squared l2 radius."""
    total = mass = 0.0
    for a in range(size):
        mass += weights[a]
        row = 0.0
        for b in range(a):
            row += weights[b] * squares[a, b]
        total += weights[a] * row
    return total / (mass * mass)


@njit(inline="always")
def _pull(squares: Floats, weights: Floats, size: int, point: int) -> float:
    """A point's squared distance from the weighted mean, plus the spread."""
    total = 0.0
    for other in range(size):
        total += weights[other] * squares[point, other]
    return total


@compiled()
def _project(squares: Floats, support: Ints, count: int, point: int, work: Floats) -> float:
    """Project a point on the support's affine hull, by Cholesky on the Gram matrix.

    Returns its squared height above the hull, and leaves the projection's affine coordinates in
    ``work[0]``.
    """
    base = support[0]
    for a in range(1, count + 1):
        i = support[a] if a < count else point
        for b in range(1, a + 1):
            j = support[b] if b < count else point
            entry = (squares[base, i] + squares[base, j] - squares[i, j]) / 2
            for c in range(1, b):
                entry -= work[a, c] * work[b, c]
            work[a, b] = entry / work[b, b] if b < a else np.sqrt(max(entry, 1e-300))
    work[0, 0] = 1.0
    for a in range(count - 1, 0, -1):
        entry = work[count, a]
        for b in range(a + 1, count):
            entry -= work[b, a] * work[0, b]
        work[0, a] = entry / work[a, a]
        work[0, 0] -= work[0, a]
    return work[count, count] ** 2


@compiled()
def l2_weights(squares: Floats, size: int, weights: Floats, support: Ints, work: Floats) -> None:
    """Find the weights whose mean is the centre, from the squared distances between the points.

    ``weights`` starts as the answer for some of the points. Invariant: the support is affinely
    independent and equidistant from the mean. The farthest point gains weight along the one
    direction that keeps it so, until it is as close as the support or a support point drops out.
    """
    count = 0
    for point in range(size):
        if weights[point] > 0:
            support[count] = point
            count += 1
    for _ in range(10 * size):
        level = _pull(squares, weights, size, support[0])
        farthest, pull = -1, level * (1 + 1e-15)
        for point in range(size):
            if weights[point] == 0 and _pull(squares, weights, size, point) > pull:
                farthest, pull = point, _pull(squares, weights, size, point)
        if farthest < 0:
            return
        while count:
            height = _project(squares, support, count, farthest, work)
            lead = _pull(squares, weights, size, farthest)
            lead -= _pull(squares, weights, size, support[0])
            step, leaving = max(lead, 0.0) / (2 * height), -1
            for a in range(count):
                if work[0, a] > 0 and weights[support[a]] < step * work[0, a]:
                    step, leaving = weights[support[a]] / work[0, a], a
            for a in range(count):
                weights[support[a]] = max(0.0, weights[support[a]] - step * work[0, a])
            weights[farthest] += step
            if leaving < 0:
                break
            weights[support[leaving]] = 0.0
            count -= 1
            support[leaving] = support[count]
        count = 0
        for point in range(size):
            if weights[point] > 0:
                support[count] = point
                count += 1


@compiled(fastmath={"reassoc", "contract"})
def _squared_distance(x: Floats, y: Floats) -> float:
    total = 0.0
    for axis in range(len(x)):
        total += (x[axis] - y[axis]) ** 2
    return total


@compiled()
def l2_centres(points: Floats, conflicts: Ints, sizes: Ints, centres: Floats) -> None:
    """For each row of members, write the centre's offset from the first."""
    width = conflicts.shape[1]
    squares, work = np.zeros((width, width)), np.empty((width + 1, width + 1))
    weights, support = np.empty(width), np.empty(width, dtype=np.int64)
    for row in range(len(conflicts)):
        members, size = conflicts[row], sizes[row]
        for a in range(size):
            weights[a] = a == 0
            for b in range(a):
                square = _squared_distance(points[members[a]], points[members[b]])
                squares[a, b] = squares[b, a] = square
        l2_weights(squares, size, weights, support, work)
        centre, anchor = centres[row], points[members[0]]
        centre[:] = 0.0
        for a in range(1, size):
            point = points[members[a]]
            for axis in range(len(centre)):
                centre[axis] += weights[a] * (point[axis] - anchor[axis])
