"""A program through CVXPY, in its primal or its dual form."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array, eye_array, vstack

from advtv_cvx._arrays import Floats
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.solvers import backends
from advtv_cvx.solvers.first_order.program import Answer, Program
from advtv_cvx.solvers.settings import Settings


@dataclass(frozen=True)
class ConicEngine:
    solver: str
    settings: Settings

    def __call__(self, program: Program, accuracy: float, start: Answer) -> Answer | None:
        form = self._primal if self.settings.form == "primal" else self._dual
        return form(program, accuracy)

    def _primal(self, program: Program, accuracy: float) -> Answer | None:
        integer = (np.flatnonzero(program.integer),) if program.integer.any() else False
        x = cp.Variable(len(program.linear), integer=integer)
        objective = program.linear @ x
        if (at := np.flatnonzero(program.quadratic)).size:
            objective += cp.sum_squares(cp.multiply(np.sqrt(program.quadratic[at] / 2), x[at]))
        if (at := np.flatnonzero(program.logarithmic)).size:
            objective -= program.logarithmic[at] @ cp.log(x[at])
        matrix, limits = _inequalities(program)
        constraints = [matrix @ x <= limits]
        if program.n_blocks:
            constraints.append(_block_sums(program) @ x == 1)
        claim = self._run(cp.Problem(cp.Minimize(objective), constraints), program, accuracy)
        if claim is None or x.value is None:
            return None
        prices = constraints[0].dual_value
        prices = np.zeros(len(limits)) if prices is None or integer else np.atleast_1d(prices)
        return Answer(x.value, prices[: len(program.limits)], claim)

    def _dual(self, program: Program, accuracy: float) -> Answer | None:
        """The multipliers of the rows are the variable: the walk, times the sources' weights."""
        matrix, limits = _inequalities(program)
        prices = cp.Variable(len(limits), nonneg=True)
        objective, slope = -limits @ prices, program.linear + matrix.T @ prices
        if program.n_blocks:
            levels = cp.Variable(program.n_blocks)
            objective, slope = objective - cp.sum(levels), slope + _block_sums(program).T @ levels
        # Each x_j is minimised out of the Lagrangian, by the conjugate of its own term.
        squared, logged = np.flatnonzero(program.quadratic), np.flatnonzero(program.logarithmic)
        flat = np.flatnonzero((program.quadratic == 0) & (program.logarithmic == 0))
        curvature, weight = program.quadratic[squared], program.logarithmic[logged]
        if squared.size:
            objective -= cp.sum_squares(cp.multiply((2 * curvature) ** -0.5, slope[squared]))
        if logged.size:
            objective += weight @ (1 + cp.log(slope[logged]) - np.log(weight))
        constraints = [slope[flat] == 0] if flat.size else []
        claim = self._run(cp.Problem(cp.Maximize(objective), constraints), program, accuracy)
        if claim is None or prices.value is None or any(c.dual_value is None for c in constraints):
            return None
        x, slopes = np.empty(len(program.linear)), slope.value
        x[squared] = -slopes[squared] / curvature
        x[logged] = weight / np.maximum(slopes[logged], weight)
        if flat.size:
            x[flat] = -constraints[0].dual_value
        return Answer(x, prices.value[: len(program.limits)], claim)

    def _run(self, problem: cp.Problem, program: Program, accuracy: float) -> Claim | None:
        status = backends.run(problem, self.solver, accuracy, self.settings)
        if status not in cp.settings.SOLUTION_PRESENT:
            return None
        return Claim(status, float((problem.value + program.constant) / program.scale))


def _inequalities(program: Program) -> tuple[csr_array, Floats]:
    """The rows, and then the bounds that they and the rest do not imply."""
    identity = eye_array(len(program.linear), format="csr")
    below = np.flatnonzero(program.boxed & (program.logarithmic == 0))
    above = np.flatnonzero(program.boxed[: program.n_single])
    matrix = vstack([program.matrix, -identity[below], identity[above]], format="csr")
    return matrix, np.concatenate([program.limits, -program.low[below], program.high[above]])


def _block_sums(program: Program) -> csr_array:
    columns = np.arange(program.n_single, len(program.linear))
    starts = np.arange(program.n_blocks + 1) * program.block_size
    return csr_array(
        (np.ones(len(columns)), columns, starts), (program.n_blocks, len(program.linear))
    )
