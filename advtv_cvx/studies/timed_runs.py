"""The child's side of ``compare``: it solves one problem after another, so it imports only once."""

import gc
import math
import os
import sys
import time
import warnings
from typing import Any, NamedTuple

from advtv_cvx._child import Tether
from advtv_cvx._jit import MODE
from advtv_cvx._limits import TooLargeError
from advtv_cvx._memory import OwnPeak, release_freed_memory, resident_mb
from advtv_cvx._phrases import ArgumentError
from advtv_cvx.certificates.certificate import gap_limit
from advtv_cvx.formulations.bounds_so_far import InfeasibleError
from advtv_cvx.formulations.driver import NotCertifiedWarning
from advtv_cvx.formulations.training import AdversarialTraining
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.validation import seconds
from advtv_cvx.results.solution import StopReason
from advtv_cvx.solvers.naming import family_of
from advtv_cvx.studies.entrants import Entrant, Parcel, is_cvxpy_problem
from advtv_cvx.studies.environment import environment
from advtv_cvx.studies.runs import COUNTS, RunEnd

Fields = dict[str, Any]
REFUSALS = (NotImplementedError, ArgumentError, TooLargeError, InfeasibleError)


class Job(NamedTuple):
    """A problem, an ``Entrant``, and the other arguments of ``solve``."""

    problem: Parcel
    entrant: Parcel
    settings: Fields
    is_users_code: bool
    n_threads: int  # for our own work


class Running(NamedTuple):
    """The clock starts afresh, and the memory of the process ``pid`` counts from ``floor_mb``."""

    pid: int
    floor_mb: float


class Loading:
    """No limit applies until the next ``Running``."""


class Known(NamedTuple):
    """The fields that hold however the run ends."""

    fields: Fields


class Finished(NamedTuple):
    fields: Fields
    peak_mb: float


def serve(link: Tether) -> None:
    """Answer each message, a ``Job``, with ``Finished``."""
    import joblib

    os.environ[MODE] = "always"  # an interpreted kernel says nothing of its solver's speed
    rehearsed: set[str] = set()
    while True:
        job = link.receive()
        # A user's code might hang where no limit applies. The checker is worth rehearsing for it.
        name = "flow" if job.is_users_code else job.entrant.opened().solver
        if name not in rehearsed:
            rehearsed.add(name)
            _rehearse(name)
        with joblib.parallel_config(n_jobs=job.n_threads):
            finished, is_fair = _timed_run(link, job)
            if not is_fair:
                link.send(Loading())
                finished, _ = _timed_run(link, job)
        link.send(finished)


def _rehearse(solver: str) -> None:
    """Most imports happen here, outside the limits."""
    problem = AdversarialTraining(Grid([[2, 1, 0], [0, 1, 2]]), Ball(1))
    _attempt(problem, Entrant(solver, solver, {}), {})
    gc.freeze()  # or collecting before each run would take longer than a small solve


def _timed_run(link: Tether, job: Job) -> tuple[Finished, bool]:
    """The run, and whether it is fair: its times include no import and no loading of a kernel."""
    from advtv_cvx.studies.kernel_watch import KernelWatch  # only the child needs Numba

    problem, entrant = job.problem.opened(), job.entrant.opened()
    asked_for = family_of(entrant.solver)
    link.send(Known({"sources": _n_sources(problem)} | environment(asked_for)))
    kernels = KernelWatch(pause=lambda: link.send(Loading()), resume=lambda: link.send(_running()))
    release_freed_memory()
    peak, n_modules = OwnPeak(), len(sys.modules)
    link.send(_running())
    with kernels.installed():
        fields = _attempt(problem, entrant, job.settings)
    has_loaded = kernels.has_loaded or len(sys.modules) != n_modules
    has_times, peak_mb = "total_s" in fields, peak.mb()
    if "ran" in fields and not entrant.is_users_code:  # "auto" has only now chosen
        fields |= environment(fields["ran"])
    return Finished(fields, peak_mb), not (has_times and has_loaded)


def _n_sources(problem: Any) -> float:
    """For a CVXPY problem, those of the largest space among its atoms."""
    if not is_cvxpy_problem(problem):
        return len(problem.statement.space.sources)
    from advtv_cvx.atoms.flattening import atoms_in

    return max((len(atom.space.sources) for atom in atoms_in(problem)), default=math.nan)


def _running() -> Running:
    return Running(os.getpid(), resident_mb(os.getpid()))


def ended(how: RunEnd, message: str) -> Fields:
    return {"outcome": how.value, "message": message}


def _attempt(problem: Any, entrant: Entrant, settings: Fields) -> Fields:
    start = time.perf_counter()
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            solution = _solve(problem, entrant, settings)
    except Exception as error:
        is_late = time.perf_counter() - start >= seconds(settings.get("time_limit"))
        return _of_error(error, entrant, is_late)
    if solution.certified:
        overrun = solution.timings.total - seconds(settings.get("time_limit"))
        message = f"It ended {overrun:.2g} s after the time limit." if overrun > 0 else ""
        return ended(RunEnd.CERTIFIED, message) | _figures(solution)
    is_late = solution.stop_reason is StopReason.TIME_LIMIT
    how = RunEnd.TIMED_OUT if is_late else RunEnd.NOT_CERTIFIED
    ours = [str(one.message) for one in caught if issubclass(one.category, NotCertifiedWarning)]
    message = ours[-1] if ours else " ".join(solution.certificate.notes)
    return ended(how, message) | _figures(solution)


def _solve(problem: Any, entrant: Entrant, settings: Fields) -> Any:
    options: Fields = settings | {"solver_options": entrant.options, "assist": False}
    if not is_cvxpy_problem(problem):
        return problem.solve(entrant.solver, **options)
    from advtv_cvx.formulations.declared.solving import solve

    if options.pop("form") == "dual":
        raise ArgumentError("A CVXPY problem is solved as it is written, and has no dual form.")
    return solve(problem, entrant.solver, **options)


def _of_error(error: Exception, entrant: Entrant, is_late: bool) -> Fields:
    # A ValueError that a user's code raises is a fault in it. Ours says what cannot be taken.
    if isinstance(error, REFUSALS if entrant.is_users_code else ValueError):
        return ended(RunEnd.REFUSED, str(error))
    message = f"{type(error).__name__}: {error}"
    if isinstance(error, MemoryError):
        return ended(RunEnd.OUT_OF_MEMORY, message)
    has_no_point = "cvxpy" in sys.modules and isinstance(error, sys.modules["cvxpy"].SolverError)
    return ended(RunEnd.TIMED_OUT if has_no_point and is_late else RunEnd.FAILED, message)


def _figures(solution: Any) -> Fields:
    fields: Fields = {
        "certified": solution.certified,
        "lower": float(solution.lower),
        "upper": float(solution.upper),
        "allowed_gap": gap_limit(solution.certificate),
        "ran": solution.solver,
        "history": solution.history,
    }
    if (claim := solution.claim) is not None:
        fields |= {"claimed_status": str(claim.status), "claimed_value": float(claim.value)}
    counts = solution.history[-1]._asdict()
    fields |= {name: counts[name] for name in COUNTS if counts[name] is not None}
    timings = solution.timings._asdict() | {"total": solution.timings.total}
    return fields | {f"{name}_s": float(value) for name, value in timings.items()}
