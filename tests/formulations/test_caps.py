"""Caps on a class's robust error and on the clean error."""

import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.formulations.bounds_so_far import BoundsSoFar
from advtv_cvx.solvers.settings import Settings
from tests import stress
from tests.instances import seeded

SOLVERS = ["CLARABEL", "SCS", "HIGHS", "primal_dual", "auto"]
PAIR = atv.Samples([0, 1], ["rare", "common"], [1, 3])
TRIPLE = atv.Samples([0, 1, 2], [0, 1, 2], [1, 2, 5])


def capped(data, *caps, **options):
    return atv.AdversarialTraining(data, atv.Ball(1), constraints=caps, **options)


@pytest.mark.parametrize("seed", range(40))
def test_random_caps_against_the_brute_force(large_path, seed):
    outcome = stress.judge(seeded(seed, loss="zero_one", caps=True), solver="auto")
    assert outcome.verdict in (stress.OK, stress.INFEASIBLE), outcome.detail


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("limit", [0, 0.25, 1])
def test_the_classifier_meets_the_cap_at_the_known_price(solver, limit):
    solution = capped(PAIR, atv.MaxClassError("rare", limit)).solve(solver)
    assert solution.certified
    assert solution.lower <= 3 / 4 - limit / 2 <= solution.upper + 1e-12
    ball = np.linspace(-1, 1, 21)
    assert 1 - solution.classifier.predict_proba(ball)[:, 1].min() <= limit + 1e-12
    if limit == 0.25:
        assert solution.multipliers == pytest.approx([0.5], abs=1e-4)


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize(
    ("data", "limits", "value"),
    [
        (PAIR, {"rare": 0.25, "common": 0.75}, 5 / 8),
        (PAIR, {"rare": 1 / 3, "common": 2 / 3}, 7 / 12),
        (TRIPLE, {0: 2 / 3, 1: 2 / 3, 2: 2 / 3}, 2 / 3),
    ],
)
def test_caps_with_no_room(solver, data, limits, value):
    solution = capped(data, *map(atv.MaxClassError, limits, limits.values())).solve(solver)
    assert solution.certified
    assert solution.lower <= value <= solution.upper + 1e-12


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("excess", [0.5, 1e-3])
def test_caps_that_cannot_be_met(solver, excess):
    caps = atv.MaxClassError("rare", 0.5), atv.MaxClassError("common", 0.5 - excess)
    with pytest.raises(atv.InfeasibleError, match="cannot be met"):
        capped(PAIR, *caps).solve(solver)


@pytest.mark.parametrize("seed", range(30))
def test_cuts_and_prices_against_the_brute_force(monkeypatch, seed):
    monkeypatch.setattr("advtv_cvx.solvers.first_order.capped._while_quick", lambda *_: iter(()))
    instance = seeded(100 + seed, loss="zero_one", caps=True)
    for solver in ("flow", "primal_dual"):
        if stress.is_able(solver, instance):
            outcome = stress.judge(instance, solver=solver)
            assert outcome.verdict in (stress.OK, stress.INFEASIBLE), outcome.detail


@pytest.mark.filterwarnings("ignore::advtv_cvx.NotCertifiedWarning")
@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("data", [TRIPLE, atv.Grid([[0, 1], [2, 0], [0, 5]])], ids=["rows", "grid"])
@pytest.mark.parametrize(
    ("limits", "value"),
    [({0: 0}, 7 / 8), ({0: 0.5, 1: 0.75}, 23 / 32), (dict.fromkeys(range(3), 2 / 3), 2 / 3)],
)
def test_with_no_time_the_best_constant_within_the_caps_is_the_answer(solver, data, limits, value):
    problem = capped(data, *map(atv.MaxClassError, limits, limits.values()))
    assert problem.solve(solver, time_limit=0).upper == pytest.approx(value, abs=1e-12)


@pytest.mark.filterwarnings("ignore::advtv_cvx.NotCertifiedWarning")
def test_with_no_time_a_hard_classifier_is_one_class_within_the_caps():
    solution = capped(TRIPLE, atv.MaxClassError(1, 0.5)).solve_hard(time_limit=0)
    assert solution.classifier.is_hard and solution.risk == pytest.approx(6 / 8)


def test_an_answer_that_breaks_a_cap_is_mixed_with_one_that_does_not():
    """The lone common point is safe in the first, and the constant loses it."""
    data = atv.Samples([0, 1, 9], ["rare", "common", "common"], [1, 3, 4])
    statement = capped(data, atv.MaxClassError("rare", 0.25)).statement
    best = BoundsSoFar(statement, Settings.checked(1e-6))
    best.enter(Candidate(scores=np.array([0.5, 0.5, 1])))
    assert best.upper.value == pytest.approx((1 / 4 + 3 * 3 / 4 + 4 / 2) / 8)


def test_a_clean_cap_below_the_bayes_error_cannot_be_met():
    with pytest.raises(atv.InfeasibleError, match="MaxCleanError"):
        capped(atv.Samples([0, 0, 5], [0, 1, 1]), atv.MaxCleanError(0.3)).solve()


def test_no_clean_error_costs_both_points_when_each_lies_in_the_ball_of_the_other():
    solution = capped(PAIR, atv.MaxCleanError(0)).solve()
    assert solution.lower <= 1 <= solution.upper + 1e-12
    assert solution.classifier.predict([0, 1]).tolist() == ["rare", "common"]


def test_the_certificate_needs_the_cap_met_and_the_right_multiplier():
    problem = capped(PAIR, atv.MaxClassError("rare", 0.5))
    best, free = problem.solve(), capped(PAIR).solve()
    assert problem.certify(best.classifier, best.attack, multipliers=best.multipliers).certified
    over = problem.certify(free.classifier, free.attack)
    assert "caps met" in over.failed and over.upper == np.inf
    for multiplier, name in [
        (0, "duality gap"),
        (9, "duality gap"),
        (-1, "multipliers non-negative"),
    ]:
        certificate = problem.certify(best.classifier, best.attack, multipliers=[multiplier])
        assert name in certificate.failed
        assert certificate.lower <= 0.5 <= certificate.upper


def test_hard_classifiers_under_caps():
    half = [atv.MaxClassError(label, 0.5) for label in ("rare", "common")]
    assert capped(PAIR, half[0]).solve_hard().risk == pytest.approx(3 / 4)
    with pytest.raises(atv.InfeasibleError, match="hard"):
        capped(PAIR, *half).solve_hard()


@pytest.mark.filterwarnings("ignore::advtv_cvx.NotCertifiedWarning")
def test_running_out_of_time_is_not_infeasibility():
    problem = capped(atv.Samples([0, 5], [0, 1]), atv.MaxClassError(0, 0), atv.MaxClassError(1, 0))
    for solve in (problem.solve, problem.solve_hard):
        try:
            assert solve(time_limit=0).lower == 0
        except TimeoutError as error:
            assert "time_limit" in str(error)
