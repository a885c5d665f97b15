"""The master problem: a CVXPY problem with scores in place of its atoms, and some of their rows."""

from collections.abc import Callable
from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.atoms import internals
from advtv_cvx.atoms.tv import ArcAtom, class_values
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.model.functions import by_class
from advtv_cvx.solvers.conic import backends
from advtv_cvx.solvers.lazy.family import Block, Point
from advtv_cvx.solvers.lazy.relaxation import Relaxation
from advtv_cvx.solvers.naming import Backend
from advtv_cvx.solvers.settings import Settings


class Scores:
    """The scores g of one argument on one space, which all atoms of those two share.

    DCP lets every atom only gain from larger scores, so rows that limit them from above are enough.
    """

    def __init__(self, argument: cp.Expression, relaxation: Relaxation, **attributes: bool) -> None:
        self.argument, self.relaxation, self.space = argument, relaxation, relaxation.space
        self.variable = cp.Variable(len(self.space.sources), **attributes)
        self._rows: list[cp.Constraint] = []

    def stand_in(self, atom: ArcAtom) -> cp.Expression:
        return internals.with_sign_of(atom, atom.of_scores(self.argument, self.variable))

    def definitions(self) -> list[cp.Constraint]:
        """The constraints that are no rows of a family."""
        return []

    def constraints(self) -> list[cp.Constraint]:
        blocks = (family.write() for family in self.relaxation.families if len(family.rows))
        self._rows = [self._row_constraint(block) for block in blocks]
        return [*self._rows, *self.definitions()]

    def _row_constraint(self, block: Block) -> cp.Constraint:
        if block.reads is None:
            return block.members @ self.variable <= block.limits
        offers = class_values(self.argument, *block.reads) + block.limits
        return block.members @ self.variable <= offers

    def read(self, scale: float) -> None:
        """Take the answer of a solve whose objective was multiplied by ``scale``."""
        values = None
        if not self.argument.is_constant():
            values = by_class(internals.dense(self.argument.value).astype(float))
        multipliers = np.concatenate([np.empty(0), *map(dual_value, self._rows)])
        self.relaxation.take(Point(self.variable.value, values), multipliers / scale)


class ConicMaster:
    """``make_scores(atom, argument)`` is asked once for each argument on each space.

    ``atoms`` lists the atoms in order of appearance, each with its scores. The solver is given the
    objective times ``scale``, since masses sum to 1 and it does best when each is about 1.
    """

    scale = 1.0
    may_retry = True
    status = backends.FAILED
    solved: cp.Problem

    def __init__(
        self,
        problem: cp.Problem,
        make_scores: Callable[[ArcAtom, cp.Expression], Scores],
        solver: Backend,
        settings: Settings,
    ) -> None:
        self.solver, self.settings, self._make_scores = solver, settings, make_scores
        self._scores: dict[tuple[int, str], Scores] = {}
        self.atoms: dict[int, tuple[ArcAtom, Scores]] = {}
        self.objective = internals.substitute(problem.objective, self._replace)
        self.constraints = [internals.substitute(c, self._replace) for c in problem.constraints]
        self.scores = list(self._scores.values())

    def _replace(self, node: Any, arguments: list[cp.Expression]) -> cp.Expression | None:
        if not isinstance(node, ArcAtom) or node.is_constant():
            return None
        key = (id(node.args[0]), node.space.digest)
        if key not in self._scores:
            self._scores[key] = self._make_scores(node, arguments[0])
        self.atoms[id(node)] = (node, self._scores[key])
        return self._scores[key].stand_in(node)

    @property
    def scaled_objective(self) -> Any:
        return type(self.objective)(self.scale * self.objective.expr)

    def solve(self, accuracy: float) -> Claim | None:
        return self.solve_with([], accuracy)

    def run(self, accuracy: float) -> str:
        """Solve ``solved``, and return the status."""
        return backends.run(self.solved, self.solver, accuracy, self.settings)

    def solve_with(self, extra: list[cp.Constraint], accuracy: float) -> Claim | None:
        """The first constraints of ``solved`` stand for those of the problem."""
        rows = [row for scores in self.scores for row in scores.constraints()]
        self.solved = cp.Problem(self.scaled_objective, self.constraints + rows + extra)
        self.status = self.run(accuracy)
        if self.status not in cp.settings.SOLUTION_PRESENT:
            return None
        for scores in self.scores:
            scores.read(self.scale)
        return self.claim()

    def claim(self) -> Claim:
        """About the point that the variables hold."""
        with np.errstate(all="ignore"):  # an inexact point may leave a function's domain
            return Claim(self.status, internals.objective_value(self.objective))


def dual_value(constraint: cp.Constraint) -> Floats:
    """As a vector, which is 0 where the solver gives none, as a mixed-integer one does."""
    if constraint.dual_value is None:
        return np.zeros(constraint.size)
    return np.nan_to_num(np.ravel(constraint.dual_value))
