"""The cells of a grid that lie within an adversary's bounds."""

import numpy as np

from advtv_cvx._arrays import Bools
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.geometry.rounding import FLOAT64, last_place, last_place_of_step
from advtv_cvx.geometry.ties import EARLIER_ARITHMETIC, TOO_COARSE
from advtv_cvx.model.adversaries.bounds import Corners
from advtv_cvx.model.adversaries.naming import column_name
from advtv_cvx.model.data.grid import Grid

ROUNDINGS = 4  # of the origin and of a bound, as they were computed and as they are compared


def within_bounds(grid: Grid, corners: Corners) -> Grid:
    """The grid, with only those cells in its domain whose centres are within the corners."""
    has_mass, domain = grid.masses.sum(axis=0) > 0, grid.domain.copy()
    for axis, (low, high) in enumerate(zip(*corners, strict=True)):
        outside = _is_beyond(grid, axis, low, -1) | _is_beyond(grid, axis, high, 1)
        np.moveaxis(domain, axis, 0)[outside] = False
        is_occupied = np.moveaxis(has_mass, axis, 0).reshape(len(outside), -1).any(axis=1)
        if len(stray := np.flatnonzero(outside & is_occupied)):
            centre = grid.origin[axis] + stray[0] * grid.spacing[axis]
            raise ArgumentError(
                Argument("bounds"),
                f" must hold the centre of every cell that has mass, but along the axis "
                f"{column_name(grid, axis)!r} one is at {centre:.12g}, outside "
                f"[{low:.12g}, {high:.12g}]. Give the bounds in the grid's coordinates.",
            )
    return grid.with_domain(domain)


def _is_beyond(grid: Grid, axis: int, bound: float, way: int) -> Bools:
    """Which centres lie above the bound, or for the ``way`` -1 below, by more than rounding."""
    cells, origin, step = np.arange(grid.shape[axis]), grid.origin[axis], grid.spacing[axis]
    excess = way * (origin + cells * step - bound)
    if np.isinf(bound):
        return excess > 0
    of_ends = last_place(abs(origin), grid.precision or FLOAT64) + last_place(abs(bound), FLOAT64)
    of_steps = cells * (last_place_of_step(step, grid.precision) + EARLIER_ARITHMETIC * step)
    return excess > np.minimum(ROUNDINGS * of_ends + of_steps, TOO_COARSE * step)
