"""The first-order method on a user's own problem, which CVXPY puts in matrix form once.

This covers problems that CVXPY reduces to linear rows and a separable objective.
"""

from dataclasses import replace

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
from advtv_cvx.solvers.first_order.engine import FirstOrderEngine
from advtv_cvx.solvers.first_order.presolve import Presolved
from advtv_cvx.solvers.first_order.program import Answer, Program
from advtv_cvx.solvers.first_order.solver import FirstOrderSolver
from advtv_cvx.solvers.lazy.family import Point

ROOM = 5  # the loop asks for a tenth of tol, as it cannot tell what other solvers mean by it
DIVERGED = 1e9  # times the size of the data
# A round has this many iterations, and this share of those before it.
LEAST_ITERATIONS, GROWTH = 64, 0.15


class UnsuitableError(ValueError):
    def __init__(self, reason: str) -> None:
        super().__init__(f"{FirstOrderSolver.name!r} cannot take {reason}. CLARABEL and SCS can.")


class CanonicalMaster:
    """It solves the relaxations of a ``ProblemMaster``, and leaves its answers there."""

    may_retry = False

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
        self.engine = FirstOrderEngine(master.settings.solving, LEAST_ITERATIONS)
        self._x = np.clip(0.0, self.base.low, self.base.high)
        self._prices: Floats = np.zeros(len(self.base.limits))

    def solve(self, accuracy: float) -> Claim | None:
        blocks = [(self.base.matrix, self.base.limits, self.base.row_weights, self._prices)]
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
        start = Answer(self._x, np.concatenate(prices))
        self._x, found, _ = self.engine(program, ROOM * accuracy, start)
        self.engine.max_iterations = LEAST_ITERATIONS + int(GROWTH * self.engine.n_iterations)
        if not np.abs(self._x).max() < DIVERGED * self.form.program.size_beside(np.zeros(1)):
            self.master.status = backends.FAILED
            return None
        self._prices, *rest = np.split(found, np.cumsum([len(part) for part in limits])[:-1])
        self._leave_answer(program, found)
        self.master.remaining = self.engine.error if self.engine.error > ROOM * accuracy else 0.0
        for (scores, g, f), multipliers in zip(self.parts, rest, strict=True):
            values = (f.matrix @ self._x + f.offset).reshape(-1, scores.space.n_nodes).T
            point = Point(g.matrix @ self._x, values)
            scores.relaxation.take(point, multipliers / self._scale)
            scores.read_tv_multiplier(self.master.scale)
        return self.master.claim()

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
        self.master.stats = SolverStats(FirstOrderSolver.name, self.engine.stopwatch.seconds)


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
