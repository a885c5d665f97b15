"""Where the sources of each kind of data lie, and how far apart they are."""

import math
from abc import ABC, abstractmethod
from functools import singledispatch

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks, sum_by
from advtv_cvx.geometry.norms import Norm, lengths
from advtv_cvx.model.data.base import Data, NodeData
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.samples import Samples


def node_distances(data: NodeData, norm: Norm | None) -> Floats:
    """The nodes x nodes matrix of distances."""
    table, n = data.distance_table(norm, math.inf), data.n_nodes
    if table.shape == (n, n):
        return table
    # The data has a layout of its own, which only its neighbourhood knows.
    arcs = data.neighbourhood(np.isfinite(table), table).lists(np.arange(n))
    distances = np.full((n, n), np.inf)
    distances[arcs.rows, arcs.columns] = arcs.costs
    return distances


class Places(ABC):
    """Source i has ``label[i]`` and ``mass[i]``, and lies at the row or node ``place[i]``."""

    lists_pairs = False
    """Whether a solve may list the close pairs, so that their number limits the radius."""
    horizon = math.inf
    """The radius from which a solve would list too many arcs."""

    def __init__(self, data: Data, label: Ints, place: Ints, mass: Floats) -> None:
        self.label, self.place, self.mass = label, place, mass
        self.class_mass = sum_by(label, mass, len(data.classes))
        self.dimension = data.dimension

    def meeting_radii(self, queries: Ints, targets: Ints) -> Floats:
        """At which radius each query meets each target; inf within a class."""
        radii = self._meeting_radii(self.place[queries], self.place[targets])
        return np.where(self.label[queries, None] == self.label[targets], np.inf, radii)

    @abstractmethod
    def enclosing_radius(self, group: Ints) -> float:
        """A radius at which all of these sources meet, if not always the least."""

    @abstractmethod
    def _meeting_radii(self, first: Ints, second: Ints) -> Floats:
        """The same for places, whatever their classes."""


class NodePlaces(Places):
    """Nodes of which only the distances are known."""

    def __init__(self, data: NodeData, norm: Norm | None) -> None:
        super().__init__(data, *node_sources(data))
        self.distances = node_distances(data, norm)

    def enclosing_radius(self, group: Ints) -> float:
        return float(self.distances[self.place[group]].max(axis=0).min())

    def _meeting_radii(self, first: Ints, second: Ints) -> Floats:
        return self.distances[np.ix_(first, second)]  # there need be no node halfway


class _PointPlaces(Places):
    """Places with coordinates, which meet halfway."""

    points: Floats
    norm: Norm

    def enclosing_radius(self, group: Ints) -> float:
        start = self.points[self.place[group[0]]]
        points = self.points[self.place[group]] - start
        middle = (points.min(axis=0) + points.max(axis=0)) / 2
        centres = self._landing(start, np.array([points.mean(axis=0), middle]))
        return float(self._lengths(points - centres[:, None]).max(axis=1).min())

    def _meeting_radii(self, first: Ints, second: Ints) -> Floats:
        radii = np.empty((len(first), len(second)))
        for chunk in row_chunks(len(second), self.dimension):
            others = self.points[second[chunk]]
            radii[:, chunk] = [self._lengths(others - self.points[at]) / 2 for at in first]
        return radii

    def _landing(self, start: Floats, steps: Floats) -> Floats:
        """The nearest steps from ``start`` that the attacker can make."""
        return steps

    def _lengths(self, vectors: Floats) -> Floats:
        size = np.abs(vectors).max() or 1.0  # or the squares could overflow
        return lengths(vectors / size, self.norm) * size


class SamplePlaces(_PointPlaces):
    lists_pairs = True

    def __init__(self, data: Samples, norm: Norm | None) -> None:
        rows = np.flatnonzero(data.weights)
        super().__init__(data, data.label[rows], rows, data.weights[rows])
        self.points, self.norm = data.X, norm or "l2"


class GridPlaces(_PointPlaces):
    def __init__(self, data: Grid, norm: Norm | None) -> None:
        super().__init__(data, *node_sources(data))
        self.points, self.norm, self.grid = data.centres, norm or "l2", data

    def _landing(self, start: Floats, steps: Floats) -> Floats:
        steps = np.round(steps / self.grid.spacing) * self.grid.spacing
        cells = self.grid.cell_of(start + steps)
        return steps + (self.points[self.grid.into_domain(cells)] - self.points[cells])


@singledispatch
def places_of(data: Data, norm: Norm | None) -> Places:
    raise TypeError(f"There are no default radii for a {type(data).__name__}. Pass radii.")


places_of.register(NodeData, NodePlaces)
places_of.register(Samples, SamplePlaces)
places_of.register(Grid, GridPlaces)


def node_sources(data: NodeData) -> tuple[Ints, Ints, Floats]:
    masses = data.masses.reshape(len(data.classes), -1)
    label, node = np.nonzero(masses)
    return label, node, masses[label, node]
