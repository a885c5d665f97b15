"""The solvers for what cuts leave of a grid with three or more classes."""

import time
from dataclasses import replace

import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx._limits import time_budget
from advtv_cvx.formulations import driver
from advtv_cvx.solvers.effort import Effort
from advtv_cvx.solvers.first_order import meeting_solver, stalls
from advtv_cvx.solvers.first_order.meeting_solver import MeetingSolver
from advtv_cvx.solvers.first_order.solver import FirstOrderSolver
from advtv_cvx.solvers.flow.cuts import fitting_under
from advtv_cvx.solvers.settings import Settings
from advtv_cvx.solvers.smoothing import smoothed, stages
from advtv_cvx.solvers.smoothing.solver import SmoothingSolver
from advtv_cvx.solvers.smoothing.wide import Wide
from benchmarks.stalls import THREE_CENTRES, gaussians

TOL = 1e-6


def noise(seed, side=9):
    """Of several numbers of classes, attackers and domains."""
    rng = np.random.default_rng(seed)
    domain = rng.random((side, side)) < 0.85 if seed % 2 else None
    masses = rng.lognormal(0, 2, (3 + seed % 3, side, side)) * (1 if domain is None else domain)
    attacker = atv.Box([(-2, 1), (0, 1)]) if seed % 4 >= 2 else atv.Ball(1.5)
    return atv.AdversarialTraining(atv.Grid(masses, domain=domain), attacker)


def last_answer(solver, problem, **changes):
    settings = replace(Settings.checked(TOL), **changes)
    return list(solver.candidates(problem.statement, settings, []))[-1]


def assert_optimal(solution, problem):
    assert solution.certified
    assert solution.lower - 1e-9 <= problem.primal().solve("HIGHS") <= solution.upper + 1e-9


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("solver", [SmoothingSolver(), MeetingSolver()], ids=["smooth", "meet"])
def test_each_finds_the_optimum_alone(solver, seed):
    problem = noise(seed)
    assert_optimal(driver.solve(problem.statement, solver, Settings.checked(TOL)), problem)


def test_masses_of_any_size_and_empty_stretches_stay_within_floats():
    rng = np.random.default_rng(0)
    masses = rng.lognormal(0, 1, (3, 60)) * 10.0 ** rng.choice([0, 0, 0, -25, -200], (3, 60))
    masses[0, 10:25] = masses[:, 40:50] = 0
    problem = atv.AdversarialTraining(atv.Grid(masses), atv.Ball(2))
    with np.errstate(over="raise", invalid="raise"):
        solution = driver.solve(problem.statement, SmoothingSolver(), Settings.checked(TOL))
    assert_optimal(solution, problem)


@pytest.mark.parametrize("solver", [MeetingSolver(), FirstOrderSolver()], ids=["meet", "arcs"])
def test_going_on_from_the_optimum_takes_a_fraction_of_the_iterations(solver):
    problem, counts = noise(0, side=20), []
    for earlier in (None, last_answer(SmoothingSolver(), problem)):
        settings = replace(Settings.checked(1e-5), earlier=earlier, effort=Effort())
        assert driver.solve(problem.statement, solver, settings).certified
        counts.append(settings.effort.iterations)
    assert counts[1] <= counts[0] / 4


def test_auto_finishes_what_smoothing_leaves(monkeypatch):
    monkeypatch.setattr(stages, "SHARPEST", 16)
    problem = noise(0, side=24)
    solution = problem.solve()
    assert solution.solver == "flow+smoothing+primal_dual"
    assert_optimal(solution, problem)


def wide_gaussians():
    return atv.AdversarialTraining(atv.Grid(gaussians(50, THREE_CENTRES, 0.2), 1.0), atv.Ball(8))


