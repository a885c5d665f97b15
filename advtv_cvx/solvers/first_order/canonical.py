"""The first-order method on a user's own problem, which CVXPY puts in matrix form once.

This covers problems that CVXPY reduces to linear rows and a separable objective.
"""

import math
from dataclasses import replace
from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array, vstack

from advtv_cvx._arrays import Floats
from advtv_cvx.atoms.internals import AffineMap, ConicForm, SolverStats
from advtv_cvx.atoms.tv import class_values
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.certificates.conic.bounds import SIZES
from advtv_cvx.solvers.conic import backends
from advtv_cvx.solvers.declared.master import ConicAnswer, PricedScores, ProblemMaster
from advtv_cvx.solvers.first_order.polishing import PolishingEngine
from advtv_cvx.solvers.first_order.presolve import Presolved
from advtv_cvx.solvers.first_order.program import Answer, Program
from advtv_cvx.solvers.first_order.solver import FirstOrderSolver
from advtv_cvx.solvers.lazy.family import Point

# The loop asks for a tenth of tol, as it cannot tell what other solvers mean by it. The error of
# the point may be so many times that, and the whole gap so many.
ROOM, POLISHED_ROOM = 5, 9
DIVERGED = 1e9  # times the size of the data
# A round has this many iterations, and this share of those before it.
LEAST_ITERATIONS, GROWTH = 16, 0.15
HEAD_START = 300  # iterations that an earlier solve stands for: few rows are missing after one


class Iterate(NamedTuple):
    """Where the method stands. ``prices`` are those of the user's own rows, in the user's units."""

    x: Floats
    prices: Floats
    balance: float


class UnsuitableError(ValueError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"{FirstOrderSolver.name!r} cannot take {reason}. CLARABEL and SCS can.")


