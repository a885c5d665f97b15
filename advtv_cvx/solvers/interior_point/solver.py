"""The interior-point method, on a statement."""

from collections.abc import Iterator

from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.base import Solver
from advtv_cvx.solvers.lazy.loop import rounds
from advtv_cvx.solvers.lazy.statement_goal import StatementGoal
from advtv_cvx.solvers.settings import Settings

LOOSENESS = 0.01  # see Accuracy
PATIENCE = 2  # rounds for which a row may be idle


class InteriorPointSolver(Solver):
    name = "interior_point"

    def refusal(self, statement: Statement) -> str | None:
        if statement.loss.steepness is None:
            return self._refusal_of_loss(statement)
        return None

    def candidates(
        self, statement: Statement, settings: Settings, ran: list[str]
    ) -> Iterator[Candidate]:
        from advtv_cvx.solvers.interior_point.master import InteriorPointMaster

        goal = StatementGoal.starting(statement, settings)
        goal.patience = PATIENCE
        looseness = 0.0 if goal.relaxation.is_complete else LOOSENESS
        return goal.candidates(rounds(InteriorPointMaster(goal, settings.effort), goal, looseness))
