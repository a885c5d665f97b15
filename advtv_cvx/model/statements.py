"""Frozen statements of the problems: all that a solver or the checker is told."""

from collections.abc import Iterable
from copy import copy
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Floats, FrozenArrays
from advtv_cvx.model.caps import Cap, MaxClassError, MaxCleanError
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.losses import LOSSES, Loss
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.finite import Discretization
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.validation import finite_array, number, require_moderate


@dataclass(frozen=True, eq=False)
class Training:
    """min sum_i w_i ((1 - ratio) loss(f at home) + ratio loss(g_i)), subject to the caps.

    ``ratio`` is tv_weight / eps, and 1 where there is no TV.
    """

    space: SampleSpace | Discretization
    loss: Loss
    tv_weight: float | None
    caps: tuple[Cap, ...]

    @classmethod
    def checked(
        cls,
        space: SampleSpace | Discretization,
        loss: str = "zero_one",
        tv_weight: float | None = None,
        constraints: Iterable[Cap] | Cap = (),
    ) -> "Training":
        if not isinstance(loss, str) or loss not in LOSSES:
            raise ValueError(f"loss must be one of {', '.join(map(repr, LOSSES))}, not {loss!r}.")
        caps = tuple(constraints) if isinstance(constraints, Iterable) else (constraints,)
        for cap in caps:
            if not isinstance(cap, Cap):
                raise TypeError(
                    f"constraints must hold MaxClassError or MaxCleanError, not {cap!r}. "
                    "For others, write the problem with the atoms and use advtv_cvx.solve."
                )
        if loss == "cross_entropy" and (space.has_costs or caps or tv_weight is not None):
            raise ValueError(
                "loss='cross_entropy' takes a Ball, and neither constraints nor a tv_weight: "
                "it is not a clean loss plus a total variation."
            )
        if tv_weight is not None:
            tv_weight = number(tv_weight, "tv_weight")
            if tv_weight or space.has_costs:
                require_tv(space, "tv_weight")
                require_moderate(tv_weight / space.eps, "tv_weight / eps", 1e100)
        statement = cls(space, LOSSES[loss], tv_weight, caps)
        statement.cap_weights  # noqa: B018 - refuses an unknown label now
        return statement

    @property
    def ratio(self) -> float:
        if self.tv_weight is None or not self.space.eps:
            return 1.0
        return self.tv_weight / self.space.eps

    @property
    def unit(self) -> float:
        """The size of value below which a solve aims at an absolute gap."""
        return 1.0

    @property
    def is_zero_one(self) -> bool:
        return self.loss.name == "zero_one"

    @property
    def uses_homes(self) -> bool:
        """Whether f at the data points matters apart from the scores under attack."""
        return self.ratio != 1 or any(isinstance(cap, MaxCleanError) for cap in self.caps)

    @property
    def has_hard_optimum(self) -> bool:
        """Whether Corollary 2.11 applies: a level set of an optimal u is optimal."""
        plain = self.is_zero_one and not self.caps and not self.space.has_costs
        return plain and self.space.n_classes <= 2

    def without_empty_classes(self) -> "Training":
        """Beyond a ratio of 1, answering with a class that has no mass would lower the TV.

        Below it such a class does no harm, and a function on the nodes keeps its column.
        """
        if self.ratio <= 1:
            return self
        space = self.space.without_empty_classes()
        return self if space is self.space else replace(self, space=space)

    def with_classes_exchanged(self) -> "Training":
        """For two classes and no caps: the same problem, with each source in the other class."""
        space = copy(self.space)
        space.sources = replace(space.sources, label=1 - space.sources.label)
        return replace(self, space=space)

    @property
    def limits(self) -> Floats:
        return np.array([cap.limit for cap in self.caps])

    @cached_property
    def cap_weights(self) -> tuple[Floats, Floats]:
        """Each cap's error is clean @ (1 - f at home) + robust @ (1 - g), a row a cap."""
        sources = self.space.sources
        clean, robust = np.zeros((2, len(self.caps), len(sources)))
        labels = self.space.classes.tolist()
        for row, cap in enumerate(self.caps):
            if not isinstance(cap, MaxClassError):
                clean[row] = sources.mass
            elif cap.label in labels:
                members = self.space.members[labels.index(cap.label)]
                robust[row, members] = sources.mass[members] / sources.mass[members].sum()
            elif cap.label not in self.space.data.classes.tolist():  # else it has no mass to lose
                raise ValueError(f"{cap} names no class of the data. The labels are {labels}.")
        return clean, robust

    def weights(self, multipliers: Floats) -> tuple[Floats, Floats]:
        """Each source's weight on its clean and on its robust loss, in the Lagrangian."""
        mass, (clean, robust) = self.space.sources.mass, self.cap_weights
        if not self.caps:
            return (1 - self.ratio) * mass, self.ratio * mass
        return (
            (1 - self.ratio) * mass + multipliers @ clean,
            self.ratio * mass + multipliers @ robust,
        )


