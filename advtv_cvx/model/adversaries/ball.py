"""Free moves within a distance."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.reach.balls import Balls
from advtv_cvx.geometry.rounding import FLOAT64, last_place, precision
from advtv_cvx.geometry.ties import Blur, Radius, Ties, decide_ties
from advtv_cvx.model.adversaries.base import Adversary, Measured, optional_norm
from advtv_cvx.model.adversaries.gain import LinearGain
from advtv_cvx.model.data.base import NodeData
from advtv_cvx.model.validation import number


@dataclass(frozen=True, init=False)
class Ball(Adversary):
    """The attacker moves each point anywhere within distance ``eps``, for free.

    ``norm`` is ``"l1"``, ``"l2"`` (the default) or ``"linf"``, or 1, 2, inf; a ``MetricSpace``
    takes none. A move of exactly ``eps``, up to the rounding of the inputs, is legal when the ball
    is ``closed``.
    """

    eps: float
    norm: Norm | None
    closed: bool
    precision: float  # of the type that eps was passed in

    has_costs = False

    def __init__(self, eps: float, *, norm: str | float | None = None, closed: bool = True) -> None:
        if not isinstance(closed, bool | np.bool_):
            raise TypeError(f"closed must be True or False, not {closed!r}.")
        self._set(eps=number(eps, "eps"), norm=optional_norm(norm), closed=bool(closed))
        self._set(precision=precision(np.asarray(eps).dtype) or FLOAT64)
        if self.eps == 0 and not closed:
            raise ValueError("An open ball with eps = 0 is empty. Use closed=True, or eps > 0.")

    def ties(self, space: Measured) -> Ties:
        if not self.eps:
            return Ties()
        own = Blur(last_place(self.eps, self.precision), "eps")
        of_data = space.blur(self.eps)
        return decide_ties(self.eps, of_data, own, space.margin, is_whole=space.is_whole)

    def readings(self) -> tuple[Self, Self]:
        ball = type(self)
        return ball(self.eps, norm=self.norm, closed=False), ball(self.eps, norm=self.norm)

    def radius(self, ties: Ties, margin: float) -> Radius:
        return Radius.of_ball(self.eps, ties, margin, closed=self.closed)

    def longest_move(self, ties: Ties, margin: float) -> float:
        return self.radius(ties, margin).value

    def on_samples(self, ties: Ties, margin: float) -> Balls:
        # At eps 0 all norms agree, and linf cannot underflow.
        norm = (self.norm or "l2") if self.eps else "linf"
        return Balls(norm, self.radius(ties, margin))

    def on_nodes(self, data: NodeData, ties: Ties, margin: float) -> FiniteNeighbourhood:
        return data.arcs_within(self.norm, self.longest_move(ties, margin))

    def linear_gain(self) -> LinearGain:
        return LinearGain(self.norm or "l2", self.eps)

    def description(self, in_norm: str) -> str:
        limit = "up to" if self.closed else "less than"
        return f"may move each point by {limit} {self.eps:.12g}{in_norm}"

    def record(self) -> dict[str, Any]:
        return {"eps": self.eps, "norm": self.norm, "closed": self.closed}

    def __repr__(self) -> str:
        norm = f", norm={self.norm!r}" if self.norm else ""
        return f"Ball({self.eps!r}{norm}{'' if self.closed else ', closed=False'})"
