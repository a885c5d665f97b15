"""A bracket on the undiscretised risk of a grid's densities."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools
from advtv_cvx.formulations import driver
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood
from advtv_cvx.geometry.rectangle import Rectangle
from advtv_cvx.geometry.stencil import Stencil, offset_distances
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.box import Box
from advtv_cvx.model.adversaries.on_nodes import arcs_by_class
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.nodes import RewiredSpace
from advtv_cvx.model.statements.training import Training
from advtv_cvx.solvers.settings import Settings

# In cells along each axis: from a cell's farthest point to a centre, and between nearest points.
FROM_WHOLE_CELL, FROM_ANY_POINT = 0.5, -1.0


class Bracket(NamedTuple):
    lower: float
    upper: float


class CellMoves(NamedTuple):
    """Where all points of a cell can go, unless not even to its centre, and where any can."""

    of_all: FiniteNeighbourhood | None
    of_any: FiniteNeighbourhood


def continuum_bounds(statement: Training, solver: str, settings: Settings) -> Bracket:
    space = statement.space
    grid, adversary = space.data, space.adversary
    if not isinstance(grid, Grid) or type(adversary) not in CELL_MOVES:
        raise ValueError(
            "continuum_bounds needs a Grid and a Ball or a Box. Samples are exact already."
        )
    if statement.ratio != 1 or statement.caps:
        raise ValueError("continuum_bounds needs the default tv_weight, and no constraints.")
    half_time = replace(settings, time_limit=settings.time_limit / 2)

    def bracket(arcs: FiniteNeighbourhood) -> Bracket:
        rewired = RewiredSpace(grid, adversary, space.ties.trusted, arcs)
        solution = driver.solve(replace(statement, space=rewired), solver, half_time)
        return Bracket(solution.lower, solution.upper)

    moves = CELL_MOVES[type(adversary)](adversary, grid, space)
    lower = 0.0 if moves.of_all is None else bracket(moves.of_all).lower
    return Bracket(lower, bracket(moves.of_any).upper)


def _ball_moves(ball: Ball, grid: Grid, space: Space) -> CellMoves:
    if not ball.eps:  # nothing leaves its cell, although neighbouring cells touch
        return CellMoves(None, grid.arcs_that_stay())
    radii = ball.class_radii(grid)
    _require_room(ball, has_room=not ball.fixed and radii[grid.has_mass].all())

    def inside(radius: float, stretch: float) -> Bools:
        norm = ball.norm or "l2"
        return offset_distances(grid.shape, grid.spacing, norm, radius, stretch) <= radius

    def arcs(limits: list[float], stretch: float) -> FiniteNeighbourhood:
        return arcs_by_class(
            grid, limits, lambda radius, _: Stencil.ball(grid.shape, inside(radius, stretch))
        )

    sure = [radius.inner for radius in ball.radii_by_class(grid, space.ties, space.margin)]
    holds_cell = inside(np.array(sure)[grid.has_mass].min(), FROM_WHOLE_CELL).any()
    widest = radii + radii * (space.ties.slack / ball.eps)
    return CellMoves(
        arcs(sure, FROM_WHOLE_CELL) if holds_cell else None, arcs(widest.tolist(), FROM_ANY_POINT)
    )


def _box_moves(box: Box, grid: Grid, space: Space) -> CellMoves:
    if not box.eps:
        return CellMoves(None, grid.arcs_that_stay())
    changes, sure = box.changes(grid), box.windows(grid, space.ties, space.margin)[0]
    all_attack = box.attacking_classes(grid)[grid.has_mass].all()
    _require_room(box, has_room=all_attack and changes.low.all() and changes.high.all())
    of_all = np.array([-sure.low, sure.high]) - FROM_WHOLE_CELL * grid.spacing
    widest = np.array([-changes.low, changes.high]) * (1 + space.ties.slack / box.eps)
    of_any = widest - FROM_ANY_POINT * grid.spacing
    return CellMoves(
        Rectangle.within(grid.shape, grid.spacing, *of_all) if of_all.min() >= 0 else None,
        Rectangle.within(grid.shape, grid.spacing, *of_any),
    )


def _require_room(adversary: Ball | Box, *, has_room: bool | np.bool_) -> None:
    if adversary.bounds or not has_room:
        raise ValueError(
            "continuum_bounds gathers the mass of each cell at centres, so it needs every class to "
            f"move both ways along every axis, with no bounds, unlike {adversary!r}."
        )


CELL_MOVES: dict[type, Callable[[Any, Grid, Space], CellMoves]] = {
    Ball: _ball_moves,
    Box: _box_moves,
}
