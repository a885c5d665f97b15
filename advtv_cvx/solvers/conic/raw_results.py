"""What CVXPY drops or miscounts in a solver's own result."""

from collections.abc import Callable
from typing import Any

HIGHS_METHODS = ("simplex", "ipm", "crossover", "pdlp", "qp")


def _read_highs(raw: dict[str, Any]) -> int:
    # Its first-order method stops by one test, and then calls the point unknown by another.
    if raw["model_status"] == "kUnknown" and raw["solution"].value_valid:
        raw["model_status"] = "kIterationLimit"  # which CVXPY takes as inexact
    counts = (getattr(raw["info"], f"{method}_iteration_count") for method in HIGHS_METHODS)
    return sum(max(count, 0) for count in counts)  # a method that did not run may count -1


def _read_gurobi(raw: dict[str, Any]) -> int:
    return int(raw["model"].IterCount + raw["model"].BarIterCount)


def _read_cplex(raw: dict[str, Any]) -> int:
    return raw["model"].solution.progress.get_num_iterations()


READERS: dict[str, Callable[[Any], int]] = {
    "HIGHS": _read_highs,
    "GUROBI": _read_gurobi,
    "CPLEX": _read_cplex,
}
"""Each gives the iterations of all the solver's methods, and may mend the result in place."""


def iterations_in(solver: str, raw: dict[str, Any]) -> int | None:
    try:
        return READERS[solver](raw)
    except (KeyError, AttributeError):  # a user's subclass may have a result of its own
        return None
