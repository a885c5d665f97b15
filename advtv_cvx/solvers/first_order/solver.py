"""The first-order method, on a statement."""

from collections.abc import Iterator
from itertools import islice
from typing import TYPE_CHECKING

from advtv_cvx._limits import time_budget, time_left
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.base import Solver
from advtv_cvx.solvers.effort import Effort
from advtv_cvx.solvers.lazy.loop import rounds
from advtv_cvx.solvers.lazy.statement_goal import StatementGoal
from advtv_cvx.solvers.settings import Settings

if TYPE_CHECKING:
    from advtv_cvx.solvers.first_order.engine import Watch
    from advtv_cvx.solvers.first_order.master import FirstOrderMaster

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
        return self.resume(StatementGoal.starting(statement, settings), settings)

    def resume(
        self, goal: StatementGoal, settings: Settings, watch: "Watch | None" = None
    ) -> Iterator[Candidate]:
        """Go on from the rows that the goal has."""
        from advtv_cvx.solvers.first_order.capped import capped_candidates

        master = _master(goal, settings.effort, ITERATIONS)
        if not goal.has_long_rows:  # many rounds are no stall then
            master.engine.watch = watch
        if goal.statement.caps:
            return capped_candidates(master, LOOSENESS)
        return goal.candidates(rounds(master, goal, LOOSENESS))

    def seed(self, goal: StatementGoal) -> None:
        """Find the rows by cheap rounds. The next solver gets those, and no point."""
        with time_budget(time_left() / 2):
            master = _master(goal, Effort(), SEED_ITERATIONS)
            for found in islice(rounds(master, goal, LOOSENESS), SEED_ROUNDS):
                if found.may_do:
                    break
        goal.relaxation.keep_used_rows(goal.robust_weights)


def _master(goal: StatementGoal, effort: Effort, iterations: int) -> "FirstOrderMaster":
    from advtv_cvx.solvers.first_order.engine import FirstOrderEngine
    from advtv_cvx.solvers.first_order.exchanging import ExchangingMaster
    from advtv_cvx.solvers.first_order.master import FirstOrderMaster
    from advtv_cvx.solvers.first_order.pooled import PooledMaster, StintEngine

    goal.patience = PATIENCE
    if (cliques := goal.only_cliques) and not cliques.are_crowded:
        return PooledMaster(goal, StintEngine(effort, iterations), cliques)
    if arcs := goal.only_grid_arcs:
        return ExchangingMaster(goal, FirstOrderEngine(effort, iterations), arcs)
    return FirstOrderMaster(goal, FirstOrderEngine(effort, iterations))
