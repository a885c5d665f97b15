"""How a solution came about."""

from enum import StrEnum
from typing import NamedTuple

from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.results.history import History


class Timings(NamedTuple):
    """Seconds spent in the solver's own iterations, in the checker, and on all the rest."""

    build: float
    solve: float
    check: float

    @property
    def total(self) -> float:
        return self.build + self.solve + self.check


class StopReason(StrEnum):
    """Why a solve ended."""

    CERTIFIED = "certified"
    TIME_LIMIT = "time limit"
    STALLED = "stalled"  # the solvers got no further
    COARSE_DATA = "coarse data"  # the two readings of its ties differ
    UNFINISHED = "unfinished"  # it had not ended yet, or the file does not say


class Provenance(NamedTuple):
    """The fields of a solution that say how it came about."""

    tol: float
    solver: str
    claim: Claim | None
    timings: Timings
    stop_reason: StopReason
    history: History = ()
