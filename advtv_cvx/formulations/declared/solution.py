"""The result of solving a user's own problem."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.certificates.certificate import Bracketed, Certificate, bracket_text
from advtv_cvx.formulations.declared.atoms import AtomSolution
from advtv_cvx.results.history import History
from advtv_cvx.results.provenance import StopReason, Timings

NO_TIME = Timings(0.0, 0.0, 0.0)


@dataclass(frozen=True, eq=False)
class ProblemSolution(Bracketed):
    """CVXPY's ``status`` and ``value``, a bracket, and the ``atoms`` with their subgradients.

    ``solver`` names everything that ran, such as ``"primal_dual+CLARABEL"``. The bracket holds for
    solutions with no entry larger than ``size_covered``, which is infinite if it holds for all.
    ``ray`` maps each variable of an unbounded problem to a direction in which it can go on for
    ever, or each constraint of an infeasible one to its weight in the contradiction.
    ``claim``, ``timings``, ``stop_reason`` and ``history`` are as for a ``Solution``.
    """

    status: str
    value: float
    atoms: tuple[AtomSolution, ...]
    certificate: Certificate
    solver: str
    size_covered: float
    ray: Mapping[Any, Any] | None = None
    claim: Claim | None = None
    timings: Timings = NO_TIME
    stop_reason: StopReason = StopReason.UNFINISHED
    history: History = ()

    def __repr__(self) -> str:
        verdict = "certified" if self.certified else "NOT certified"
        return f"ProblemSolution({self.status}, {bracket_text(self.lower, self.upper)}, {verdict})"
