"""The first-order method, on a statement."""

from collections.abc import Iterator
from itertools import islice

from advtv_cvx._limits import time_budget, time_left
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.base import Solver
from advtv_cvx.solvers.lazy.loop import Round, rounds
from advtv_cvx.solvers.lazy.statement_goal import StatementGoal
from advtv_cvx.solvers.settings import Settings, Stopwatch

ITERATIONS, SEED_ITERATIONS = 60_000, 4000  # in one round
SEED_ROUNDS = 40
LOOSENESS = 0.1  # see Accuracy
PATIENCE = 3  # rounds for which a row may be idle


class FirstOrderSolver(Solver):
    name = "primal_dual"

    def refusal(self, statement: Statement) -> str | None:
        if statement.loss.terms is None:
            return self._refusal_of_loss(statement)
        return None

    def candidates(
        self, statement: Statement, settings: Settings, ran: list[str]
    ) -> Iterator[Candidate]:
        goal = StatementGoal.starting(statement, settings)
        return goal.candidates(_rounds(goal, settings.solving, ITERATIONS))

    def seed(self, goal: StatementGoal) -> None:
        """Find the rows by cheap rounds. The next solver gets those, and no point."""
        with time_budget(time_left() / 2):
            for found in islice(_rounds(goal, Stopwatch(), SEED_ITERATIONS), SEED_ROUNDS):
                if found.may_do:
                    break
        goal.relaxation.keep_used_rows(goal.robust_weights)


def _rounds(goal: StatementGoal, stopwatch: Stopwatch, iterations: int) -> Iterator[Round]:
    from advtv_cvx.solvers.first_order.engine import FirstOrderEngine
    from advtv_cvx.solvers.first_order.master import FirstOrderMaster

    goal.patience = PATIENCE
    if cliques := goal.only_cliques:
        from advtv_cvx.solvers.first_order.pooled import PooledMaster, StintEngine

        return rounds(
            PooledMaster(goal, StintEngine(stopwatch, iterations), cliques), goal, LOOSENESS
        )
    return rounds(FirstOrderMaster(goal, FirstOrderEngine(stopwatch, iterations)), goal, LOOSENESS)
