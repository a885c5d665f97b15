"""A statement's dual as a master problem. Its variables are the moves of the rows found so far."""

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.atoms import internals
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.model.functions import by_class
from advtv_cvx.model.spaces.base import Arcs
from advtv_cvx.solvers.conic.capped_dual import CappedDual
from advtv_cvx.solvers.conic.dual import Dual, dual, pull_of
from advtv_cvx.solvers.conic.master import dual_value
from advtv_cvx.solvers.lazy.family import Point
from advtv_cvx.solvers.lazy.rows import shares


class DualMaster(CappedDual):
    """The classifier is the price of the dual's masses, so those get a constraint of their own."""

    def solve(self, accuracy: float) -> Claim | None:
        statement, arcs = self.goal.statement, self._arcs()
        n_targets = max(statement.space.n_nodes, int(arcs.node.max()) + 1)
        written = dual(statement, arcs, n_targets, self.goal.caps.aims)
        point = self._solve_for_values(written, accuracy, arcs, n_targets)
        if point is None:
            return None
        self._leave(arcs, written, point)
        return self.claim

    def _solve_for_values(
        self, written: Dual, accuracy: float, arcs: Arcs, n_targets: int
    ) -> Point | None:
        statement, scale = self.goal.statement, self.goal.scale
        scaled_masses = cp.Variable(written.masses.shape)
        objective, *constraints = (
            internals.substitute(
                part, lambda node, _: scaled_masses / scale if node is written.masses else None
            )
            for part in (written.problem.objective.expr, *written.problem.constraints)
        )
        link = scaled_masses == scale * written.masses
        if not self.run(objective, [*constraints, link], written.multipliers, accuracy):
            return None
        space, f = statement.space, self._values(written, dual_value(link), n_targets)
        scores = np.full(len(space.sources), np.inf)
        offers = f[arcs.node, space.sources.label[arcs.source]] + arcs.cost
        np.minimum.at(scores, arcs.source, offers)
        return Point(scores, f[: space.n_nodes] if statement.needs_nodes else None)

    def _arcs(self) -> Arcs:
        """The moves of all rows, and then, if no row does that, every source's staying at home."""
        relaxation, sources = self.goal.relaxation, self.goal.statement.space.sources
        _, source, target = relaxation.moves()
        cost = np.concatenate([family.move_costs() for family in relaxation.families])
        if self.goal.statement.needs_nodes:
            return Arcs(source, target, cost)
        return Arcs(
            np.append(source, np.arange(len(sources))),
            np.append(target, sources.home),
            np.append(cost, np.zeros(len(sources))),
        )

    def _values(self, written: Dual, prices: Floats, n_targets: int) -> Floats:
        """f at every target."""
        statement = self.goal.statement
        if statement.fidelity:
            volume, signal = statement.fidelity
            return by_class(signal - pull_of(statement, written.masses).value / volume)
        f = np.zeros(statement.space.n_classes * n_targets)
        f[written.entries] = statement.loss.probabilities(prices)
        return f.reshape(-1, n_targets).T

    def _leave(self, arcs: Arcs, written: Dual, point: Point) -> None:
        """Hand the answer to the relaxation, as a primal master would."""
        relaxation = self.goal.relaxation
        row = relaxation.moves().row
        psi = np.maximum(written.psi.value, 0)
        share = shares(arcs.source, psi, np.zeros(len(point.scores)))[: len(row)]
        flows = share * self.goal.robust_weights[arcs.source[: len(row)]]
        relaxation.take(point, _largest_by(row, flows, len(relaxation.multipliers)), share)


def _largest_by(index: Ints, values: Floats, size: int) -> Floats:
    largest = np.zeros(size)
    np.maximum.at(largest, index, values)
    return largest
