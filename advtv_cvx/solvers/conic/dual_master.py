"""A statement's dual as a master problem. Its variables are the moves of the rows found so far."""

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.atoms import internals
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.model.functions import by_class
from advtv_cvx.model.spaces.base import Arcs
from advtv_cvx.solvers.conic import backends
from advtv_cvx.solvers.conic.dual import Dual, dual, pull_of
from advtv_cvx.solvers.conic.master import dual_value
from advtv_cvx.solvers.lazy.family import Point
from advtv_cvx.solvers.lazy.rows import shares
from advtv_cvx.solvers.lazy.statement_goal import StatementGoal
from advtv_cvx.solvers.settings import Settings


class DualMaster:
    """The classifier is the price of the dual's masses, so those get a constraint of their own."""

    may_retry = True

    def __init__(self, goal: StatementGoal, solver: str, settings: Settings) -> None:
        self.goal, self.solver, self.settings = goal, solver, settings

    def solve(self, accuracy: float) -> Claim | None:
        goal, statement, scale = self.goal, self.goal.statement, self.goal.scale
        arcs = self._arcs()
        n_targets = max(statement.space.n_nodes, int(arcs.node.max()) + 1)
        written = dual(statement, arcs, n_targets, goal.caps.aims)
        scaled_masses = cp.Variable(written.masses.shape)
        objective = internals.substitute(
            written.problem.objective.expr,
            lambda node, _: scaled_masses / scale if node is written.masses else None,
        )
        extra = [scaled_masses == scale * written.masses]
        if written.multipliers is not None:
            extra.append(written.multipliers <= goal.caps.penalty)
        problem = cp.Problem(cp.Maximize(scale * objective), written.problem.constraints + extra)
        status = backends.run(problem, self.solver, accuracy, self.settings)
        if status not in cp.settings.SOLUTION_PRESENT or extra[0].dual_value is None:
            return None
        if written.multipliers is not None:
            goal.caps.take(written.multipliers.value, dual_value(extra[1]) / scale)
        self._leave(arcs, written, self._values(written, dual_value(extra[0]), n_targets))
        return Claim(status, float(problem.value) / scale)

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

    def _leave(self, arcs: Arcs, written: Dual, f: Floats) -> None:
        """Hand the answer to the relaxation, as a primal master would."""
        statement, relaxation = self.goal.statement, self.goal.relaxation
        space, row = statement.space, relaxation.moves().row
        scores = np.full(len(space.sources), np.inf)
        offers = f[arcs.node, space.sources.label[arcs.source]] + arcs.cost
        np.minimum.at(scores, arcs.source, offers)
        psi = np.maximum(written.psi.value, 0)
        share = shares(arcs.source, psi, np.zeros(len(scores)))[: len(row)]
        flows = share * self.goal.robust_weights[arcs.source[: len(row)]]
        point = Point(scores, f[: space.n_nodes] if statement.needs_nodes else None)
        relaxation.take(point, _largest_by(row, flows, len(relaxation.multipliers)), share)


def _largest_by(index: Ints, values: Floats, size: int) -> Floats:
    largest = np.zeros(size)
    np.maximum.at(largest, index, values)
    return largest
