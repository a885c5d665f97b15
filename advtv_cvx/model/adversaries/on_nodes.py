"""Balls and boxes on finite spaces, where each class may have arcs of its own."""

from collections.abc import Callable, Hashable, Sequence
from functools import singledispatch
from typing import TypeVar

import numpy as np

from advtv_cvx._arrays import Bools, Floats
from advtv_cvx._phrases import ArgumentError
from advtv_cvx.geometry.by_class import ByClass
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood
from advtv_cvx.model.adversaries.naming import column_name, in_words
from advtv_cvx.model.data.base import NodeData
from advtv_cvx.model.data.grid import Grid

Limit = TypeVar("Limit", bound=Hashable)


def require_grid(data: NodeData, what: str) -> Grid:
    if not isinstance(data, Grid):
        raise ArgumentError(
            what,
            f" needs the columns of Samples or the axes of a Grid, but {data.description} has "
            "only distances. It takes a Ball, which may have a radius for each class, and "
            "attackers.",
        )
    return data


def arcs_by_class(
    data: NodeData,
    limits: Sequence[Limit | None],
    arcs_of: Callable[[Limit, Bools], FiniteNeighbourhood],
) -> FiniteNeighbourhood:
    """Classes with equal limits share their arcs, and those with None stay where they are.

    ``arcs_of`` is given a limit, and which classes have it.
    """
    with_mass = np.flatnonzero(data.has_mass).tolist()
    distinct = list(dict.fromkeys(limits[k] for k in with_mass))
    kind = np.zeros(len(limits), dtype=int)  # a class without mass needs no arcs of its own
    kind[with_mass] = [distinct.index(limits[k]) for k in with_mass]
    parts = [
        data.arcs_that_stay() if limit is None else arcs_of(limit, kind == at)
        for at, limit in enumerate(distinct)
    ]
    return ByClass.of_parts(parts, kind, data.n_nodes).joined


@singledispatch
def short_radius_notes(data: NodeData, radii: Sequence[float | None], moves: Bools) -> list[str]:
    """Which classes are meant to move along an axis, but cannot. Only a grid has axes."""
    return []


@short_radius_notes.register
def _short_on_grid(grid: Grid, radii: Sequence[float | None], moves: Bools) -> list[str]:
    stuck: dict[str, list[object]] = {}
    for label, radius, has_mass in zip(grid.classes.tolist(), radii, grid.has_mass, strict=True):
        is_stuck = moves & grid.is_short(radius or 0.0)
        if has_mass and is_stuck.any():
            is_free = moves & (np.array(grid.shape) > 1) & ~is_stuck
            where = f"along axis {_axes(grid, is_stuck)}" if is_free.any() else "at all"
            stuck.setdefault(where, []).append(label)
    return [
        f"For the label {in_words(labels)}, eps does not reach the next cell, so the attacker "
        f"cannot move that mass {where}. Use a finer grid."
        for where, labels in stuck.items()
    ]


def short_budget_notes(grid: Grid, fall: Floats, rise: Floats) -> list[str]:
    """Which budgets allow a change, but no move."""
    cannot_fall, cannot_rise = grid.is_short(fall), grid.is_short(rise)
    ways = {
        "along": cannot_fall & cannot_rise,
        "down": cannot_fall & ~cannot_rise,
        "up": cannot_rise & ~cannot_fall,
    }
    return [
        f"A budget does not reach the next cell, so the attacker cannot move {way} axis "
        f"{_axes(grid, is_stuck)}. Use a finer grid."
        for way, is_stuck in ways.items()
        if is_stuck.any()
    ]


def _axes(grid: Grid, chosen: Bools) -> str:
    return in_words(column_name(grid, axis) for axis in np.flatnonzero(chosen))
