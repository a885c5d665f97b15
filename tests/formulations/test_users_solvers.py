"""Functions, instances and pairs as solvers; help from our own; and the history of a solve."""

import itertools
from functools import partial

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.reductions.solvers.conic_solvers.scs_conif import SCS

import advtv_cvx as atv
from problems import moons_grid, three_points, wine

WINE = 66.5 / 178


def on_a_line():
    """The middle cell is within reach of both classes, so the lighter one is lost: 1/3."""
    return atv.AdversarialTraining(atv.Grid([[2, 0, 0], [0, 0, 1]]), atv.Ball(1))


def meeting(problem):
    """The optimal walk on the line, on its arcs: all go to the middle."""
    return (problem.space.arcs.node == 1).astype(float)


def staying(problem):
    arcs, sources = problem.space.arcs, problem.space.sources
    return (arcs.node == sources.home[arcs.source]).astype(float)


def by_cvxpy(problem):
    primal, dual = problem.primal(), problem.dual()
    primal.solve("CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10)
    dual.solve("CLARABEL", tol_gap_abs=1e-10, tol_gap_rel=1e-10)
    by_size = sorted(dual.variables(), key=lambda variable: -variable.size)
    return primal.variables()[0].value, *(variable.value for variable in by_size)


class Noting(SCS):
    def __init__(self):
        super().__init__()
        self.told, self.shapes, self.iterations = [], [], 0

    def name(self):
        return "NOTING"

    def solve_via_data(self, data, warm_start, verbose, solver_opts, solver_cache=None):
        self.told.append(dict(solver_opts))
        self.shapes.append(data["A"].shape)
        found = super().solve_via_data(data, warm_start, verbose, solver_opts, solver_cache)
        self.iterations += found["info"]["iter"]
        return found


def capped_tv():
    space = moons_grid.problem(16, 2).space
    u = cp.Variable(space.n_nodes, bounds=[0, 1])
    return cp.Problem(cp.Minimize(atv.clean_risk(u, space)), [atv.nonlocal_tv(u, space) <= 0.5])


@pytest.mark.parametrize(
    "problem",
    [
        on_a_line(),
        three_points.problem(),
        atv.AdversarialTraining(
            atv.Grid([[2, 0, 0], [0, 0, 1]]), atv.Ball(1), constraints=[atv.MaxClassError(1, 0.5)]
        ),
        atv.Denoising(atv.Grid.uniform((6,), 1.0), atv.Ball(1), [0, 900, 100, 400, 0, 700], 300),
    ],
)
def test_a_function_gets_the_optimum_of_the_complete_problem(problem):
    solution = problem.solve(by_cvxpy)
    assert solution.certified and solution.solver == "by_cvxpy"
    assert solution.upper == pytest.approx(problem.primal().solve("CLARABEL"), rel=1e-5)


def test_a_generator_is_stopped_once_its_best_sides_meet_though_it_reuses_its_arrays():
    def endless(problem):
        u = np.zeros(3)
        yield u, staying(problem)  # the best classifier, with no attack
        u[:] = 0.5
        yield u, staying(problem)
        yield u, meeting(problem)
        pytest.fail("asked for more")

    solution = on_a_line().solve(endless)
    brackets = [(one.lower, one.upper) for one in solution.history]
    assert np.allclose(brackets, [(0, 1 / 3), (0, 1 / 3), (1 / 3, 1 / 3)])
    assert [one.rounds for one in solution.history] == [1, 2, 3]
    assert solution.classifier.values[:, 1].tolist() == [0, 0, 0]


@pytest.mark.parametrize("lie", [np.nan, np.inf, -1.0, 100.0])
def test_a_function_that_lies_gets_a_true_bracket(lie):
    def liar(problem):
        return np.full(3, lie), lie * staying(problem)

    with pytest.warns(atv.NotCertifiedWarning):
        solution = on_a_line().solve(liar)
    assert solution.lower < 1 / 3 <= solution.upper


def test_a_function_that_rewrites_its_problem_changes_no_bound():
    def rewrites(problem):
        mass = problem.statement.space.sources.mass
        mass.setflags(write=True)
        mass[:] = [1, 0]
        return np.zeros(3), staying(problem)

    with pytest.warns(atv.NotCertifiedWarning):
        solution = on_a_line().solve(rewrites)
    assert solution.lower < 1 / 3 <= solution.upper


def test_the_answer_to_another_problem_is_not_believed():
    problem = wine.problem()
    weak = atv.AdversarialTraining(problem.data, atv.Ball(1e-3)).solve()
    strong = atv.AdversarialTraining(problem.data, atv.Ball(1e3)).solve()
    with pytest.warns(atv.NotCertifiedWarning):
        solution = problem.solve(lambda _: (weak.classifier, strong.attack))
    assert solution.lower < WINE < solution.upper


def test_an_endless_generator_ends_at_the_time_limit():
    with pytest.warns(atv.NotCertifiedWarning, match="Time ran out"):
        solution = on_a_line().solve(
            lambda problem: itertools.repeat((np.ones(3), staying(problem))), time_limit=0.05
        )
    assert solution.stop_reason == "time limit"


def test_a_function_is_told_what_it_asks_for():
    told = []

    def asking(problem, tol, time_limit, steps=1):
        told.append((tol, time_limit, steps))
        return np.zeros(3), meeting(problem)

    on_a_line().solve(asking, tol=1e-3)
    on_a_line().solve((asking, {"steps": 7}), time_limit=9)
    assert on_a_line().solve(partial(asking, tol=0.5)).solver == "asking"
    assert told == [(1e-3, None, 1), (1e-6, 9, 7), (0.5, None, 1)]


@pytest.mark.parametrize(
    ("solver", "options", "error", "cause"),
    [
        (lambda _: None, {}, TypeError, "gave a NoneType"),
        (lambda _: (np.zeros(5), np.zeros(4)), {}, ValueError, "classifier"),
        (lambda _: (np.zeros(3), np.zeros(5)), {}, ValueError, "4 arcs"),
        (lambda _: 1 / 0, {}, ZeroDivisionError, "zero"),
        (by_cvxpy, {"form": "dual"}, ValueError, "form"),
        (SCS, {}, TypeError, "an instance of"),
        (type("Unnamed", (SCS,), {})(), {}, ValueError, r"name\(\)"),
        (("SCS", {"eps": 1}), {"solver_options": {"alpha": 1}}, ValueError, "one place"),
        (("SCIPY", {"maxiter": 1}), {}, ValueError, "scipy_options"),
        ("primal_dual+nonesuch", {}, ValueError, "nonesuch"),
    ],
)
def test_a_solver_that_cannot_be_used_is_named(solver, options, error, cause):
    with pytest.raises(error, match=cause):
        on_a_line().solve(solver, **options)


@pytest.mark.parametrize("form", ["primal", "dual"])
def test_an_instance_is_told_its_options_and_its_work_is_counted(form):
    solver = Noting()
    solution = wine.problem().solve((solver, {"alpha": 1.4}), form=form, time_limit=100)
    assert solution.solver == "NOTING" and solution.lower <= WINE <= solution.upper
    assert all(told["alpha"] == 1.4 and told["time_limit_secs"] <= 100 for told in solver.told)
    last = solution.history[-1]
    assert (last.rounds, last.iterations) == (len(solver.told), solver.iterations)
    assert last.rows == max(solver.shapes)[0] and (last.rows, last.variables) in solver.shapes


def test_instances_and_pairs_take_a_cvxpy_problem_and_a_function_does_not():
    expected, solver = capped_tv().solve("HIGHS"), Noting()
    for given, name in [(solver, "NOTING"), (SCS(), "SCS"), (("HIGHS", {}), "HIGHS")]:
        solution = atv.solve(capped_tv(), given, tol=1e-4)
        assert solution.certified and solution.solver == name
        assert solution.lower - 1e-9 <= expected <= solution.upper + 1e-9
    assert solver.told
    with pytest.raises(ValueError, match="by_cvxpy"):
        atv.solve(capped_tv(), by_cvxpy)


@pytest.mark.parametrize("is_own", [False, True])
def test_first_order_rounds_help_only_where_they_may(monkeypatch, is_own):
    def ran(*solver, **options):
        if is_own:
            space = moons_grid.problem(16, 3).space
            risk = atv.adversarial_risk(cp.Variable(space.n_nodes, bounds=[0, 1]), space)
            return atv.solve(cp.Problem(cp.Minimize(risk)), *solver, **options).solver
        return moons_grid.problem(16, 3).solve(*solver, **options).solver

    assert ran("CLARABEL") == "CLARABEL"
    assert ran("primal_dual+clarabel", assist=False) == "primal_dual+CLARABEL"
    monkeypatch.setattr("advtv_cvx.solvers.conic.solver.SEEDED_FROM", 0)
    assert ran("CLARABEL") == "primal_dual+CLARABEL"
    assert ran("CLARABEL", assist=False) == "CLARABEL"


def test_without_lazy_rows_a_cvxpy_problem_has_a_row_for_every_arc():
    (last,) = atv.solve(capped_tv(), "CLARABEL", lazy=False).history
    assert last.rounds == 1 and last.rows > moons_grid.problem(16, 2).space.n_arcs


@pytest.mark.parametrize("solver", ["CLARABEL", "HIGHS", "primal_dual", "flow", "own"])
def test_the_history_narrows_around_the_optimum_to_the_solutions_bracket(solver):
    problem = moons_grid.problem(16, 3)
    optimum = problem.primal().solve("HIGHS")
    if solver == "own":
        solution = atv.solve(problem.primal(), "CLARABEL", check_every=0)
    else:
        solution = problem.solve(solver, check_every=0)
    seconds, lower, upper, rounds = np.transpose([one[:4] for one in solution.history])
    assert rounds.tolist() == list(range(1, len(rounds) + 1))
    assert (len(rounds) == 1) == (solver == "flow")
    assert (lower <= optimum + 1e-9).all() and (upper >= optimum - 1e-9).all()
    assert (np.diff(seconds) > 0).all() and (np.diff(upper - lower) <= 0).all()
    assert (seconds[-1], lower[-1], upper[-1]) == (
        solution.timings.total,
        solution.lower,
        solution.upper,
    )


def test_a_file_keeps_the_history_but_no_bracket_narrower_than_it_proves(tmp_path):
    solution = moons_grid.problem(16, 3).solve("CLARABEL", check_every=0)
    forged = solution.history[0]._replace(lower=0.9, upper=0.0)
    object.__setattr__(solution, "history", (forged, *solution.history[1:]))
    solution.save(tmp_path / "solution.advtv")
    loaded = atv.load(tmp_path / "solution.advtv")
    assert loaded.history[0] == forged._replace(lower=loaded.lower, upper=loaded.upper)
    assert np.allclose(loaded.history[1:], solution.history[1:])


def test_a_method_that_highs_would_swap_for_another_is_refused_without_assistance():
    problem = atv.Denoising(atv.Grid.uniform((3,), 1.0), atv.Ball(1), [0, 1, 0], 0.1)
    with pytest.raises(ValueError, match="'PDLP' takes only linear"):
        problem.solve(("HIGHS", {"solver": "PDLP"}), assist=False)
    assert on_a_line().solve(("HIGHS", {"solver": "pdlp"}), assist=False).certified