def test_the_bracket_survives_if_compiling_wide_steps_takes_all_the_time(monkeypatch):
    def compile_for_a_minute():
        monkeypatch.setattr(time, "perf_counter", lambda: clock() + 60)
        return Wide()

    clock, problem = time.perf_counter, wide_gaussians()
    problem.solve(tol=1e-3)  # which compiles the rest
    monkeypatch.setattr(smoothed, "Wide", compile_for_a_minute)
    with pytest.warns(atv.NotCertifiedWarning):
        solution = problem.solve(time_limit=20)
    assert solution.upper - solution.lower < 1e-3


def test_wide_amounts_finish_a_smooth_grid_that_floats_cannot(monkeypatch):
    problem = wide_gaussians()
    with np.errstate(all="raise"):
        assert driver.solve(problem.statement, SmoothingSolver(), Settings.checked(1e-5)).certified
    monkeypatch.setattr(stages, "SHARPEST", stages.SHARPEST_PLAIN)
    assert last_answer(SmoothingSolver(), problem, tol=1e-5).claim.status == "iteration_limit"


def test_a_stage_goes_on_while_mass_is_still_on_its_way(monkeypatch):
    """The surpluses at the two ends of a long line have to spread all along it."""
    masses = np.ones((3, 1500))
    masses[0, :75], masses[1, -75:] = 1.01, 1.0067
    problem = atv.AdversarialTraining(atv.Grid(masses, 1.0), atv.Ball(1))
    assert last_answer(SmoothingSolver(), problem).claim.status == "optimal"
    monkeypatch.setattr(stages, "MOST_STINTS", 1)
    assert last_answer(SmoothingSolver(), problem).claim.status == "iteration_limit"


def test_keeping_the_balance_does_not_slow_a_smooth_grid(monkeypatch):
    def iterations():
        solution = problem.solve(tol=1e-8)
        assert solution.certified and solution.solver == "flow+smoothing+primal_dual"
        return solution.history[-1].iterations

    masses = gaussians(33, np.random.default_rng(6).uniform(0.42, 0.58, (7, 2)), 0.2)
    problem = atv.AdversarialTraining(atv.Grid(masses), atv.Ball(2.1, norm="linf"))
    monkeypatch.setattr(stages, "levelled", lambda *_: None)
    monkeypatch.setattr(stages, "SHARPEST", stages.SHARPEST_PLAIN)
    with_slack = iterations()
    monkeypatch.setattr(meeting_solver, "WARM_SLACK", 1.0)
    assert with_slack <= 1.5 * iterations()


def test_arcs_take_over_from_meetings_that_stall(monkeypatch):
    def stall(watch, program, accuracy, n_iterations):
        if not program.n_blocks and n_iterations > 100:
            stalled.append(n_iterations)
            raise stalls.StalledError

    stalled, masses = [], np.random.default_rng(0).random((3, 60, 60)) < 0.12
    monkeypatch.setattr(stalls.StallWatch, "__call__", stall)
    problem = atv.AdversarialTraining(atv.Grid(masses.astype(float)), atv.Ball(2))
    solution = problem.solve()
    assert len(stalled) == 1 and solution.solver == "flow+primal_dual"
    assert_optimal(solution, problem)


def test_with_no_time_smoothing_names_the_heaviest_class():
    problem = noise(0)
    with time_budget(0):
        found = last_answer(SmoothingSolver(), problem)
    heaviest = problem.space.masses.sum(axis=1).argmax()
    assert (found.values.argmax(axis=1) == heaviest).all()


@pytest.mark.parametrize(("first_room", "moved"), [(0.3, 0.5), (0.1, 0.4)])
def test_a_class_fits_only_under_the_room_that_it_reaches(first_room, moved):
    """The first class has 1/4 in each of the first two cells, and only the second reaches on."""
    grid = atv.Grid([[1, 1, 0, 0], [0, 0, 0, 2]])
    statement = atv.AdversarialTraining(grid, atv.Ball(1)).statement
    room = np.array([first_room, 0.05, 0.4, 9])
    walk, is_whole = fitting_under(statement, np.array([0, 1]), room)
    assert is_whole == (moved == 0.5) and walk.mass.sum() == pytest.approx(moved)
    assert (np.bincount(walk.target, walk.mass, 4) <= room + 1e-12).all()
