"""The projection onto the walks on a space's arcs."""

from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx.model.spaces.channels import has_channels
from advtv_cvx.model.spaces.finite import Discretization, require_discretization
from advtv_cvx.model.validation import finite_array


def project_walk(psi: Any, space: Discretization) -> Floats:
    """The walk nearest to ``psi``, an array with an entry for each of ``space.arcs``.

    A walk is non-negative and sums to 1 over the arcs of each source. It is the nearest in the
    Euclidean norm, and also if each arc is weighted by the mass of its source. For a colour image
    ``psi`` is arcs x channels, and each column is a walk.
    """
    walk = finite_array(psi, "psi")  # a copy
    require_on_arcs(walk.shape, space, "psi")
    by_channel = np.ascontiguousarray(np.atleast_2d(walk.T))
    for channel in by_channel:
        _project_rows(channel, space.arcs.source)
    return by_channel.T.reshape(walk.shape)


def require_on_arcs(shape: tuple[int, ...], space: Discretization, name: str) -> None:
    """Allow a vector over the arcs, and arcs x channels where an image can have that many."""
    n_arcs = require_discretization(space).n_arcs
    if len(shape) > 2 or shape[:1] != (n_arcs,):
        raise ValueError(f"{name} has shape {shape}, but the space has {n_arcs} arcs.")
    if len(shape) == 2 and not has_channels((*(space.node_shape or ()), shape[1]), space):
        raise ValueError(
            f"{name} has shape {shape}, but must be a vector: the space has {n_arcs} arcs, and "
            f"takes no image whose last axis of {shape[1]} counts channels."
        )


@compiled()
def _project_rows(values: Floats, row: Ints) -> None:
    """Project the values of each run of equal ``row`` onto the simplex, in place."""
    start = 0
    for stop in range(1, len(values) + 1):
        if stop == len(values) or row[stop] != row[start]:
            _project(values[start:stop])
            start = stop


@inlined
def _project(values: Floats) -> None:
    """Lower all values by the shift at which their positive parts sum to 1.

    Invariant: the shift only grows, so it is final once no more values drop out.
    """
    largest = values[0]
    for value in values:
        largest = max(largest, value)
    for at in range(len(values)):  # beside large values, the 1 would be lost to rounding
        values[at] -= largest
    shift, n_before = -1.0, 0
    while True:
        total, n_above = 0.0, 0
        for value in values:
            if value > shift:
                total += value
                n_above += 1
        if n_above == n_before:
            break
        shift, n_before = max(shift, (total - 1) / n_above), n_above
    for at in range(len(values)):
        values[at] = max(values[at] - shift, 0.0)
