"""Linear models: against each other answer, the best move has a closed form."""

from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import TINY, Array, Floats, Ints
from advtv_cvx.model.data.base import Data
from advtv_cvx.model.spaces.linear_leads import LinearRule, greatest_leads
from advtv_cvx.model.validation import finite_array, label_array
from advtv_cvx.studies.robustness.features import Features, features_of
from advtv_cvx.studies.robustness.kinds import (
    OpaqueError,
    has_known_rule,
    is_linear,
    stages,
    unwrapped,
)
from advtv_cvx.studies.robustness.regions import Region, StepRegion
from advtv_cvx.studies.robustness.tally import Tally

MODEL_ROUNDING = 1e-4  # relative; a model may compute in float32
OTHER_RULE = "its predict is not the largest of coef_ . x + intercept_"
UNKNOWN_RULE = (
    "its predict is its own. If that only follows coef_ and intercept_, pass an object that has "
    "those and classes_, and no predict"
)
LENGTHS = (1.0, 1e3, 1e9, 1e27, 1e-3, 1e-9, 1e-27)  # that are tried along a cone's edge


class Rule(NamedTuple):
    """The answer is the first of the largest entries of ``slopes`` @ x + ``intercepts``."""

    slopes: Floats
    intercepts: Floats
    labels: Array

    @classmethod
    def of(cls, model: Any, data: Data, n_features: int) -> "Rule":
        coef = model.coef_.toarray() if hasattr(model.coef_, "toarray") else model.coef_
        slopes = np.atleast_2d(finite_array(coef, "coef_"))
        intercepts = finite_array(model.intercept_, "intercept_").ravel()
        if slopes.shape[1:] != (n_features,) or len(intercepts) not in (1, len(slopes)):
            raise ValueError(
                f"coef_ has shape {slopes.shape} and intercept_ {intercepts.shape}, "
                f"but the data has {n_features} columns."
            )
        if len(slopes) == 1:
            slopes, intercepts = np.vstack([np.zeros(n_features), slopes]), np.append(0, intercepts)
        labels = label_array(getattr(model, "classes_", data.classes), "classes_")
        if len(labels) != len(slopes):
            raise ValueError(
                f"coef_ describes {len(slopes)} classes, but there are {len(labels)} labels. It "
                "must have one row a class, or a single row for two; one-against-one models do not."
            )
        return cls(slopes, intercepts, labels)

    def values(self, points: Floats) -> Floats:
        return points @ self.slopes.T + self.intercepts


class Coefficients:
    """A model that is nothing but its rule."""

    def __init__(self, model: Any, data: Data) -> None:
        self._rule = Rule.of(model, data, data.dimension)
        self.coef_, self.intercept_, self.classes_ = self._rule
        self.feature_names_in_ = getattr(model, "feature_names_in_", None)

    def decision_function(self, points: Any) -> Floats:
        return self._rule.values(np.asarray(points, dtype=float))

    def predict(self, points: Any) -> Array:
        return self.classes_[self.decision_function(points).argmax(axis=1)]


def as_predictor(model: Any, data: Data) -> Any:
    """Coefficients alone get a ``predict``. Any other model stays as it is."""
    if hasattr(model, "predict") or not is_linear(unwrapped(model)):
        return model
    return Coefficients(unwrapped(model), data)


def verify_linear(model: Any, tally: Tally) -> str | None:
    """The coefficients of a model with a ``predict`` of its own only say where to attack it."""
    final = stages(model)[-1]
    if not is_linear(final):
        return None
    features = features_of(model, tally)
    rule = _rule_of(final, tally.data, features.values.shape[1])
    duels = _Duels(rule, features, tally)
    meaning = tally.meaning_of(rule.labels)
    for own, k in enumerate(meaning.tolist()):
        for sources in tally.in_parts(tally.open[tally.label[tally.open] == k]):
            duels.decide(sources, own, k)
    if not has_known_rule(final):
        raise OpaqueError(UNKNOWN_RULE)
    is_best = duels.values >= duels.values.max(axis=1, keepdims=True) - duels.rounding
    if not (is_best & (meaning == tally.clean_answer[:, None])).any(axis=1).all():
        raise OpaqueError(OTHER_RULE)
    return "a closed form for linear models"


