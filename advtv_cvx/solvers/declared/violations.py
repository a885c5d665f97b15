"""How far the point that a problem's variables hold is from feasible, with every arc."""

from typing import NamedTuple

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import TINY, Floats
from advtv_cvx.atoms import internals
from advtv_cvx.atoms.internals import dense
from advtv_cvx.solvers.declared.master import ProblemMaster

SHARE_OF_LIMIT = 0.01  # by which a curved constraint may never be exceeded


class Violation(NamedTuple):
    worst: float  # relative to the sides of its constraint
    worth: float  # what the objective may have gained by all of them, at their multipliers


class Violations:
    def __init__(self, problem: cp.Problem, master: ProblemMaster) -> None:
        self._master = master
        pairs = list(zip(problem.constraints, master.constraints, strict=True))
        self._pairs = [(own, twin) for own, twin in pairs if internals.has_residual(own)]
        self._are_all_measured = len(self._pairs) == len(pairs)
        # Outside its domain, a function such as 1 / x still has a value, but a meaningless one.
        sides = [problem.objective.expr, *(side for own, _ in self._pairs for side in own.args)]
        self._domains = list(filter(internals.has_residual, _domains(sides)))

    def measure(self) -> Violation:
        outside = (self._relative(domain, abs(dense(domain.residual))) for domain in self._domains)
        off_domain = np.max([0.0, *outside])
        worst, worth = self._in_conic_form(has_left_domain=off_domain > 0)
        worst = np.maximum(worst, off_domain)
        for own, twin in self._pairs:
            residual = abs(dense(own.residual))
            worst = np.maximum(worst, self._relative(own, residual))
            worst = np.maximum(worst, self._beside_its_limit(own, residual))
            worth += _worth(residual, twin)
        return Violation(*np.nan_to_num([worst, worth / self._master.scale], nan=1 / TINY).tolist())

    def _in_conic_form(self, has_left_domain: bool) -> Violation:
        """Rows tell the units of a constraint, and stand in for what CVXPY cannot measure.

        The other cones price what leaves a domain.
        """
        if self._master.answer is None:
            return Violation(0.0, 0.0)
        form, _, x, y = self._master.answer
        program = form.program
        first = program.cones.n_linear if has_left_domain else len(program.b)
        is_judged = program.row_sizes < 1
        if not self._are_all_measured:
            is_judged[:], first = True, 0
        moves = program.moves(x)
        worst = np.max((moves / program.term_sizes(x))[is_judged], initial=0)
        return Violation(float(worst), float(np.abs(y[first : len(moves)]) @ moves[first:]))

    def _beside_its_limit(self, constraint: cp.Constraint, residual: Floats) -> float:
        """A curved constraint in tiny units has no coefficients to tell that, only its limit."""
        limits = [abs(dense(side.value)) for side in constraint.args if side.is_constant()]
        if (
            len(constraint.args) != 2
            or len(limits) != 1
            or all(side.is_affine() for side in constraint.args)
        ):
            return 0.0
        limit = np.min(limits[0]) if limits[0].shape != residual.shape else limits[0]
        shares = residual / np.where(limit > 0, limit, np.inf)
        return float(np.max(shares, initial=0)) * self._master.settings.tol / SHARE_OF_LIMIT

    def _relative(self, constraint: cp.Constraint, residual: Floats) -> float:
        """Beside each entry's own sides, or beside 1 as far as missing arcs are not to blame."""
        if not residual.any():
            return 0.0
        size = np.full(residual.shape, TINY)
        for side in constraint.args:
            value = abs(dense(side.value))
            size = np.maximum(size, value if np.shape(value) == size.shape else np.max(value))
        missing = sum(relaxation.missing for relaxation in self._master.relaxations)
        strict = np.max(residual / np.minimum(size, 1))
        return float(np.maximum(np.max(residual / np.maximum(size, 1)), min(strict, missing)))


def _domains(expressions: list[cp.Expression]) -> list[cp.Constraint]:
    return [constraint for expression in expressions for constraint in expression.domain]


def _worth(residual: Floats, solved: cp.Constraint) -> float:
    prices = [abs(dense(v.value)) for v in solved.dual_variables if v.value is not None]
    if len(prices) == 1 and prices[0].shape == residual.shape:
        return float(np.sum(prices[0] * residual))
    return float(sum(price.sum() for price in prices) * residual.max(initial=0))
