"""A statement with its present rows, solved by the first-order method from the last answer."""

import numpy as np

from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.solvers.first_order.engine import FirstOrderEngine
from advtv_cvx.solvers.first_order.layout import Layout
from advtv_cvx.solvers.first_order.program import Answer
from advtv_cvx.solvers.lazy.statement_goal import StatementGoal


class FirstOrderMaster:
    may_retry = False

    def __init__(self, goal: StatementGoal, engine: FirstOrderEngine) -> None:
        self.goal, self.engine = goal, engine
        self.layout = Layout(goal.statement, goal.scale)
        self._x = self.layout.base.minimiser(self.layout.base.linear)

    def solve(self, accuracy: float) -> Claim:
        goal, layout, n_caps = self.goal, self.layout, len(self.goal.statement.caps)
        families, expected = goal.relaxation.families, goal.expected_prices
        sizes = [family.sizes(expected) for family in families]
        program = layout.program([family.write() for family in families], sizes, goal.caps)
        # A cap's row is scaled like the objective, so its multiplier is not.
        prices = np.append(goal.caps.multipliers, layout.scale * goal.relaxation.multipliers)
        x, status = program.minimiser(program.linear), "optimal"
        if len(prices):
            reduced, kept = program.without_idle_variables()
            found, prices, claim = self.engine(reduced, accuracy, Answer(self._x[kept], prices))
            x[kept] = np.clip(np.nan_to_num(found), reduced.low, reduced.high)
            status = claim.status if claim else status
        self._x = x
        goal.caps.take(prices[:n_caps], layout.overshoots(x))
        goal.relaxation.take(layout.point(x), prices[n_caps:] / layout.scale)
        return Claim(status, program.value(x) / layout.scale)
