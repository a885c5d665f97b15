"""Certified accuracy: the share of rows on which a model is proved right under every legal move."""

from copy import copy
from dataclasses import dataclass
from typing import Any

from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.data.samples import Samples, with_classes
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.studies.robustness.asking import fitted_names
from advtv_cvx.studies.robustness.errors import attacked_space, prove
from advtv_cvx.studies.robustness.kinds import OpaqueError, stages
from advtv_cvx.studies.robustness.labels import listed_labels, require_labels
from advtv_cvx.studies.robustness.linear import as_predictor
from advtv_cvx.studies.robustness.result import weight_of
from advtv_cvx.studies.robustness.tally import Tally


def certified_accuracy(model: Any, data: Samples, adversary: Any) -> float:
    space = attacked_space(_as_fitted(data, model), adversary)
    assert isinstance(space, SampleSpace)
    model = as_predictor(model, space.data)
    tally = Tally(space, adversary, model)
    try:
        prove(model, tally)
    except OpaqueError as reason:
        raise ValueError(f"Nothing can be certified of this model, since {reason}.") from None
    return weight_of(space.sources.mass, tally.is_safe & ~tally.is_fooled)


def _as_fitted(data: Samples, model: Any) -> Samples:
    """With the model's names of columns, and all of its classes, which an attacker may mention."""
    labels, names = listed_labels(model), fitted_names(model)
    require_labels(labels, data)  # once they are added, they would pass
    if data.columns is None and names and len(names) == data.dimension:
        data = copy(data)
        data.columns = names
    return with_classes(data, labels)


@dataclass(frozen=True)
class RobustScorer:
    eps: Any
    norm: Any

    def __call__(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        adversary = self.eps
        if not isinstance(adversary, Adversary):
            own_norm = getattr(stages(estimator)[-1], "ball_norm", None)
            adversary = Ball(self.eps, norm=own_norm if self.norm is None else self.norm)
        return certified_accuracy(estimator, Samples(X, y, sample_weight), adversary)


def robust_scorer(eps: Any, norm: str | float | None = None) -> RobustScorer:
    """For scikit-learn's ``scoring=``: certified accuracy against an attacker of radius ``eps``.

    The radius is in the units of the X that is scored, before any pipeline. The norm is by default
    that of a ``RobustClassifier``, and l2 for any other model; name it if the search varies the
    estimator's. ``eps`` may also be a whole Ball or Box. The model may be any of which
    ``robust_error`` proves something, and the score is 1 less its ``upper``.
    """
    if not isinstance(eps, Adversary):
        Ball(eps, norm=norm)  # so that a mistake shows now, and not as a score of NaN in each fold
    elif norm is not None:
        raise ValueError("eps is the whole attacker. Leave out norm.")
    return RobustScorer(eps, norm)
