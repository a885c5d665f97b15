"""Where the sources of a graph lie, as far as the radii that a first look can afford."""

import math

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._limits import MAX_PAIRS
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.data.graph import Graph
from advtv_cvx.studies.places import Places, node_sources

# A curve may list this many arcs, or so many for each node with mass, but stays clear of the limit.
ARC_BUDGET, ARCS_A_HOME, MOST_ARCS = 5_000_000, 20, 20_000_000
N_PROBES = 128
JUST_INSIDE = 1 - 1e-9  # at the horizon itself, a hub may bring in every node


class GraphPlaces(Places):
    """Nodes that are farther apart than the ``horizon`` count as that far apart."""

    def __init__(self, data: Graph, ball: Ball) -> None:
        super().__init__(data, *node_sources(data))
        self.paths, self.horizon = data.paths, _horizon(data)
        self._balls: dict[int, Lists] = {}

    def enclosing_radius(self, group: Ints) -> float:
        nodes = self.place[group]
        centres = self._ball(nodes[0]).columns
        return float(np.max([self._distances(node, centres) for node in nodes], axis=0).min())

    def _source_radii(self, queries: Ints, targets: Ints) -> Floats:
        others = self.place[targets]
        return np.array([self._distances(node, others) for node in self.place[queries]])

    def _distances(self, node: int, others: Ints) -> Floats:
        return np.minimum(self._ball(node).cost(np.zeros_like(others), others), self.horizon)

    def _ball(self, node: int) -> Lists:
        if node not in self._balls:
            self._balls[node] = self.paths.within(np.array([node]), JUST_INSIDE * self.horizon)
        return self._balls[node]


def _horizon(graph: Graph) -> float:
    """About the least radius at which the arcs exceed the budget; inf if they never do."""
    n_homes = len(graph.homes)
    budget = min(max(ARC_BUDGET, ARCS_A_HOME * n_homes), MOST_ARCS, MAX_PAIRS.chunk)
    if n_homes * graph.n_nodes <= budget:
        return math.inf
    probes = np.random.default_rng(0).choice(graph.homes, min(N_PROBES, n_homes), replace=False)
    share = budget * len(probes) // n_homes
    # Keep the least distances of all probes, one more than their share of the budget.
    least, horizon = np.empty(0), math.inf
    for probe in probes:
        for _, found in graph.paths.batches(np.array([probe]), horizon, share + 1):
            least = np.append(least, found.listed_costs)
        if len(least) > share:
            least = np.partition(least, share)[: share + 1]
            horizon = float(least[share])
    return horizon or math.inf  # if even the radius 0 is too wide, the first solve says so
