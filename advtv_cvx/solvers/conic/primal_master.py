"""A statement's primal as a master problem."""

from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.solvers.conic.master import ConicMaster, Scores, dual_value
from advtv_cvx.solvers.conic.primal import primal
from advtv_cvx.solvers.lazy.statement_goal import StatementGoal
from advtv_cvx.solvers.naming import Backend
from advtv_cvx.solvers.settings import Settings


class PrimalMaster(ConicMaster):
    """The caps may be broken at a penalty, and u is left out where only the scores matter."""

    def __init__(self, goal: StatementGoal, solver: Backend, settings: Settings) -> None:
        self.goal, self.scale = goal, goal.scale
        self._primal = primal(goal.statement, integer=goal.hard)
        problem = self._primal.problem
        if goal.statement.caps or not goal.statement.needs_nodes:
            problem = self._elastic_problem()
        super().__init__(problem, self._scores_of, solver, settings)

    def _elastic_problem(self) -> cp.Problem:
        """Its first constraints are the caps, in units in which each source weighs about 1."""
        problem, _, domain, errors = self._primal
        objective, caps = problem.objective.expr, []
        if errors:
            self._aims, self._penalty = cp.Parameter(len(errors)), cp.Parameter(nonneg=True)
            self._overshoots = cp.Variable(len(errors), nonneg=True)
            objective += self._penalty * cp.sum(self._overshoots) / self.scale
            caps = [self.scale * (cp.hstack(errors) - self._aims) <= self._overshoots]
        needs_u = self.goal.statement.needs_nodes
        return cp.Problem(cp.Minimize(objective), caps + domain if needs_u else caps)

    def _replace(self, node: Any, arguments: list[cp.Expression]) -> cp.Expression | None:
        if node is self._primal.u and not self.goal.statement.needs_nodes:
            return cp.Constant(np.zeros(node.shape))  # its terms cancel
        return super()._replace(node, arguments)

    def _scores_of(self, _: object, argument: cp.Expression) -> Scores:
        is_integer = self.goal.hard and not self.goal.statement.space.is_finite
        return Scores(argument, self.goal.relaxation, integer=is_integer)

    def solve(self, accuracy: float) -> Claim | None:
        statement, caps, scores = self.goal.statement, self.goal.caps, self.scores[0].variable
        if statement.caps:
            self._aims.value, self._penalty.value = caps.aims, caps.penalty
        # Elsewhere the arc to its home bounds each score, and its weight holds it up.
        is_loose = not statement.space.is_finite or not statement.ratio
        claim = self.solve_with([scores >= 0, scores <= 1] if is_loose else [], accuracy)
        if claim is not None and statement.caps:
            caps.take(dual_value(self.constraints[0]), self._overshoots.value / self.scale)
        return claim
