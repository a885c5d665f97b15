"""What a solver, or a user, hands to the checker."""

from dataclasses import dataclass
from typing import NamedTuple

from advtv_cvx._arrays import Floats
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.spaces.base import Space


class Claim(NamedTuple):
    """A solver's own word on its last subproblem. It is reported, and never used."""

    status: str
    value: float


@dataclass(frozen=True, eq=False)
class Candidate:
    """An unchecked classifier and walk. Any entry may be infeasible or NaN, and either missing.

    ``values`` is f at the nodes, or for denoising u. Samples need ``scores`` too, and may then
    do without ``values``.
    """

    values: Floats | None = None
    scores: Floats | None = None
    walk: Attack | None = None
    multipliers: Floats | None = None
    claim: Claim | None = None

    @classmethod
    def of_classifier(cls, classifier: Classifier, space: Space) -> "Candidate":
        """On a finite space the scores follow from f, and are not taken."""
        return cls(classifier.values, None if space.is_finite else classifier.scores)

    @property
    def has_classifier(self) -> bool:
        return self.values is not None or self.scores is not None
