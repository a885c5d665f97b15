"""A first-order primal-dual method: restarted, reflected Halpern iterations of PDHG.

On arcs, the matrix of a program is the nonlocal gradient and its transpose the divergence, up to
eps and sign: the walk climbs the one while the classifier descends the other.
"""

import math
import time
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numba import njit, prange
from scipy.sparse import csr_array

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled
from advtv_cvx._limits import time_left
from advtv_cvx._threads import numba_threads
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.solvers.first_order.program import Answer, Program
from advtv_cvx.solvers.settings import Stopwatch

CHECK_EVERY = 64
ENTRIES_A_THREAD = 50_000


class Side(NamedTuple):
    """The variables or the multipliers, with the matrix that maps the other side onto them."""

    starts: Ints
    columns: Ints
    entries: Floats
    offset: Floats  # the linear objective, or the rows' limits
    step: Floats
    point: Floats  # the iterate
    anchor: Floats  # the iterate at the last restart
    image: Floats  # one PDHG step from the previous iterate; this is what converges
    mirror: Floats  # the previous iterate, reflected through its image


class Terms(NamedTuple):
    quadratic: Floats
    logarithmic: Floats
    low: Floats
    high: Floats
    is_linear: bool
    n_single: int
    block_size: int


@njit(inline="always")
def _product(side: Side, row: int, other: Floats) -> float:
    total = 0.0
    for entry in range(side.starts[row], side.starts[row + 1]):
        total += side.entries[entry] * other[side.columns[entry]]
    return total


@njit(inline="always")
def _advance(side: Side, at: int, image: float, pull: float) -> None:
    side.image[at] = image
    side.mirror[at] = 2 * image - side.point[at]
    side.point[at] = side.mirror[at] + pull * (side.anchor[at] - side.mirror[at])