@dataclass(frozen=True, eq=False)
class Proximal(FrozenArrays):
    """min volume/2 |u - signal|^2 + tv_weight TV(u).

    ``signal`` is a vector over the nodes or nodes x classes; ``shape`` is the shape it came in.
    """

    space: Discretization
    signal: Floats
    tv_weight: float
    shape: tuple[int, ...]
    leniency: float = 1.0  # a saved problem may have been solved to a larger ``unit``

    @classmethod
    def checked(cls, space: Discretization, signal: Any, tv_weight: float) -> "Proximal":
        require_tv(space, "Denoising")
        values = node_values(signal, space, "signal")
        statement = cls(space, values, number(tv_weight, "tv_weight"), np.shape(signal))
        require_moderate(statement.volume, "The cell volume", 1e100)
        require_moderate(
            float(values.max()) - float(values.min()) or 1, "The range of signal", 1e50
        )
        require_moderate(statement.ratio if tv_weight else 1, "tv_weight / eps", 1e100)
        return statement

    @property
    def volume(self) -> float:
        return self.space.data.cell_volume if isinstance(self.space.data, Grid) else 1.0

    @property
    def ratio(self) -> float:
        return self.tv_weight / self.space.eps

    @cached_property
    def roughness(self) -> float:
        """The objective of the signal itself. Where that is 0, there is nothing to solve."""
        return self.tv_weight * total_variation(self.signal, self.space)

    @cached_property
    def unit(self) -> float:
        """As for ``Training``: the lesser objective of the signal itself and of its mean.

        In small units, any u would be within 1e-6.
        """
        spread = self.volume / 2 * float(np.sum((self.signal - self.signal.mean(axis=0)) ** 2))
        sizes = [size for size in (self.roughness, spread) if size > 0]
        # A signal that is constant but for its last digits has no size of its own.
        noise = self.volume * float(np.sum(ROUNDOFF * self.signal**2))
        return min(1.0, max(self.leniency * min(sizes, default=self.volume), noise))

    def with_moderate_weight(self) -> "Proximal":
        """The same minimiser, under a weight that a solver can handle.

        Once the lightest source alone can carry all that there is to level, more changes nothing.
        """
        load = self.volume * float(np.abs(self.signal - self.signal.mean(axis=0)).sum())
        enough = 2 * load * self.space.eps / float(self.space.sources.mass.min())
        return replace(self, tv_weight=enough) if 0 < enough < self.tv_weight else self


Statement = Training | Proximal


def require_tv(space: Space, what: str) -> None:
    if not space.eps:
        raise ValueError(
            f"{what} needs a Ball with eps > 0, since the nonlocal TV divides by eps; "
            f"the adversary is {space.adversary!r}."
        )


def flat_shape(shape: tuple[int, ...], space: Space, name: str) -> tuple[int, ...]:
    """The shape of a function on the nodes, with a grid's axes flattened into one."""
    n, n_classes = space.n_nodes, space.n_classes
    cells = space.data.shape if isinstance(space.data, Grid) else (n,)
    if shape in ((n, n_classes), (*cells, n_classes)):
        return (n, n_classes)
    if n_classes == 2 and shape in ((n,), cells):
        return (n,)
    vector = f"({n},), the probability of the second class, or " if n_classes == 2 else ""
    raise ValueError(
        f"{name} has shape {shape}, but the space has {n} nodes and {n_classes} classes. "
        f"It must have shape {vector}({n}, {n_classes})."
    )


def node_values(value: Any, space: Space, name: str) -> Floats:
    """A finite function on the nodes: a vector for two classes, or nodes x classes."""
    values = finite_array(value, name)
    return values.reshape(flat_shape(values.shape, space, name))


def total_variation(u: Floats, space: Space) -> float:
    f = by_class(u, top=0)
    return float(np.sum(space.sources.mass * (space.at_home(f) - space.response(f))) / space.eps)


def by_class(u: Floats, top: float = 1.0) -> Floats:
    """A function on the nodes as nodes x classes: a vector u stands for (top - u, u).

    The TV does not depend on ``top``, and 0 loses no digits of a small u.
    """
    return np.array([top - u, u]).T if u.ndim == 1 else u
