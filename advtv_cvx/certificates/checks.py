"""Judging candidates: each side is repaired and bounded alone, and then the two together."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from advtv_cvx._arrays import frozen
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.certificate import Certificate, Check, allowed_gap
from advtv_cvx.certificates.judge import (
    FINITE,
    LEGAL,
    ROW_SUMS,
    SIGNS,
    Judge,
    LowerBound,
    UpperBound,
    count_not_finite,
)
from advtv_cvx.certificates.proximal import ProximalJudge
from advtv_cvx.certificates.repair import repair_walk
from advtv_cvx.certificates.training import TrainingJudge
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.proximal import Proximal
from advtv_cvx.model.statements.training import Training

JUDGES: dict[type[Statement], Callable[[Any], Judge]] = {
    Training: TrainingJudge,
    Proximal: ProximalJudge,
}
EXACT_CHECKS = (FINITE, LEGAL)


def judge_of(statement: Statement) -> Judge:
    return JUDGES[type(statement)](statement)


def judge_classifier(statement: Statement, candidate: Candidate, *, as_given: bool) -> UpperBound:
    """``as_given`` holds the input's faults against it. Otherwise the repair is what counts."""
    return judge_of(statement).upper(candidate, as_given=as_given)


def judge_walk(statement: Statement, candidate: Candidate, *, as_given: bool) -> LowerBound:
    given, prices = candidate.walk, candidate.multipliers
    assert given is not None
    walk, costs, illegal = repair_walk(given)
    if prices is None:
        prices = np.zeros(len(statement.caps))
    multipliers = frozen(np.where(np.isfinite(prices) & (prices > 0), prices, 0.0))
    if not as_given:
        given, prices, illegal = walk, multipliers, 0.0
    off = np.max([np.abs(given.row_sums() - 1).max(), -given.share.min(initial=0)])
    faults = {
        FINITE: count_not_finite(given.share, prices),
        ROW_SUMS: float(off) + 0.0,
        LEGAL: illegal,
    }
    if statement.caps:
        faults[SIGNS] = float(-prices.min(initial=0)) + 0.0
    value = judge_of(statement).lower(walk, costs, multipliers)
    return LowerBound(value, walk, costs, multipliers, faults)


def issue_certificate(
    statement: Statement, upper: UpperBound, lower: LowerBound, tol: float
) -> Certificate:
    faults = upper.faults | lower.faults
    faults[FINITE] = upper.faults[FINITE] + lower.faults[FINITE]
    checks = [
        Check(name, size, 0.0 if name in EXACT_CHECKS else tol) for name, size in faults.items()
    ]
    gap, limit = upper.value - lower.value, allowed_gap(tol, lower.value, statement.unit)
    checks += judge_of(statement).optimality(upper, lower, limit)
    # Crossed bounds would be a fault in this package, and must never pass.
    checks.append(Check("duality gap", gap if gap >= 0 else math.nan, limit))
    notes = statement.space.notes
    if statement.caps:
        prices = ", ".join(f"{price:.6g}" for price in lower.multipliers)
        notes.append(f"Multipliers of the caps: {prices}")
    slack = statement.space.ties.slack
    return Certificate(lower.value, upper.value, tuple(checks), slack, tuple(notes))


def certify_candidate(
    statement: Statement, candidate: Candidate, tol: float
) -> tuple[Certificate, UpperBound, LowerBound]:
    """Check a candidate exactly as it was given."""
    upper = judge_classifier(statement, candidate, as_given=True)
    lower = judge_walk(statement, candidate, as_given=True)
    return issue_certificate(statement, upper, lower, tol), upper, lower
