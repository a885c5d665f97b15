"""The smallest l2 ball around a few points. No bound rests on this.

The centre is a weighted mean of the points, and the weights are found from the squared distances
between them. The points that have any weight are the *support*. For balls of several radii,
``write_powers`` gives what takes the place of those squares.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined

ROUNDS_A_POINT = 10
OUTSIDE = 1 + 1e-15  # a point this many times as far as the support lies outside the ball
LEAST_SQUARE = 1e-300  # stands for a squared height of 0, so that it can be divided by


class Hull(NamedTuple):
    """Scratch for the affine hull of the support."""

    support: Ints
    factor: Floats  # Cholesky's, of the Gram matrix about the first of the support; from index 1
    coordinates: Floats  # the affine coordinates of the last projection

    @classmethod
    def empty(cls, size: int) -> "Hull":
        return cls(np.empty(size, dtype=np.int64), np.empty((size + 1, size + 1)), np.empty(size))


@inlined
def write_powers(squares: Floats, members: Ints, size: int, radii: Floats, powers: Floats) -> None:
    """Add to each square what the squared radii at its ends lack of the largest one.

    The farthest point from the centre is then the one whose squared distance most exceeds its
    squared radius. Equal radii change nothing.
    """
    largest = 0.0
    for member in range(size):
        largest = max(largest, radii[members[member]])
    for i in range(size):
        for j in range(size):
            lack_i = largest * largest - radii[members[i]] * radii[members[i]]
            lack_j = largest * largest - radii[members[j]] * radii[members[j]]
            powers[i, j] = squares[i, j] + (lack_i + lack_j)


@inlined
def improve_weights(squares: Floats, size: int, weights: Floats, hull: Hull) -> None:
    """Turn the centre's weights for some of the points into those for all of them.

    Invariant: the support is affinely independent, and equidistant from the weighted mean.
    """
    for _ in range(ROUNDS_A_POINT * size):
        count = list_support(weights, size, hull.support)
        farthest = _farthest_outside(squares, weights, size, hull.support[:count])
        if farthest < 0:
            return
        _take_in(squares, weights, size, hull, count, farthest)


@inlined
def list_support(weights: Floats, size: int, support: Ints) -> int:
    """Write the points that have any weight, and count them."""
    count = 0
    for point in range(size):
        if weights[point] != 0:
            support[count] = point
            count += 1
    return count


@inlined
def _remoteness(squares: Floats, weights: Floats, size: int, point: int) -> float:
    """A point's squared distance from the weighted mean, plus the variance."""
    total = 0.0
    for other in range(size):
        total += weights[other] * squares[point, other]
    return total


@inlined
def _farthest_outside(squares: Floats, weights: Floats, size: int, support: Ints) -> int:
    """The farthest point from the weighted mean, or -1 if none is farther than the support."""
    farthest, most = -1, _remoteness(squares, weights, size, support[0]) * OUTSIDE
    for point in range(size):
        if weights[point] == 0:
            remoteness = 0.0
            for place in range(len(support)):  # in a large set, few have any weight
                remoteness += weights[support[place]] * squares[point, support[place]]
            if remoteness > most:
                farthest, most = point, remoteness
    return farthest


@inlined
def _take_in(
    squares: Floats, weights: Floats, size: int, hull: Hull, count: int, point: int
) -> None:
    """Move weight onto a point until it is as close as the support, whose size is ``count``.

    Only one direction keeps the support equidistant. A point whose weight runs out on the way
    leaves the support, and the direction is found again.
    """
    support, shares = hull.support, hull.coordinates
    while count:
        squared_height = _project(squares, hull, count, point)
        lead = _remoteness(squares, weights, size, point)
        lead -= _remoteness(squares, weights, size, support[0])
        step, leaving = max(lead, 0.0) / (2 * squared_height), -1
        for place in range(count):
            if shares[place] > 0 and weights[support[place]] < step * shares[place]:
                step, leaving = weights[support[place]] / shares[place], place
        for place in range(count):
            weights[support[place]] = max(0.0, weights[support[place]] - step * shares[place])
        weights[point] += step
        if leaving < 0:
            return
        weights[support[leaving]] = 0.0
        count -= 1
        support[leaving] = support[count]


@inlined
def _project(squares: Floats, hull: Hull, count: int, point: int) -> float:
    """Write the coordinates of a point's projection on the hull; return its squared height."""
    support, factor, coordinates = hull
    base = support[0]
    for row in range(1, count + 1):
        i = support[row] if row < count else point
        for column in range(1, row + 1):
            j = support[column] if column < count else point
            entry = (squares[base, i] + squares[base, j] - squares[i, j] - squares[base, base]) / 2
            for earlier in range(1, column):
                entry -= factor[row, earlier] * factor[column, earlier]
            if column < row:
                factor[row, column] = entry / factor[column, column]
            else:
                factor[row, row] = np.sqrt(max(entry, LEAST_SQUARE))
    coordinates[0] = 1.0
    for row in range(count - 1, 0, -1):
        entry = factor[count, row]
        for later in range(row + 1, count):
            entry -= factor[later, row] * coordinates[later]
        coordinates[row] = entry / factor[row, row]
        coordinates[0] -= coordinates[row]
    return factor[count, count] * factor[count, count]


def l2_centres(points: Floats, conflicts: Ints, radii: Floats) -> Floats:
    """For each row of members, the centre's offset from the first."""
    size = conflicts.shape[1]
    weights, centres = np.zeros(conflicts.shape), np.zeros((len(conflicts), points.shape[1]))
    _find_weights(points, conflicts, radii, weights, np.zeros((2, size, size)), Hull.empty(size))
    _add_means(points, conflicts, weights, centres)
    return centres


@compiled(_nrt=False)
def _find_weights(
    points: Floats, conflicts: Ints, radii: Floats, weights: Floats, scratch: Floats, hull: Hull
) -> None:
    squares, powers, size = scratch[0], scratch[1], conflicts.shape[1]
    for row in range(len(conflicts)):
        members = conflicts[row]
        for i in range(size):
            for j in range(i):
                square = _squared_distance(points[members[i]], points[members[j]])
                squares[i, j] = squares[j, i] = square
        write_powers(squares, members, size, radii, powers)
        weights[row, 0] = 1.0
        improve_weights(powers, size, weights[row], hull)


@compiled(fastmath={"reassoc", "contract"})
def _squared_distance(x: Floats, y: Floats) -> float:
    total = 0.0
    for axis in range(len(x)):
        total += (x[axis] - y[axis]) ** 2
    return total


@compiled(_nrt=False)
def _add_means(points: Floats, conflicts: Ints, weights: Floats, centres: Floats) -> None:
    for row in range(len(conflicts)):
        centre, anchor = centres[row], points[conflicts[row, 0]]
        for member in range(1, conflicts.shape[1]):
            point, weight = points[conflicts[row, member]], weights[row, member]
            for axis in range(len(centre)):
                centre[axis] += weight * (point[axis] - anchor[axis])
