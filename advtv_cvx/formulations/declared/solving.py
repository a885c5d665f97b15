"""Solving a user's own CVXPY problem that contains the atoms."""

import time
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import cvxpy as cp

from advtv_cvx._limits import time_budget, time_left
from advtv_cvx._watch import Watch
from advtv_cvx.atoms import internals
from advtv_cvx.atoms.flattening import FlatProblem, atoms_in
from advtv_cvx.atoms.freeness import require_untied
from advtv_cvx.formulations.declared.judging import Finding
from advtv_cvx.formulations.declared.search import Search
from advtv_cvx.formulations.declared.solution import ProblemSolution
from advtv_cvx.formulations.driver import NotCertifiedWarning
from advtv_cvx.solvers.declared.memory import MEMORIES
from advtv_cvx.solvers.naming import with_options
from advtv_cvx.solvers.settings import CHECK_EVERY, Settings


def solve(
    problem: cp.Problem,
    solver: Any = "auto",
    *,
    tol: float = 1e-6,
    time_limit: float | None = None,
    lazy: bool = True,
    solver_options: Mapping[str, Any] | None = None,
    assist: bool = True,
    check_every: float = CHECK_EVERY,
    progress: bool = True,
) -> ProblemSolution:
    """Solve a DCP problem with only the arcs that matter, and bound its optimum from both sides.

    Values, duals and the status are left on ``problem``, as ``problem.solve()`` leaves them; an
    infeasible or unbounded problem is reported by its status. ``"auto"`` goes on to another solver
    when one fails. On samples, a problem that ties u to a formula is refused.

    ``solver``, ``lazy``, ``assist`` and ``check_every`` are as for ``AdversarialTraining.solve``,
    except that ``"flow"``, ``"interior_point"`` and a function cannot take a CVXPY problem.

    ``progress=False`` shows none. Ctrl-C leaves the best answer so far on ``problem``, and its
    bracket in ``last_interrupted()``.
    """
    require_solvable(problem)
    solver, solver_options = with_options(solver, solver_options)
    settings = Settings.checked(
        tol, time_limit, "primal", lazy, solver_options, assist, check_every
    )
    with Watch(progress) as watch, time_budget(settings.time_limit):
        search, found = _solved(problem, settings, solver, watch)
    solution = search.publish(found)
    if solution.certified:  # other multipliers may have run off
        MEMORIES[problem] = search.own.memory()
    if not found.is_final:
        failed = ", ".join(solution.certificate.failed)
        message = f"Not certified: these checks fail: {failed}. Raise time_limit or tol."
        warnings.warn(message, NotCertifiedWarning, stacklevel=2)
    return solution


class NotConvexError(cp.DCPError, ValueError):
    """Caught both by those who expect CVXPY's error and by those who expect ours."""


def require_solvable(problem: cp.Problem) -> None:
    if not isinstance(problem, cp.Problem):
        raise TypeError(f"problem must be a cvxpy.Problem, not {type(problem).__name__}.")
    if not problem.is_dcp():
        raise NotConvexError("problem does not follow CVXPY's DCP rules.")
    _require_parameter_values(problem)
    _require_free_on_samples(problem)


def _require_parameter_values(problem: cp.Problem) -> None:
    parameters = (part for part in internals.walk(problem) if isinstance(part, cp.Parameter))
    if unset := sorted({p.name() for p in parameters if p.value is None}):
        raise ValueError(f"Give a value to each parameter first: {', '.join(unset)} has none.")


def _require_free_on_samples(problem: cp.Problem) -> None:
    on_samples = (atom for atom in atoms_in(problem) if atom.space.needs_free_u)
    for u in {id(atom.args[0]): atom.args[0] for atom in on_samples}.values():
        require_untied(u, problem)


def _solved(
    problem: cp.Problem, settings: Settings, solver: Any, watch: Watch
) -> tuple[Search, Finding]:
    """Go on from an earlier solve, but start afresh if that fails: it may be in other units."""
    start = time.perf_counter()
    flat, earlier = FlatProblem(problem), MEMORIES.pop(problem, None)

    def new_search() -> Search:
        search = Search(problem, flat, settings, start)
        watch.status, watch.best_so_far = search.status, search.best_so_far
        return search

    if earlier is not None and settings.lazy:
        search = new_search()
        search.own.recall(earlier)
        with suppress(cp.SolverError):
            found = search.run(solver)
            if found.is_final or time_left() <= 0:
                return search, found
    search = new_search()
    return search, search.run(solver)
