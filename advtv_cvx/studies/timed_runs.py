"""The child's side of ``compare``: it solves one problem after another, so it imports only once."""

import gc
import os
import pickle
import sys
import warnings
from enum import StrEnum
from typing import Any, NamedTuple

from advtv_cvx._child import Tether
from advtv_cvx._jit import MODE
from advtv_cvx._memory import OwnPeak, release_freed_memory, resident_mb
from advtv_cvx.formulations.problem import Problem
from advtv_cvx.formulations.training import AdversarialTraining
from advtv_cvx.model.adversaries.ball import Ball
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.results.solution import Solution, StopReason

Fields = dict[str, Any]


class RunEnd(StrEnum):
    """The values of the column ``outcome``."""

    CERTIFIED = "certified"
    NOT_CERTIFIED = "not certified"
    TIMED_OUT = "timed out"
    OUT_OF_MEMORY = "out of memory"
    REFUSED = "refused"
    FAILED = "failed"


class Running(NamedTuple):
    """The clock starts afresh, and the memory of the process ``pid`` counts from ``floor_mb``."""

    pid: int
    floor_mb: float


class Loading:
    """No limit applies until the next ``Running``."""


class Finished(NamedTuple):
    fields: Fields
    peak_mb: float


def serve(link: Tether) -> None:
    """Answer each message, a pickled problem and the options of its solve, with ``Finished``."""
    os.environ[MODE] = "always"  # an interpreted kernel says nothing of its solver's speed
    rehearsed: set[str] = set()
    while True:
        payload, options = link.receive()
        if options["solver"] not in rehearsed:
            rehearsed.add(options["solver"])
            _rehearse(options)
        finished, is_fair = _timed_run(link, payload, options)
        if not is_fair:
            link.send(Loading())
            finished, _ = _timed_run(link, payload, options)
        link.send(finished)


def _rehearse(options: Fields) -> None:
    """Most imports happen here, outside the limits."""
    _attempt(AdversarialTraining(Grid([[2, 1, 0], [0, 1, 2]]), Ball(1)), options)
    gc.freeze()  # or collecting before each run would take longer than a small solve


def _timed_run(link: Tether, payload: bytes, options: Fields) -> tuple[Finished, bool]:
    """The run, and whether it is fair: its times include no import and no loading of a kernel."""
    from advtv_cvx.studies.kernel_watch import KernelWatch  # only the child needs Numba

    problem = pickle.loads(payload)  # without the searches that a solve leaves behind
    kernels = KernelWatch(pause=lambda: link.send(Loading()), resume=lambda: link.send(_running()))
    release_freed_memory()
    peak, n_modules = OwnPeak(), len(sys.modules)
    link.send(_running())
    with kernels.installed():
        fields = _attempt(problem, options)
    has_loaded = kernels.has_loaded or len(sys.modules) != n_modules
    has_times = "total_s" in fields
    return Finished(fields, peak.mb()), not (has_times and has_loaded)


def _running() -> Running:
    return Running(os.getpid(), resident_mb(os.getpid()))


def ended(how: RunEnd, message: str) -> Fields:
    return {"outcome": how.value, "message": message}


def _attempt(problem: Problem[Any], options: Fields) -> Fields:
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            solution = problem.solve(**options)
    except ValueError as error:
        return ended(RunEnd.REFUSED, str(error))
    except Exception as error:
        how = RunEnd.OUT_OF_MEMORY if isinstance(error, MemoryError) else RunEnd.FAILED
        return ended(how, f"{type(error).__name__}: {error}")
    if solution.certified:
        return ended(RunEnd.CERTIFIED, "") | _figures(solution)
    is_late = solution.stop_reason is StopReason.TIME_LIMIT
    how = RunEnd.TIMED_OUT if is_late else RunEnd.NOT_CERTIFIED
    return ended(how, str(caught[-1].message) if caught else "") | _figures(solution)


def _figures(solution: Solution) -> Fields:
    fields: Fields = {
        "certified": solution.certified,
        "lower": float(solution.lower),
        "upper": float(solution.upper),
        "ran": solution.solver,
    }
    if (claim := solution.claim) is not None:
        fields |= {"claimed_status": str(claim.status), "claimed_value": float(claim.value)}
    timings = solution.timings._asdict() | {"total": solution.timings.total}
    return fields | {f"{name}_s": float(seconds) for name, seconds in timings.items()}
