"""The optimal robust classifier as a scikit-learn estimator."""

from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import Array, Floats
from advtv_cvx._extras import require
from advtv_cvx._progress_bar import Status
from advtv_cvx._watch import Watch
from advtv_cvx.formulations.hard import harden
from advtv_cvx.formulations.hard_margins import harden_margins
from advtv_cvx.formulations.training import AdversarialTraining
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.adversaries.transport_cost import DEFAULT_POWER, TransportCost
from advtv_cvx.model.caps import Cap
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.data.frames import as_array, frame_columns, on_host
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.losses.base import Loss
from advtv_cvx.model.margins import MarginClassifier
from advtv_cvx.model.validation import label_array, seconds
from advtv_cvx.results.solution import HardSolution
from advtv_cvx.studies.robustness.scoring import certified_accuracy

require("sklearn", "sklearn")

from sklearn.base import BaseEstimator, ClassifierMixin  # noqa: E402
from sklearn.utils.multiclass import check_classification_targets  # noqa: E402
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data  # noqa: E402


class RobustClassifier(ClassifierMixin, BaseEstimator):
    """The classifier with the least error on the training data under attack.

    ``eps``, ``norm`` and ``closed`` make the ``Ball``; if ``tau`` is given, the adversary is
    ``TransportCost(tau, power=power, norm=norm)`` instead. Any other attacker, such as a ``Box``,
    is passed as ``adversary``, in place of those five. The other parameters go to
    ``AdversarialTraining`` and its ``solve``. A frame may have categorical columns. The optimum is
    about the training data: it need not be robust on new points.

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
        eps: float | Mapping[Any, float] = 0.1,
        *,
        adversary: Adversary | None = None,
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
        device: Any = "cpu",
        progress: bool = True,
    ) -> None:
        self.eps = eps
        self.adversary = adversary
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
        self.device = device
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Solve the problem on these samples."""
        # scikit-learn would read nullable integers as floats, which can merge labels.
        labels = None if y is None else label_array(y, "y")
        points, labels = validate_data(self, on_host(X), labels, skip_check_array=_is_frame(X))
        labels = column_or_1d(labels, warn=True)
        check_classification_targets(labels)
        weights = None if sample_weight is None else as_array(sample_weight, "sample_weight")
        data = Samples(points, labels, weights)
        adversary = self._adversary()
        problem = AdversarialTraining(
            data, adversary, loss=self.loss, tv_weight=self.tv_weight, constraints=self.constraints
        )
        with Watch(self.progress) as watch:
            self.solution_ = problem.solve(
                self.solver, tol=self.tol, time_limit=self.time_limit, device=self.device
            )
            watch.status = lambda: Status("a hard classifier")
            watch.best_so_far = lambda: self.solution_
            self._choose_classifier()
        self.classes_ = np.unique(labels)
        return self

    def predict_proba(self, X: Any) -> Floats:
        """The probability of each of ``classes_``: 0 or 1 under the 0-1 loss."""
        points = self._queries(X)
        return self.classifier_.predict_proba(points)

    def predict(self, X: Any) -> Array:
        """The most probable label of each row."""
        points = self._queries(X)
        return self.classes_[self.classifier_._likeliest(points)]

    def certified_radius(self, X: Any) -> Floats:
        """For each row, a distance in ``ball_norm`` within which no move changes ``predict``."""
        points = self._queries(X)
        if not isinstance(self.classifier_, Classifier):
            raise ValueError("A classifier that was fitted against a cost has no certified radius.")
        return self.classifier_.certified_radius(points)

    def robust_score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The share of rows that it is proved to get right against the attacker it was fitted for.

        On new rows, fitting with a larger eps than the attacker's often does much better. Score
        that with ``robust_scorer``.
        """
        self._queries(X)
        return certified_accuracy(self, Samples(X, y, sample_weight), self._fitted_adversary())

    @property
    def ball_norm(self) -> str | None:
        """The norm of its attacker."""
        return self._fitted_adversary().norm

    def _fitted_adversary(self) -> Adversary:
        """``set_params`` changes nothing that was fitted."""
        if not hasattr(self, "solution_"):
            return self._adversary()
        return self.solution_.statement.space.adversary

    def _queries(self, X: Any) -> Any:
        check_is_fitted(self, "classifier_")
        as_it_came = _is_frame(X) or bool(self.classifier_.space.data.categories)
        return validate_data(self, on_host(X), reset=False, skip_check_array=as_it_came)

    def _adversary(self) -> Adversary:
        if self.adversary is not None:
            return self._given_adversary()
        if self.tau is not None:
            return TransportCost(self.tau, power=self.power, norm=self.norm)
        if self.power != DEFAULT_POWER:
            raise ValueError("power is that of a transport cost. Give tau too, or leave it out.")
        return Ball(self.eps, norm=self.norm, closed=self.closed)

    def _given_adversary(self) -> Adversary:
        """A search over a parameter that it overrides would compare a model with itself."""
        if not isinstance(self.adversary, Adversary):
            raise TypeError(f"adversary must be a Ball, a Box or a cost, not {self.adversary!r}.")
        defaults = RobustClassifier()
        for name in ("eps", "norm", "closed", "tau", "power"):
            if getattr(self, name) != getattr(defaults, name):
                raise ValueError(f"adversary is the whole attacker. Leave out {name}.")
        return self.adversary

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


def _is_frame(X: Any) -> bool:
    """A frame is used as it came, since one array has neither its names nor its dtypes."""
    return frame_columns(X, "X") is not None
