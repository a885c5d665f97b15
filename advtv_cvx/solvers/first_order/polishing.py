"""The first-order method for variables with no bounds: first the point, and then the prices.

A slope that is left on such a variable counts in the lower bound times the size of its box, so the
bound lags far behind the point. With long primal steps and short dual ones, the prices hardly move
but to cancel those slopes, which takes few iterations.
"""

from dataclasses import dataclass, replace

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import time_left
from advtv_cvx.solvers.first_order.engine import FirstOrderEngine, Iteration
from advtv_cvx.solvers.first_order.program import Answer, Program

POLISHING_BALANCE = 0.01  # of the usual one
EQUATION_WEIGHT = 8  # times the usual one
LEAST_BUDGET = 512  # iterations; a polish may also have as many as were made since the last one


@dataclass
class PolishingEngine(FirstOrderEngine):
    """A solve makes only the point accurate, unless the last polish has failed."""

    check_every: int = 32
    is_stuck: bool = False
    polished_at: int = 0  # iterations

    def polished(self, program: Program, accuracy: float, answer: Answer) -> tuple[Floats, float]:
        """Prices whose bound is nearer to the value of the answer's point, and the gap left."""
        value, done = program.value(answer.x), 0
        budget = max(LEAST_BUDGET, self.n_iterations - self.polished_at)
        with self.effort.running():
            iteration = Iteration(_favouring_equations(program), answer, self.waiting.is_short)
            while True:
                gap = program.relative(value - iteration.bound(), value)
                if gap <= accuracy or done >= budget or time_left() <= 0:
                    break
                if iteration.age == 0:
                    iteration.begin_run(POLISHING_BALANCE * self.balance)
                self._advance(iteration)
                done += self.check_every
                if iteration.age >= done / 2:  # each run is as long as all before it
                    iteration.restart()
        self.is_stuck, self.polished_at = gap > accuracy, self.n_iterations
        return iteration.prices.image, gap

    def _solve(self, iteration: Iteration, accuracy: float) -> Answer:
        answer = super()._solve(iteration, accuracy)
        self.balance = iteration.better_balance(self.balance)  # the next rows end this run
        if self.is_stuck:  # an accurate point is still worth another polish
            self.error = iteration.error_of_point()
        return answer

    def _counted(self, done: int) -> int:
        """Rounds are short, and a restart in each would leave no run long enough."""
        return self.n_iterations

    def _error(self, iteration: Iteration) -> float:
        return iteration.error() if self.is_stuck else iteration.error_of_point()


def _favouring_equations(program: Program) -> Program:
    """An equation has no slack, so it is the cheapest row to take up a slope."""
    weights = program.row_weights.copy()
    weights[: program.n_equations] *= EQUATION_WEIGHT
    return replace(program, row_weights=weights)
