"""The smallest l1 ball around a few points, by the simplex method. No bound rests on this.

The problem is min t subject to |x_i - z|_1 - lead_i + slack_i = t, where a point's *lead* is how
much farther than t it may be. Between two neighbouring coordinates of the points, each distance is
linear in z_c with slope 1 or -1. So a basis has only such entries, and is well conditioned however
nearly the points coincide.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import allocating, inlined

NEGLIGIBLE = 1e-9  # beside weights and pivots, which are fractions with small denominators
TURNS_AN_ENTRY = 100  # of the problem's matrix
STALLS_A_POINT = 4  # before Bland's rule takes over
UP, DOWN, STAY = 1.0, -1.0, 0.0
NO_ROW = -1


class Simplex(NamedTuple):
    """Variable c is the centre's coordinate c, and variable dimension + i is point i's slack.

    Invariant: the values are feasible. A slack outside the basis is 0. Coordinate c sits at its
    offset number ``place[c]`` or, while it is in the basis, between that one and the next.
    """

    offsets: Floats  # on each axis, the points' coordinates in increasing order
    owners: Ints  # whose they are
    place: Ints
    values: Floats
    row_of: Ints  # each variable's row of the basis, or NO_ROW
    basis: Ints  # each row's variable
    radius_row: int  # this row is the radius's throughout, whatever ``basis`` says
    inverse: Floats  # of the basis. The radius's row holds the points' weights, negated.
    column: Floats  # of the entering variable
    rates: Floats  # at which each row's variable changes as that one moves


class Move(NamedTuple):
    """A way to move a variable that is outside the basis."""

    variable: int
    way: float
    segment: int  # a coordinate moves between its offset of this number and the next


@allocating
def find_centre(
    offsets: Floats, owners: Ints, leads: Floats, inside: float, centre: Floats
) -> Floats:
    """Write the best centre, or one within ``inside`` of all points. Return the points' weights."""
    dimension, size = offsets.shape
    values, distances = np.empty(dimension + size), np.empty(size)
    for axis in range(dimension):
        values[axis] = offsets[axis, size // 2]
    farthest = _measure(offsets, owners, leads, values, distances)
    place = np.empty(dimension, dtype=np.int64)
    row_of, basis = np.empty(len(values), dtype=np.int64), np.empty(size, dtype=np.int64)
    inverse, column, rates = np.empty((size, size)), np.empty(size), np.empty(size)
    simplex = Simplex(
        offsets, owners, place, values, row_of, basis, farthest, inverse, column, rates
    )
    _start_with_slacks(simplex, distances)
    radius = _shrink(simplex, distances[farthest], inside)
    _measure(offsets, owners, leads, values, distances)
    _remove_drift(simplex, distances, radius)
    for axis in range(dimension):
        centre[axis] = values[axis]
    weights = np.empty(size)
    for point in range(size):
        weights[point] = _weight(simplex, point)
    return weights


@inlined
def _measure(
    offsets: Floats, owners: Ints, leads: Floats, centre: Floats, distances: Floats
) -> int:
    """Write each point's distance from the centre, less its lead. Return the first farthest."""
    for point in range(len(distances)):
        distances[point] = -leads[point]
    for axis in range(len(offsets)):
        for place in range(len(distances)):
            distances[owners[axis, place]] += abs(offsets[axis, place] - centre[axis])
    farthest = 0
    for point in range(len(distances)):
        if distances[point] > distances[farthest]:
            farthest = point
    return farthest


@inlined
def _start_with_slacks(simplex: Simplex, distances: Floats) -> None:
    """The centre is at the median. The basis is the radius, and all slacks but the farthest's."""
    (dimension, size), farthest = simplex.offsets.shape, simplex.radius_row
    for axis in range(dimension):
        simplex.place[axis], simplex.row_of[axis] = size // 2, NO_ROW
    for point in range(size):
        slack = dimension + point
        simplex.values[slack] = distances[farthest] - distances[point]
        simplex.basis[point], simplex.row_of[slack] = slack, point
        for other in range(size):
            simplex.inverse[point, other] = 1.0 if other == point else 0.0
        simplex.inverse[point, farthest] = -1.0
    simplex.row_of[dimension + farthest] = NO_ROW


@inlined
def _shrink(simplex: Simplex, radius: float, inside: float) -> float:
    """Try the variables in turn until none lowers the radius or it is small enough; return it."""
    size, n_variables = len(simplex.basis), len(simplex.values)
    variable = idle = stalls = 0
    for _ in range(TURNS_AN_ENTRY * size * n_variables):
        if idle >= n_variables or radius <= inside:
            break
        variable, idle = (variable + 1) % n_variables, idle + 1
        move = _downhill(simplex, variable)
        if move.way == STAY:
            continue
        step, leaving = _longest_step(simplex, _find_rates(simplex, move))
        if step == np.inf:
            break
        radius += step * simplex.rates[simplex.radius_row]
        _take_step(simplex, move, step, leaving)
        idle = 0
        if step > 0:
            stalls = 0
        elif leaving != NO_ROW:
            stalls += 1
        # Look at the same variable again; after many stalls at the first, as Bland's rule says.
        variable = -1 if stalls > STALLS_A_POINT * size else variable - 1
    return radius


@inlined
def _weight(simplex: Simplex, point: int) -> float:
    return -simplex.inverse[simplex.radius_row, point]


@inlined
def _downhill(simplex: Simplex, variable: int) -> Move:
    """The move of this variable that lowers the radius, if there is one."""
    dimension, stay = len(simplex.place), Move(variable, STAY, variable)
    if simplex.row_of[variable] != NO_ROW:
        return stay
    if variable >= dimension:  # a point of negative weight should come off the sphere
        is_negative = _weight(simplex, variable - dimension) <= -NEGLIGIBLE
        return Move(variable, UP, variable) if is_negative else stay
    # A coordinate moves toward the weighted median.
    place, below = simplex.place[variable], 0.0
    for lower in range(place):
        below += _weight(simplex, simplex.owners[variable, lower])
    if below > 0.5 + NEGLIGIBLE:
        return Move(variable, DOWN, place - 1)
    if below + _weight(simplex, simplex.owners[variable, place]) < 0.5 - NEGLIGIBLE:
        return Move(variable, UP, place)
    return stay


@inlined
def _find_rates(simplex: Simplex, move: Move) -> float:
    """Write the rates of a move, and return how far the variable can go before they change."""
    (dimension, size), (variable, way, segment) = simplex.offsets.shape, move
    if variable >= dimension:
        room = np.inf
        for point in range(size):
            simplex.column[point] = 1.0 if point == variable - dimension else 0.0
    else:
        room = simplex.offsets[variable, segment + 1] - simplex.offsets[variable, segment]
        for place in range(size):
            simplex.column[simplex.owners[variable, place]] = 1.0 if place <= segment else -1.0
    for row in range(size):
        rate = 0.0
        for point in range(size):
            rate -= way * simplex.inverse[row, point] * simplex.column[point]
        simplex.rates[row] = rate
    return room


@inlined
def _longest_step(simplex: Simplex, room: float) -> tuple[float, int]:
    """How far the move stays feasible, and the row that stops it short of ``room``, or NO_ROW."""
    step, leaving = room, NO_ROW
    for row in range(len(simplex.basis)):
        variable, rate = simplex.basis[row], simplex.rates[row]
        is_slack = variable >= len(simplex.place)
        if row == simplex.radius_row or abs(rate) < NEGLIGIBLE or (is_slack and rate > 0):
            continue
        end = 0.0
        if not is_slack:
            place = simplex.place[variable]
            end = simplex.offsets[variable, place + 1 if rate > 0 else place]
        limit = max((end - simplex.values[variable]) / rate, 0.0)
        wins_tie = limit == step and leaving != NO_ROW and variable < simplex.basis[leaving]
        if limit < step or wins_tie:
            step, leaving = limit, row
    return step, leaving


@inlined
def _take_step(simplex: Simplex, move: Move, step: float, leaving: int) -> None:
    """Move, and leave the variable that stopped the move outside the basis, exactly at its end."""
    dimension = len(simplex.place)
    for row in range(len(simplex.basis)):
        if row != simplex.radius_row:
            simplex.values[simplex.basis[row]] += step * simplex.rates[row]
    simplex.values[move.variable] += move.way * step
    if move.variable < dimension:
        simplex.place[move.variable] = move.segment
    if leaving == NO_ROW:
        stopped, was_rising = move.variable, move.way == UP
    else:
        stopped, was_rising = simplex.basis[leaving], simplex.rates[leaving] > 0
        _pivot(simplex, move, leaving)
    if stopped >= dimension:
        simplex.values[stopped] = 0.0
        return
    if was_rising:
        simplex.place[stopped] += 1
    simplex.values[stopped] = simplex.offsets[stopped, simplex.place[stopped]]


@inlined
def _pivot(simplex: Simplex, move: Move, leaving: int) -> None:
    """Give a row of the basis to the moving variable."""
    simplex.row_of[simplex.basis[leaving]] = NO_ROW
    simplex.basis[leaving], simplex.row_of[move.variable] = move.variable, leaving
    for point in range(len(simplex.basis)):
        pivot = simplex.inverse[leaving, point] / simplex.rates[leaving]
        for row in range(len(simplex.basis)):
            simplex.inverse[row, point] -= simplex.rates[row] * pivot
        simplex.inverse[leaving, point] = -move.way * pivot


@inlined
def _remove_drift(simplex: Simplex, distances: Floats, radius: float) -> None:
    """Correct the basic coordinates for the rounding that the steps have added up."""
    dimension, size = simplex.offsets.shape
    for row in range(size):
        if row != simplex.radius_row and simplex.basis[row] < dimension:
            for point in range(size):
                residual = distances[point] + simplex.values[dimension + point] - radius
                simplex.values[simplex.basis[row]] -= simplex.inverse[row, point] * residual
