"""A statement with its present rows, as inequalities on the scores and then f, node by node."""

import numpy as np
from scipy import sparse

from advtv_cvx._arrays import Floats, summing_matrix
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.solvers.effort import Effort
from advtv_cvx.solvers.interior_point.newton import Program, minimise
from advtv_cvx.solvers.lazy.family import Block, Point
from advtv_cvx.solvers.lazy.statement_goal import StatementGoal

START_ROOM = 0.5  # about the share of each row that the first point leaves free


class InteriorPointMaster:
    may_retry = False

    def __init__(self, goal: StatementGoal, effort: Effort) -> None:
        self.goal, self.effort, space = goal, effort, goal.statement.space
        self.n_sources, self.n_classes = len(space.sources), space.n_classes
        self.n_nodes = space.n_nodes if goal.statement.needs_nodes else 0
        self.size = self.n_sources + self.n_nodes * self.n_classes

    def solve(self, accuracy: float) -> Claim:
        statement, relaxation = self.goal.statement, self.goal.relaxation
        found = [self._rows(family.write()) for family in relaxation.families]
        matrices, limits = zip(*found, *self._bounds(), strict=True)
        matrix = sparse.vstack(matrices, format="csr")
        program = Program(
            statement.loss, statement.space.sources.mass, matrix, np.concatenate(limits)
        )
        with self.effort.running():
            x, prices, status = minimise(program, self._start(), accuracy, self.effort)
        scores, f = x[: self.n_sources], x[self.n_sources :].reshape(-1, self.n_classes)
        point = Point(scores, f if self.n_nodes else None)
        relaxation.take(point, prices[: len(relaxation.multipliers)])
        return Claim(status, program.value(x))

    def _start(self) -> Floats:
        """Just inside the uniform classifier: the closer, the faster the loss rises below it."""
        share = 1 - START_ROOM / (1 + (self.goal.statement.loss.steepness or 0))
        x = np.full(self.size, share / self.n_classes)
        x[: self.n_sources] *= share
        return x

    def _rows(self, block: Block) -> tuple[sparse.csr_array, Floats]:
        members, shape = block.members, (len(block.limits), self.size)
        matrix = sparse.csr_array((members.data, members.indices, members.indptr), shape)
        if block.reads is not None:
            label, node = block.reads
            matrix -= summing_matrix(self.n_sources + self.n_classes * node + label, self.size).T
        return matrix, block.limits

    def _bounds(self) -> list[tuple[sparse.csr_array, Floats]]:
        """Nothing is negative. Each score, and the sum of f at each node, is at most 1."""
        n_sums = self.n_sources + self.n_nodes
        owner = np.append(
            np.arange(self.n_sources), np.arange(self.n_sources, n_sums).repeat(self.n_classes)
        )
        signs = -summing_matrix(np.arange(self.size), self.size)
        return [(signs, np.zeros(self.size)), (summing_matrix(owner, n_sums), np.ones(n_sums))]
