"""Calling a CVXPY solver: its name, what it takes, and its failures."""

import threading
import warnings
from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

import cvxpy as cp

from advtv_cvx._limits import time_left
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.atoms.internals import (
    can_take,
    gave_unknown_status,
    has_finite_value,
    mended,
    stock_solvers,
    was_interrupted,
    watch_result,
    watch_shape,
)
from advtv_cvx.solvers.conic.multipliers import WITHOUT_MULTIPLIERS, find_multipliers
from advtv_cvx.solvers.conic.options import options_for
from advtv_cvx.solvers.conic.raw_results import READERS, iterations_in
from advtv_cvx.solvers.naming import Backend, family_of, name_of
from advtv_cvx.solvers.settings import Settings

FAILED = "solver_error"
LINEAR_METHODS = ("simplex", "ipm", "ipx", "pdlp", "hipdlp")  # of HiGHS
Result = TypeVar("Result")
_ONE_AT_A_TIME = threading.Lock()  # CVXPY and the warning filters have global state


@cache
def installed() -> list[str]:
    return cp.installed_solvers()


def of_instance(instance: Any) -> Backend:
    """CVXPY takes its own solvers only by name, and keeps those names for them."""
    name = name_of(instance)
    if type(instance) in (type(stock) for stock in stock_solvers()):
        if name not in installed():
            raise ArgumentError("The ", Argument("solver"), f" {name} is not installed.")
        return name
    if name in cp.settings.SOLVERS:
        raise ArgumentError(
            "The ",
            Argument("solver"),
            f" {type(instance).__name__} is named {name!r}, like one of CVXPY's own. "
            "Give its class a name() method that returns another.",
        )
    return instance


def run(problem: cp.Problem, solver: Backend, accuracy: float, settings: Settings) -> str:
    """Solve, and return the status."""
    if not settings.assist:
        _require_chosen_method(problem, family_of(solver), settings)
    watch_shape(problem, settings.effort.count_round)
    status = _solve(problem, solver, accuracy, settings)
    if status in cp.settings.SOLUTION_PRESENT and family_of(solver) in WITHOUT_MULTIPLIERS:
        find_multipliers(problem, lambda dual: _solve(dual, solver, accuracy, settings))
    return status


def _solve(problem: cp.Problem, solver: Backend, accuracy: float, settings: Settings) -> str:
    def solve(options: dict[str, Any]) -> str:
        options = {"warm_start": False, "ignore_dpp": True} | options
        problem.solve(solver=mended(solver), **options)
        return problem.status

    family, effort = family_of(solver), settings.effort
    if family in READERS:
        watch_result(problem, lambda raw: effort.count_iterations(iterations_in(family, raw)))
    status = attempt(solve, solver, accuracy, settings)
    if status is None:
        _require_able(problem, solver)
        return FAILED
    effort.seconds -= problem.compilation_time or 0.0
    if family not in READERS and (stats := problem.solver_stats) is not None:
        effort.count_iterations(stats.num_iters)
    if status in cp.settings.SOLUTION_PRESENT:
        return status if all(map(has_finite_value, problem.variables())) else FAILED
    # That is also CVXPY's word for a GUROBI or COPT that is stopped before it has a point.
    return FAILED if status == cp.INFEASIBLE_INACCURATE and time_left() <= 0 else status


def attempt(
    solve: Callable[[dict[str, Any]], Result], solver: Backend, accuracy: float, settings: Settings
) -> Result | None:
    """``solve(options)``, or None if it fails. The answer gets checked, so no warning is shown."""
    with _ONE_AT_A_TIME, warnings.catch_warnings(), settings.effort.running():
        warnings.simplefilter("ignore")
        try:
            given = settings.solver_options
            return solve(options_for(family_of(solver), accuracy, time_left(), given))
        except cp.SolverError as failure:
            if was_interrupted(failure):
                raise KeyboardInterrupt from None
            return None
        except (TypeError, ValueError, KeyError) as failure:
            if gave_unknown_status(failure):
                return None
            if settings.solver_options:
                raise ArgumentError(
                    f"{name_of(solver)} refused ", Argument("solver_options"), f": {failure}"
                ) from None
            raise


def _require_chosen_method(problem: cp.Problem, family: str, settings: Settings) -> None:
    """HiGHS has one method for squares and one for integers, whichever it is told to use."""
    if family != cp.HIGHS:
        return
    given = options_for(family, settings.tol, time_left(), settings.solver_options)
    method = given["highs_options"].get("solver")
    is_linear = problem.objective.expr.is_pwl() and not problem.is_mixed_integer()
    if str(method).lower() in LINEAR_METHODS and not is_linear:
        raise ArgumentError(f"HiGHS's method {method!r} takes only linear problems.")


def _require_able(problem: cp.Problem, solver: Backend) -> None:
    """Tell a solver that failed from one that cannot take this kind of problem at all."""
    if not can_take(solver, problem):
        able = [name for name in ("CLARABEL", "SCS", "HIGHS") if can_take(name, problem)]
        advice = f"Use {' or '.join(able)}." if able else "Nor can CLARABEL, SCS or HIGHS."
        raise ArgumentError(
            "The ",
            Argument("solver"),
            f" {name_of(solver)} cannot take this kind of problem. {advice}",
        ) from None