@compiled(fastmath=True, error_model="numpy")
def _descend(x: Side, prices: Floats, terms: Terms, pull: float, part: int, parts: int) -> None:
    for j in range(
        np.uint64(terms.n_single * part // parts), np.uint64(terms.n_single * (part + 1) // parts)
    ):
        value = x.point[j] - x.step[j] * (x.offset[j] + _product(x, j, prices))
        if not terms.is_linear:
            value /= 1 + x.step[j] * terms.quadratic[j]
            push = x.step[j] * terms.logarithmic[j]
            if push > 0:  # the positive root of t^2 - value t - push, without cancellation
                root = np.sqrt(value * value + 4 * push)
                value = (value + root) / 2 if value > 0 else 2 * push / (root - value)
        _advance(x, j, min(max(value, terms.low[j]), terms.high[j]), pull)
    n_blocks = (len(x.point) - terms.n_single) // terms.block_size
    for block in range(n_blocks * part // parts, n_blocks * (part + 1) // parts):
        first = np.uint64(terms.n_single + block * terms.block_size)
        last = first + np.uint64(terms.block_size)
        for j in range(first, last):
            x.image[j] = x.point[j] - x.step[j] * (x.offset[j] + _product(x, j, prices))
        # Project on the simplex: the shift only grows, and is final once nothing drops out.
        shift, active = -1e200, -1
        while True:
            total, weight, count = -1.0, 0.0, 0
            for j in range(first, last):
                if x.image[j] > shift * x.step[j]:
                    total, weight, count = total + x.image[j], weight + x.step[j], count + 1
            if count == active or count == 0:
                break
            shift, active = max(shift, total / weight), count
        for j in range(first, last):
            _advance(x, j, max(x.image[j] - shift * x.step[j], 0.0), pull)


@compiled(fastmath=True)
def _ascend(prices: Side, x: Floats, pull: float, part: int, parts: int) -> None:
    size = len(prices.point)
    for row in range(np.uint64(size * part // parts), np.uint64(size * (part + 1) // parts)):
        value = prices.point[row] + prices.step[row] * (
            _product(prices, row, x) - prices.offset[row]
        )
        _advance(prices, row, max(value, 0.0), pull)


@compiled()
def _iterate_alone(x: Side, prices: Side, terms: Terms, age: int, count: int, parts: int) -> None:
    for k in range(age, age + count):
        _descend(x, prices.point, terms, 1 / (k + 2), parts - 1, parts)
        _ascend(prices, x.mirror, 1 / (k + 2), parts - 1, parts)


@compiled(parallel=True)
def _iterate_in_parts(
    x: Side, prices: Side, terms: Terms, age: int, count: int, parts: int
) -> None:
    for k in range(age, age + count):
        for part in prange(parts):
            _descend(x, prices.point, terms, 1 / (k + 2), np.int64(part), parts)
        for part in prange(parts):
            _ascend(prices, x.mirror, 1 / (k + 2), np.int64(part), parts)


class Stepper:
    """Iterates in threads or alone, whichever has been quicker. The result is the same.

    Threads meet twice an iteration, which on busy cores costs many times what they save.
    """

    def __init__(self) -> None:
        self._pace = {
            False: math.inf,
            True: math.inf,
        }  # seconds an entry, by whether threads were used
        self._debt = 0.0  # seconds to spend the quicker way before trying the other again

    def __call__(self, x: Side, prices: Side, terms: Terms, age: int, count: int) -> None:
        threaded = self._pace[True] < self._pace[False]
        is_trial = self._debt <= 0 and count > 1
        with numba_threads((threaded != is_trial) * len(x.entries) // ENTRIES_A_THREAD) as parts:
            kernel = _iterate_in_parts if parts > 1 else _iterate_alone
            kernel(x, prices, terms, age, 0, parts)  # loading it must not count
            start = time.perf_counter()
            kernel(x, prices, terms, age, count, parts)
            seconds = time.perf_counter() - start
        if count > 1:
            self._pace[parts > 1] = seconds / len(x.entries)
            self._debt = 20 * seconds if is_trial else self._debt - seconds


@dataclass
class FirstOrderEngine:
    stopwatch: Stopwatch
    max_iterations: int
    balance: float = 1.0  # of the dual step against the primal; it carries over between rounds
    iterate: Stepper = field(default_factory=Stepper)

    def __call__(self, program: Program, accuracy: float, start: Answer) -> Answer:
        with self.stopwatch.running():
            return self._solve(program, accuracy, start)

    def _solve(self, program: Program, accuracy: float, start: Answer) -> Answer:
        matrix, transposed = program.matrix, program.matrix.T.tocsr()
        sizes = abs(matrix)
        x = _side(transposed, program.linear, start.x)
        prices = _side(matrix, program.limits, start.multipliers)
        is_linear = not (program.quadratic.any() or program.logarithmic.any())
        terms = Terms(
            *(program.quadratic, program.logarithmic, program.low, program.high),
            *(is_linear, program.n_single, program.block_size),
        )
        age, first_residual, last_residual, status = 0, 0.0, math.inf, "iteration_limit"
        for done in range(CHECK_EVERY, self.max_iterations + CHECK_EVERY, CHECK_EVERY):
            if age == 0:
                if done == CHECK_EVERY or program.logarithmic.any():
                    primal_step, dual_step = _steps(program, sizes, x.point, prices.point)
                x.step[:], prices.step[:] = primal_step / self.balance, dual_step * self.balance
                self.iterate(x, prices, terms, 0, 1)
                first_residual, last_residual, age = _residual(x, prices), math.inf, 1
            self.iterate(x, prices, terms, age, CHECK_EVERY)
            age += CHECK_EVERY
            value = program.value(x.image)
            slopes = program.linear + transposed @ prices.image
            bound = program.value(program.minimiser(slopes), slopes) - _dot(
                program.limits, prices.image
            )
            violation = np.maximum(matrix @ x.image - program.limits, 0)
            error = abs(value - bound) + _dot(
                violation, np.maximum(program.row_weights, prices.image)
            )
            if error <= accuracy * max(program.unit, abs(value)):
                status = "optimal"
                break
            if time_left() <= 0:
                status = "time_limit"
                break
            residual = _residual(x, prices)
            stalled = last_residual < residual < 0.8 * first_residual
            if residual < 0.2 * first_residual or stalled or age > 0.36 * done:
                self._rebalance(x, prices, primal_step, dual_step)
                for side in (x, prices):
                    side.point[:] = side.anchor[:] = side.image
                age = 0
            last_residual = residual
        return Answer(x.image, prices.image, Claim(status, value / program.scale))

    def _rebalance(self, x: Side, prices: Side, primal_step: Floats, dual_step: Floats) -> None:
        """Move the steps toward the ratio of how far the two sides have just travelled."""
        primal = np.sum((x.image - x.anchor) ** 2 / primal_step)
        dual = np.sum((prices.image - prices.anchor) ** 2 / dual_step)
        if primal > 1e-24 and dual > 1e-24:
            self.balance = float(
                np.clip(math.sqrt(self.balance * math.sqrt(dual / primal)), 1e-3, 1e4)
            )


def _dot(a: Floats, b: Floats) -> float:
    return float(np.einsum("i,i->", a, b))  # BLAS would wake its threads, which then spin


def _steps(program: Program, sizes: csr_array, x: Floats, prices: Floats) -> tuple[Floats, Floats]:
    """Pock and Chambolle's diagonal steps, weighted by how large each unknown is expected to be."""
    weights, scales = np.maximum(program.row_weights, 1e-9), np.ones(len(x))
    is_logged = program.logarithmic > 0
    if is_logged.any():
        # Under a logarithm a light source's score is as small as its mass, and its price as large
        # as its opponents' masses. Each f is as large as the scores that it bounds.
        weights = np.maximum(weights, prices)
        scores = np.maximum(x, 1e-12) * is_logged
        bounded = sizes.T @ (weights * (sizes @ scores)) / np.maximum(sizes.T @ weights, 1e-9)
        scales = np.where(is_logged, scores, np.maximum(bounded, x))
    load = np.maximum(sizes.T @ weights, 1e-9)
    return 0.999 * np.maximum(scales, 1e-12) / load, weights / (sizes @ scales)


def _side(matrix: csr_array, offset: Floats, start: Floats) -> Side:
    # Unsigned indices spare the compiled loops the test for negative ones.
    structure = (matrix.indptr.astype(np.uint32), matrix.indices.astype(np.uint32), matrix.data)
    return Side(*structure, offset, *(start.copy() for _ in range(5)))


def _residual(x: Side, prices: Side) -> float:
    """The length of the last PDHG step, in the metric of the steps."""
    return math.sqrt(sum(np.sum((s.mirror - s.image) ** 2 / s.step) for s in (x, prices)))
