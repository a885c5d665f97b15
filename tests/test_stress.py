"""A quick slice of the differential run, and proof that the run can fail."""

from dataclasses import replace
from fractions import Fraction

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog

import advtv_cvx as atv
from advtv_cvx.certificates import bounds
from tests import brute_force, stress
from tests.attackers import promises, reach
from tests.attackers.draws import KINDS
from tests.attackers.instance import Attacked, Column
from tests.instances import NORMS, Instance, seeded

PAIR = Instance("samples", 2, places=((0,), (1,)), labels=(0, 1), weights=(1.0, 3.0))


@pytest.mark.parametrize("start", range(0, 200, 25))
def test_no_false_bracket_and_no_crash(start):
    outcomes = [stress.run_one(0, index) for index in range(start, start + 25)]
    assert [o.detail for o in outcomes if o.verdict in stress.FAULTS] == []
    assert sum(o.verdict == stress.OK for o in outcomes) >= 20


@pytest.mark.parametrize("kind", KINDS)
def test_real_attackers_match_brute_force_and_keep_their_promises(kind):
    outcomes = [stress.run_one(0, index, kind) for index in range(30)]
    assert [o.detail for o in outcomes if o.verdict in stress.FAULTS] == []
    assert sum(o.verdict == stress.OK for o in outcomes) >= 25


@pytest.mark.parametrize("promise", promises.ON_SAMPLES)
def test_an_attack_that_lands_astray_is_reported(monkeypatch, promise):
    box = Attacked("samples", 2, ((0,), (2,), (8,)), (0, 1, 0), (1.0, 3.0, 1.0), budgets=((-1, 1),))
    box = replace(box, columns=(Column("int64"),))
    assert stress.judge(box, checks=[promise]).verdict == stress.OK
    astray = property(lambda attack: attack.origins + 5.5)
    monkeypatch.setattr(atv.Attack, "points", astray)
    assert stress.judge(box, checks=[promise]).verdict == stress.BROKEN


@pytest.mark.parametrize("norm", NORMS)
def test_exact_balls_of_several_radii_meet_when_a_conic_solver_says_so(norm):
    rng, order = np.random.default_rng(0), {"l1": 1, "l2": 2, "linf": "inf"}[norm]
    for _ in range(8):
        points, shares = rng.integers(6, size=(4, 3)), rng.integers(1, 4, 4)
        z, factor = cp.Variable(3), cp.Variable()
        within = [cp.norm(z - x, order) <= factor * s for x, s in zip(points, shares, strict=True)]
        least = cp.Problem(cp.Minimize(factor), within).solve("CLARABEL")
        members = [(tuple(point), k) for k, point in enumerate(points.tolist())]
        for off in (-1e-5, 1e-5):
            squares = [Fraction((least + off) * share) ** 2 for share in shares]
            balls = reach.Balls(movers=range(4), closed=True, norm=norm, squares=squares)
            assert balls.meet(members) == (off > 0)


@pytest.mark.parametrize(("bound", "shift"), [("lower_bound", 1e-12), ("upper_bound", -1e-12)])
def test_a_bound_that_is_off_by_a_hair_is_reported(monkeypatch, bound, shift):
    assert stress.judge(PAIR, solver="HIGHS").verdict == stress.OK
    honest = getattr(bounds, bound)
    monkeypatch.setattr(bounds, bound, lambda *arguments: honest(*arguments) + shift)
    assert stress.judge(PAIR, solver="HIGHS").verdict == stress.FALSE


def test_an_unexplained_error_is_a_crash_and_not_a_refusal():
    assert stress.judge(PAIR, solver="nonesuch").verdict == stress.CRASH
    smooth = replace(PAIR, loss="cross_entropy")
    assert stress.judge(smooth, solver="HIGHS").verdict == stress.REFUSED


def test_the_exact_simplex_agrees_with_scipy():
    rng, infeasible = np.random.default_rng(0), 0
    for _ in range(100):
        matrix = np.vstack([rng.integers(-2, 3, (5, 4)), np.ones(4, dtype=int)])
        limits, gains = np.append(rng.integers(-2, 4, 5), 9), rng.integers(-3, 4, 4)
        rows = [
            (dict(enumerate(a)), b) for a, b in zip(matrix.tolist(), limits.tolist(), strict=True)
        ]
        value = brute_force.maximise(dict(enumerate(gains.tolist())), rows)
        reference = linprog(-gains, matrix, limits)
        assert value == (pytest.approx(-reference.fun) if reference.success else None)
        infeasible += value is None
    assert 10 < infeasible < 90


@pytest.mark.parametrize("loss", ["cross_entropy", "denoising"])
def test_the_brute_force_brackets_are_narrow(loss):
    for seed in range(25):
        lower, upper = seeded(seed, loss=loss, wild=True).optimum()
        assert 0 <= upper - lower <= 1e-8 * max(1, upper)
