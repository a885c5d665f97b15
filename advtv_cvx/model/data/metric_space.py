"""Finite metric spaces."""

from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints, row_chunks
from advtv_cvx._limits import MAX_CLASSES, MAX_DISTANCES, check_size
from advtv_cvx._text import counted
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.rounding import column_rounding, grain_of_differences
from advtv_cvx.geometry.ties import Blur
from advtv_cvx.model.data.base import NodeData, matrix_lists
from advtv_cvx.model.data.move_matrices import check_move_matrix, clear_rounding, make_symmetric
from advtv_cvx.model.validation import class_labels, first_rows, normalised_masses, real_array

FARTHEST = 1024  # eps; a larger distance may just stand for "far"
TYPICAL_COORDINATE = 16  # distances, where there is no eps to tell which of them matter
AROUND = 0.01  # of eps: the distances whose rounding matters


class NearEps(NamedTuple):
    """The ``distances`` close to eps, and for the nodes that have some, their least ``miss``."""

    distances: Floats
    miss: Floats


class MetricSpace(NodeData):
    """n nodes with an n x n matrix of ``distances``, and ``masses[k]`` for class k.

    A distance may be infinite. The triangle inequality is neither checked nor needed. Rounding
    is cleared: on the diagonal and below 0 it becomes 0, and of two directions the lesser counts.

    Attributes: ``distances``, ``masses`` (summing to 1), ``classes`` (the labels; by default
    0, 1, ...) and ``precision`` (the relative rounding of the distances as they were passed).
    """

    def __init__(self, distances: Any, masses: Any, *, classes: Any = None) -> None:
        self._set_masses(masses, classes)
        n = self.n_nodes
        way_out = "Use MetricSpace.from_graph, Samples or a Grid."
        check_size(n * n, MAX_DISTANCES, "distances between nodes", way_out)
        self.distances, self.precision = real_array(distances, "distances")
        if self.distances.shape != (n, n):
            raise ValueError(
                f"distances has shape {self.distances.shape}, but masses, which is "
                f"classes x nodes, has {n} nodes."
            )
        clear_rounding(self.distances)
        check_move_matrix(self.distances, "distances")
        uneven = make_symmetric(self.distances)
        if uneven.any():
            raise ValueError(f"distances must be symmetric, but is not in {first_rows(uneven)}.")
        self.__post_init__()

    def _set_masses(self, masses: Any, classes: Any) -> None:
        self.masses = normalised_masses(masses, "masses")
        if self.masses.ndim != 2:
            raise ValueError(f"masses must be classes x nodes, not of shape {self.masses.shape}.")
        check_size(len(self.masses), MAX_CLASSES, "classes", "masses must be classes x nodes.")
        self.classes = class_labels(classes, len(self.masses))

    @staticmethod
    def from_graph(adjacency: Any, masses: Any, *, classes: Any = None) -> "MetricSpace":
        """Shortest-path distances in an undirected graph, which stays sparse.

        ``adjacency`` is a dense or sparse matrix of edge lengths. Inf means no edge, and so does 0
        unless a sparse matrix stores it, in another format than BSR or DIA. Entries at one place
        add up; of two directions, the shorter counts. A node without a label has no mass.
        The result computes its ``distances`` only if they are asked for.
        """
        from advtv_cvx.model.data.graph import Graph  # a subclass of this one

        return Graph(adjacency, masses, classes=classes)

    def distance_table(self, norm: Norm | None, within: float) -> Floats:
        return self.distances

    def arcs_of_classes(self, norm: Norm | None, radius: float, classes: Bools) -> Lists:
        is_home = self.masses[classes].sum(axis=0) > 0
        return matrix_lists((self.distances <= radius) & is_home[:, None], None)

    def blur(self, eps: float) -> Blur:
        """Distances often come from coordinates, which are about as large as the largest distance.

        Only the nodes that could tie count for that.
        """
        around, miss = self._near(eps, AROUND * eps)
        relative = max(self._typical_precision(), self._precision_of(around))
        could_tie = 4 * relative * FARTHEST * eps
        if could_tie > AROUND * eps:
            miss = self._near(eps, could_tie).miss
        size = 0.0
        if relative:
            largest = self._diameter(np.flatnonzero(miss <= could_tie), FARTHEST * eps)
            size = 4 * relative * max(largest, eps)
        return Blur(max(size, self._shift_error(around, eps)), "distances")

    def _near(self, eps: float, slack: float) -> NearEps:
        is_near = (self.distances >= eps - slack) & (self.distances <= eps + slack)
        chunks = row_chunks(self.n_nodes, self.n_nodes)
        misses = [np.abs(self.distances[rows] - eps).min(axis=1) for rows in chunks]
        return NearEps(self.distances[is_near], np.concatenate(misses))

    def _diameter(self, nodes: Ints, enough: float) -> float:
        """The largest finite distance among the nodes, or ``enough`` if that is less."""
        largest = 0.0
        for chunk in row_chunks(len(nodes), self.n_nodes):
            among = self.distances[nodes[chunk]][:, nodes]
            largest = max(largest, float(among.max(where=np.isfinite(among), initial=0)))
        return min(largest, enough)

    @property
    def _from_first_node(self) -> Floats:
        return self.distances[0]

    def _shift_error(self, around: Floats, eps: float) -> float:
        """Distances between far-off coordinates share their coarse last bit.

        It is rounding, and no step of the data, if only the nearest steps to eps are ever taken.
        """
        error = 4 * grain_of_differences(np.append(self._from_first_node, around))
        is_rounding = self.precision and 4 * error <= AROUND * eps
        return error if is_rounding and np.abs(around - eps).max(initial=0) <= error else 0.0

    @property
    def relative_blur(self) -> float:
        return 4 * self._typical_precision() * TYPICAL_COORDINATE

    @property
    def nearest(self) -> Floats:
        """Each node's least positive distance. In a graph these are edges, and not sums of them."""
        return self.distances.min(axis=1, where=self.distances > 0, initial=np.inf)

    def _typical_precision(self) -> float:
        return max(self._precision_of(self.nearest), self._precision_of(self._from_first_node))

    def _precision_of(self, distances: Floats) -> float:
        finite = distances[np.isfinite(distances)]
        if not len(finite):
            return 0.0
        return float(column_rounding(finite[:, None], np.array([self.precision])).relative[0])

    @property
    def description(self) -> str:
        return f"a metric space of {counted(self.n_nodes, 'node')}"

    def __repr__(self) -> str:
        return f"MetricSpace({self.n_nodes:,} nodes, {len(self.classes)} classes)"
