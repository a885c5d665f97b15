"""What the masters of ``form="dual"`` share."""

import cvxpy as cp

from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.solvers.conic import backends
from advtv_cvx.solvers.conic.master import dual_value
from advtv_cvx.solvers.lazy.statement_goal import StatementGoal
from advtv_cvx.solvers.naming import Backend
from advtv_cvx.solvers.settings import Settings


class CappedDual:
    """A dual in which the caps' multipliers are limited by the penalty for breaking them."""

    may_retry = True
    claim: Claim  # of the latest run that gave prices

    def __init__(self, goal: StatementGoal, solver: Backend, settings: Settings) -> None:
        self.goal, self.solver, self.settings = goal, solver, settings

    def run(
        self,
        objective: cp.Expression,
        constraints: list[cp.Constraint],
        multipliers: cp.Variable | None,
        accuracy: float,
    ) -> bool:
        """Maximise ``goal.scale`` times the objective. True if there are prices."""
        caps, scale = self.goal.caps, self.goal.scale
        limits = [] if multipliers is None else [multipliers <= caps.penalty]
        constraints = constraints + limits
        problem = cp.Problem(cp.Maximize(scale * objective), constraints)
        status = backends.run(problem, self.solver, accuracy, self.settings)
        if status not in cp.settings.SOLUTION_PRESENT or constraints[-1].dual_value is None:
            return False
        if multipliers is not None:
            caps.take(multipliers.value, dual_value(limits[0]) / scale)
        self.claim = Claim(status, float(problem.value) / scale)
        return True
