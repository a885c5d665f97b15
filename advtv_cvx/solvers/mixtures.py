"""The best mixture of some classifiers that meets the caps.

Mixing keeps scores safe, and the objective and the caps' errors are linear in it. So classifiers
that each break a cap can still make one that does not.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, sum_by
from advtv_cvx.certificates.bounds import cap_errors, cap_errors_of_classes
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.repair import to_simplex
from advtv_cvx.model.caps import CAP_SLACK
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.statements.base import Statement

LP_TOLERANCE = 1e-10  # the least that HiGHS takes
ERROR_SCALE = 1e4  # brings that tolerance below CAP_SLACK
KEPT_A_CAP = 8  # of the classifiers that the last mixture left out, the latest so many


class Mixture(NamedTuple):
    """``weights`` has one for each constant class, and then one for each classifier."""

    weights: Floats
    value: float  # with the penalty
    multipliers: Floats
    overshoot: float  # of all caps together

    @property
    def meets_caps(self) -> bool:
        return self.overshoot <= CAP_SLACK / 2


class Mixtures:
    """The classifiers that always answer one class are there from the start."""

    def __init__(self, statement: Statement) -> None:
        self.statement, self._classifiers = statement, list[Classifier]()
        sources, n_classes = statement.space.sources, statement.space.n_classes
        # A column for each classifier: its objective, and then its error under each cap.
        values = 1 - sum_by(sources.label, sources.mass, n_classes)
        self._columns = np.vstack([values, cap_errors_of_classes(statement)])
        self._is_used = np.ones(n_classes, dtype=bool)

    def add(self, classifier: Classifier) -> None:
        statement = self.statement
        clean, robust = statement.weights(np.zeros(len(statement.caps)))
        value = np.sum(robust * (1 - classifier.scores))
        if classifier.values is not None:
            value += np.sum(clean * (1 - statement.space.at_home(classifier.values)))
        self._forget_unused()
        column = np.append(value, cap_errors(statement, classifier))
        self._columns = np.column_stack([self._columns, column])
        self._is_used = np.append(self._is_used, True)
        self._classifiers.append(classifier)

    def best(self, penalty: float) -> Mixture | None:
        """A cap may be broken at this price for a unit of error. None if HiGHS fails."""
        from scipy.optimize import linprog

        values, excess = self._columns[0], self._excess()
        n_caps, n_columns = excess.shape
        found = linprog(
            np.append(values, np.full(n_caps, penalty / ERROR_SCALE)),
            A_ub=np.hstack([ERROR_SCALE * excess, -np.eye(n_caps)]),
            b_ub=np.zeros(n_caps),
            A_eq=np.append(np.ones(n_columns), np.zeros(n_caps))[None],
            b_eq=[1.0],
            options={f"{side}_feasibility_tolerance": LP_TOLERANCE for side in ("primal", "dual")},
        )
        if not found.success:
            return None
        weights = np.maximum(found.x[:n_columns], 0)
        self._is_used = weights > 0
        multipliers = np.maximum(-ERROR_SCALE * found.ineqlin.marginals, 0)
        overshoot = float(np.maximum(excess @ weights, 0).sum())
        return Mixture(weights, float(found.fun), multipliers, overshoot)

    def least_multipliers(self, mixture: Mixture, shortfall: float) -> Floats:
        """Its own, scaled down until some classifier would undercut it by ``shortfall``.

        Where a cap leaves no room, any larger multiplier is optimal too, but rounds worse.
        """
        gains = mixture.value - shortfall - self._columns[0]
        charges = mixture.multipliers @ self._excess()
        is_held_back = (gains > 0) & (charges > 0)
        scale = np.max(gains[is_held_back] / charges[is_held_back], initial=0.0)
        return min(float(scale), 1.0) * mixture.multipliers

    def _excess(self) -> Floats:
        """Caps x classifiers: the error beyond the limit, and none if rounding explains it."""
        excess = self._columns[1:] - self.statement.limits[:, None]
        return np.where((excess > 0) & (excess < CAP_SLACK / 2), 0.0, excess)

    def candidate(self, mixture: Mixture) -> Candidate:
        """The classifier of the latest mixture."""
        space = self.statement.space
        weights = to_simplex(mixture.weights[None])[0]  # so that constant scores need no search
        constant = weights[: space.n_classes]
        scores = constant[space.sources.label]
        values = np.tile(constant, (space.n_nodes, 1)) if self.statement.needs_nodes else None
        for weight, classifier in zip(weights[space.n_classes :], self._classifiers, strict=True):
            scores += weight * classifier.scores
            if values is not None and classifier.values is not None:
                values += weight * classifier.values
        return Candidate(values, None if space.is_finite else scores)

    def _forget_unused(self) -> None:
        n_classes, kept = self.statement.space.n_classes, self._is_used.copy()
        kept[:n_classes] = kept[-KEPT_A_CAP * len(self.statement.caps) :] = True
        self._classifiers = [self._classifiers[at] for at in np.flatnonzero(kept[n_classes:])]
        self._columns, self._is_used = self._columns[:, kept], self._is_used[kept]
