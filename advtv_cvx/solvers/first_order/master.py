"""A statement with its present rows, solved by the first-order method from the last answer."""

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.solvers.first_order.engine import FirstOrderEngine
from advtv_cvx.solvers.first_order.layout import Layout
from advtv_cvx.solvers.first_order.program import Answer, Program
from advtv_cvx.solvers.lazy.statement_goal import StatementGoal


class FirstOrderMaster:
    may_retry = False

    def __init__(self, goal: StatementGoal, engine: FirstOrderEngine) -> None:
        self.goal, self.engine = goal, engine
        self.layout = Layout(goal.statement, goal.scale)
        self._x = self.layout.base.minimiser(self.layout.base.linear)
        if goal.first_point is not None:
            self._x = self.layout.variables(goal.first_point)

    def solve(self, accuracy: float) -> Claim:
        goal, layout, n_caps = self.goal, self.layout, len(self.goal.statement.caps)
        families, expected = goal.relaxation.families, goal.expected_prices
        sizes = [family.sizes(expected) for family in families]
        program = layout.program([family.write() for family in families], sizes, goal.caps)
        # A cap's row is scaled like the objective, so its multiplier is not.
        prices = np.append(goal.caps.multipliers, layout.scale * goal.relaxation.multipliers)
        prices, claim = self._run(program, accuracy, prices)
        goal.caps.take(prices[:n_caps], layout.overshoots(self._x))
        goal.relaxation.take(layout.point(self._x), prices[n_caps:] / layout.scale)
        return claim

    def solve_at_prices(self, accuracy: float) -> Claim:
        """With the caps' multipliers held where they are."""
        goal, layout, families = self.goal, self.layout, self.goal.relaxation.families
        expected = np.maximum(goal.expected_prices, goal.robust_weights)
        sizes = [family.sizes(expected) for family in families]
        blocks = [family.write() for family in families]
        program = layout.priced_program(blocks, sizes, goal.caps.multipliers)
        prices, claim = self._run(program, accuracy, layout.scale * goal.relaxation.multipliers)
        goal.relaxation.take(layout.point(self._x), prices / layout.scale)
        return claim

    def _run(self, program: Program, accuracy: float, prices: Floats) -> tuple[Floats, Claim]:
        """Move the point, and return the rows' new multipliers."""
        x, status = program.minimiser(program.linear), "optimal"
        if len(prices):
            reduced, kept = program.without_idle_variables()
            found, prices, claim = self.engine(reduced, accuracy, Answer(self._x[kept], prices))
            x[kept] = np.clip(np.nan_to_num(found), reduced.low, reduced.high)
            status = claim.status if claim else status
        self._x = x
        return prices, Claim(status, program.value(x) / self.layout.scale)
