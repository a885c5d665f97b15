"""A statement's dual as a master problem. Its variables are the moves of the rows found so far."""

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array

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
    """The classifier is the price of the dual's masses, so those get a constraint of their own.

    Where only conflicts matter under the 0-1 loss, each source's price tells its score instead.
    """

    may_retry = True
    status = backends.FAILED

    def __init__(self, goal: StatementGoal, solver: str, settings: Settings) -> None:
        self.goal, self.solver, self.settings = goal, solver, settings

    def solve(self, accuracy: float) -> Claim | None:
        statement, arcs = self.goal.statement, self._arcs()
        n_targets = max(statement.space.n_nodes, int(arcs.node.max()) + 1)
        is_even = statement.loss.is_error_rate and not statement.needs_nodes
        psi = self._even_walk(arcs) if is_even else None
        written = dual(statement, arcs, n_targets, self.goal.caps.aims, psi)
        if is_even:
            point = self._solve_for_scores(written, accuracy)
        else:
            point = self._solve_for_values(written, accuracy, arcs, n_targets)
        if point is None:
            return None
        self._leave(arcs, written, point)
        return Claim(self.status, self._value)

    def _solve_for_scores(self, written: Dual, accuracy: float) -> Point | None:
        """A source may send more than it has, if it pays for that in full: no score is below 0."""
        mass = self.goal.statement.space.sources.mass
        *others, exact = written.problem.constraints
        surplus = cp.Variable(len(mass), nonneg=True)
        sums = exact.expr == surplus
        objective = written.problem.objective.expr - mass @ surplus
        if not self._run(written, objective, [*others, sums], accuracy):
            return None
        return Point(1 - dual_value(sums) / (self.goal.scale * mass), None)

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
        if not self._run(written, objective, [*constraints, link], accuracy):
            return None
        space, f = statement.space, self._values(written, dual_value(link), n_targets)
        scores = np.full(len(space.sources), np.inf)
        offers = f[arcs.node, space.sources.label[arcs.source]] + arcs.cost
        np.minimum.at(scores, arcs.source, offers)
        return Point(scores, f[: space.n_nodes] if statement.needs_nodes else None)

    def _run(
        self,
        written: Dual,
        objective: cp.Expression,
        constraints: list[cp.Constraint],
        accuracy: float,
    ) -> bool:
        """Solve, with the caps' multipliers limited by the penalty. True if there are prices."""
        caps, scale, multipliers = self.goal.caps, self.goal.scale, written.multipliers
        limits = [] if multipliers is None else [multipliers <= caps.penalty]
        constraints = constraints + limits
        problem = cp.Problem(cp.Maximize(scale * objective), constraints)
        self.status = backends.run(problem, self.solver, accuracy, self.settings)
        if self.status not in cp.settings.SOLUTION_PRESENT or constraints[-1].dual_value is None:
            return False
        if multipliers is not None:
            caps.take(multipliers.value, dual_value(limits[0]) / scale)
        self._value = float(problem.value) / scale
        return True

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

    def _even_walk(self, arcs: Arcs) -> cp.Expression:
        """Under the 0-1 loss, nothing is lost if the members of a conflict send equal masses.

        With a variable for each member, spare mass drifts into rows that then never look idle.
        """
        statement, relaxation = self.goal.statement, self.goal.relaxation
        row, n_rows = relaxation.moves().row, len(relaxation.multipliers)
        column = np.append(row, n_rows + np.arange(len(statement.space.sources)))
        mass = statement.space.sources.mass[arcs.source]
        lightest = np.full(column[-1] + 1, np.inf)
        np.minimum.at(lightest, column, mass)
        spread = csr_array((lightest[column] / mass, (np.arange(len(arcs)), column)))
        return spread @ cp.Variable(len(lightest))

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
