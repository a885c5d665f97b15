"""The losses (1 - g^(1 - alpha)) / (1 - alpha), from the 0-1 loss through cross-entropy and on."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, TINY, Bools, Floats, Ints, summing_matrix
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.model.losses.base import Loss
from advtv_cvx.model.losses.cross_entropy import CrossEntropy
from advtv_cvx.model.losses.zero_one import ZeroOne
from advtv_cvx.model.validation import number

if TYPE_CHECKING:
    import cvxpy as cp

PREFIX = "power:"
LARGEST_LOG = 745  # no positive float has a logarithm of greater size
LARGEST_EXPONENT = 700  # whose exponential is a float
N_ROUNDINGS = 16  # in ``of`` or ``bayes``, apart from the sum over the classes
NEAR_ONE = 1e-3  # see ``_blend``


@dataclass(frozen=True, init=False)
class PowerLoss(Loss):
    """The loss (1 - g^(1 - alpha)) / (1 - alpha) of giving the true class the probability g.

    ``alpha`` is at least 0. At 0 this is the 0-1 loss, and at 1 cross-entropy; the larger it is,
    the more a confident error costs. ``loss="power:0.5"`` means ``loss=PowerLoss(0.5)``.
    """

    alpha: float

    def __init__(self, alpha: float) -> None:
        alpha = number(alpha, "alpha")
        title = f"power loss (alpha {alpha:.12g})"
        vars(self).update(alpha=alpha, steepness=alpha, name=f"{PREFIX}{alpha!r}", title=title)

    @classmethod
    def named(cls, name: str) -> "PowerLoss":
        try:
            alpha = float(name.removeprefix(PREFIX))
        except ValueError:
            raise ArgumentError(
                Argument("loss"), f" must be like '{PREFIX}0.5', not {name!r}."
            ) from None
        return cls(alpha)

    def simplest(self) -> Loss:
        return {0.0: ZeroOne(), 1.0: CrossEntropy()}.get(self.alpha, self)

    @property
    def _exponent(self) -> float:
        return 1 - self.alpha

    def of(self, scores: Floats) -> Floats:
        return self._of_logarithms(_log(scores))

    def bayes(self, masses: Floats) -> Floats:
        """The loss of the best probabilities: a sum in which nothing cancels, for any alpha."""
        logs = self._best_logarithms(masses)
        if self.alpha > 1:  # a term that would overflow is lowered, which a lower bound allows
            logs = np.maximum(logs, LARGEST_EXPONENT / self._exponent)
        return (masses * self._of_logarithms(np.where(masses > 0, logs, 0.0))).sum(axis=1)

    def rounding(self, n_classes: int) -> float:
        """An exponential magnifies the relative error of its argument by that argument's size.

        An error in the logarithm of a mass only changes that mass, and ``bayes`` by no more.
        """
        return LARGEST_LOG * (N_ROUNDINGS + n_classes) * ROUNDOFF

    def best_guess(self, masses: Floats) -> Floats:
        return np.exp(self._best_logarithms(masses[None]))[0]

    def probabilities(self, prices: Floats) -> Floats:
        prices = np.maximum(prices, 0)
        if self.alpha == 1:
            return np.exp(-prices)
        with np.errstate(divide="ignore"):
            return np.exp(np.log1p(np.maximum(-self._exponent * prices, -1)) / self._exponent)

    def slope(self, scores: Floats) -> Floats:
        return np.exp(np.minimum(-self.alpha * _log(scores), LARGEST_EXPONENT))

    def supplies(self, is_second: Bools) -> tuple[Floats, float]:
        """Those of cross-entropy, at the level u^alpha / (u^alpha + (1 - u)^alpha)."""
        return CrossEntropy().supplies(is_second)

    def at_levels(self, levels: Floats, masses: Floats) -> Floats:
        # From the masses, since a root would magnify the rounding of a level near 0 or 1.
        return np.maximum.accumulate(np.exp(self._best_logarithms(masses)[:, 1]))

    def expression(self, scores: "cp.Expression") -> "cp.Expression":

        if blend := self._blend():
            share, other = blend
            own = CrossEntropy().expression(scores)
            return (1 - share) * own + share * other._cone_expression(scores)
        return self._cone_expression(scores)

    def _cone_expression(self, scores: "cp.Expression") -> "cp.Expression":
        import cvxpy as cp

        return (1 - cp.power(scores, self._exponent, approx=False)) / self._exponent

    def bayes_program(
        self, masses: "cp.Expression", node: Ints
    ) -> "tuple[cp.Expression, list[cp.Constraint]]":
        if blend := self._blend():
            share, other = blend
            value, cones = other._cone_program(masses, node)
            return (1 - share) * CrossEntropy().bayes_expression(
                masses, node
            ) + share * value, cones
        return self._cone_program(masses, node)

    def _cone_program(
        self, masses: "cp.Expression", node: Ints
    ) -> "tuple[cp.Expression, list[cp.Constraint]]":
        """At each node, the sum of the masses less their (1 / alpha)-norm, over 1 - alpha."""
        import cvxpy as cp

        shared = np.flatnonzero(np.bincount(node)[node] > 1)  # a class alone loses nothing
        if not len(shared):
            return 0 * cp.sum(masses), []
        nodes, place = np.unique(node[shared], return_inverse=True)
        by_node = summing_matrix(place, len(nodes))
        scale = len(node)  # which makes a mass about 1
        scaled, parts = scale * masses[shared], cp.Variable(len(shared), name="parts")
        norms = cp.Variable(len(nodes), name="norms")
        if self.alpha < 1:
            cone = cp.PowCone3D(parts, by_node.T @ norms, scaled, self.alpha)
        else:
            cone = cp.PowCone3D(scaled, by_node.T @ norms, parts, 1 / self.alpha)
        value = (cp.sum(scaled) - cp.sum(norms)) / (scale * self._exponent)
        return value, [cone, by_node @ parts == norms]

    def _blend(self) -> "tuple[float, PowerLoss] | None":
        """Near alpha = 1: the share of another power loss that, with cross-entropy, makes this one.

        A cone is divided by 1 - alpha, which would magnify a solver's error without limit. The
        blend is off by about 4e-8 |log g|^3 at most, and no bound rests on it.
        """
        if abs(self._exponent) >= NEAR_ONE:
            return None
        step = math.copysign(NEAR_ONE, self._exponent)
        return self._exponent / step, PowerLoss(1 - step)

    def _of_logarithms(self, logs: Floats) -> Floats:
        if self.alpha == 1:
            return -logs
        with np.errstate(over="ignore"):
            return -np.expm1(self._exponent * logs) / self._exponent

    def _best_logarithms(self, masses: Floats) -> Floats:
        """Of the best probabilities for each row, which are in proportion to masses^(1 / alpha)."""
        logs = _log(masses)
        rows, heaviest = np.arange(len(masses)), masses.argmax(axis=1)
        logs[rows, heaviest] = np.maximum(logs[rows, heaviest], -LARGEST_LOG)  # for an empty row
        with np.errstate(over="ignore"):
            odds = (logs - logs[rows, heaviest, None]) / max(self.alpha, TINY)
        others = np.exp(odds)
        others[rows, heaviest] = 0
        return odds - np.log1p(others.sum(axis=1, keepdims=True))


def _log(values: Floats) -> Floats:
    return np.log(values, out=np.full(np.shape(values), -np.inf), where=values > 0)
