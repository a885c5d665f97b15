"""What the checker asks about each kind of statement, and the two bounds that it gets."""

from abc import ABC, abstractmethod
from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.certificate import Check
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.classifier import Classifier

FINITE, SIMPLEX, CONFLICTS = "finite values", "classifier in simplex", "conflicts"
ROW_SUMS, LEGAL, SIGNS = "attack rows sum to 1", "moves legal", "multipliers non-negative"


@dataclass(frozen=True, eq=False)
class UpperBound:
    """A feasible classifier, or for denoising a function ``u``, and the ``value`` that it reaches.

    ``faults`` measures, by check, how infeasible the input was.
    """

    value: float
    classifier: Classifier | None
    u: Floats | None
    faults: dict[str, float]

    @property
    def candidate(self) -> Candidate:
        if self.classifier is None:
            return Candidate(self.u)
        return Candidate.of_classifier(self.classifier, self.classifier.space)


@dataclass(frozen=True, eq=False)
class LowerBound:
    """A legal walk, the cost of its moves, and the ``value`` that it forces. See ``UpperBound``."""

    value: float
    walk: Attack
    costs: Floats
    multipliers: Floats
    faults: dict[str, float]


class Judge(ABC):
    """The mathematics of one statement."""

    @abstractmethod
    def upper(self, candidate: Candidate, *, as_given: bool) -> UpperBound:
        """``as_given`` holds the input's faults against it. Otherwise the repair is what counts."""

    @abstractmethod
    def lower(self, walk: Attack, costs: Floats, multipliers: Floats) -> float:
        """The value of a legal walk and non-negative multipliers, rounded down."""

    @abstractmethod
    def optimality(self, upper: UpperBound, lower: LowerBound, limit: float) -> list[Check]:
        """The conditions whose residuals add up to the gap."""

    @abstractmethod
    def idle_answers(self) -> list[Candidate]:
        """Answers that need no search."""


def count_not_finite(*arrays: Floats | None) -> float:
    return float(sum(np.count_nonzero(~np.isfinite(a)) for a in arrays if a is not None))
