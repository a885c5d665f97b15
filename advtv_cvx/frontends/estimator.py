"""The optimal robust classifier as a scikit-learn estimator."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import Array, Floats
from advtv_cvx._extras import require
from advtv_cvx.formulations.hard import harden
from advtv_cvx.formulations.hard_margins import harden_margins
from advtv_cvx.formulations.training import AdversarialTraining
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.adversaries.transport_cost import DEFAULT_POWER, TransportCost
from advtv_cvx.model.caps import Cap
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.data.frames import as_array, frame_columns
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.losses.base import Loss
from advtv_cvx.model.margins import MarginClassifier
from advtv_cvx.model.validation import label_array, seconds
from advtv_cvx.results.solution import HardSolution

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, validate_data  # noqa: E402


class RobustClassifier(ClassifierMixin, BaseEstimator):
    """The classifier with the least error on the training data under attack.

    ``eps``, ``norm`` and ``closed`` make the ``Ball``; if ``tau`` is given, the adversary is
    ``TransportCost(tau, power=power, norm=norm)`` instead. The other parameters go to
    ``AdversarialTraining`` and its ``solve``. The optimum is about the training data: it need not
    be robust on new points.

    Under the 0-1 loss, ``predict`` and ``predict_proba`` come from a hard classifier, for which
    ``risk_`` and the caps are verified. Where a soft one does better, ``fit`` searches for a good
    hard one with bounded effort. Under any other loss, ``risk_`` is about ``predict_proba``.

    Attributes after ``fit``: ``classifier_``, which predicts; ``risk_``, an upper bound on its
    objective; ``solution_``, the optimum over soft classifiers with its certificate and attack;
    ``hard_solution_``, the same for ``classifier_`` (None with ``tau`` or another loss);
    ``classes_``, ``n_features_in_`` and, for a data frame, ``feature_names_in_``.
    """

    classifier_: Classifier | MarginClassifier
    hard_solution_: HardSolution | None

    def __init__(
        self,
        eps: float = 0.1,
        *,
        norm: str | float = "l2",
        closed: bool = True,
        tau: float | None = None,
        power: float = DEFAULT_POWER,
        loss: str | Loss = "zero_one",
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
        self.power = power
        self.loss = loss
        self.tv_weight = tv_weight
        self.constraints = constraints
        self.solver = solver
        self.tol = tol
        self.time_limit = time_limit

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve the problem on these samples."""
        # scikit-learn would read nullable integers as floats, which can merge labels.
        points, labels = validate_data(self, X, None if y is None else label_array(y, "y"))
        check_classification_targets(labels)
        weights = None if sample_weight is None else as_array(sample_weight, "sample_weight")
        data = Samples(_frame_or(points, X), labels, weights)
        adversary = self._adversary()
        problem = AdversarialTraining(
            data, adversary, loss=self.loss, tv_weight=self.tv_weight, constraints=self.constraints
        )
        self.solution_ = problem.solve(self.solver, tol=self.tol, time_limit=self.time_limit)
        self._choose_classifier()
        self.classes_ = np.unique(labels)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of ``classes_``: 0 or 1 under the 0-1 loss."""
        check_is_fitted(self, "classifier_")
        return self.classifier_.predict_proba(_frame_or(validate_data(self, X, reset=False), X))

    def predict(self, X: Any) -> Array:
        """The most probable label of each row."""
        best = self.predict_proba(X).argmax(axis=1)
        return self.classes_[best]

    def _adversary(self) -> Adversary:
        if self.tau is not None:
            return TransportCost(self.tau, power=self.power, norm=self.norm)
        if self.power != DEFAULT_POWER:
            raise ValueError("power is that of a transport cost. Give tau too, or leave it out.")
        return Ball(self.eps, norm=self.norm, closed=self.closed)

    def _choose_classifier(self) -> None:
        soft = self.solution_
        time_left = seconds(self.time_limit) - soft.timings.total
        self.hard_solution_ = None
        if not soft.statement.loss.is_error_rate:
            self.classifier_, self.risk_ = soft.classifier, soft.upper
        elif soft.statement.space.has_costs:
            self.classifier_, self.risk_ = harden_margins(soft, time_left)
        else:
            self.hard_solution_ = harden(soft, time_left)
            self.classifier_, self.risk_ = self.hard_solution_.classifier, self.hard_solution_.risk


def _frame_or(points: Array, X: Any) -> Any:
    """A frame as it came, since one array has neither its columns' names nor their dtypes."""
    return X if frame_columns(X, "X") else points
