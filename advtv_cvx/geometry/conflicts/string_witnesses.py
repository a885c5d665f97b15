"""Strings at which Hamming balls meet. No bound rests on how they are found."""

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._limits import time_left

EFFORT = 20_000  # no less than the shape's, so that what it saw meet gets its witness here
LEAST_SECONDS = 0.01


def string_offsets(points: Floats, members: Ints, radii: Floats) -> Floats:
    """For rows of members that meet in pairs; all 0 where they share no string, or time ran out."""
    if members.shape[1] == 2:
        return _pair_offsets(points, members, radii)
    from advtv_cvx.geometry.conflicts import closest_string as search

    verdicts = np.empty(len(members), dtype=np.int64)
    offsets = np.zeros((len(members), points.shape[1]))
    scratch = search.Strings.empty(members.shape[1], points.shape[1])
    members = np.ascontiguousarray(members)
    search.closest_strings(points, members, radii, scratch, EFFORT, (verdicts, offsets))
    for row in np.flatnonzero(verdicts == search.UNDECIDED):
        offsets[row] = _programmed_offset(points[members[row]], radii[members[row]])
    return offsets


def _pair_offsets(points: Floats, members: Ints, radii: Floats) -> Floats:
    """Each changes its share of the columns in which they differ."""
    first, second = members.T
    gaps = points[second] - points[first]
    count = np.cumsum(gaps != 0, axis=1)
    of_first = count[:, -1] * radii[first] // (radii[first] + radii[second])
    return np.where(count <= of_first[:, None], gaps, 0.0)


def _programmed_offset(strings: Floats, radii: Floats) -> Floats:
    """By an integer program, which picks one of the values that occur in each column."""
    from scipy.optimize import LinearConstraint, milp
    from scipy.sparse import csr_array

    n_axes = strings.shape[1]
    axis, value = np.unique([np.tile(np.arange(n_axes), len(strings)), strings.ravel()], axis=1)
    axis, ones = axis.astype(int), np.ones(len(axis))
    one_a_column = LinearConstraint(csr_array((ones, (axis, np.arange(len(axis))))), 1, 1)
    in_reach = LinearConstraint(strings[:, axis] != value, 0, radii)
    found = milp(
        np.zeros(len(axis)),
        constraints=[one_a_column, in_reach],
        integrality=ones,
        options={"time_limit": max(time_left(), LEAST_SECONDS)},
    )
    return np.zeros(n_axes) if found.x is None else value[np.rint(found.x) == 1] - strings[0]
