"""The first-order method, until it stalls; then Clarabel, on the rows that it has found."""

from collections.abc import Iterator

from advtv_cvx._limits import time_left
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.conic.solver import ConicSolver
from advtv_cvx.solvers.first_order.solver import FirstOrderSolver
from advtv_cvx.solvers.lazy.statement_goal import StatementGoal
from advtv_cvx.solvers.settings import Settings

SUCCESSOR = ConicSolver("CLARABEL")


class HandingOver(FirstOrderSolver):
    def candidates(
        self, statement: Statement, settings: Settings, ran: list[str]
    ) -> Iterator[Candidate]:
        from advtv_cvx.solvers.first_order.stalls import StalledError, StallWatch

        goal = StatementGoal.starting(statement, settings)
        try:
            yield from self.resume(goal, settings, StallWatch())
        except StalledError:
            ran.append(SUCCESSOR.name)
            goal.relaxation.keep_used_rows(goal.robust_weights)
            yield from SUCCESSOR.resume(goal, settings)
            if time_left() > 0:
                ran.append(self.name)
                yield from self.resume(goal, settings)
