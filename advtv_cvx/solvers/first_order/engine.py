"""A first-order primal-dual method: restarted, reflected Halpern iterations of PDHG.

On arcs, the matrix of a program is the nonlocal gradient and its transpose the divergence, up to
eps and sign: the walk climbs the one while the classifier descends the other.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import time_left
from advtv_cvx._threads import Waiting, n_workers, numba_threads
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.solvers.effort import Effort
from advtv_cvx.solvers.first_order.kernels import (
    Separable,
    Unknowns,
    iterate_alone,
    iterate_in_parts,
)
from advtv_cvx.solvers.first_order.program import Answer, Program

ENTRIES_A_THREAD = 50_000

# A restart is due once the residual is below a part of what it was after the last one,
SUFFICIENT_DECAY = 0.2
STALLED_DECAY = 0.8  # or below this part and rising,
LONGEST_RUN = 0.36  # or this part of all iterations has passed since.

STEP_SAFETY = 0.999  # of the longest steps that converge
LEAST_BALANCE, MOST_BALANCE = 1e-3, 1e4
# Floors, so that nothing is divided by 0.
LEAST_TRAVEL, LEAST_WEIGHT, LEAST_SCALE = 1e-24, 1e-9, 1e-12

Watch = Callable[[Program, float, int], None]
"""Is told the program, the accuracy that it still lacks and all iterations so far. It may raise."""


@dataclass
class FirstOrderEngine:
    effort: Effort
    max_iterations: int
    balance: float = 1.0  # of the dual step against the primal; it carries over between rounds
    balance_slack: float = 1.0  # the factor by which it may be off before it is changed
    error: float = math.inf  # of the latest answer; see Iteration.error
    n_iterations: int = 0  # in all rounds
    waiting: Waiting = field(default_factory=Waiting)
    check_every: int = 64  # iterations
    watch: Watch | None = None

    def __call__(self, program: Program, accuracy: float, start: Answer) -> Answer:
        self.effort.count_round(program.matrix.shape)
        with self.effort.running():
            return self._solve(Iteration(program, start, self.waiting.is_short), accuracy)

    def _solve(self, iteration: "Iteration", accuracy: float) -> Answer:
        for done in range(
            self.check_every, self.max_iterations + self.check_every, self.check_every
        ):
            if iteration.age == 0:
                iteration.begin_run(self.balance)
            self._advance(iteration)
            self.error = self._error(iteration)
            if self.error <= accuracy:
                return iteration.answer("optimal")
            if time_left() <= 0:
                return iteration.answer("time_limit")
            if self.watch:
                self.watch(iteration.program, accuracy, self.n_iterations)
            if iteration.is_due_to_restart(self._counted(done)):
                self.balance = iteration.better_balance(self.balance, self.balance_slack)
                iteration.restart()
        return iteration.answer("iteration_limit")

    def _counted(self, done: int) -> int:
        """The iterations beside which a run is long, given those of this solve."""
        return done

    def _error(self, iteration: "Iteration") -> float:
        return iteration.error()

    def _advance(self, iteration: "Iteration") -> None:
        """Give up threads for this solve once they have been kept waiting."""
        with self.waiting.timing(iteration.n_threads):
            iteration.advance(self.check_every)
        self.n_iterations += self.check_every
        self.effort.count_iterations(self.check_every)
        if not self.waiting.is_short:
            iteration.n_threads = 1


class Iteration:
    """The iterates of one program. They go in *runs*, each of which starts from a new anchor."""

    def __init__(self, program: Program, start: Answer, may_use_threads: bool) -> None:
        self.program = program
        self.transposed, self.sizes = program.matrix.T.tocsr(), abs(program.matrix)
        self.x = Unknowns.at(
            start.x, self.transposed, program.linear, program.n_single, program.block_size
        )
        self.prices = Unknowns.at(
            start.multipliers, program.matrix, program.limits, len(program.limits)
        )
        self.terms = Separable(
            quadratic=program.quadratic,
            logarithmic=program.logarithmic,
            low=program.low,
            high=program.high,
            has_squares=bool(program.quadratic.any()),
            has_logarithms=bool(program.logarithmic.any()),
            n_single=program.n_single,
            block_size=program.block_size,
            n_equations=program.n_equations,
        )
        self.primal_step, self.dual_step = self._steps()  # before balancing
        self.age = 0  # iterations in this run
        self.first_residual = self.last_residual = math.inf
        entries = len(self.x.entries)
        self.n_threads = min(entries // ENTRIES_A_THREAD, n_workers() if may_use_threads else 1)

    def begin_run(self, balance: float) -> None:
        self.x.step[:] = self.primal_step / balance
        self.prices.step[:] = self.dual_step * balance
        self.advance(1)
        self.first_residual, self.last_residual = self._residual(), math.inf

    def advance(self, count: int) -> None:
        with numba_threads(self.n_threads) as n_parts:
            if n_parts > 1:
                iterate_in_parts(self.x, self.prices, self.terms, self.age, count, n_parts)
            else:
                iterate_alone(self.x, self.prices, self.terms, self.age, count)
        self.age += count

    def error(self) -> float:
        """The duality gap and the priced violations together, beside the value."""
        value = self.program.value(self.x.image)
        error = abs(value - self.bound()) + self._priced_violations(self._excess())
        return self.program.relative(error, value)

    def error_of_point(self) -> float:
        """The same, without the part of the gap that is due to the prices' being infeasible."""
        excess = self._excess()
        error = abs(_dot(excess, self.prices.image)) + self._priced_violations(excess)
        return self.program.relative(error, self.program.value(self.x.image))

    def bound(self) -> float:
        """The lower bound that the prices give."""
        program, prices = self.program, self.prices.image
        slopes = program.linear + self.transposed @ prices
        return program.value(program.minimiser(slopes), slopes) - _dot(program.limits, prices)

    def _excess(self) -> Floats:
        return self.program.matrix @ self.x.image - self.program.limits

    def _priced_violations(self, excess: Floats) -> float:
        violations, equations = np.maximum(excess, 0), slice(self.program.n_equations)
        violations[equations] = np.abs(excess[equations])
        return _dot(violations, np.maximum(self.program.row_weights, np.abs(self.prices.image)))

    def is_due_to_restart(self, done: int) -> bool:
        """Ask once at each check, after ``done`` iterations in all."""
        residual = self._residual()
        has_decayed = residual < SUFFICIENT_DECAY * self.first_residual
        has_stalled = self.last_residual < residual < STALLED_DECAY * self.first_residual
        self.last_residual = residual
        return has_decayed or has_stalled or self.age > LONGEST_RUN * done

    def better_balance(self, balance: float, slack: float = 1.0) -> float:
        """Halfway to the ratio of how far the prices and the variables travelled in this run.

        A balance within a factor ``slack`` of that ratio stays.
        """
        primal = np.sum((self.x.image - self.x.anchor) ** 2 / self.primal_step)
        dual = np.sum((self.prices.image - self.prices.anchor) ** 2 / self.dual_step)
        if primal > LEAST_TRAVEL and dual > LEAST_TRAVEL:
            ratio = math.sqrt(dual / primal)
            if not balance / slack < ratio < balance * slack:
                return float(np.clip(math.sqrt(balance * ratio), LEAST_BALANCE, MOST_BALANCE))
        return balance

    def restart(self) -> None:
        for unknowns in (self.x, self.prices):
            unknowns.point[:] = unknowns.anchor[:] = unknowns.image
        if self.program.logarithmic.any():  # only then do the steps depend on the iterate
            self.primal_step, self.dual_step = self._steps()
        self.age = 0

    def answer(self, status: str) -> Answer:
        value = self.program.value(self.x.image) / self.program.scale
        return Answer(self.x.image, self.prices.image, Claim(status, value))

    def _steps(self) -> tuple[Floats, Floats]:
        """Pock and Chambolle's diagonal steps, weighted by each unknown's expected size."""
        sizes, x = self.sizes, self.x.point
        weights, scales = np.maximum(self.program.row_weights, LEAST_WEIGHT), np.ones(len(x))
        is_logged = self.program.logarithmic > 0
        if is_logged.any():
            # Under a logarithm a light source's score is as small as its mass, and its price as
            # large as its opponents' masses. Each f is as large as the scores that it bounds.
            weights = np.maximum(weights, self.prices.point)
            scores = np.where(is_logged, np.maximum(x, LEAST_SCALE), 0.0)
            bounded = sizes.T @ (weights * (sizes @ scores))
            bounded /= np.maximum(sizes.T @ weights, LEAST_WEIGHT)
            scales = np.where(is_logged, scores, np.maximum(bounded, x))
        load = np.maximum(sizes.T @ weights, LEAST_WEIGHT)
        return STEP_SAFETY * np.maximum(scales, LEAST_SCALE) / load, weights / (sizes @ scales)

    def _residual(self) -> float:
        """The length of the last PDHG step, in the metric of the steps."""
        both = (self.x, self.prices)
        return math.sqrt(sum(np.sum((u.mirror - u.image) ** 2 / u.step) for u in both))


def _dot(a: Floats, b: Floats) -> float:
    return float(np.einsum("i,i->", a, b))  # BLAS would wake its threads, which then spin
