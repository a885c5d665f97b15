"""The statement of denoising."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Floats
from advtv_cvx._phrases import Argument, Phrase
from advtv_cvx.model.functions import node_values, require_tv, total_variation
from advtv_cvx.model.losses.zero_one import ZeroOne
from advtv_cvx.model.spaces.finite import Discretization
from advtv_cvx.model.statements.base import Fidelity, Rescaling, Statement
from advtv_cvx.model.validation import LARGEST_FACTOR, number, require_moderate

LARGEST_RANGE = 1e50  # of a signal, whose square is multiplied by a factor


@dataclass(frozen=True, eq=False)
class Proximal(Statement):
    """min volume/2 |u - signal|^2 + tv_weight TV(u).

    ``signal`` is a vector over the nodes or nodes x classes; ``shape`` is the shape it came in.
    """

    space: Discretization
    signal: Floats
    tv_weight: float
    shape: tuple[int, ...]
    leniency: float = 1.0  # a saved problem may have been solved to a larger ``unit``

    loss = ZeroOne()  # eps TV is the error under attack, less the clean error
    caps = ()

    @classmethod
    def checked(cls, space: Discretization, signal: Any, tv_weight: float) -> "Proximal":
        require_tv(space, "Denoising")
        values = node_values(signal, space, "signal")
        statement = cls(space, values, number(tv_weight, "tv_weight"), np.shape(signal))
        require_moderate(statement.volume, "The cell volume", LARGEST_FACTOR)
        span = float(values.max()) - float(values.min())
        require_moderate(span or 1, "The range of signal", LARGEST_RANGE)
        require_moderate(
            statement.ratio if tv_weight else 1,
            Phrase(Argument("tv_weight"), " / eps"),
            LARGEST_FACTOR,
        )
        return statement

    @property
    def volume(self) -> float:
        return self.space.data.cell_volume

    @property
    def ratio(self) -> float:
        return self.tv_weight / self.space.eps

    @property
    def clean_ratio(self) -> float:
        return -self.ratio

    @property
    def u_shape(self) -> tuple[int, ...]:
        return self.signal.shape

    @property
    def objective_name(self) -> str:
        return f"denoising objective (tv_weight {self.tv_weight:g})"

    @property
    def fidelity(self) -> Fidelity:
        return Fidelity(self.volume, self.signal)

    @property
    def price_unit(self) -> float:
        return self.ratio or 1.0

    @property
    def mean(self) -> Floats:
        """The constant function that is closest to the signal."""
        return np.broadcast_to(self.signal.mean(axis=0), self.signal.shape)

    @cached_property
    def roughness(self) -> float:
        """The objective of the signal itself."""
        return self.tv_weight * total_variation(self.signal, self.space)

    @property
    def is_trivial(self) -> bool:
        return not self.roughness

    @cached_property
    def unit(self) -> float:
        """The lesser objective of the signal and of its mean. In small units, 1 would pass all."""
        spread = self.volume / 2 * float(np.sum((self.signal - self.mean) ** 2))
        sizes = [size for size in (self.roughness, spread) if size > 0]
        # A signal that is constant but for its last digits has no size of its own.
        noise = self.volume * float(np.sum(ROUNDOFF * self.signal**2))
        return min(1.0, max(self.leniency * min(sizes, default=self.volume), noise))

    def conditioned(self) -> tuple[Self, Rescaling]:
        """A signal in [0, 1], and no larger a weight than it takes to level it."""
        # Once the lightest source alone can carry all that there is to level, more changes nothing.
        load = self.volume * float(np.abs(self.signal - self.mean).sum())
        enough = 2 * load * self.space.eps / float(self.space.sources.mass.min())
        weight = min(self.tv_weight, enough) or self.tv_weight
        origin, span = float(self.signal.min()), float(np.ptp(self.signal)) or 1.0
        statement = replace(self, signal=(self.signal - origin) / span, tv_weight=weight / span)
        return statement, Rescaling(origin, span, span**2, weight / self.tv_weight if weight else 1)
