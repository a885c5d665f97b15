"""What CVXPY's solvers are told, and what is read from them."""

import copy
import math

import cvxpy as cp
import highspy
import numpy as np
import pytest
from sklearn.datasets import load_iris

import advtv_cvx as atv
from advtv_cvx.atoms.internals import stock_solvers
from advtv_cvx.solvers.conic.multipliers import find_multipliers
from advtv_cvx.solvers.conic.options import DIALECTS, options_for

IRIS = atv.AdversarialTraining(atv.Samples(*load_iris(return_X_y=True)), atv.Ball(0.2, norm="linf"))
MASSES = np.random.default_rng(0).random((3, 4, 4))
CAPPED = atv.AdversarialTraining(
    atv.Grid(MASSES), atv.Ball(1), constraints=atv.MaxClassError(0, 0.3)
)


def require(solver):
    if solver not in cp.installed_solvers():
        pytest.skip(f"{solver} is not installed")


def test_every_solver_of_cvxpy_has_an_entry():
    assert {solver.name() for solver in stock_solvers()} <= set(DIALECTS)


@pytest.mark.parametrize("solver", sorted(DIALECTS))
def test_a_solver_takes_our_options_at_any_accuracy(solver):
    require(solver)
    x = cp.Variable(2)
    for accuracy, seconds in [(1e-2, 5.5), (1e-13, math.inf), (1e-7, 1e300)]:
        problem = cp.Problem(cp.Minimize(x[0] + 2 * x[1]), [x >= 0, x[0] + x[1] >= 1])
        problem.solve(solver, **options_for(solver, accuracy, seconds, {}))
        assert problem.value == pytest.approx(1, abs=0.1)


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("solver", ["SCIPY", "GLOP", "PDLP", "CBC", "GLPK_MI", "SCIP", "GUROBI"])
def test_linear_solvers_are_certified(solver, form):
    require(solver)
    solution = IRIS.solve(solver, form=form, time_limit=60)
    assert solution.certified and solution.upper == pytest.approx(12 / 150, abs=1e-6)
    assert solution.history[-1].rows > 149 <= solution.history[-1].variables
    assert CAPPED.solve(solver, form=form).certified


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("method", ["simplex", "ipm", "pdlp"])
def test_each_method_of_highs(method, form, monkeypatch, capfd):
    seen, run = [], highspy.Highs.run

    def watched(highs):
        status = run(highs)
        seen.append((highs.getOptions(), getattr(highs.getInfo(), f"{method}_iteration_count")))
        return status

    monkeypatch.setattr(highspy.Highs, "run", watched)
    options = {"solver": method, "presolve": "off", "run_crossover": "off"}
    solution = IRIS.solve("HIGHS", form=form, time_limit=60, solver_options=options)
    assert solution.certified and solution.upper == pytest.approx(12 / 150, abs=1e-6)
    assert all(told.solver == method and 0 < told.time_limit < 60 for told, _ in seen)
    assert solution.history[-1].iterations == sum(count for _, count in seen) > 0
    assert capfd.readouterr().out == ""


def test_only_the_first_order_method_of_highs_is_loosened():
    def told(method):
        given = {"highs_options": {"solver": method}}
        return options_for("HIGHS", 1e-3, math.inf, given)["highs_options"]

    assert told("pdlp")["pdlp_optimality_tolerance"] == 1e-3
    assert told("pdlp")["primal_feasibility_tolerance"] == 1e-3
    assert told("simplex")["primal_feasibility_tolerance"] == 1e-7


def test_nested_options_are_merged_and_left_unchanged():
    given = {"scipy_options": {"method": "highs-ds", "dual_feasibility_tolerance": 1e-3}}
    before = copy.deepcopy(given)
    told = options_for("SCIPY", 1e-9, 7, given)["scipy_options"]
    assert told.items() >= {"time_limit": 7, "primal_feasibility_tolerance": 1e-9}.items()
    assert told.items() >= given["scipy_options"].items()
    assert IRIS.solve("SCIPY", solver_options=given).certified and given == before


@pytest.mark.parametrize(
    ("solver", "given", "displaced", "kept"),
    [
        ("SCS", {"eps": 0.1}, "eps_abs", "time_limit_secs"),
        ("GUROBI", {"time_limit": 1}, "TimeLimit", "MIPGap"),
        ("HIGHS", {"mip_rel_gap": 1}, "'mip_rel_gap': 1e", "time_limit"),
        ("MOSEK", {"eps": 0.1}, "REL_GAP", "MAX_TIME"),
        ("SCIP", {"limits/time": 1}, "7.0", "limits/gap"),
    ],
)
def test_the_users_options_win(solver, given, displaced, kept):
    told = options_for(solver, 1e-8, 7, given)
    assert told.items() >= given.items() and displaced in str(options_for(solver, 1e-8, 7, {}))
    assert displaced not in str(told) and kept in str(told)


def test_a_users_proto_is_merged():
    require("PDLP")
    from ortools.pdlp.solvers_pb2 import PrimalDualHybridGradientParams

    own = PrimalDualHybridGradientParams()
    own.termination_criteria.eps_optimal_absolute = 1e-9
    told = options_for("PDLP", 1e-3, 7, {"parameters_proto": own})["parameters_proto"]
    criteria = told.termination_criteria
    assert (criteria.time_sec_limit, criteria.eps_optimal_absolute) == (7, 1e-9)
    assert not criteria.HasField("simple_optimality_criteria")
    assert not own.termination_criteria.HasField("time_sec_limit")


def test_a_spent_time_limit_is_not_taken_for_none():
    assert options_for("GLPK", 1e-7, -1, {})["glpk"]["tm_lim"] == 1
    assert options_for("SCS", 1e-7, -1, {})["time_limit_secs"] > 0


def test_a_nest_must_be_a_dict():
    with pytest.raises(ValueError, match="highs_options must be a dict"):
        IRIS.solve("HIGHS", solver_options={"highs_options": "ipm"})


def test_multipliers_from_the_dual():
    def solve(dual):
        dual.solve("HIGHS")
        return dual.status

    x = cp.Variable(2, nonneg=True)
    limits = [x[0] + x[1] == 3, x[0] <= 1]
    x.value = np.array([1.0, 2.0])
    find_multipliers(cp.Problem(cp.Maximize(5 * x[0] + 2 * x[1]), limits), solve)
    assert [limit.dual_value for limit in limits] == pytest.approx([2, 3])
    assert x.value.tolist() == [1, 2]
