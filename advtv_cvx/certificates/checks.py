"""Judging candidates: each side is repaired and bounded alone, and then the two together."""

import math
from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import Floats, frozen
from advtv_cvx.certificates import bounds, proximal
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.certificate import Certificate, Check, allowed_gap
from advtv_cvx.certificates.repair import best_level_set, repair_classifier, repair_walk
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.caps import CAP_SLACK
from advtv_cvx.model.classifier import Classifier
from advtv_cvx.model.statements import Proximal, Statement, Training


@dataclass(frozen=True, eq=False)
class Defence:
    """A feasible classifier, or for denoising a function ``u``, and the bound that it gives.

    ``faults`` measures, by check, how infeasible the input was.
    """

    upper: float
    classifier: Classifier | None
    u: Floats | None
    faults: dict[str, float]


@dataclass(frozen=True, eq=False)
class Offence:
    """A legal walk, the cost of its moves, and the bound that it gives. See ``Defence``."""

    lower: float
    walk: Attack
    costs: Floats
    multipliers: Floats
    faults: dict[str, float]


FINITE, SIMPLEX, CONFLICTS = "finite values", "classifier in simplex", "conflicts"
ROW_SUMS, LEGAL, SIGNS = "attack rows sum to 1", "moves legal", "multipliers non-negative"
EXACT_CHECKS = (FINITE, LEGAL)


def judge_classifier(statement: Statement, candidate: Candidate, *, as_given: bool) -> Defence:
    """``as_given`` holds the input's faults against it. Otherwise the repair is what counts."""
    if isinstance(statement, Proximal):
        assert candidate.values is not None
        u = frozen(np.where(np.isfinite(candidate.values), candidate.values, statement.signal))
        faults = {FINITE: _count_not_finite(candidate.values if as_given else u)}
        return Defence(proximal.upper_bound(statement, u), None, u, faults)
    classifier, excess = repair_classifier(statement, candidate)
    if as_given:
        values, scores = candidate.values, candidate.scores
    else:
        if statement.has_hard_optimum:
            classifier = best_level_set(statement, classifier)
        # The search that made these scores safe is the proof that they violate no conflict.
        values, scores, excess = classifier.values, classifier.scores, 0.0
    outside = [0.0 if values is None else simplex_check(values, 0.0).residual]
    if scores is not None:
        outside += [-scores.min(), scores.max() - 1]
    faults = {FINITE: _count_not_finite(values, scores), SIMPLEX: float(np.max(outside)) + 0.0}
    if candidate.scores is not None:
        faults[CONFLICTS] = float(excess)
    return Defence(bounds.upper_bound(statement, classifier), classifier, None, faults)


def simplex_check(f: Floats, tol: float) -> Check:
    return Check(SIMPLEX, float(np.max([np.abs(f.sum(axis=1) - 1).max(), -f.min()])) + 0.0, tol)


def judge_walk(statement: Statement, candidate: Candidate, *, as_given: bool) -> Offence:
    given = candidate.walk
    assert given is not None
    walk, costs, illegal = repair_walk(given)
    n_caps = len(statement.caps) if isinstance(statement, Training) else 0
    prices = np.zeros(n_caps) if candidate.multipliers is None else candidate.multipliers
    multipliers = frozen(np.where(np.isfinite(prices) & (prices > 0), prices, 0.0))
    if not as_given:
        given, prices, illegal = walk, multipliers, 0.0
    off = np.max([np.abs(given.row_sums() - 1).max(), -given.share.min(initial=0)])
    faults = {
        FINITE: _count_not_finite(given.share, prices),
        ROW_SUMS: float(off) + 0.0,
        LEGAL: illegal,
    }
    if n_caps:
        faults[SIGNS] = float(-prices.min(initial=0)) + 0.0
    if isinstance(statement, Proximal):
        lower = proximal.lower_bound(statement, walk)
    else:
        lower = bounds.lower_bound(statement, walk, costs, multipliers)
    return Offence(lower, walk, costs, multipliers, faults)


def issue_certificate(
    statement: Statement, defence: Defence, offence: Offence, tol: float
) -> Certificate:
    faults = defence.faults | offence.faults
    faults[FINITE] = defence.faults[FINITE] + offence.faults[FINITE]
    checks = [
        Check(name, size, 0.0 if name in EXACT_CHECKS else tol) for name, size in faults.items()
    ]
    gap, limit = defence.upper - offence.lower, allowed_gap(tol, offence.lower, statement.unit)
    if isinstance(statement, Proximal):
        assert defence.u is not None
        names = ["subgradient", "residual is a divergence"]
        parts = list(proximal.gap_parts(statement, defence.u, offence.walk))
    else:
        assert defence.classifier is not None
        has_tv = statement.space.eps > 0 and statement.is_zero_one
        names = ["subgradient" if has_tv else "best response", "pointwise optimality"]
        parts = list(
            bounds.gap_parts(
                statement, defence.classifier, offence.walk, offence.costs, offence.multipliers
            )
        )
        if defence.classifier.values is None or offence.walk.witnesses:
            # Estimates from above, of two parts of the gap: the whole bounds them too.
            parts = [min(part, gap) if offence.lower else part for part in parts]
        names.append("saddle point")
        parts.append(max(parts))
        if statement.caps:
            excess = bounds.cap_errors(statement, defence.classifier) - statement.limits
            checks.append(Check("caps met", max(float(excess.max()), 0.0), CAP_SLACK))
            names.append("complementary slackness")
            parts.append(abs(float(offence.multipliers @ excess)))
    checks += [Check(name, max(part, 0.0), limit) for name, part in zip(names, parts, strict=True)]
    # Crossed bounds would be a fault in this package, and must never pass.
    checks.append(Check("duality gap", gap if gap >= 0 else math.nan, limit))
    notes = _notes(statement, offence.multipliers)
    return Certificate(
        offence.lower, defence.upper, tuple(checks), statement.space.ties.slack, notes
    )


def certify_candidate(
    statement: Statement, candidate: Candidate, tol: float
) -> tuple[Certificate, Defence, Offence]:
    """Check a pair exactly as it was given."""
    defence = judge_classifier(statement, candidate, as_given=True)
    offence = judge_walk(statement, candidate, as_given=True)
    return issue_certificate(statement, defence, offence, tol), defence, offence


def _count_not_finite(*arrays: Floats | None) -> float:
    return float(sum(np.count_nonzero(~np.isfinite(a)) for a in arrays if a is not None))


def _notes(statement: Statement, multipliers: Floats) -> tuple[str, ...]:
    notes = statement.space.notes
    if len(multipliers):
        notes.append("Multipliers of the caps: " + ", ".join(f"{m:.6g}" for m in multipliers))
    return tuple(notes)
