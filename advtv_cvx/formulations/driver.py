"""Running solvers past the checker."""

import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

from advtv_cvx._display import screen
from advtv_cvx._limits import OutOfTimeError, TooLargeError, time_budget, time_left
from advtv_cvx._phrases import Argument, Phrase
from advtv_cvx._watch import Watch, split_progress
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.certificate import bracket_text
from advtv_cvx.formulations.bounds_so_far import BoundsSoFar, InfeasibleError
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.results.solution import Solution, StopReason
from advtv_cvx.solvers import choice
from advtv_cvx.solvers.base import Solver
from advtv_cvx.solvers.settings import Settings

LATE = 0.8  # of the time limit: too late to start afresh with another solver

Progress = Callable[[Solution], object]


class NotCertifiedWarning(UserWarning):
    """A solve ended with a true bracket that is wider than ``tol``."""


def solve(
    statement: Statement, solver: Any, settings: Settings, progress: Progress | bool | None = None
) -> Solution:
    is_shown, report = split_progress(progress)
    with Watch(is_shown) as watch:
        best = BoundsSoFar(statement, settings)
        watch.status, watch.best_so_far = best.status, best.solution
        solution = solve_quietly(best, solver, report)
    warn_unless_certified(solution, stacklevel=3)
    return solution


def solve_quietly(best: BoundsSoFar, solver: Any, progress: Progress | None = None) -> Solution:
    statement, settings = best.statement, best.settings
    is_as_posed = isinstance(solver, Solver) and solver.takes_problem_as_posed
    if statement.space.ties.doubt and not is_as_posed:
        _solve_both_readings(best, solver, progress)
        reason = StopReason.COARSE_DATA
    else:
        _run_solvers(best, solver, progress)
        reason = StopReason.STALLED
    is_late = best.seconds >= LATE * settings.time_limit
    return best.solution(StopReason.TIME_LIMIT if is_late else reason)


def _run_solvers(best: BoundsSoFar, solver: Any, progress: Progress | None) -> None:
    """Try the planned solvers in turn, until the bounds are certified or it is late."""
    statement, settings = best.statement, best.settings
    plan = choice.plan(statement, solver, settings)
    if statement.is_trivial:
        best.solvers.append(plan[0].name)
        return
    if statement.fidelity:  # under a large weight, no solver is as exact as the mean
        best.enter_idle()
    with time_budget(settings.time_limit), suppress(OutOfTimeError):
        for method in plan:
            best.solvers.append(method.name)
            _report(best, progress)
            for candidate in choice.candidates(statement, method, settings, best.solvers):
                best.enter(candidate)
                if best.is_close and best.solution().certified:
                    return
                _report(best, progress)
            if best.seconds >= LATE * settings.time_limit:
                return


def _solve_both_readings(best: BoundsSoFar, solver: Any, progress: Progress | None) -> None:
    """Where ties are in doubt: the attack within the narrowest reach, against the widest."""
    statement, settings = best.statement, best.settings
    narrow, wide = statement.space.readings()

    def solve_reading(space: Space, seconds: float) -> BoundsSoFar:
        half = replace(settings, tol=settings.tol / 2, time_limit=max(seconds, 0.0), start=None)
        reading = BoundsSoFar(statement.on(space), half)
        _run_solvers(reading, solver, None)
        best.solvers[:] = dict.fromkeys(best.solvers + reading.solvers)
        return reading

    with time_budget(settings.time_limit):
        _report(best, progress)
        if lower := solve_reading(narrow, time_left() / 2).lower:
            walk = replace(lower.walk, space=statement.space)
            best.enter(Candidate(walk=walk, multipliers=lower.multipliers))
            _report(best, progress)
        # What goes wrong against the widest reach leaves the lower bound standing.
        with suppress(InfeasibleError, TooLargeError, OutOfTimeError):
            if upper := solve_reading(wide, LATE * time_left()).upper:
                best.enter(upper.candidate)


def _report(best: BoundsSoFar, progress: Progress | None) -> None:
    if progress is not None:
        progress(best.solution())


def warn_unless_certified(solution: Solution, stacklevel: int) -> None:
    if solution.certified:
        return
    if solution.stop_reason is StopReason.TIME_LIMIT:
        cause, remedy = "Time ran out", Phrase("Raise ", Argument("time_limit"))
    elif solution.stop_reason is StopReason.COARSE_DATA:
        doubt = solution.statement.space.ties.doubt
        cause = f"The answer turns on ties that the rounding of {doubt} leaves open"
        remedy = Phrase("Centre or rescale it before it is rounded, or pass it in a wider dtype")
    else:
        cause = f"{solution.solver} got no further"
        remedy = Phrase("Try another solver, or a larger ", Argument("tol"))
    failed = ", ".join(solution.certificate.failed)
    bracket = bracket_text(solution.lower, solution.upper)
    what = f"Not certified. {cause}, with these checks failing: {failed}. It still holds that "
    message = Phrase(what, f"{bracket}. ", remedy, ".")
    screen.erase()
    warnings.warn(NotCertifiedWarning(message), stacklevel=stacklevel + 1)
