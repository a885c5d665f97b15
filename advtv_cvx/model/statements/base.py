"""The form that all statements share."""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays, frozen
from advtv_cvx.model.caps import Cap
from advtv_cvx.model.losses.base import Loss
from advtv_cvx.model.spaces.base import Space


class Fidelity(NamedTuple):
    """The term volume/2 |u - signal|^2."""

    volume: float
    signal: Floats


class Rescaling(NamedTuple):
    """How the answer to a better conditioned statement carries back."""

    origin: float | Floats = 0.0
    unit: float = 1.0  # u = origin + unit * its u
    value: float = 1.0  # a factor on its objective
    share: float = 1.0  # and on the shares of its walk that leave home


class Statement(FrozenArrays, ABC):
    """Minimise, over a function u on the nodes and subject to the caps,

        sum_i w_i (clean_ratio loss(f at home) + ratio loss(g_i)),

    plus the ``fidelity`` where there is one. Where there is none, f is a classifier.
    """

    space: Space
    loss: Loss
    tv_weight: float | None
    caps: tuple[Cap, ...]

    @property
    @abstractmethod
    def ratio(self) -> float:
        """tv_weight / eps, and 1 where there is no TV."""

    @property
    @abstractmethod
    def clean_ratio(self) -> float: ...

    @property
    @abstractmethod
    def u_shape(self) -> tuple[int, ...]:
        """A vector over the nodes, or nodes x classes."""

    @property
    @abstractmethod
    def objective_name(self) -> str:
        """What the value is, in words."""

    @property
    def fidelity(self) -> Fidelity | None:
        return None

    @property
    def unit(self) -> float:
        """The size of value below which ``tol`` is absolute."""
        return 1.0

    @property
    def price_unit(self) -> float:
        """About what a unit of mass weighs on its score. Solvers do best with that at 1."""
        return 1.0

    @property
    def ceiling(self) -> float:
        """No function within the caps has a larger objective."""
        return float("inf")

    @property
    def is_trivial(self) -> bool:
        """Whether a function that needs no search is optimal."""
        return False

    @property
    def is_error_rate(self) -> bool:
        """Whether the value is a share of the data."""
        return False

    @property
    def uses_homes(self) -> bool:
        """Whether f at the data points matters apart from the scores under attack."""
        return self.clean_ratio != 0 or any(not cap.is_under_attack for cap in self.caps)

    @property
    def needs_nodes(self) -> bool:
        """Whether an answer needs f at the nodes, beside any scores."""
        return self.uses_homes or self.space.conflicts is None

    def on(self, space: Space) -> Self:
        """The same statement on another space with the same sources."""
        return replace(self, space=space)  # type: ignore[type-var]

    def conditioned(self) -> tuple[Self, Rescaling]:
        """A statement with the same minimiser, in units that suit a solver."""
        return self, Rescaling()

    @property
    def limits(self) -> Floats:
        return np.array([cap.limit for cap in self.caps])

    @cached_property
    def cap_weights(self) -> tuple[Floats, Floats]:
        """Each cap's error is clean @ (1 - f at home) + robust @ (1 - g), a row a cap."""
        clean, robust = np.zeros((2, len(self.caps), len(self.space.sources)))
        for row, cap in enumerate(self.caps):
            (robust if cap.is_under_attack else clean)[row] = cap.weights(self.space)
        return frozen(clean), frozen(robust)

    def weights(self, multipliers: Floats) -> tuple[Floats, Floats]:
        """Each source's weight on its clean and on its robust loss, in the Lagrangian."""
        mass = self.space.sources.mass
        clean, robust = self.clean_ratio * mass, self.ratio * mass
        if not self.caps:
            return clean, robust
        return clean + multipliers @ self.cap_weights[0], robust + multipliers @ self.cap_weights[1]
