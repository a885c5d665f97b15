"""Where the sources of each kind of data lie, and how far apart they are."""

import math
from abc import ABC, abstractmethod
from functools import singledispatch

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks, sum_by
from advtv_cvx.geometry.duplicates import first_equal_row
from advtv_cvx.geometry.norms import Norm, lengths
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.data.base import Data, NodeData
from advtv_cvx.model.data.grid import Grid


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
    has_whole_radii = False
    """Whether a radius counts something."""
    is_still = False
    """Whether every column is fixed."""
    largest_radius = math.inf
    """No default radius lies beyond it."""

    def __init__(self, data: Data, label: Ints, place: Ints, mass: Floats) -> None:
        self.label, self.place, self.mass = label, place, mass
        self.class_mass = sum_by(label, mass, len(data.classes))
        self.dimension = data.dimension

    def meeting_radii(self, queries: Ints, targets: Ints) -> Floats:
        """At which radius each query meets each target; inf within a class."""
        radii = self._source_radii(queries, targets)
        return np.where(self.label[queries, None] == self.label[targets], np.inf, radii)

    @abstractmethod
    def enclosing_radius(self, group: Ints) -> float:
        """A radius at which all of these sources meet, if not always the least."""

    @abstractmethod
    def _source_radii(self, queries: Ints, targets: Ints) -> Floats:
        """``meeting_radii``, also within a class."""


class NodePlaces(Places):
    """Nodes of which only the distances are known."""

    def __init__(self, data: NodeData, ball: Ball) -> None:
        super().__init__(data, *node_sources(data))
        self.distances = node_distances(data, ball.norm)

    def enclosing_radius(self, group: Ints) -> float:
        return float(self.distances[self.place[group]].max(axis=0).min())

    def _source_radii(self, queries: Ints, targets: Ints) -> Floats:
        # There need be no node halfway.
        return self.distances[np.ix_(self.place[queries], self.place[targets])]


class PointPlaces(Places):
    """Places with coordinates. Two meet halfway, or where one of them has to stay."""

    def _locate(self, data: Data, rows: Floats, ball: Ball) -> None:
        """Only the columns that move are ever measured."""
        moves = ball.moving_columns(data)
        self.points = rows if moves.all() else rows[:, moves]
        self.group = np.zeros(len(rows), int) if moves.all() else first_equal_row(rows[:, ~moves])
        self.attacks = ball.attacking_classes(data)[self.label]
        self.norm: Norm = ball.norm or "l2"
        self.dimension, self.is_still = self.points.shape[1], not moves.any()

    def enclosing_radius(self, group: Ints) -> float:
        points, stays = self.points[self.place[group]], ~self.attacks[group]
        if np.ptp(self.group[self.place[group]]) or np.count_nonzero(stays) > 1:
            return math.inf
        centres = points[stays] if stays.any() else self._centres(points)
        return float(min(self._distances(points, centre).max() for centre in centres))

    def _source_radii(self, queries: Ints, targets: Ints) -> Floats:
        first, second = self.place[queries], self.place[targets]
        distances = np.empty((len(first), len(second)))
        for chunk in row_chunks(len(second), self.dimension):
            others = self.points[second[chunk]]
            distances[:, chunk] = [self._distances(others, self.points[at]) for at in first]
        n_movers = np.add.outer(self.attacks[queries], self.attacks[targets], dtype=int)
        can_meet = (n_movers > 0) & (self.group[first, None] == self.group[second])
        return np.divide(distances, n_movers, out=np.full_like(distances, np.inf), where=can_meet)

    def _centres(self, points: Floats) -> Floats:
        """Some places between these points that the attacker can land on."""
        steps = points - points[0]
        middle = (steps.min(axis=0) + steps.max(axis=0)) / 2
        return points[0] + self._landing(points[0], np.array([steps.mean(axis=0), middle]))

    def _landing(self, start: Floats, steps: Floats) -> Floats:
        """The nearest steps from ``start`` that the attacker can make."""
        return steps

    def _distances(self, points: Floats, centre: Floats) -> Floats:
        steps = points - centre
        size = np.abs(steps).max() or 1.0  # or the squares could overflow
        return lengths(steps / size, self.norm) * size


class GridPlaces(PointPlaces):
    def __init__(self, data: Grid, ball: Ball) -> None:
        super().__init__(data, *node_sources(data))
        self._locate(data, data.centres, ball)
        self.grid = data

    def _landing(self, start: Floats, steps: Floats) -> Floats:
        if self.dimension < self.grid.dimension:  # the fixed axes are left out
            return steps
        steps = np.round(steps / self.grid.spacing) * self.grid.spacing
        cells = self.grid.cell_of(start + steps)
        return steps + (self.points[self.grid.into_domain(cells)] - self.points[cells])


@singledispatch
def places_of(data: Data, ball: Ball) -> Places:
    raise TypeError(f"There are no default radii for a {type(data).__name__}. Pass radii.")


places_of.register(NodeData, NodePlaces)
places_of.register(Grid, GridPlaces)


def node_sources(data: NodeData) -> tuple[Ints, Ints, Floats]:
    masses = data.masses.reshape(len(data.classes), -1)
    label, node = np.nonzero(masses)
    return label, node, masses[label, node]
