"""Solving a user's own CVXPY problem that contains the atoms."""

import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cvxpy as cp

from advtv_cvx._limits import time_budget, time_left
from advtv_cvx.atoms import internals
from advtv_cvx.atoms.flattening import FlatProblem, atoms_in
from advtv_cvx.atoms.freeness import require_untied
from advtv_cvx.formulations.declared.judging import Finding, Judge
from advtv_cvx.formulations.declared.solution import ProblemSolution
from advtv_cvx.formulations.driver import NotCertifiedWarning
from advtv_cvx.solvers.declared.choice import attempts
from advtv_cvx.solvers.declared.goal import OwnProblem
from advtv_cvx.solvers.declared.memory import MEMORIES, Memory
from advtv_cvx.solvers.lazy.loop import Round
from advtv_cvx.solvers.settings import Settings

MOST_STALLS = 4  # answers on end that lack no rows, and do not halve the gap


def solve(
    problem: cp.Problem,
    solver: str = "auto",
    *,
    tol: float = 1e-6,
    time_limit: float | None = None,
    solver_options: Mapping[str, Any] | None = None,
) -> ProblemSolution:
    """Solve a DCP problem with only the arcs that matter, and bound its optimum from both sides.

    Values, duals and the status are left on ``problem``, as ``problem.solve()`` leaves them; an
    infeasible or unbounded problem is reported by its status. ``"auto"`` goes on to another solver
    when one fails. On samples, a problem that ties u to a formula is refused.
    """
    if not isinstance(problem, cp.Problem):
        raise TypeError(f"problem must be a cvxpy.Problem, not {type(problem).__name__}.")
    if not problem.is_dcp():
        raise NotConvexError("problem does not follow CVXPY's DCP rules.")
    _require_parameter_values(problem)
    _require_free_on_samples(problem)
    settings = Settings.checked(tol, time_limit, solver_options=solver_options)
    flat = FlatProblem(problem)
    with time_budget(settings.time_limit):
        own, found = _solved(flat, settings, str(solver), MEMORIES.pop(problem, None))
    solution = replace(found.solution, solver="+".join(own.ran))
    if solution.status in cp.settings.SOLUTION_PRESENT:
        if found.answer is not None:
            found.answer.unpack()
        internals.store_duals(flat.constraints, own.master.constraints, own.master.scale)
    internals.store_result(problem, solution.status, solution.value, own.master.stats)
    if solution.certified:  # other multipliers may have run off
        MEMORIES[problem] = own.memory()
    if not found.is_final:
        failed = ", ".join(solution.certificate.failed)
        message = f"Not certified: these checks fail: {failed}. Raise time_limit or tol."
        warnings.warn(message, NotCertifiedWarning, stacklevel=2)
    return solution


class NotConvexError(cp.DCPError, ValueError):
    """Caught both by those who expect CVXPY's error and by those who expect ours."""


def _require_parameter_values(problem: cp.Problem) -> None:
    parameters = (part for part in internals.walk(problem) if isinstance(part, cp.Parameter))
    if unset := sorted({p.name() for p in parameters if p.value is None}):
        raise ValueError(f"Give a value to each parameter first: {', '.join(unset)} has none.")


def _require_free_on_samples(problem: cp.Problem) -> None:
    on_samples = (atom for atom in atoms_in(problem) if atom.space.needs_free_u)
    for u in {id(atom.args[0]): atom.args[0] for atom in on_samples}.values():
        require_untied(u, problem)


def _solved(
    flat: FlatProblem, settings: Settings, solver: str, earlier: Memory | None
) -> tuple[OwnProblem, Finding]:
    """Go on from an earlier solve, but start afresh if that fails: it may be in other units."""
    if earlier is not None:
        own = OwnProblem(flat.problem, settings)
        own.recall(earlier)
        with suppress(cp.SolverError):
            found = _best_finding(own, Judge(own, flat), solver)
            if found.is_final or time_left() <= 0:
                return own, found
    own = OwnProblem(flat.problem, settings)
    return own, _best_finding(own, Judge(own, flat), solver)


def _best_finding(own: OwnProblem, judge: Judge, solver: str) -> Finding:
    best: Finding | None = None
    for rounds in attempts(own, solver):
        for found in _findings(own, judge, rounds):
            if found.is_final:
                return found
            if best is None or found.rank <= best.rank:
                best = found
        if time_left() <= 0:
            break
    if best is None:
        raise cp.SolverError(
            f"{' and '.join(own.ran)} gave no point. Raise any time_limit, try another solver, or "
            "rescale."
        )
    return best


def _findings(own: OwnProblem, judge: Judge, rounds: Iterator[Round]) -> Iterator[Finding]:
    """One solver's answers that may be good enough, and its last."""
    claim, least_gap, stalls = None, float("inf"), 0  # the claim is that of an answer not judged
    for found in rounds:
        claim = None if found.may_do else found.claim
        if found.may_do:
            finding = judge.of_point(found.claim)
            yield finding
            stalls = 0 if finding.solution.gap < least_gap / 2 else stalls + 1
            least_gap = min(least_gap, finding.solution.gap)
            if stalls == MOST_STALLS:
                return
    if own.master.status in cp.settings.INF_OR_UNB:
        yield judge.of_ray()
    elif claim is not None and own.restore_answer(claim):
        yield judge.of_point(claim)
