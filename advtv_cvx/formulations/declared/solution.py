"""The result of solving a user's own problem."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from advtv_cvx.certificates.certificate import Certificate, bracket_text
from advtv_cvx.formulations.declared.atoms import AtomSolution


@dataclass(frozen=True, eq=False)
class ProblemSolution:
    """CVXPY's ``status`` and ``value``, a bracket, and the ``atoms`` with their subgradients.

    ``solver`` names everything that ran, such as ``"primal_dual+CLARABEL"``. The bracket holds for
    solutions with no entry larger than ``size_covered``, which is infinite if it holds for all.
    ``ray`` maps each variable of an unbounded problem to a direction in which it can go on for
    ever, or each constraint of an infeasible one to its weight in the contradiction.
    """

    status: str
    value: float
    atoms: tuple[AtomSolution, ...]
    certificate: Certificate
    solver: str
    size_covered: float
    ray: Mapping[Any, Any] | None = None

    @property
    def lower(self) -> float:
        """The optimum is at least this."""
        return self.certificate.lower

    @property
    def upper(self) -> float:
        """The optimum is at most this."""
        return self.certificate.upper

    @property
    def gap(self) -> float:
        """upper - lower."""
        return self.certificate.gap

    @property
    def certified(self) -> bool:
        """Whether every check passed, that of the gap among them."""
        return self.certificate.certified

    def __repr__(self) -> str:
        verdict = "certified" if self.certified else "NOT certified"
        return f"ProblemSolution({self.status}, {bracket_text(self.lower, self.upper)}, {verdict})"
