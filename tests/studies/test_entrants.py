"""compare with users' solvers and problems, and its repeats."""

import math
import os
import time

import cvxpy as cp
import joblib
import numpy as np
import pytest
from cvxpy.reductions.solvers.conic_solvers.scs_conif import SCS

import advtv_cvx as atv
from advtv_cvx.studies import isolation
from advtv_cvx.studies.runs import Run, summary
from problems import moons_grid


def test_a_users_solver_gets_its_own_outcome_and_spoils_no_other_row(monkeypatch):
    monkeypatch.setattr(isolation, "GRACE_SECONDS", 0.5)

    def honest(problem):
        return np.zeros(3), problem.space.arcs.node == 1

    def lies(problem):
        return np.ones(3), np.zeros(problem.space.n_arcs)

    def meddles(problem):
        atv.AdversarialTraining.solve = None
        raise ValueError("a fault of its own")

    def declines(problem):
        raise NotImplementedError("not on a line")

    def hangs(problem):
        time.sleep(600)

    def crashes(problem):
        if hasattr(os, "fork") and os.fork() == 0:  # a worker, which holds its pipes
            time.sleep(20)
        os.abort()

    problem = atv.AdversarialTraining(atv.Grid([[2, 0, 0], [0, 0, 1]]), atv.Ball(1))
    solvers = [lies, declines, hangs, crashes, meddles, "flow", honest]
    runs = atv.compare([problem], solvers, time_limit=1, repeats=2).runs
    assert [(run.solver, run.outcome, run.repeats) for run in runs] == [
        ("lies", "not certified", 1),
        ("declines", "refused", 1),
        ("hangs", "timed out", 1),
        ("crashes", "failed", 1),
        ("meddles", "failed", 1),
        ("flow", "certified", 2),
        ("honest", "certified", 2),
    ]
    assert all(run.lower <= 1 / 3 <= run.upper for run in (runs[0], *runs[-2:]))
    assert all(run.sources == 2 and np.__version__ in run.versions for run in runs)


def test_cvxpy_problems_are_judged_by_their_gap():
    class Mine(SCS):
        def name(self):
            return "MINE"

    # New variables in the child must not be taken for these, whatever their numbers.
    signal = np.arange(40.0)
    parts = [cp.Variable() for _ in signal]
    apart = cp.Problem(cp.Maximize(-cp.norm1(cp.hstack(parts) - signal)), [cp.hstack(parts) <= 30])
    training = moons_grid.problem(16, 2)
    with_atoms = training.primal()
    with_atoms.solve("CLARABEL")  # a solved one is taken too
    optima = {"apart": -45, "atoms": training.solve("flow").upper}
    x = cp.Variable()
    problems = {
        "apart": apart,
        "atoms": with_atoms,
        "none": cp.Problem(cp.Minimize(x), [x**2 <= -1]),
    }
    solvers = {
        "plain": "CLARABEL",
        "crippled": ("SCS", {"max_iters": 2}),
        "mine": Mine(),
        "flow": {},
    }
    runs = {(run.problem, run.solver): run for run in atv.compare(problems, solvers, tol=1e-4).runs}
    for name, optimum in optima.items():
        for run in (runs[name, "plain"], runs[name, "mine"]):
            assert run.certified and run.lower - 1e-9 <= optimum <= run.upper + 1e-9
        assert runs[name, "crippled"].outcome in ("not certified", "failed")
        assert runs[name, "flow"].outcome == "refused"
    assert "scs" in runs["atoms", "mine"].versions and runs["atoms", "mine"].ran == "MINE"
    assert runs["atoms", "plain"].sources == len(training.space.sources)
    assert runs["none", "plain"].outcome == "not certified"
    assert "Infeasible" in runs["none", "plain"].message
    assert parts[0].value is None


def test_a_named_solver_works_alone_and_a_crippled_one_shows():
    masses = np.random.default_rng(0).random((2, 2600))
    masses[0, :1300] += 9
    masses[1, 1300:] += 9
    problem = atv.AdversarialTraining(atv.Grid(masses), atv.Ball(1))
    solvers = {"alone": "HIGHS", "helped": "primal_dual+HIGHS"}
    solvers["crippled"] = ("CLARABEL", {"max_iter": 1})
    with joblib.parallel_config(n_jobs=1):
        alone, helped, crippled = atv.compare([problem], solvers, time_limit=5, check_every=0).runs
    assert alone.threads.startswith("advtv_cvx 1")
    assert (alone.ran, helped.ran, crippled.ran) == ("HIGHS", "primal_dual+HIGHS", "CLARABEL")
    assert alone.certified and helped.certified and not crippled.certified
    assert crippled.iterations == crippled.rounds and "max_iter" in crippled.options
    assert len(alone.history) == alone.rounds and alone.variables >= 5200 + 2600


def timed(seconds, outcome="certified"):
    run = Run("p", "s", "primal", True, outcome, outcome == "certified", peak_mb=seconds)
    return run._replace(build_s=1.0, solve_s=seconds - 1.0, check_s=0.0, total_s=seconds)


@pytest.mark.parametrize(
    ("times", "median", "spread"), [([4], 4, math.nan), ([9, 2, 3], 3, 7), ([9, 2, 3, 5], 4, 7)]
)
def test_repeats_give_the_median_and_the_spread(times, median, spread):
    row = summary([timed(seconds) for seconds in times])
    assert (row.total_s, row.build_s + row.solve_s, row.peak_mb) == (median,) * 3
    assert (row.min_s, row.max_s, row.repeats) == (min(times), max(times), len(times))
    assert row.spread_s == pytest.approx(spread, nan_ok=True)


def test_one_repeat_that_is_not_certified_decides_the_row():
    row = summary([timed(2), timed(3), timed(9, "timed out")])
    assert (row.outcome, row.total_s, row.certified) == ("timed out", 9, False)
    assert "repeat 3" in row.message


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"repeats": 0}, ValueError, "repeats"),
        ({"repeats": 1.5}, ValueError, "repeats"),
        ({"solvers": [lambda _: 0, lambda _: 1]}, ValueError, "labels"),
        ({"solvers": {"odd": ("SCS", {"x": (n for n in [])})}}, TypeError, "'odd' cannot be sent"),
    ],
)
def test_what_cannot_be_run_is_refused_before_any_run(change, error, cause):
    with pytest.raises(error, match=cause):
        atv.compare(**{"problems": [moons_grid.problem(8, 1)], "solvers": ["SCS"], **change})
