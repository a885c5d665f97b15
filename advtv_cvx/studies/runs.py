"""A row of a comparison, and how the repeats of a run become one."""

import math
import statistics
from enum import StrEnum
from typing import Any, NamedTuple

from advtv_cvx.results.history import History

COUNTS = ("iterations", "rounds", "rows", "variables")
TIMES = ("build_s", "solve_s", "check_s", "total_s")


class RunEnd(StrEnum):
    """The values of the column ``outcome``."""

    CERTIFIED = "certified"
    NOT_CERTIFIED = "not certified"
    TIMED_OUT = "timed out"
    OUT_OF_MEMORY = "out of memory"
    REFUSED = "refused"
    FAILED = "failed"


class Run(NamedTuple):
    """One solver on one problem. A number that the run did not produce is NaN.

    ``outcome`` is ``"certified"``, ``"not certified"``, ``"timed out"``, ``"out of memory"``,
    ``"refused"`` or ``"failed"``, and ``message`` explains all but the first. ``lower`` and
    ``upper`` are verified; ``claimed_value`` and ``claimed_status`` are the solver's own word.
    ``peak_mb`` is how far the resident memory rose during the run. ``solver`` is
    what was asked for, or its label, and ``ran`` names every solver that took part.

    ``total_s`` is the median of ``repeats`` runs, which took from ``min_s`` to ``max_s``, a range
    of ``spread_s``. The counts are those of the last ``Checkpoint`` of ``history``.
    ``allowed_gap`` is what ``tol`` came to for this problem.
    """

    problem: str
    solver: str
    form: str
    lazy: bool
    outcome: str
    certified: bool = False
    lower: float = math.nan
    upper: float = math.nan
    claimed_value: float = math.nan
    claimed_status: str = ""
    build_s: float = math.nan
    solve_s: float = math.nan
    check_s: float = math.nan
    total_s: float = math.nan
    peak_mb: float = math.nan
    message: str = ""
    ran: str = ""
    repeats: int = 1
    min_s: float = math.nan
    max_s: float = math.nan
    spread_s: float = math.nan
    iterations: float = math.nan
    rounds: float = math.nan
    rows: float = math.nan
    variables: float = math.nan
    sources: float = math.nan
    options: str = ""
    tol: float = math.nan
    allowed_gap: float = math.nan
    time_limit: float = math.nan
    versions: str = ""
    machine: str = ""
    threads: str = ""
    history: History = ()


def summary(repeats: list[Run]) -> Run:
    """The median run. If the last was not certified it is that one, since it ended the repeats."""
    last = repeats[-1]
    if not last.certified:
        ended = f" It was repeat {len(repeats)}; those before were certified."
        message = last.message + ended if len(repeats) > 1 else last.message
        return last._replace(repeats=len(repeats), message=message)
    ranked = sorted(repeats, key=lambda run: run.total_s)
    # With an even number, two are in the middle. Their means keep the parts adding up to the total.
    middle = ranked[(len(ranked) - 1) // 2], ranked[len(ranked) // 2]
    times: dict[str, Any] = {
        name: statistics.fmean(getattr(run, name) for run in middle) for name in TIMES
    }
    fastest, slowest = ranked[0].total_s, ranked[-1].total_s
    return middle[0]._replace(
        **times,
        repeats=len(repeats),
        min_s=fastest,
        max_s=slowest,
        spread_s=slowest - fastest if len(repeats) > 1 else math.nan,
        peak_mb=statistics.median(run.peak_mb for run in repeats),
    )
