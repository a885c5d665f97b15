"""The first-order method on three or more classes of samples, with a pool of conflicts.

While the scores converge they keep running into new conflicts, and a search for those costs as
much as thousands of iterations. So each search also lists the conflicts that are nearly violated.
The iterations go in short *stints*, between which rows come from that pool and idle ones leave.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from advtv_cvx._limits import time_left
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.certificates.certificate import allowed_gap
from advtv_cvx.solvers.first_order.engine import LEAST_BALANCE, FirstOrderEngine, Iteration
from advtv_cvx.solvers.first_order.master import FirstOrderMaster
from advtv_cvx.solvers.first_order.program import Answer, Program
from advtv_cvx.solvers.lazy.conflicts import ConflictRows
from advtv_cvx.solvers.lazy.pool import Pool
from advtv_cvx.solvers.lazy.statement_goal import LEFT_OUT, StatementGoal

STINT = 1.5  # iterations, over the square root of the error
LONGEST_STINT = 2048
SETTING_UP = 200  # a stint takes as long as this many iterations

# A multiplier's step follows its size. These are parts of the size that its row suggests.
LEAST_SIZE, USUAL_SIZE = 0.05, 0.5
# Multipliers drift along the optimal face. Taken for progress, that would inflate the balance.
BALANCE_DAMPING = 0.8

# What a solve aims for, as multiples of the accuracy that the loop asks for.
THOROUGH = 0.1  # until the iterations have taken as long as the last search
SLOPPY = 5.0  # afterwards
FINAL = 5.0  # of the finest accuracy: a certificate needs no more
ENTRIES_A_STEP = 150  # the iterations get through this many in the time of one step of the search


@dataclass
class StintEngine(FirstOrderEngine):
    """Each call is one run, with steps that suit the multipliers as they are by now."""

    def __call__(self, program: Program, accuracy: float, start: Answer) -> Answer:
        prices, expected = start.multipliers, program.row_weights
        sizes = np.where(prices > 0, prices + LEAST_SIZE * expected, USUAL_SIZE**2 * expected)
        return super().__call__(replace(program, row_weights=sizes / USUAL_SIZE), accuracy, start)

    def _solve(self, iteration: Iteration, accuracy: float) -> Answer:
        answer = super()._solve(iteration, accuracy)
        if iteration.age:
            damped = BALANCE_DAMPING * iteration.better_balance(self.balance)
            self.balance = max(damped, LEAST_BALANCE)
        return answer

    def _counted(self, done: int) -> int:
        return self.n_iterations


class PooledMaster(FirstOrderMaster):
    def __init__(self, goal: StatementGoal, engine: StintEngine, rows: ConflictRows) -> None:
        super().__init__(goal, engine)
        self.rows, self.pool = rows, Pool(rows)
        self.most_iterations = engine.max_iterations  # between two searches
        self._best_error = math.inf

    def solve(self, accuracy: float) -> Claim:
        """With every conflict of the pool, for about as long as the last search took."""
        engine, first = self.engine, self.engine.n_iterations
        work_left = ENTRIES_A_STEP * self.pool.renew()
        final = FINAL * min(accuracy, self.goal.tol / 10)
        error = SLOPPY * accuracy
        while True:
            before = engine.n_iterations
            stint = STINT / math.sqrt(max(error, final))
            engine.max_iterations = math.ceil(min(stint, LONGEST_STINT))
            claim = super().solve(max(final, THOROUGH * accuracy) / 2)
            work_left -= (engine.n_iterations - before + SETTING_UP) * self.rows.n_entries
            wanted = max(final, (THOROUGH if work_left > 0 else SLOPPY) * accuracy)
            error = self._refill(claim, wanted)
            is_spent = engine.n_iterations - first >= self.most_iterations or time_left() <= 0
            if error <= wanted or is_spent or engine.n_iterations == before:
                return claim

    def _refill(self, claim: Claim, wanted: float) -> float:
        """Unless the answer is accurate enough, change the rows. Returns its error."""
        goal, point = self.goal, self.goal.relaxation.point
        unit = allowed_gap(1.0, claim.value, goal.statement.unit)
        weights = goal.sensitivities(point.scores)
        picked = self.pool.pick(point.scores, LEFT_OUT * goal.tol * unit / max(weights.sum(), 1))
        error = max(self.engine.error, float(np.sum(weights * picked.excess)) / unit)
        if error < self._best_error / 2:  # rows may leave again only after progress: no cycle
            self._best_error = error
            self.rows.rows.forgive()
        if error > wanted:
            self.pool.exchange(picked.conflicts, point.scores)
        return error
