"""Metric spaces whose distances are the shortest paths of a sparse graph."""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints, frozen
from advtv_cvx._limits import MAX_DISTANCES, check_size
from advtv_cvx.geometry.graphs.paths import Paths
from advtv_cvx.geometry.graphs.priced import PricedPaths
from advtv_cvx.geometry.neighbourhood import Lists, PowerCost
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.model.data.base import matrix_lists
from advtv_cvx.model.data.metric_space import MetricSpace, NearEps
from advtv_cvx.model.data.move_matrices import make_symmetric
from advtv_cvx.model.validation import real_array

if TYPE_CHECKING:
    from scipy.sparse import coo_array

FULLY_SURVEYED_ARCS = 30_000_000  # fixed, since the ties must not depend on the machine
SURVEYED_ARCS = 2_000_000  # enough for a look at how the distances near eps were rounded
PADDED_FORMATS = ("bsr", "dia")  # they store zeros to fill their blocks or diagonals
NO_MATRIX = "A Ball and a TransportCost need no matrix of distances."


class Graph(MetricSpace):
    """What ``MetricSpace.from_graph`` returns. Paths are searched only as far as they are needed.

    Edge e joins the nodes ``ends[e]``, and has the length ``lengths[e]``.
    """

    def __init__(self, adjacency: Any, masses: Any, *, classes: Any = None) -> None:
        self._set_masses(masses, classes)
        self.ends, self.lengths, self.precision = _read_edges(adjacency, self.n_nodes)
        self.__post_init__()

    @property
    def homes(self) -> Ints:
        """The nodes with mass. No others have arcs."""
        return np.flatnonzero(self.masses.any(axis=0))

    @cached_property
    def paths(self) -> Paths:
        return Paths.of_edges(self.ends, self.lengths, self.n_nodes)

    @cached_property
    def distances(self) -> Floats:  # type: ignore[override]
        """The nodes x nodes matrix, which is computed when it is first asked for."""
        from scipy.sparse.csgraph import shortest_path

        check_size(self.n_nodes**2, MAX_DISTANCES, "distances between nodes", NO_MATRIX)
        distances = shortest_path(self.paths.matrix, directed=False)
        make_symmetric(distances)
        return frozen(distances)

    def __getstate__(self) -> dict[str, Any]:
        """Leave out what the edges determine."""
        caches = {"paths", "distances", "_from_first_node"}
        return {name: value for name, value in vars(self).items() if name not in caches}

    def arcs_within(self, norm: Norm | None, radius: float) -> Lists:
        return self.arcs_of_classes(norm, radius, self.has_mass)

    def arcs_of_classes(self, norm: Norm | None, radius: float, classes: Bools) -> Lists:
        homes = np.flatnonzero(self.masses[classes].any(axis=0))
        return replace(self.paths.around(homes, radius), costs=None)

    def priced_arcs(self, norm: Norm | None, rule: PowerCost) -> PricedPaths:
        return PricedPaths(self.paths, self.homes, rule)

    def distance_table(self, norm: Norm | None, within: float) -> Floats:
        """Homes x nodes, for a cost that may do anything at any distance."""
        shape = len(self.homes), self.n_nodes
        what = "distances from nodes with mass"
        check_size(shape[0] * shape[1], MAX_DISTANCES, what, NO_MATRIX)
        table = np.full(shape, np.inf)
        for chunk, found in self.paths.batches(self.homes, within):
            table[chunk][found.rows, found.columns] = found.costs
        return table

    def neighbourhood(self, inside: Bools, costs: Floats | None) -> Lists:
        return matrix_lists(inside, costs).placed_at(self.homes, self.n_nodes)

    @property
    def nearest(self) -> Floats:
        return self.paths.shortest_edges

    @cached_property
    def _from_first_node(self) -> Floats:
        return self.paths.from_nearest(np.zeros(1, np.int32))

    def _near(self, eps: float, slack: float) -> NearEps:
        around, miss = [], np.full(self.n_nodes, np.inf)
        for origins, found in self._survey(eps + slack):
            near = found.only(found.listed_costs >= eps - slack)
            around.append(near.listed_costs)
            for nodes in (origins[near.rows], near.columns):
                np.minimum.at(miss, nodes, np.abs(near.listed_costs - eps))
        return NearEps(np.concatenate(around), miss)

    def _survey(self, radius: float) -> Iterator[tuple[Ints, Lists]]:
        """The balls around all homes, and around as many random other nodes as is cheap.

        It looks a little past eps, so too many arcs are no reason to refuse yet.
        """
        homes, others = self.homes, np.flatnonzero(~self.masses.any(axis=0))
        rng = np.random.default_rng(0)
        if self.paths.least_count(homes, radius) > FULLY_SURVEYED_ARCS:
            yield from self._balls(rng.permutation(homes), radius, SURVEYED_ARCS)
        else:
            yield from self._balls(homes, radius, FULLY_SURVEYED_ARCS)
        yield from self._balls(rng.permutation(others), radius, SURVEYED_ARCS)

    def _balls(self, origins: Ints, radius: float, budget: int) -> Iterator[tuple[Ints, Lists]]:
        for chunk, found in self.paths.batches(origins, radius):
            yield origins[chunk], found
            budget -= len(found.columns)
            if budget < 0:
                return

    def _diameter(self, nodes: Ints, enough: float) -> float:
        return self.paths.diameter(nodes, enough)


