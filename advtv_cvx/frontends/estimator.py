"""The optimal robust classifier as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import Array, Floats
from advtv_cvx._extras import require
from advtv_cvx.formulations.training import AdversarialTraining
from advtv_cvx.model.adversaries import Ball, TransportCost
from advtv_cvx.model.caps import Cap
from advtv_cvx.model.samples import Samples

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402


class RobustClassifier(ClassifierMixin, BaseEstimator):
    """The classifier with the least error on the training data under attack.

    ``eps``, ``norm`` and ``closed`` make the ``Ball``; if ``tau`` is given, the adversary is
    ``TransportCost(tau)`` instead. The other parameters go to ``AdversarialTraining`` and its
    ``solve``. The optimum is about the training data: it need not be robust on new points.

    Attributes after ``fit``: ``solution_``, with the bounds, the certificate and the attack;
    ``risk_``, the objective that the classifier reaches; ``classes_``, ``n_features_in_`` and,
    for a data frame, ``feature_names_in_``.
    """

    def __init__(
        self,
        eps: float = 0.1,
        *,
        norm: str | float = "l2",
        closed: bool = True,
        tau: float | None = None,
        loss: str = "zero_one",
        tv_weight: float | None = None,
        constraints: Sequence[Cap] = (),
        solver: str = "auto",
        tol: float = 1e-6,
        time_limit: float | None = None,
    ) -> None:
        self.eps = eps
        self.norm = norm
        self.closed = closed
        self.tau = tau
        self.loss = loss
        self.tv_weight = tv_weight
        self.constraints = constraints
        self.solver = solver
        self.tol = tol
        self.time_limit = time_limit

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve the problem on these samples. The dtype of ``X`` decides what counts as a tie."""
        points, labels = validate_data(self, X, y)
        check_classification_targets(labels)
        # One array would give a frame's float32 columns the precision of its float64 ones.
        data = Samples(
            X if hasattr(X, "dtypes") else points,
            labels,
            None if sample_weight is None else np.asarray(sample_weight),
        )
        adversary = (
            Ball(self.eps, norm=self.norm, closed=self.closed)
            if self.tau is None
            else TransportCost(self.tau, norm=self.norm)
        )
        problem = AdversarialTraining(
            data, adversary, loss=self.loss, tv_weight=self.tv_weight, constraints=self.constraints
        )
        self.solution_ = problem.solve(self.solver, tol=self.tol, time_limit=self.time_limit)
        self.risk_ = self.solution_.upper
        self.classes_ = np.unique(labels)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of ``classes_``. The certificate is about these."""
        check_is_fitted(self, "solution_")
        return self.solution_.classifier.predict_proba(validate_data(self, X, reset=False))

    def predict(self, X: Any) -> Array:
        """The most probable label of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]
