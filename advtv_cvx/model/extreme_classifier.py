"""A classifier on R^d that answers with one class wherever it is free to."""

from dataclasses import dataclass
from typing import Any

from advtv_cvx._arrays import Floats
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.spaces.samples import SampleSpace


@dataclass(frozen=True, eq=False, repr=False)
class ExtremeClassifier(Classifier):
    """A hard classifier of two classes on samples, with the largest set for the class ``favoured``.

    The other class has only the balls of its sources with a score, and any data points that
    ``values`` gives it.
    """

    space: SampleSpace
    favoured: int

    follows_nearest = False

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities at each row of ``X``, which are 0 or 1."""
        f = self.space.evaluate(self.scores, self.values, X, favoured=self.favoured)
        return self.space.with_every_class(f)