class CanonicalMaster:
    """It solves the relaxations of a ``ProblemMaster``, and leaves its answers there."""

    may_retry = False
    # Of the latest solve:
    _accuracy: float
    _program: Program
    _latest: Answer

    def __init__(self, master: ProblemMaster) -> None:
        self.master, self.form = master, _conic_form(master)
        is_probed = np.zeros(len(self.form.program.c), dtype=bool)
        for probe in self.form.probes:
            is_probed[probe.matrix.indices] = True
        self.presolved = Presolved(self.form.program, is_probed)
        self._scale = master.scale / self.presolved.unit  # the engine's objective over the user's
        self.base = replace(self.presolved.program, unit=self._scale)
        # Each of the scores comes with its g and its f, class by class, in terms of x.
        probes = self.form.probes
        self.parts = list(zip(master.scores, probes[::2], probes[1::2], strict=True))
        self.engine = PolishingEngine(master.settings.effort, LEAST_ITERATIONS)
        self._x = np.clip(0.0, self.base.low, self.base.high)
        self._own_prices: Floats = np.zeros(len(self.base.limits))

    @property
    def iterate(self) -> Iterate:
        return Iterate(self._x, self._own_prices / self._scale, self.engine.balance)

    def resume(self, earlier: Iterate) -> None:
        """Start from there, unless a parameter has changed the program's shape, as 0 can."""
        if (len(earlier.x), len(earlier.prices)) == (len(self._x), len(self._own_prices)):
            self._x = np.clip(earlier.x, self.base.low, self.base.high)
            self._own_prices = self._scale * earlier.prices
            self.engine.balance = math.sqrt(earlier.balance)  # halfway back to a cold start's
            self.engine.n_iterations = HEAD_START

    def solve(self, accuracy: float) -> Claim | None:
        self._accuracy = accuracy
        self._program, prices = self._with_rows()
        self.engine.max_iterations = LEAST_ITERATIONS + int(GROWTH * self.engine.n_iterations)
        found = self.engine(self._program, ROOM * accuracy, Answer(self._x, prices))
        if not np.abs(found.x).max() < DIVERGED * self.form.program.size_beside(np.zeros(1)):
            self.master.status = backends.FAILED
            return None
        self.master.remaining = self.engine.error if self.engine.error > ROOM * accuracy else 0.0
        self._take(found.x, found.multipliers)
        return self.master.claim()

    def polish(self, shortfall: float) -> None:
        """Improve the latest multipliers. Missing rows add ``shortfall`` to the relative gap."""
        wanted = max(POLISHED_ROOM * self._accuracy - shortfall, self._accuracy)
        prices, gap = self.engine.polished(self._program, wanted, self._latest)
        self._take(self._x, prices)
        if self.engine.is_stuck:
            self.master.remaining = shortfall + gap

    def _with_rows(self) -> tuple[Program, Floats]:
        """The program with the rows found so far, and the prices to start from."""
        blocks = [(self.base.matrix, self.base.limits, self.base.row_weights, self._own_prices)]
        blocks += [self._rows(*part) for part in self.parts]
        matrices, limits, sizes, prices = zip(*blocks, strict=True)
        # The engine needs a bounded box to tell its gap. This one grows with the point.
        size = min(SIZES) * self.form.program.size_beside(self._x)
        program = replace(
            self.base,
            low=np.maximum(self.base.low, -size),
            high=np.minimum(self.base.high, size),
            matrix=vstack(matrices, format="csr"),
            limits=np.concatenate(limits),
            row_weights=np.concatenate(sizes),
        )
        return program, np.concatenate(prices)

    def _take(self, x: Floats, prices: Floats) -> None:
        counts = [len(self.base.limits), *(len(r.arcs.rows) for r in self.master.relaxations)]
        self._x, self._latest = x, Answer(x, prices)
        self._own_prices, *rest = np.split(prices, np.cumsum(counts)[:-1])
        self._leave_answer(self._program, prices)
        for (scores, g, f), multipliers in zip(self.parts, rest, strict=True):
            values = (f.matrix @ self._x + f.offset).reshape(-1, scores.space.n_nodes).T
            point = Point(g.matrix @ self._x, values)
            scores.relaxation.take(point, multipliers / self._scale)
            scores.read_tv_multiplier(self.master.scale)

    def _rows(
        self, scores: PricedScores, g: AffineMap, f: AffineMap
    ) -> tuple[csr_array, Floats, Floats, Floats]:
        relaxation = scores.relaxation
        members, limits, reads = relaxation.arcs.write()
        assert reads is not None
        entry = reads[0] * relaxation.space.n_nodes + reads[1]
        sizes = relaxation.arcs.sizes(self.master.scale * relaxation.space.sources.mass)
        matrix = members @ g.matrix - f.matrix[entry]
        return matrix, limits + f.offset[entry], sizes, self._scale * relaxation.multipliers

    def _leave_answer(self, program: Program, prices: Floats) -> None:
        n_base = len(self.base.limits)
        whole = self.form.program.with_inequalities(
            program.matrix[n_base:], program.limits[n_base:]
        )
        x, y = self.presolved.restored(whole, self._x, prices)
        self.master.answer = ConicAnswer(self.form, whole, x, y)
        self.master.answer.unpack()
        self.master.status = cp.OPTIMAL_INACCURATE
        self.master.stats = SolverStats(FirstOrderSolver.name, self.engine.effort.seconds)


def _conic_form(master: ProblemMaster) -> ConicForm:
    if master.is_integer:
        raise UnsuitableError("integer variables")
    if not all(scores.argument.is_affine() for scores in master.scores):
        raise UnsuitableError("an atom whose argument is not affine")
    constraints, probes = list(master.constraints), []
    for scores in master.scores:
        n_nodes = scores.space.n_nodes
        label, node = np.divmod(np.arange(scores.space.n_classes * n_nodes), n_nodes)
        constraints += scores.definitions()
        probes += [scores.variable, class_values(scores.argument, label, node)]
    form = ConicForm(cp.Problem(master.scaled_objective, constraints), probes)
    if form.program.cones.groups:
        raise UnsuitableError("a problem that is neither linear nor quadratic")
    if not form.program.is_separable:
        raise UnsuitableError("a quad_form; write it with sum_squares")
    return form
