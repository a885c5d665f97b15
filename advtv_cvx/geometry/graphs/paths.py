"""Shortest paths in an undirected graph, without a matrix of them all."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays, Ints
from advtv_cvx._limits import MAX_PAIRS, check_running_count
from advtv_cvx.geometry.neighbourhood import Lists

if TYPE_CHECKING:
    from scipy.sparse import csr_array

BATCH_ARCS = 2**20
FEWER_ARCS = "Use a smaller eps or tau, or put mass on fewer nodes."
# An estimate of the arcs tries up to so many origins, one in so many, and follows each up to this
# many times its share of the limit. So it takes an eighth of the time that reaching the limit does.
PROBES, ORIGINS_A_PROBE, PROBE_DEPTH = 256, 32, 4
STANDARD_ERRORS = 3
WIDENING = 1.5  # of a radius that was too short
LEAST_SWEEPS, MOST_SWEEPS, SWEPT_EDGES = 2, 1000, 5_000_000  # for a diameter


@dataclass(frozen=True, eq=False)
class Paths(FrozenArrays):
    """Node v has edges to ``heads[starts[v]:starts[v + 1]]``, in the order of their ``lengths``."""

    starts: Ints
    heads: Ints
    lengths: Floats

    @classmethod
    def of_edges(cls, ends: Ints, lengths: Floats, n_nodes: int) -> "Paths":
        """``ends`` has a row of two nodes for each edge."""
        shortest_first = np.argsort(lengths, kind="stable")
        tails, heads = ends[shortest_first].ravel(), ends[shortest_first, ::-1].ravel()
        slots = Lists.from_pairs(tails, np.arange(len(tails)), (n_nodes, max(len(tails), 1)))
        lengths = np.repeat(lengths[shortest_first], 2)
        return cls(slots.starts, heads[slots.columns].astype(np.int32), lengths[slots.columns])

    @property
    def n_nodes(self) -> int:
        return len(self.starts) - 1

    @property
    def matrix(self) -> "csr_array":
        """For SciPy, which may reorder it, and whose older searches take only 32-bit indices."""
        from scipy.sparse import csr_array

        parts = self.lengths, self.heads, self.starts.astype(np.int32)
        return csr_array(parts, shape=(self.n_nodes, self.n_nodes), copy=True)

    @cached_property
    def part(self) -> Ints:
        """The connected part of each node."""
        from scipy.sparse.csgraph import connected_components

        return connected_components(self.matrix, directed=False)[1]

    @property
    def shortest_edges(self) -> Floats:
        """Each node's least positive length; inf if it has none."""
        positive = np.where(self.lengths > 0, self.lengths, np.inf)
        edges = Lists(self.starts, self.heads, self.n_nodes, positive)
        return edges.minimum(np.zeros(self.n_nodes))

    def batches(
        self, origins: Ints, radius: float, most: float = math.inf
    ) -> Iterator[tuple[slice, Lists]]:
        """Some of the origins at a time, and a row for each: the nodes within ``radius``.

        Their distances are in ``costs``. A row has only the ``most`` nearest.
        """
        from scipy.sparse import csr_array

        from advtv_cvx.geometry.graphs.dijkstra import Labels, search

        edges, labels = (self.starts, self.heads, self.lengths), Labels.blank(self.n_nodes)
        origins, most = np.array(origins, dtype=np.int64), int(min(most, self.n_nodes))
        counts = np.zeros(len(origins), np.int64)
        room = min(most * len(origins), most + BATCH_ARCS)
        nodes, distances, first = np.empty(room, np.int32), np.empty(room), 0
        while first < len(origins):
            found = counts, nodes, distances
            last = search(edges, labels, origins, first, float(radius), most, found)
            starts = np.append(0, np.cumsum(counts[first:last]))
            parts = distances[: starts[-1]], nodes[: starts[-1]], starts
            rows = csr_array(parts, shape=(last - first, self.n_nodes)).sorted_indices()
            columns = rows.indices.astype(np.int32, copy=False)
            yield slice(first, last), Lists(starts, columns, self.n_nodes, rows.data)
            first = last

    def least_count(self, origins: Ints, radius: float) -> int:
        """A number that the arcs very likely exceed, judged from random origins."""
        n_probes = min(PROBES, len(origins) // ORIGINS_A_PROBE)
        if n_probes < ORIGINS_A_PROBE:
            return 0
        probes = np.random.default_rng(0).choice(origins, n_probes, replace=False)
        found = self.batches(probes, radius, PROBE_DEPTH * MAX_PAIRS.count / len(origins))
        counts = np.concatenate([np.diff(rows.starts) for _, rows in found])
        error = STANDARD_ERRORS * counts.std() / math.sqrt(n_probes)
        return int((counts.mean() - error) * len(origins))

    def within(self, origins: Ints, radius: float) -> Lists:
        """A row for each origin: the nodes within ``radius``, with their distances as costs."""
        check_running_count(self.least_count(origins, radius), MAX_PAIRS, "arcs", FEWER_ARCS)
        counts, columns, distances = [np.zeros(1, np.int64)], [self.heads[:0]], [self.lengths[:0]]
        total = 0
        for _, rows in self.batches(origins, radius):
            total += len(rows.columns)
            check_running_count(total, MAX_PAIRS, "arcs", FEWER_ARCS)
            counts.append(np.diff(rows.starts))
            columns.append(rows.columns)
            distances.append(rows.listed_costs)
        starts = np.cumsum(np.concatenate(counts))
        return Lists(starts, np.concatenate(columns), self.n_nodes, np.concatenate(distances))

    def around(self, homes: Ints, radius: float) -> Lists:
        """As ``within``, with a row for every node. Only the sorted ``homes`` reach anything."""
        return self.within(homes, radius).placed_at(homes, self.n_nodes)

    def between(self, first: Ints, second: Ints) -> Floats:
        """The distance of each pair. A search goes little farther than its pairs need."""
        distances = np.full(len(first), np.inf)
        pending = np.flatnonzero(self.part[first] == self.part[second])
        pending, radius = pending[np.argsort(first[pending], kind="stable")], self._typical_length
        while len(pending):
            origins, row = np.unique(first[pending], return_inverse=True)
            for chunk, rows in self.batches(origins, radius):
                at = slice(*np.searchsorted(row, [chunk.start, chunk.stop]))
                distances[pending[at]] = rows.cost(row[at] - chunk.start, second[pending[at]])
            if radius == math.inf:  # what is left has overflowed
                break
            pending, radius = pending[np.isinf(distances[pending])], WIDENING * radius
        return distances

    @cached_property
    def _typical_length(self) -> float:
        lengths = self.shortest_edges
        lengths = lengths[np.isfinite(lengths)]
        return float(np.median(lengths)) if len(lengths) else math.inf

    def from_nearest(self, origins: Ints, radius: float = math.inf) -> Floats:
        """Each node's distance from the nearest of the origins; inf beyond ``radius``."""
        from scipy.sparse.csgraph import dijkstra

        return dijkstra(self.matrix, indices=origins, min_only=True, limit=radius)

    def diameter(self, nodes: Ints, enough: float) -> float:
        """The largest finite distance among the nodes, or ``enough`` if that is less.

        A sweep searches each connected part from the node that may lie farthest out. A large graph
        gets too few sweeps to be sure, but the first already finds at least half of the diameter.
        """
        part = np.unique(self.part[nodes], return_inverse=True)[1]
        largest, farthest_possible = 0.0, np.full(len(nodes), np.inf)
        n_sweeps = SWEPT_EDGES // (self.n_nodes + len(self.heads))
        for _ in range(np.clip(n_sweeps, LEAST_SWEEPS, MOST_SWEEPS)):
            if farthest_possible.max(initial=0) <= largest or largest >= enough:
                break
            order = np.argsort(-farthest_possible, kind="stable")
            leaders = order[np.unique(part[order], return_index=True)[1]]
            distances = self.from_nearest(nodes[leaders], enough)[nodes]
            farthest = np.zeros(len(leaders))
            np.maximum.at(farthest, part, distances)
            largest = max(largest, float(farthest.max()))
            farthest_possible = np.minimum(farthest_possible, distances + farthest[part])
        return min(largest, enough)
