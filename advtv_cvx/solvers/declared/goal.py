"""The goal of solving a user's own problem as if it had every arc."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import TINY
from advtv_cvx.atoms.internals import objective_value
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.certificates.certificate import allowed_gap
from advtv_cvx.solvers.conic.solver import LOOSENESS, PATIENCE
from advtv_cvx.solvers.declared.master import ProblemMaster
from advtv_cvx.solvers.declared.memory import Memory
from advtv_cvx.solvers.declared.violations import Violation, Violations
from advtv_cvx.solvers.first_order.solver import FirstOrderSolver
from advtv_cvx.solvers.lazy.loop import Round, rounds
from advtv_cvx.solvers.naming import Backend, name_of
from advtv_cvx.solvers.settings import Settings

if TYPE_CHECKING:
    from advtv_cvx.solvers.first_order.canonical import CanonicalMaster

FIRST_ORDER = FirstOrderSolver.name
FEW_ARCS = 15  # for each source: one conic solve with all of them beats ten with a few
# These are in units of tol.
LEFT_OUT, CLOSE, READY = 1 / 20, 1000, 1000


class OwnProblem:
    """``value`` and ``violation`` are those of the latest answer with every arc.

    ``shortfall`` is how far that value is from the master's, and ``ran`` names the solvers so far.
    """

    def __init__(self, problem: cp.Problem, settings: Settings) -> None:
        self.problem, self.tol = problem, settings.tol
        self.master = ProblemMaster(problem, settings)
        self.ran: list[str] = []
        self.value, self.shortfall, self.violation = np.nan, np.inf, Violation(np.inf, np.inf)
        self._violations = Violations(problem, self.master)
        self._first_order: CanonicalMaster | None = None
        self._earlier: Memory | None = None
        if not settings.lazy:
            self._add_all_arcs()

    def recall(self, earlier: Memory) -> None:
        """Begin where an earlier solve of the same problem ended."""
        self._earlier = earlier
        for relaxation, last in zip(self.master.relaxations, earlier.relaxations, strict=False):
            relaxation.adopt(last)

    def memory(self) -> Memory:
        if self._first_order is None or self.ran[-1] != FIRST_ORDER:
            return Memory(self.master.relaxations, None)
        return Memory(self.master.relaxations, self._first_order.iterate)

    def first_order_refusal(self) -> str | None:
        """Why the first-order method cannot take this problem, if it cannot."""
        from advtv_cvx.solvers.first_order.canonical import CanonicalMaster, UnsuitableError

        try:
            self._first_order = self._first_order or CanonicalMaster(self.master)
        except UnsuitableError as error:
            return str(error)
        return None

    def first_order_rounds(self, most_iterations: float) -> Iterator[Round]:
        """Rounds that are close to ``tol`` may go on for twice as long."""
        if reason := self.first_order_refusal():
            raise ValueError(reason)
        assert self._first_order is not None
        self.ran.append(FIRST_ORDER)
        if self._earlier and self._earlier.iterate:
            self._first_order.resume(self._earlier.iterate)
        for found in rounds(self._first_order, PolishedProblem(self, self._first_order), 0.0):
            yield found
            allowed = 2 * most_iterations if found.loss < CLOSE * self.tol else most_iterations
            if self._first_order.engine.n_iterations > allowed:
                return

    def conic_rounds(self, solver: Backend) -> Iterator[Round]:
        """A solver goes on with the rows that the last one left."""
        if self.has_few_arcs:
            self._add_all_arcs()
        is_ready = self.master.is_complete or self._earlier is not None or bool(self.ran)
        if self.ran[-1:] == [FIRST_ORDER] and not self.master.is_complete:
            is_ready = self._take_over_rows()
        self.master.solver = solver
        self.ran.append(name_of(solver))
        return rounds(self.master, self, 0.0 if is_ready else LOOSENESS)

    def _add_all_arcs(self) -> None:
        for relaxation in self.master.relaxations:
            relaxation.add_all(np.inf)

    @property
    def has_few_arcs(self) -> bool:
        spaces = (scores.space for scores in self.master.scores)
        return all(space.arc_estimate <= FEW_ARCS * len(space.sources) for space in spaces)

    @property
    def missing(self) -> float:
        return sum(relaxation.missing for relaxation in self.master.relaxations)

    def _take_over_rows(self) -> bool:
        """Keep those that the first-order rounds have used. True if few are missing."""
        if self.master.status not in cp.settings.SOLUTION_PRESENT:
            return False
        for relaxation in self.master.relaxations:
            relaxation.add_violated(LEFT_OUT * self.tol)
            relaxation.keep_used_rows(relaxation.weights)
            relaxation.arcs.pin_nodes(relaxation.point)
        return self.missing < READY * self.tol

    def examine(self, claim: Claim) -> Round:
        with np.errstate(all="ignore"):  # with every arc, the point may leave a function's domain
            self.value = objective_value(self.problem.objective)
            self.violation = self._violations.measure()
        self.shortfall = float(np.nan_to_num(abs(self.value - claim.value), nan=1 / TINY))
        loss = max(self.relative_shortfall(claim), self.violation.worst, self.master.remaining)
        return Round(claim, loss, self.tol)

    def relative_shortfall(self, claim: Claim) -> float:
        return self.shortfall * self.tol / allowed_gap(self.tol, claim.value)

    def restore_answer(self, claim: Claim) -> bool:
        """Go back to the latest answer after a solve that failed. False if it is lost."""
        if self.master.answer is None:
            return self.master.status in cp.settings.SOLUTION_PRESENT
        self.master.answer.unpack()
        self.examine(claim)
        return True

    def learn(self, found: Round, finest: float) -> bool:
        relaxations = self.master.relaxations
        n_added = sum(r.learn(finest / (2 * len(relaxations)), PATIENCE) for r in relaxations)
        if not n_added and not found.may_do:
            n_added = sum(relaxation.add_violated(0.0) for relaxation in relaxations)
        return n_added > 0 or self.master.remaining > 0


class PolishedProblem:
    """The same goal for first-order rounds, which settle the multipliers once the point may do."""

    def __init__(self, own: OwnProblem, first_order: "CanonicalMaster") -> None:
        self.own, self.first_order, self.tol = own, first_order, own.tol

    def examine(self, claim: Claim) -> Round:
        found = self.own.examine(claim)
        if not found.may_do:
            return found
        self.first_order.polish(self.own.relative_shortfall(claim))
        return self.own.examine(claim)

    def learn(self, found: Round, finest: float) -> bool:
        return self.own.learn(found, finest)
