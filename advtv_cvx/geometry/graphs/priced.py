"""Moves along a graph at a rising cost. Every path is an arc, but few of them ever matter."""

from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.graphs.paths import Paths
from advtv_cvx.geometry.neighbourhood import Lists, PowerCost

SPARE_COST = 1.25  # so that keys which are a little wider need no new search
SPARE_LENGTH = 1 + 1e-9  # covers the rounding of a root


class PricedPaths:
    """The arcs from ``homes`` to all of their connected parts.

    A move that costs more than the range of the keys is worse than staying, so a minimum needs
    only the cheaper ones. For a classifier that range is 1.
    """

    has_costs = True

    def __init__(self, paths: Paths, homes: Ints, rule: PowerCost) -> None:
        self.paths, self.homes, self.rule = paths, homes, rule
        self._listed = self._search(1.0)

    def up_to(self, cost: float) -> Lists:
        """At least the arcs that cost no more than this."""
        covered, arcs = self._listed
        if cost > covered:
            covered, arcs = self._listed = self._search(cost)
        return arcs

    def _search(self, cost: float) -> tuple[float, Lists]:
        covered = SPARE_COST * cost
        with np.errstate(over="ignore"):
            radius = SPARE_LENGTH * np.power(covered * self.rule.tau, 1 / self.rule.power)
        return covered, self._priced(self.paths.around(self.homes, radius))

    def _priced(self, found: Lists) -> Lists:
        costs = self.rule.price(found.listed_costs)
        return Lists(found.starts, found.columns, found.n_columns, costs).only(np.isfinite(costs))

    def minimum(self, keys: Floats) -> Floats:
        return self.up_to(float(np.ptp(keys))).minimum(keys)

    def argmin(self, keys: Floats, below: Floats | None = None) -> tuple[Floats, Ints]:
        return self.up_to(float(np.ptp(keys))).argmin(keys)

    def lists(self, rows: Ints) -> Lists:
        return self._priced(self.paths.within(rows, np.inf))

    @property
    def transposed(self) -> Lists:
        """Only the arcs by which a score of up to 1 can demand something of a node."""
        return self.up_to(1.0).transposed

    def count(self, rows: Ints) -> float:
        part = self.paths.part
        return float(np.bincount(part)[part[rows]].sum())

    def cost(self, rows: Ints, columns: Ints) -> Floats:
        costs = self.up_to(1.0).cost(rows, columns)
        far = np.flatnonzero(np.isinf(costs))
        if len(far):
            costs[far] = self.rule.price(self.paths.between(rows[far], columns[far]))
        return costs

    @property
    def contents(self) -> tuple[Any, ...]:
        paths = self.paths
        return paths.starts, paths.heads, paths.lengths, self.rule.tau, self.rule.power
