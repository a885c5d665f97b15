"""Any move, at a power of its length in any norm. It takes two classes and a power of at least 1.

The two moves of a pair are together no shorter than its distance, and the power is convex. So the
pair meets most cheaply at its midpoint.
"""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.geometry.norms import Norm, lengths
from advtv_cvx.geometry.reach.base import Reach
from advtv_cvx.geometry.reach.paid import COST_ROUNDING, PaidMoves
from advtv_cvx.geometry.ties import Radius

ONLY_TWO_CLASSES = (
    "With three or more classes, Samples take a TransportCost only with power=2 and the l2 norm. "
    "For other costs, keep two classes, or use a Grid (see Grid.from_samples) or a MetricSpace."
)


@dataclass(frozen=True)
class PowerCost(PaidMoves):
    """A move costs (length / radius)^power, which holds no tau that scaling could overflow."""

    power: float
    norm: Norm
    radius: Radius

    @classmethod
    def of(cls, tau: float, power: float, norm: Norm, margin: float) -> Self:
        root = tau ** (1 / power)
        # The rounding of 1 / power is magnified by log(tau). This step takes that out.
        root *= (tau / root**power) ** (1 / power)
        return cls(power, norm, Radius(root, root, margin))

    def scaled(self, factor: float) -> Self:
        return replace(self, radius=self.radius.scaled(factor))

    def price(self, distances: Floats) -> Floats:
        with np.errstate(over="ignore"):
            return (distances / self.size) ** self.power

    def least_price(self, steps: Floats) -> Floats:
        return self.price(self._shortened(lengths(steps, self.norm)))

    def pair_costs(self, distances: Floats) -> Floats:
        return 2 * self.price(self._shortened(distances / 2)) - COST_ROUNDING

    def require_classes(self, n_classes: int) -> None:
        if n_classes > 2:
            raise ValueError(ONLY_TWO_CLASSES)

    def search_shape(self, points: Floats) -> tuple[int, Floats]:
        raise ValueError(ONLY_TWO_CLASSES)

    @property
    def even_distance(self) -> float:
        return 2 * self.size * 0.5 ** (1 / self.power)

    def coverage(self, needed: Reach) -> float:
        has_same_power = isinstance(needed, PowerCost) and needed.power == self.power
        return super().coverage(needed) if has_same_power else 0.0

    def _shortened(self, distances: Floats) -> Floats:
        """By more than the rounding of a distance, of the radius and of the power together."""
        return distances * (1 - 2 * self.radius.margin)