def _rule_of(final: Any, data: Data, n_features: int) -> Rule:
    is_libsvm = hasattr(final, "decision_function_shape")
    if is_libsvm and len(final.classes_) > 2:
        raise OpaqueError("it is a vote of one class against another")
    try:
        rule = Rule.of(final, data, n_features)
    except ValueError:
        raise OpaqueError(OTHER_RULE) from None
    # libsvm gives a tie to the later class.
    return Rule(*(part[::-1] for part in rule)) if is_libsvm else rule


class _Duels:
    """Each source's own answer against each rival one. The earlier of the two wins a tie."""

    def __init__(self, rule: Rule, features: Features, tally: Tally) -> None:
        self.tally, self.values = tally, rule.values(features.values)
        self.slopes = np.zeros((len(rule.slopes), tally.data.dimension))  # in the data's columns
        self.slopes[:, features.columns] = rule.slopes[:, features.places] * features.scales
        self.rounding = MODEL_ROUNDING * np.abs(self.values).max()

    def decide(self, sources: Ints, own: int, k: int) -> None:
        tally, is_safe = self.tally, np.ones(len(sources), dtype=bool)
        best_lead, best_targets = np.full(len(sources), -np.inf), [tally.rows[sources]]
        for rival in np.delete(np.arange(len(self.slopes)), own).tolist():
            region = tally.to_reach if rival < own else tally.to_pass
            best_move = self._by_steps if isinstance(region, StepRegion) else self._in_cones
            lead, targets = best_move(region, sources, own, rival, k)
            is_safe &= lead < 0 if rival < own else lead <= 0
            is_better = (lead > best_lead)[:, None]
            best_targets = list(np.where(is_better, targets, best_targets))
            best_lead = np.maximum(lead, best_lead)
        # At a near tie the model may round otherwise, so it is asked at the worst points too.
        tally.offer(sources[is_safe], best_targets[0][is_safe])
        tally.is_safe[sources[is_safe]] = True
        for points in best_targets:
            left = ~is_safe & ~tally.is_fooled[sources]
            tally.insist(sources[left], points[left])

    def _by_steps(
        self, region: Region, sources: Ints, own: int, rival: int, k: int
    ) -> tuple[Floats, list[Floats]]:
        """The rival's greatest lead, and where it has that or, if it has no limit, enough."""
        rows, slope = self.tally.rows[sources], self.slopes[rival] - self.slopes[own]
        lead = self.values[sources, rival] - self.values[sources, own]
        ends = np.where(slope > 0, self.tally.corners.high, self.tally.corners.low)
        room = np.where(slope, np.abs(ends - rows), 0.0)
        steps = region.gain.best_steps(k, np.broadcast_to(slope, rows.shape), room)
        with np.errstate(over="ignore"):
            enough = 2 * np.abs(lead)[:, None] / np.maximum(np.abs(slope), TINY) + np.abs(rows) + 1
        targets = rows + np.sign(slope) * np.where(np.isinf(steps), enough, steps)
        is_at_bound = (steps == room) & (steps > 0) & np.isfinite(ends)
        return lead + steps @ np.abs(slope), [np.where(is_at_bound, ends, targets)]

    def _in_cones(
        self, region: Region, sources: Ints, own: int, rival: int, k: int
    ) -> tuple[Floats, list[Floats]]:
        rows, pair = self.tally.rows[sources], [own, rival]
        intercepts = self.values[sources][:, pair] - rows @ self.slopes[pair].T
        rule = LinearRule(self.slopes[pair], intercepts, 0, k, None)
        slope = rule.uphill[1] if rule.uphill[1].any() else rows
        uphill = slope * np.abs(rows).max(axis=1, keepdims=True) / np.abs(slope).max()
        targets = [length * uphill for length in LENGTHS]
        return greatest_leads(region.gain, rule, rows)[:, 1], targets
