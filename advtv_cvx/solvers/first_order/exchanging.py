"""The first-order method on a grid with three or more classes, whose arcs keep changing.

Where the optimum is soft, nearly all arcs are nearly tight, and few of those that are found stay
in use. So rounds are short at first, and arcs without a price leave even if they are tight.
"""

import math

from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.solvers.first_order.engine import FirstOrderEngine
from advtv_cvx.solvers.first_order.master import FirstOrderMaster
from advtv_cvx.solvers.lazy.arcs import ArcRows
from advtv_cvx.solvers.lazy.statement_goal import NEVER, StatementGoal

SHORTEST_ROUND = 128  # iterations
ROUND_SHARE = 0.15  # of all iterations so far
FINE_ROUND_SHARE = 0.5  # at the finest accuracy, when few arcs are missing
PATIENCE = 2  # rounds for which an arc may have no price


class ExchangingMaster(FirstOrderMaster):
    def __init__(self, goal: StatementGoal, engine: FirstOrderEngine, arcs: ArcRows) -> None:
        super().__init__(goal, engine)
        self.rows, self.most_iterations = arcs.rows, engine.max_iterations
        self._best_accuracy = math.inf
        arcs.copies_moves, goal.patience = True, NEVER

    def solve(self, accuracy: float) -> Claim:
        engine = self.engine
        if accuracy < self._best_accuracy:  # arcs may leave again only after progress: no cycle
            self._best_accuracy = accuracy
            self.rows.forgive()
        if engine.n_iterations:
            # The arcs that have just been added count as unpriced, so wait one round more.
            self.rows.drop(self.rows.multipliers == 0, PATIENCE + 1)
        share = ROUND_SHARE if accuracy > self.goal.tol / 10 else FINE_ROUND_SHARE
        length = max(SHORTEST_ROUND, int(share * engine.n_iterations))
        engine.max_iterations = min(length, self.most_iterations)
        return super().solve(accuracy)
