"""Finite metric spaces."""

from typing import Any

import numpy as np

from advtv_cvx._arrays import Bools, Floats, row_chunks
from advtv_cvx._limits import MAX_CLASSES, MAX_METRIC_NODES, check_size
from advtv_cvx._text import counted
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.rounding import column_rounding, grain_of_differences
from advtv_cvx.geometry.ties import Blur
from advtv_cvx.model.data.base import NodeData
from advtv_cvx.model.data.frames import as_array
from advtv_cvx.model.data.move_matrices import check_move_matrix, clear_rounding, make_symmetric
from advtv_cvx.model.validation import class_labels, first_rows, normalised_masses, real_array

FARTHEST = 1024  # eps; a larger distance may just stand for "far"
TYPICAL_COORDINATE = 16  # distances, where there is no eps to tell which of them matter
AROUND = 0.01  # of eps: the distances whose rounding matters


class MetricSpace(NodeData):
    """n nodes with an n x n matrix of ``distances``, and ``masses[k]`` for class k.

    A distance may be infinite. The triangle inequality is neither checked nor needed. Rounding
    is cleared: on the diagonal and below 0 it becomes 0, and of two directions the lesser counts.

    Attributes: ``distances``, ``masses`` (summing to 1), ``classes`` (the labels; by default
    0, 1, ...) and ``precision`` (the relative rounding of the distances as they were passed).
    """

    def __init__(self, distances: Any, masses: Any, *, classes: Any = None) -> None:
        self.masses = normalised_masses(masses, "masses")
        if self.masses.ndim != 2:
            raise ValueError(f"masses must be classes x nodes, not of shape {self.masses.shape}.")
        n_classes, n = self.masses.shape
        _check_nodes(n)
        check_size(n_classes, MAX_CLASSES, "classes", "masses must be classes x nodes.")
        self.classes = class_labels(classes, n_classes)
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

    @classmethod
    def from_graph(cls, adjacency: Any, masses: Any, *, classes: Any = None) -> "MetricSpace":
        """Shortest-path distances in an undirected graph.

        ``adjacency`` is a dense or sparse matrix of edge lengths. In a dense one, 0 and inf mean
        no edge.
        """
        from scipy.sparse import csr_array, issparse
        from scipy.sparse.csgraph import shortest_path

        if not issparse(adjacency):
            adjacency = np.atleast_2d(as_array(adjacency, "adjacency"))
        edges = csr_array(adjacency)
        edges.data, rounding = real_array(edges.data, "adjacency")
        if edges.shape[0] != edges.shape[1]:
            raise ValueError(f"adjacency must be square, not of shape {edges.shape}.")
        if not (edges.data >= 0).all():
            raise ValueError("adjacency must hold edge lengths: none negative and none NaN.")
        _check_nodes(edges.shape[0])
        space = cls(shortest_path(edges, directed=False), masses, classes=classes)
        space.precision = rounding
        return space

    def distance_table(self, norm: Norm | None, within: float) -> Floats:
        return self.distances

    def blur(self, eps: float) -> Blur:
        """Distances often come from coordinates, which are about as large as the largest distance.

        Only the nodes that could tie count for that.
        """
        around = self.distances[self._is_within(AROUND * eps, eps)]
        relative = max(self._typical_precision(), self._precision_of(around))
        nodes = np.flatnonzero(self._is_within(4 * relative * FARTHEST * eps, eps).any(axis=1))
        largest = eps
        for chunk in row_chunks(len(nodes), self.n_nodes):
            among = self.distances[nodes[chunk]][:, nodes]
            largest = max(largest, float(among.max(where=np.isfinite(among), initial=0)))
        size = 4 * relative * min(largest, FARTHEST * eps)
        return Blur(max(size, self._shift_error(around, eps)), "distances")

    def _shift_error(self, around: Floats, eps: float) -> float:
        """Distances between far-off coordinates share their coarse last bit.

        It is rounding, and no step of the data, if only the nearest steps to eps are ever taken.
        """
        error = 4 * grain_of_differences(np.append(self.distances[0], around))
        is_rounding = self.precision and 4 * error <= AROUND * eps
        return error if is_rounding and np.abs(around - eps).max(initial=0) <= error else 0.0

    @property
    def relative_blur(self) -> float:
        return 4 * self._typical_precision() * TYPICAL_COORDINATE

    @property
    def nearest(self) -> Floats:
        """Each node's least positive distance. In a graph these are edges, and not sums of them."""
        return self.distances.min(axis=1, where=self.distances > 0, initial=np.inf)

    def _is_within(self, slack: float, eps: float) -> Bools:
        return (self.distances >= eps - slack) & (self.distances <= eps + slack)

    def _typical_precision(self) -> float:
        return max(self._precision_of(self.nearest), self._precision_of(self.distances[0]))

    def _precision_of(self, distances: Floats) -> float:
        finite = distances[np.isfinite(distances)]
        if not len(finite):
            return 0.0
        return float(column_rounding(finite[:, None], np.array([self.precision])).relative[0])

    @property
    def description(self) -> str:
        return f"a metric space of {counted(self.n_nodes, 'node')}"

    def __repr__(self) -> str:
        return f"MetricSpace({len(self.distances):,} nodes, {len(self.classes)} classes)"


def _check_nodes(count: int) -> None:
    check_size(count, MAX_METRIC_NODES, "nodes of a metric space", "Use Samples or a Grid.")
