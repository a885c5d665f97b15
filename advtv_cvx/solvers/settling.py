"""Any solver, on just the sources that minimum cuts leave unsettled."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

from advtv_cvx._limits import TooLargeError, time_left
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.base import Solver
from advtv_cvx.solvers.flow.solver import FlowSolver
from advtv_cvx.solvers.settings import Settings

if TYPE_CHECKING:
    from advtv_cvx.solvers.flow.territories import Territories

CORE_SHARE = 0.95  # of tol; the rest is for the rounding of the flows
LOOSEST_TOL = 1e-2


class Settling(Solver):
    """Where cuts do not apply, it is ``solver`` itself.

    ``quicker`` may name another solver for what the cuts leave. ``solver`` goes on from there.
    """

    def __init__(self, solver: Solver, quicker: Callable[[Statement], list[Solver]]) -> None:
        self.solver, self.name, self.quicker = solver, solver.name, quicker

    def refusal(self, statement: Statement) -> str | None:
        return self.solver.refusal(statement)

    def candidates(
        self, statement: Statement, settings: Settings, ran: list[str]
    ) -> Iterator[Candidate]:
        settled = _territories(statement, settings)
        if settled is None:
            yield from self.solver.candidates(statement, settings, ran)
            return
        ran[-1] = FlowSolver.name
        if settled.open_mass <= settings.tol / 2 or time_left() <= 0:
            yield settled.candidate(Candidate())
        if not settled.open_mass or time_left() <= 0:
            return
        tol = min(CORE_SHARE * settings.tol / settled.open_mass, max(LOOSEST_TOL, settings.tol))
        for_core = replace(settings, tol=tol, start=settled.moves_in_core())
        for solver in (*self.quicker(settled.core), self.solver):
            if ran[-1] != solver.name:
                ran.append(solver.name)
            for found in solver.candidates(settled.core, for_core, ran):
                yield settled.candidate(found)
                for_core = replace(for_core, earlier=found)
            if time_left() <= 0:
                return


def _territories(statement: Statement, settings: Settings) -> "Territories | None":
    space = statement.space
    is_plain = statement.is_error_rate and not statement.caps
    if is_plain and space.n_classes > 2 and space.has_common_arcs:
        from advtv_cvx.solvers.flow.territories import Territories

        with suppress(TooLargeError):  # a flow network can be too large where rows are not
            return Territories.of(statement, settings)
    return None
