"""The judge of adversarial training."""

from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import Floats, sum_by
from advtv_cvx.certificates import bounds
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.certificate import Check
from advtv_cvx.certificates.judge import (
    CONFLICTS,
    FINITE,
    SIMPLEX,
    Judge,
    LowerBound,
    UpperBound,
    count_not_finite,
)
from advtv_cvx.certificates.repair import best_level_set, repair_classifier
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.caps import CAP_SLACK
from advtv_cvx.model.statements.training import Training


@dataclass(frozen=True)
class TrainingJudge(Judge):
    statement: Training

    def upper(self, candidate: Candidate, *, as_given: bool) -> UpperBound:
        classifier, excess = repair_classifier(self.statement, candidate)
        if as_given:
            values, scores = candidate.values, candidate.scores
        else:
            if self.statement.has_hard_optimum:
                classifier = best_level_set(self.statement, classifier)
            # The search that made these scores safe is the proof that they violate no conflict.
            values, scores, excess = classifier.values, classifier.scores, 0.0
        outside = [0.0 if values is None else simplex_check(values, 0.0).residual]
        if scores is not None:
            outside += [-scores.min(), scores.max() - 1]
        faults = {FINITE: count_not_finite(values, scores), SIMPLEX: float(np.max(outside)) + 0.0}
        if candidate.scores is not None:
            faults[CONFLICTS] = float(excess)
        return UpperBound(bounds.upper_bound(self.statement, classifier), classifier, None, faults)

    def lower(self, walk: Attack, costs: Floats, multipliers: Floats) -> float:
        return bounds.lower_bound(self.statement, walk, costs, multipliers)

    def optimality(self, upper: UpperBound, lower: LowerBound, limit: float) -> list[Check]:
        statement, classifier = self.statement, upper.classifier
        assert classifier is not None
        parts = bounds.gap_parts(statement, classifier, lower.walk, lower.costs, lower.multipliers)
        if lower.value and (classifier.values is None or lower.walk.witnesses):
            # These are estimates from above, of two parts of the gap: the whole bounds them too.
            gap = upper.value - lower.value
            parts = min(parts[0], gap), min(parts[1], gap)
        has_tv = statement.space.eps > 0 and statement.loss.is_error_rate
        residuals = {
            "subgradient" if has_tv else "best response": parts[0],
            "pointwise optimality": parts[1],
            "saddle point": max(parts),
        }
        checks = []
        if statement.caps:
            excess = bounds.cap_errors(statement, classifier) - statement.limits
            checks.append(Check("caps met", max(float(excess.max()), 0.0), CAP_SLACK))
            residuals["complementary slackness"] = abs(float(lower.multipliers @ excess))
        return checks + [Check(name, max(size, 0.0), limit) for name, size in residuals.items()]

    def idle_answers(self) -> list[Candidate]:
        """The best classifier that ignores its input, and the best class that meets the caps."""
        statement, space = self.statement, self.statement.space
        class_masses = sum_by(space.sources.label, space.sources.mass, space.n_classes)
        guesses = [statement.loss.best_guess(class_masses)]
        if statement.caps:
            errors = bounds.cap_errors_of_classes(statement)
            is_within = (errors - statement.limits[:, None]).max(axis=0) <= CAP_SLACK
            if is_within.any() and not is_within[guesses[0].argmax()]:
                guesses.append(statement.loss.best_guess(np.where(is_within, class_masses, -1)))
        return [self._constant(f) for f in guesses]

    def _constant(self, f: Floats) -> Candidate:
        space = self.statement.space
        values = np.tile(f, (space.n_nodes, 1)) if self.statement.needs_nodes else None
        return Candidate(values, None if space.is_finite else f[space.sources.label])


def simplex_check(f: Floats, tol: float) -> Check:
    return Check(SIMPLEX, float(np.max([np.abs(f.sum(axis=1) - 1).max(), -f.min()])) + 0.0, tol)
