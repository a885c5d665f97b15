"""Any move, at a power of its length."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.charts.base import Chart
from advtv_cvx.geometry.charts.plain import PlainChart
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.reach.base import Reach
from advtv_cvx.geometry.reach.paid import PaidMoves
from advtv_cvx.geometry.reach.power_cost import PowerCost
from advtv_cvx.geometry.reach.squared_cost import SquaredCost
from advtv_cvx.geometry.ties import Ties
from advtv_cvx.model.adversaries.base import Adversary, optional_norm
from advtv_cvx.model.adversaries.gain import PaidGain
from advtv_cvx.model.adversaries.naming import column_name
from advtv_cvx.model.data.base import Data, NodeData
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.validation import number, require_moderate

DEFAULT_POWER = 2
LARGEST_TAU = 1e290
LARGEST_POWER = 1e12  # on samples. Beyond it, the rounding of a distance decides its cost.


@dataclass(frozen=True, init=False)
class TransportCost(Adversary):
    """The attacker moves each point anywhere, and pays distance^power / tau a unit of mass.

    Grids and metric spaces take any power and norm. ``Samples`` of two classes take any power from
    1 in any norm, and those of more classes the squared l2 cost.
    """

    tau: float
    power: float
    norm: Norm | None

    def __init__(self, tau: float, *, power: float = 2, norm: str | float | None = None) -> None:
        self._set(tau=number(tau, "tau", positive=True), norm=optional_norm(norm))
        self._set(power=number(power, "power", positive=True))
        require_moderate(self.tau, "tau", LARGEST_TAU)

    def price(self, distances: Floats) -> Floats:
        """The cost of moving a unit of mass over each distance."""
        with np.errstate(over="ignore"):
            return distances**self.power / self.tau

    def on_samples(
        self, data: Samples, label: Ints, ties: Ties, margin: float
    ) -> tuple[Chart, Reach]:
        if self.power < 1:
            return super().on_samples(data, label, ties, margin)
        reach, extent = self._reach(margin), float(data.extent.max())
        name = column_name(data, int(data.extent.argmax()))
        reach.require_computable(extent, f"column {name!r} of X")
        chart = PlainChart.for_length(reach.size, extent, reach.norm)
        return chart, reach.scaled(chart.scale)

    def _reach(self, margin: float) -> PaidMoves:
        norm = self.norm or "l2"
        if self.power > LARGEST_POWER:
            raise ValueError(
                f"On Samples, power is at most {LARGEST_POWER:g}, not {self.power:g}. "
                "So steep a cost is a Ball of radius 1."
            )
        if self.power == 2 and norm == "l2":
            return SquaredCost.of(self.tau, margin)
        return PowerCost.of(self.tau, self.power, norm, margin)

    def on_nodes(self, data: NodeData, ties: Ties, margin: float) -> FiniteNeighbourhood:
        return data.priced_arcs(self.norm, self)

    def linear_gain(self, data: Data, ties: Ties | None = None) -> PaidGain:
        p = self.power
        if p <= 1:
            raise ValueError(
                f"On samples, Linear needs a cost with a power above 1, not {p:g}. At power 1 the "
                "attacker gains nothing while the dual norm of w is at most 1 / tau, and without "
                "limit beyond: state that as a constraint, and use Ball(0)."
            )
        # The best move has the length r at which p r^(p - 1) / tau = |w|.
        # With all of tau inside the power, a solver's cone holds numbers of the gain's size.
        stretch = (self.tau / p) ** (1 / p)
        return PaidGain(self.norm or "l2", (p - 1) / p, stretch, p / (p - 1))

    def description(self, in_norm: str) -> str:
        return f"pays distance^{self.power:g} / {self.tau:.12g}{in_norm} for a move"

    def record(self) -> dict[str, Any]:
        return {"tau": self.tau, "norm": self.norm, "power": self.power}
