"""Which solver runs, and the paths that only large problems take."""

import math
from contextlib import nullcontext
from unittest.mock import Mock

import cvxpy as cp
import numpy as np
import pytest

import advtv_cvx as atv

TRIANGLE = atv.Samples([[0, 0], [6, 0], [3, 4]], [0, 1, 2])


def chain(n, n_classes, **options):
    """Each run of ``n_classes`` points meets, so the risk is 1 - 1 / n_classes."""
    data = atv.Samples(np.arange(n), np.arange(n) % n_classes)
    return atv.AdversarialTraining(data, atv.Ball((n_classes - 1) / 2), **options)


@pytest.mark.parametrize(
    ("n", "n_classes", "options", "solver"),
    [
        (12, 2, {}, "CLARABEL"),
        (1200, 2, {}, "flow"),
        (1200, 3, {}, "primal_dual"),
        (1200, 2, {"form": "dual"}, "CLARABEL"),
        (6000, 2, {"solver": "Clarabel"}, "primal_dual+CLARABEL"),  # its rows are seeded
    ],
)
def test_the_rule_of_auto(n, n_classes, options, solver):
    solution = chain(n, n_classes).solve(**options)
    assert solution.solver == solver and solution.certified
    assert solution.lower <= 1 - 1 / n_classes <= solution.upper


def test_a_solver_that_cannot_take_a_problem_says_which_can():
    with pytest.raises(ValueError, match="primal_dual"):
        chain(6, 3).solve("flow")
    with pytest.raises(ValueError, match="CLARABEL or SCS"):
        chain(6, 2, loss="cross_entropy").solve("HIGHS")


def test_cross_entropy_finishes_when_clarabel_stalls(monkeypatch):
    def stall(*_, **__):
        raise cp.SolverError("no progress")

    monkeypatch.setattr(cp.Problem, "solve", stall)
    problem = atv.AdversarialTraining(TRIANGLE, atv.Ball(3.2), loss="cross_entropy")
    solution = problem.solve("CLARABEL")
    assert solution.solver == "CLARABEL+primal_dual" and solution.certified
    assert solution.lower <= math.log(3) <= solution.upper


def test_threads_do_not_change_the_first_order_answer(monkeypatch):
    def solve_in(n_threads):
        """Whatever the machine's cores and the problem's size would choose."""
        granted = Mock(return_value=nullcontext(n_threads))
        monkeypatch.setattr("advtv_cvx.solvers.first_order.engine.numba_threads", granted)
        solution = problem.solve("primal_dual")
        assert granted.called
        return solution

    grid = atv.Grid(np.random.default_rng(0).random((3, 14, 14)) ** 8)
    problem = atv.AdversarialTraining(grid, atv.Ball(1))
    expected = problem.primal().solve("HIGHS")
    alone, threaded = solve_in(1), solve_in(3)
    assert alone.lower - 1e-9 <= expected <= alone.upper + 1e-9
    assert (threaded.lower, threaded.upper) == (alone.lower, alone.upper)
    assert np.array_equal(threaded.classifier.values, alone.classifier.values)
    for part in ("source", "target", "share"):
        assert np.array_equal(getattr(threaded.attack, part), getattr(alone.attack, part))


@pytest.mark.parametrize("loss", ["zero_one", "cross_entropy"])
def test_a_flow_resumes_where_it_paused(loss, monkeypatch):
    monkeypatch.setattr("advtv_cvx.solvers.flow.cuts.SEARCHES_BETWEEN_CHECKS", 1)
    grid = atv.Grid(np.random.default_rng(0).random((2, 12, 12)) ** 8)
    problem = atv.AdversarialTraining(grid, atv.Ball(1), loss=loss)
    assert problem.solve("flow").upper == pytest.approx(
        problem.primal().solve("CLARABEL"), abs=1e-6
    )
