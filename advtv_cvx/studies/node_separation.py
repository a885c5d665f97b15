"""How far apart the classes are on a grid, a metric space or a graph, whose moves end on nodes."""

import math
from functools import singledispatch

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.norms import ORDER, Norm
from advtv_cvx.model.adversaries.budgeted import Budgeted
from advtv_cvx.model.data.base import NodeData
from advtv_cvx.model.data.graph import Graph
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.studies.places import node_distances
from advtv_cvx.studies.separation import GROWTH, FirstMeeting, bisected, least_eps

FEW_NODES, FEW_HALVINGS = 20_000, 4


class ClassDistances:
    """The distance from each class that has mass to each node that can be reached."""

    def __init__(self, data: NodeData, norm: Norm | None) -> None:
        has_mass = data.masses.reshape(len(data.classes), -1) > 0
        self._classes = np.flatnonzero(has_mass.any(axis=1))
        homes = [np.flatnonzero(has_mass[k]) for k in self._classes]
        domain = slice(None) if data.node_domain is None else data.node_domain
        self._distances = from_nearest(data, norm, homes)[:, domain]
        self._is_home = has_mass[:, domain].any(axis=0)

    @property
    def least(self) -> float:
        """Between nodes of two classes."""
        return _least_second(self._distances[:, self._is_home])

    def first_factor(self, radii: Floats) -> float:
        """The least factor on each class's radius at which two classes reach one node."""
        with np.errstate(divide="ignore", invalid="ignore"):
            factors = self._distances / radii[self._classes, None]
        return _least_second(np.where(self._distances > 0, factors, 0.0))

    def first_tau(self, power: float) -> float:
        """Above it, some m classes reach one node for less than the m - 1 errors that it forces."""
        with np.errstate(over="ignore"):
            paid = np.cumsum(np.sort(self._distances, axis=0) ** power, axis=0)[1:]
        return float((paid.min(axis=1) / np.arange(1, len(paid) + 1)).min())


def _least_second(by_class: Floats) -> float:
    return float(np.partition(by_class, 1, axis=0)[1].min())


def first_scale(space: Space) -> FirstMeeting:
    """When two classes first reach one node, for any ball or box. It names no rows.

    Each step is a pass over all the arcs, so a large space gets only a few.
    """
    adversary = space.adversary
    assert isinstance(adversary, Budgeted)

    def meets(eps: float) -> bool:
        wider = space.against(adversary.with_eps(eps))
        demanded, _ = wider.demands(np.ones(len(wider.sources)))
        return bool((np.count_nonzero(demanded, axis=1) > 1).any())

    start = adversary.eps or 1.0
    enough = next(filter(meets, (start * factor for factor in GROWTH)), None)
    if enough is None:
        return FirstMeeting(math.inf, (), is_exact=True)
    if space.n_nodes <= FEW_NODES:
        return FirstMeeting(least_eps(meets, enough), (), is_exact=True)
    return FirstMeeting(bisected(meets, start, enough, FEW_HALVINGS), (), is_exact=False)


@singledispatch
def from_nearest(data: NodeData, norm: Norm | None, homes: list[Ints]) -> Floats:
    """A row for each set of ``homes``: the distance from the nearest of them to each node."""
    distances = node_distances(data, norm)
    return np.array([distances[nodes].min(axis=0) for nodes in homes])


@from_nearest.register
def _along_edges(data: Graph, norm: Norm | None, homes: list[Ints]) -> Floats:
    return np.array([data.paths.from_nearest(nodes) for nodes in homes])


@from_nearest.register
def _between_cells(data: Grid, norm: Norm | None, homes: list[Ints]) -> Floats:
    return np.array([_grid_field(data, norm or "l2", cells).ravel() for cells in homes])


def _grid_field(grid: Grid, norm: Norm, cells: Ints) -> Floats:
    from scipy.ndimage import distance_transform_cdt, distance_transform_edt
    from scipy.spatial import KDTree

    is_empty = np.ones(grid.shape, dtype=bool)
    is_empty.flat[cells] = False
    unit = grid.spacing.min()  # in which no square overflows
    if norm == "l2":
        return unit * distance_transform_edt(is_empty, grid.spacing / unit)
    if np.ptp(grid.spacing) == 0:
        return unit * distance_transform_cdt(is_empty, "taxicab" if norm == "l1" else "chessboard")
    centres = np.indices(grid.shape).reshape(grid.dimension, -1).T * grid.spacing
    is_edge = distance_transform_cdt(~is_empty, "taxicab") <= 1  # an inner cell is never nearest
    tree = KDTree(centres[(is_edge & ~is_empty).ravel()])
    return np.where(is_empty.ravel(), tree.query(centres, p=ORDER[norm], workers=-1)[0], 0.0)