def _read_edges(adjacency: Any, n_nodes: int) -> tuple[Ints, Floats, float]:
    """The ends and the lengths of the edges, and the precision that the lengths came in."""
    from scipy.sparse import issparse

    if issparse(adjacency):
        _require_shape(adjacency.shape, n_nodes)
        entries = _stored_entries(adjacency)
        first, second = entries.row, entries.col
        lengths, precision = real_array(entries.data, "adjacency")
    else:
        matrix, precision = real_array(adjacency, "adjacency")
        matrix = np.atleast_2d(matrix)
        _require_shape(matrix.shape, n_nodes)
        first, second = np.nonzero(matrix)
        lengths = matrix[first, second]
    if not (lengths >= 0).all():
        raise ValueError("adjacency must hold edge lengths: none negative and none NaN.")
    is_edge = np.isfinite(lengths) & (first != second)
    edges = _shortest_of_each_pair(first[is_edge], second[is_edge], lengths[is_edge], n_nodes)
    return *edges, precision


def _require_shape(shape: tuple[int, ...], n_nodes: int) -> None:
    if len(shape) != 2 or shape[0] != shape[1]:
        raise ValueError(f"adjacency must be square, not of shape {shape}.")
    if shape[0] != n_nodes:
        raise ValueError(
            f"adjacency has shape {shape}, but masses, which is classes x nodes, has "
            f"{n_nodes} nodes."
        )


def _stored_entries(adjacency: Any) -> "coo_array":
    """A sparse matrix without its padding. As in SciPy, entries at the same place add up."""
    from scipy.sparse import csr_array

    matrix = csr_array(adjacency, copy=True)
    matrix.sum_duplicates()
    if adjacency.format in PADDED_FORMATS:
        matrix.eliminate_zeros()
    return matrix.tocoo()


def _shortest_of_each_pair(
    first: Ints, second: Ints, lengths: Floats, n_nodes: int
) -> tuple[Ints, Floats]:
    """One edge for each pair of nodes, in a fixed order, so that equal graphs are equal arrays."""
    codes = np.minimum(first, second).astype(np.int64) * n_nodes + np.maximum(first, second)
    pairs, pair = np.unique(codes, return_inverse=True)
    shortest = np.full(len(pairs), np.inf)
    np.minimum.at(shortest, pair, lengths)
    return np.column_stack(np.divmod(pairs, n_nodes)).astype(np.int32), shortest
