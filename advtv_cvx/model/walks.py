"""The projection onto the walks on a space's arcs."""

from typing import Any

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx.model.spaces.finite import Discretization, require_discretization
from advtv_cvx.model.validation import finite_array


def project_walk(psi: Any, space: Discretization) -> Floats:
    """The walk nearest to ``psi``, an array with an entry for each of ``space.arcs``.

    A walk is non-negative and sums to 1 over the arcs of each source. It is the nearest in the
    Euclidean norm, and also if each arc is weighted by the mass of its source.
    """
    walk = finite_array(psi, "psi")  # a copy
    require_on_arcs(walk.shape, space, "psi")
    _project_rows(walk, space.arcs.source)
    return walk


def require_on_arcs(shape: tuple[int, ...], space: Discretization, name: str) -> None:
    if shape != (require_discretization(space).n_arcs,):
        raise ValueError(f"{name} has shape {shape}, but the space has {space.n_arcs} arcs.")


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
