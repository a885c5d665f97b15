"""What the attacker may do, and what it pays."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays, frozen
from advtv_cvx.geometry.norms import Norm, parse_norm
from advtv_cvx.geometry.rounding import FLOAT64, last_place, precision
from advtv_cvx.geometry.ties import Blur
from advtv_cvx.model.cost_jumps import meant_distances
from advtv_cvx.model.data.metric_space import check_move_matrix
from advtv_cvx.model.data.move_matrices import clear_rounding
from advtv_cvx.model.validation import number, real_array, require_moderate


def _set(instance: object, **fields: object) -> None:
    vars(instance).update(fields)


def _optional_norm(norm: object) -> Norm | None:
    return None if norm is None else parse_norm(norm)


@dataclass(frozen=True, init=False)
class Ball:
    """The attacker moves each point anywhere within distance ``eps``, for free.

    ``norm`` is ``"l1"``, ``"l2"`` (the default) or ``"linf"``, or 1, 2, inf; a ``MetricSpace``
    takes none. A move of exactly ``eps``, up to the rounding of the inputs, is legal when the ball
    is ``closed``.
    """

    eps: float
    norm: Norm | None
    closed: bool
    precision: float  # of the type that eps was passed in

    def __init__(self, eps: float, *, norm: str | float | None = None, closed: bool = True) -> None:
        if not isinstance(closed, bool | np.bool_):
            raise TypeError(f"closed must be True or False, not {closed!r}.")
        _set(self, eps=number(eps, "eps"), norm=_optional_norm(norm))
        _set(self, closed=bool(closed), precision=precision(np.asarray(eps).dtype) or FLOAT64)
        if self.eps == 0 and not closed:
            raise ValueError("An open ball with eps = 0 is empty. Use closed=True, or eps > 0.")

    @property
    def blur(self) -> Blur:
        """How well eps itself is known."""
        return Blur(last_place(self.eps, self.precision), "eps")

    def __repr__(self) -> str:
        norm = f", norm={self.norm!r}" if self.norm else ""
        return f"Ball({self.eps!r}{norm}{'' if self.closed else ', closed=False'})"


@dataclass(frozen=True, init=False)
class TransportCost:
    """The attacker moves each point anywhere, and pays distance^power / tau a unit of mass.

    ``Samples`` take the squared l2 cost; grids and metric spaces take any power and norm.
    """

    tau: float
    power: float
    norm: Norm | None

    def __init__(self, tau: float, *, power: float = 2, norm: str | float | None = None) -> None:
        _set(self, tau=number(tau, "tau", positive=True), norm=_optional_norm(norm))
        _set(self, power=number(power, "power", positive=True))
        require_moderate(self.tau, "tau", 1e290)

    def price(self, distances: Floats) -> Floats:
        """The cost of moving a unit of mass over each distance."""
        with np.errstate(over="ignore"):
            return distances**self.power / self.tau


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
class CustomCost:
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
        _set(self, cost=cost, norm=_optional_norm(norm))

    def tabulated(self, distances: Floats, slack: float) -> "CustomCost":
        """The same cost, with its function replaced by its values at these distances.

        ``slack`` is how far rounding may have moved a distance, relative to it.
        """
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
        return CustomCost(CostTable(points, costs), norm=self.norm)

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


Adversary = Ball | TransportCost | CustomCost
