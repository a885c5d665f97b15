"""The statement of denoising."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Floats
from advtv_cvx._phrases import Argument, Phrase
from advtv_cvx.model.functions import require_tv, total_variation, with_own_space
from advtv_cvx.model.losses.zero_one import ZeroOne
from advtv_cvx.model.spaces.finite import Discretization
from advtv_cvx.model.statements.base import Fidelity, Rescaling, Statement
from advtv_cvx.model.validation import LARGEST_FACTOR, number, require_moderate

LARGEST_RANGE = 1e50  # of a signal, whose square is multiplied by a factor


@dataclass(frozen=True, eq=False)
class Proximal(Statement):
    """min volume/2 |u - signal|^2 + tv_weight TV(u).

    ``signal`` is a vector over the nodes or nodes x classes; ``shape`` is the shape it came in.
    A colour image is a vector too, over the nodes of a space with channels.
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
        values, space = with_own_space(signal, space, "signal")
        statement = cls(space, values, number(tv_weight, "tv_weight"), np.shape(signal))
        require_moderate(statement.volume, "The cell volume", LARGEST_FACTOR)
        inside = statement.within_domain(values)
        span = float(inside.max()) - float(inside.min())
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

    def within_domain(self, u: Floats) -> Floats:
        """A row for each place of the domain, and a column for each channel or class."""
        domain = self.space.node_domain
        rows = self._by_place(u)
        return rows if domain is None else rows[domain]

    def filled(self, inside: Floats, outside: Floats) -> Floats:
        """The function that is ``outside``, except for the given rows ``within_domain``."""
        domain = self.space.node_domain
        rows = self._by_place(outside).copy()
        rows[slice(None) if domain is None else domain] = inside
        return rows.reshape(self.signal.shape)

    def _by_place(self, u: Floats) -> Floats:
        return u.reshape(len(u) // self.space.n_channels, -1)

    @property
    def mean(self) -> Floats:
        """The closest function to the signal that is constant on the domain, in each channel."""
        return self.filled(self.within_domain(self.signal).mean(axis=0), self.signal)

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
        noise = self.volume * float(np.sum(ROUNDOFF * self.within_domain(self.signal) ** 2))
        return min(1.0, max(self.leniency * min(sizes, default=self.volume), noise))

    def conditioned(self) -> tuple[Self, Rescaling]:
        """A signal in [0, 1], and no larger a weight than it takes to level it."""
        # Once the lightest source alone can carry all that there is to level, more changes nothing.
        load = self.volume * float(np.abs(self.signal - self.mean).sum())
        enough = 2 * load * self.space.eps / float(self.space.sources.mass.min())
        weight = min(self.tv_weight, enough) or self.tv_weight
        inside = self.within_domain(self.signal)
        origin = self.filled(inside.min(axis=0), self.signal)
        span = float(np.ptp(inside, axis=0).max()) or 1.0
        statement = replace(self, signal=(self.signal - origin) / span, tv_weight=weight / span)
        return statement, Rescaling(origin, span, span**2, weight / self.tv_weight if weight else 1)
