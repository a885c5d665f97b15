"""Guessing the arcs of a user's own problem by first-order rounds, before a conic solver sees it.

This covers problems that CVXPY reduces to linear rows and a separable objective. Only the choice
of rows comes out of it, so a poor guess costs time and nothing else.
"""

from dataclasses import replace
from itertools import islice

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array, vstack

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import time_budget, time_left
from advtv_cvx.atoms.internals import AffineMap, Canonical, canonical
from advtv_cvx.atoms.tv import class_values
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.solvers.conic.master import ConicMaster
from advtv_cvx.solvers.first_order.engine import FirstOrderEngine
from advtv_cvx.solvers.first_order.program import Answer, Program
from advtv_cvx.solvers.first_order.solver import SEED_ROUNDS, FirstOrderSolver
from advtv_cvx.solvers.lazy.family import Point
from advtv_cvx.solvers.lazy.free_arcs import FreeArcs
from advtv_cvx.solvers.lazy.loop import Round, rounds
from advtv_cvx.solvers.settings import Stopwatch

FAR = 1e9  # stands for no bound
EARLY_ITERATIONS, LATE_ITERATIONS = 192, 448  # a round; with no bounds there is no gap to stop on
LATE_FROM = 0.03  # missing
# These are in units of tol.
LEFT_OUT, FEW_MISSING, READY = 1 / 20, 10, 1000
PATIENCE = 2


class CanonicalSeeder:
    """Both the master and the goal of those rounds."""

    name = FirstOrderSolver.name
    may_retry = False

    def __init__(
        self, form: Canonical, relaxations: list[FreeArcs], scale: float, tol: float
    ) -> None:
        self.base, self.scale, self.tol = _program(form), scale, tol
        # Each relaxation comes with its g and its f, class by class, in terms of x.
        self.parts = list(zip(relaxations, form.probes[::2], form.probes[1::2], strict=True))
        self.engine = FirstOrderEngine(Stopwatch(), EARLY_ITERATIONS)
        self._x = np.clip(0.0, self.base.low, self.base.high)
        self._prices: Floats = np.zeros(len(self.base.limits))

    @classmethod
    def of(
        cls, master: ConicMaster, relaxations: list[FreeArcs], tol: float
    ) -> "CanonicalSeeder | None":
        if not all(scores.argument.is_affine() for scores in master.scores):
            return None
        constraints, probes = list(master.constraints), []
        for scores in master.scores:
            n_nodes = scores.space.n_nodes
            label, node = np.divmod(np.arange(scores.space.n_classes * n_nodes), n_nodes)
            constraints += scores.definitions()
            probes += [scores.variable, class_values(scores.argument, label, node)]
        form = canonical(cp.Problem(master.scaled_objective, constraints), probes)
        return None if form is None else cls(form, relaxations, master.scale, tol)

    def seed(self) -> bool:
        """Choose the rows of each relaxation. True if the rounds ended with few missing."""
        with time_budget(time_left() / 2):
            missing = np.inf
            for found in islice(rounds(self, self, looseness=0.0), SEED_ROUNDS):
                missing = found.loss
                if found.may_do:
                    break
        if self._has_diverged:
            return False
        for relaxation, _, _ in self.parts:
            relaxation.add_violated(LEFT_OUT * self.tol)
            relaxation.keep_used_rows(relaxation.weights)
            relaxation.arcs.pin_nodes(relaxation.point)
        return missing < READY * self.tol

    @property
    def _has_diverged(self) -> bool:
        return not np.abs(self._x).max() < FAR / 2

    def solve(self, accuracy: float) -> Claim | None:
        blocks = [(self.base.matrix, self.base.limits, self.base.row_weights, self._prices)]
        blocks += [self._rows(*part) for part in self.parts]
        matrices, limits, sizes, prices = zip(*blocks, strict=True)
        program = replace(
            self.base,
            matrix=vstack(matrices, format="csr"),
            limits=np.concatenate(limits),
            row_weights=np.concatenate(sizes),
        )
        self._x, found, claim = self.engine(program, 0.0, Answer(self._x, np.concatenate(prices)))
        if self._has_diverged:
            return None
        self._prices, *rest = np.split(found, np.cumsum([len(part) for part in limits])[:-1])
        for (relaxation, g, f), multipliers in zip(self.parts, rest, strict=True):
            values = (f.matrix @ self._x + f.offset).reshape(-1, relaxation.space.n_nodes).T
            relaxation.take(Point(g.matrix @ self._x, values), multipliers / self.scale)
        return claim

    def _rows(
        self, relaxation: FreeArcs, g: AffineMap, f: AffineMap
    ) -> tuple[csr_array, Floats, Floats, Floats]:
        members, limits, reads = relaxation.arcs.write()
        assert reads is not None
        entry = reads[0] * relaxation.space.n_nodes + reads[1]
        sizes = relaxation.arcs.sizes(self.scale * relaxation.space.sources.mass)
        matrix = members @ g.matrix - f.matrix[entry]
        return matrix, limits + f.offset[entry], sizes, self.scale * relaxation.multipliers

    def examine(self, claim: Claim) -> Round:
        missing = sum(relaxation.missing for relaxation, _, _ in self.parts)
        return Round(claim, missing, FEW_MISSING * self.tol)

    def learn(self, found: Round, finest: float) -> bool:
        self.engine.max_iterations = EARLY_ITERATIONS if found.loss > LATE_FROM else LATE_ITERATIONS
        return sum(part[0].learn(LEFT_OUT * self.tol, PATIENCE) for part in self.parts) > 0


def _program(form: Canonical) -> Program:
    """An equation becomes two rows, and a row with one entry a bound."""
    matrix = vstack([-form.matrix[: form.n_equal], form.matrix], format="csr")
    limits = np.append(-form.limits[: form.n_equal], form.limits)
    matrix.eliminate_zeros()
    counts, size = np.diff(matrix.indptr), len(form.linear)
    single = matrix[counts == 1]
    ends, low, high = limits[counts == 1] / single.data, np.full(size, -FAR), np.full(size, FAR)
    np.minimum.at(high, single.indices[single.data > 0], ends[single.data > 0])
    np.maximum.at(low, single.indices[single.data < 0], ends[single.data < 0])
    matrix = matrix[counts > 1]
    return replace(
        Program.blank(size),
        linear=form.linear,
        quadratic=form.curvature,
        low=low,
        high=high,
        matrix=matrix,
        limits=limits[counts > 1],
        # As if each row's entries were about 1.
        row_weights=counts[counts > 1] / abs(matrix).sum(axis=1),
    )
