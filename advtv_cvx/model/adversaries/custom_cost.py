"""Costs that the user gives, as a matrix or as a function of distance."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays, frozen
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.ties import EARLIER_ARITHMETIC, TOO_COARSE, Ties
from advtv_cvx.model.adversaries.base import Adversary, optional_norm
from advtv_cvx.model.adversaries.cost_jumps import meant_distances
from advtv_cvx.model.data.base import NodeData, matrix_lists
from advtv_cvx.model.data.move_matrices import check_move_matrix, clear_rounding
from advtv_cvx.model.validation import real_array


@dataclass(frozen=True, eq=False)
class CostTable(FrozenArrays):
    """A function of distance by its values, which unlike a function can be pickled and saved."""

    distances: Floats  # in increasing order
    costs: Floats

    def __call__(self, distances: Floats) -> Floats:
        # The nearest entry, as another machine may round a distance differently.
        between = self.distances[:-1] + np.diff(self.distances) / 2
        at = np.searchsorted(between, distances)
        exact = np.minimum(np.searchsorted(self.distances, distances), len(self.costs) - 1)
        return self.costs[np.where(self.distances[exact] == distances, exact, at)]


@dataclass(frozen=True, init=False, eq=False)
class CustomCost(Adversary):
    """On a grid or a metric space, the attacker pays what ``cost`` says a unit of mass.

    ``cost`` is a nodes x nodes matrix, from row to column, or a function of distance (in ``norm``,
    on a grid). Costs are non-negative, staying put costs 0, and inf forbids a move. A distance
    within rounding of a jump of the function counts as lying on it.
    """

    cost: Floats | Callable[[Any], Any]
    norm: Norm | None

    def __init__(self, cost: Any, *, norm: str | float | None = None) -> None:
        if not callable(cost):
            cost = real_array(cost, "cost")[0]
            if cost.ndim != 2 or cost.shape[0] != cost.shape[1]:
                raise ValueError("cost must be a square matrix, or a function of distance.")
            clear_rounding(cost)
            check_move_matrix(frozen(cost), "cost")
        self._set(cost=cost, norm=optional_norm(norm))

    def on_nodes(self, data: NodeData, ties: Ties, margin: float) -> FiniteNeighbourhood:
        if not callable(self.cost):
            return matrix_lists(np.isfinite(self.cost), self.cost)
        costs = self.price(data.distance_table(self.norm, math.inf))
        return data.neighbourhood(np.isfinite(costs), costs)

    def fitted_to(self, data: NodeData) -> Self:
        """A function is replaced by its values at the data's distances."""
        if callable(self.cost):
            slack = min(data.relative_blur, TOO_COARSE) + EARLIER_ARITHMETIC
            return self._tabulated(data.distance_table(self.norm, math.inf), slack)
        if len(self.cost) != data.n_nodes:
            raise ValueError(
                f"cost has shape {self.cost.shape}, but there are {data.n_nodes} nodes."
            )
        return self

    def _tabulated(self, distances: Floats, slack: float) -> Self:
        points = meant = np.unique(distances[np.isfinite(distances)])
        if not isinstance(self.cost, CostTable):  # whose ties are decided already
            with suppress(LookupError, ValueError):  # a table knows only the very distances
                meant = meant_distances(self._evaluate, points, slack * points)
        costs = self._evaluate(meant)
        if not (costs >= 0).all():
            at = points[~(costs >= 0)][0]
            raise ValueError(f"cost must be non-negative, but is not at distance {at:g}.")
        if costs[0] != 0:
            raise ValueError(f"cost must be 0 at distance 0, not {costs[0]:g}.")
        return type(self)(CostTable(points, costs), norm=self.norm)

    def _evaluate(self, distances: Floats) -> Floats:
        assert callable(self.cost)
        try:
            values = np.broadcast_to(self.cost(distances.copy()), distances.shape)
        except (TypeError, ValueError):  # a function of one number at a time
            values = np.array([self.cost(distance) for distance in distances.tolist()])
        return real_array(values, "The value of cost")[0]

    def price(self, distances: Floats) -> Floats:
        """The cost of moving a unit of mass over each distance."""
        assert callable(self.cost)
        return np.where(np.isfinite(distances), self.cost(distances), np.inf)

    def description(self, in_norm: str) -> str:
        return "pays a custom cost for a move"
