"""A bracket on the undiscretised risk of a grid's densities."""

from dataclasses import replace
from typing import NamedTuple

from advtv_cvx.formulations import driver
from advtv_cvx.geometry.stencil import Stencil, offset_distances
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.spaces.nodes import RewiredSpace
from advtv_cvx.model.statements.training import Training
from advtv_cvx.solvers.settings import Settings


class Bracket(NamedTuple):
    lower: float
    upper: float


def continuum_bounds(statement: Training, solver: str, settings: Settings) -> Bracket:
    space = statement.space
    grid, ball = space.data, space.adversary
    if not isinstance(grid, Grid) or type(ball) is not Ball:
        raise ValueError("continuum_bounds needs a Grid and a Ball. Samples are exact already.")
    if statement.ratio != 1 or statement.caps:
        raise ValueError("continuum_bounds needs the default tv_weight, and no constraints.")
    half_time = replace(settings, time_limit=settings.time_limit / 2)

    def bracket(stretch: float, radius: float) -> Bracket:
        inside = (
            offset_distances(grid.shape, grid.spacing, ball.norm or "l2", radius, stretch) <= radius
        )
        if not inside.any():
            return Bracket(0.0, 0.0)
        wider = RewiredSpace(grid, ball, Stencil.ball(grid.shape, inside))
        solution = driver.solve(replace(statement, space=wider), solver, half_time)
        return Bracket(solution.lower, solution.upper)

    # Without an attack nothing leaves its cell, although neighbouring cells touch.
    above = bracket(-1.0, ball.eps + space.ties.slack) if ball.eps else bracket(0.0, 0.0)
    return Bracket(bracket(0.5, ball.radius(space.ties, space.margin).inner).lower, above.upper)
