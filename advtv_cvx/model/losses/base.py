"""What every loss answers. Whatever a loss does not declare, the solvers that need it refuse."""

from abc import ABC, abstractmethod
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._phrases import Argument, ArgumentError

if TYPE_CHECKING:
    import cvxpy as cp

SLOPE_STEP = 1e-6


class Terms(NamedTuple):
    """The loss ``linear * (1 - g) - logarithmic * log g``."""

    linear: float
    logarithmic: float


class Loss(ABC):
    """A convex, falling function of the score, which is 0 at the score 1.

    The bounds rest on ``of`` and ``bayes``, which must be right to within ``rounding``.
    The methods on expressions import CVXPY themselves, since checking a solution must not.
    """

    name: str
    title = "loss"
    is_error_rate = False
    """Whether it is 1 - g. Only then is it a clean loss plus a TV, and takes caps and costs."""
    least_probability = 2.0**-36
    """Every class gets this much, which keeps a loss finite that is infinite at 0."""
    terms: Terms | None = None
    """The form in which the first-order solver takes it."""
    steepness: float | None = None
    """For ``"interior_point"``: the slope is 1 / g to this power."""
    fallbacks: tuple[str, ...] = ("SCS",)
    """The CVXPY solvers that ``"auto"`` goes on to."""

    def __init_subclass__(cls) -> None:
        """A class with an ``of`` of its own inherits no declaration made about another loss."""
        if "of" not in vars(cls):
            return
        defaults = {name: value for name, value in vars(Loss).items() if name[0] != "_"}
        for name, value in (defaults | {"name": cls.__name__}).items():
            if name not in vars(cls):
                setattr(cls, name, value)

    @abstractmethod
    def of(self, scores: Floats) -> Floats:
        """The loss of giving the true class this probability."""

    @abstractmethod
    def bayes(self, masses: Floats) -> Floats:
        """For each row of class masses a, the least sum_k a_k loss(f_k) over the simplex.

        Among many classes, a row leaves out most of those that have no mass.
        """

    @abstractmethod
    def expression(self, scores: "cp.Expression") -> "cp.Expression":
        """``of``, for the primal."""

    def rounding(self, n_classes: int) -> float:
        """The relative error of ``of`` and ``bayes``, beyond a few units in the last place."""
        return 0.0

    def simplest(self) -> "Loss":
        """The same function, as the kind of loss that the most solvers take."""
        return self

    def bayes_expression(self, masses: "cp.Expression", node: Ints) -> "cp.Expression":
        """The sum of ``bayes``, for the dual. Entry j is some class's mass at ``node[j]``."""
        raise ArgumentError(
            f"The loss {self.name!r} has no dual form. Use ", Argument("form"), "='primal'."
        )

    def bayes_program(
        self, masses: "cp.Expression", node: Ints
    ) -> "tuple[cp.Expression, list[cp.Constraint]]":
        """``bayes_expression``, for a loss that needs constraints on variables of its own."""
        return self.bayes_expression(masses, node), []

    def probabilities(self, prices: Floats) -> Floats:
        """The inverse of ``of``: the dual's prices on the masses are the losses of a classifier."""
        low, high = np.zeros(prices.shape), np.ones(prices.shape)
        for _ in range(60):
            middle = (low + high) / 2
            is_above = self.of(middle) > prices
            low, high = np.where(is_above, middle, low), np.where(is_above, high, middle)
        return high

    def supplies(self, is_second: Bools) -> tuple[Floats, float] | None:
        """For ``"flow"``: with two classes, a unit of mass supplies ``start - slope * level``.

        Returns the start of each source and the slope, where that has the sign of the loss's fall.
        """
        return None

    def at_levels(self, levels: Floats, masses: Floats) -> Floats:
        """For ``"flow"``: u at each of these rising levels, given the class masses there."""
        return levels

    def slope(self, scores: Floats) -> Floats:
        """How fast it rises as the score falls. No bound rests on this."""
        lower = scores * (1 - SLOPE_STEP)
        return (self.of(lower) - self.of(scores)) / (scores - lower)

    def best_guess(self, masses: Floats) -> Floats:
        """Good probabilities for classes of these masses, without seeing a point."""
        return masses
