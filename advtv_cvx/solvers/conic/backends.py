"""Calling a CVXPY solver: its name, its options for accuracy and time, and its failures."""

import math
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
    was_interrupted,
)
from advtv_cvx.solvers.settings import Settings

TIME_LIMITS = {
    "CLARABEL": "time_limit",
    "HIGHS": "time_limit",
    "OSQP": "time_limit",
    "SCS": "time_limit_secs",
    "GUROBI": "TimeLimit",
    "GLOP": "time_limit_sec",
    "PDLP": "time_limit_sec",
}
MOST_ITERATIONS = 200_000
FAILED = "solver_error"
Result = TypeVar("Result")
_ONE_AT_A_TIME = threading.Lock()  # CVXPY and the warning filters have global state


@cache
def installed() -> list[str]:
    return cp.installed_solvers()


def _options(solver: str, accuracy: float) -> dict[str, Any]:
    options: dict[str, Any] = {}
    if solver == "CLARABEL":
        tolerance = max(accuracy / 10, 1e-14)
        options = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], tolerance)
        options["accept_unknown"] = True  # a stalled iterate is still worth checking
        options["direct_solve_method"] = "qdldl"  # on our sparse rows, faer takes thrice as long
    elif solver in ("SCS", "OSQP"):
        options = dict.fromkeys(["eps_abs", "eps_rel"], max(accuracy, 1e-13))
        options["max_iters" if solver == "SCS" else "max_iter"] = MOST_ITERATIONS
    elif solver == "HIGHS":
        names = ["primal_feasibility_tolerance", "dual_feasibility_tolerance"]
        options = dict.fromkeys(names, min(max(accuracy, 1e-10), 1e-7))
        options["qp_iteration_limit"] = MOST_ITERATIONS  # its active-set method can cycle
        options["mip_rel_gap"] = min(accuracy, 1e-7)
    if math.isfinite(time_left()):
        seconds = max(time_left(), 1e-3)
        if solver in TIME_LIMITS:
            options[TIME_LIMITS[solver]] = seconds
        elif solver == "SCIPY":
            options["scipy_options"] = {"method": "highs", "time_limit": seconds}
    return options


def run(problem: cp.Problem, solver: str, accuracy: float, settings: Settings) -> str:
    """Solve, and return the status."""

    def solve(options: dict[str, Any]) -> str:
        problem.solve(solver=solver, **({"warm_start": False, "ignore_dpp": True} | options))
        return problem.status

    status = attempt(solve, solver, accuracy, settings)
    if status is None:
        _require_able(problem, solver)
        return FAILED
    settings.solving.seconds -= problem.compilation_time or 0.0
    if status in cp.settings.SOLUTION_PRESENT:
        return status if all(map(has_finite_value, problem.variables())) else FAILED
    return status


def attempt(
    solve: Callable[[dict[str, Any]], Result], solver: str, accuracy: float, settings: Settings
) -> Result | None:
    """``solve(options)``, or None if it fails. The answer gets checked, so no warning is shown."""
    options = _options(solver, accuracy)
    for name in settings.solver_options.get("highs_options", ()):
        options.pop(name, None)  # CVXPY refuses an option that is given twice
    with _ONE_AT_A_TIME, warnings.catch_warnings(), settings.solving.running():
        warnings.simplefilter("ignore")
        try:
            return solve(options | settings.solver_options)
        except cp.SolverError as failure:
            if was_interrupted(failure):
                raise KeyboardInterrupt from None
            return None
        except (TypeError, ValueError) as failure:
            if gave_unknown_status(failure):
                return None
            if settings.solver_options:
                raise ArgumentError(
                    f"{solver} refused ", Argument("solver_options"), f": {failure}"
                ) from None
            raise


def _require_able(problem: cp.Problem, solver: str) -> None:
    """Tell a solver that failed from one that cannot take this kind of problem at all."""
    if not can_take(solver, problem):
        able = [name for name in ("CLARABEL", "SCS", "HIGHS") if can_take(name, problem)]
        advice = f"Use {' or '.join(able)}." if able else "Nor can CLARABEL, SCS or HIGHS."
        raise ArgumentError(
            "The ", Argument("solver"), f" {solver} cannot take this kind of problem. {advice}"
        ) from None
