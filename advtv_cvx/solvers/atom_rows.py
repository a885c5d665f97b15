"""A user's own CVXPY problem, with each atom replaced by scores and only some of its arcs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import time_budget, time_left
from advtv_cvx.atoms import internals
from advtv_cvx.atoms.internals import dense, objective_value, substitute
from advtv_cvx.atoms.tv import ArcAtom
from advtv_cvx.certificates.certificate import allowed_gap
from advtv_cvx.solvers import backends
from advtv_cvx.solvers.atom_scores import Scores
from advtv_cvx.solvers.lazy import LOOSENESS, MAX_ROUNDS, SEEDED_FROM, Accuracy
from advtv_cvx.solvers.settings import Settings

BOXES = (1e1, 1e3, 1e6)
UNBOUNDED = (cp.UNBOUNDED, cp.UNBOUNDED_INACCURATE, "infeasible_or_unbounded")


@dataclass(frozen=True)
class Outcome:
    """One solve of the relaxation. ``gap`` and ``violation`` are what the missing arcs cost."""

    status: str
    relaxed: cp.Problem
    scale: float
    gap: float = np.inf
    violation: float = np.inf


class LazyProblem:
    def __init__(self, problem: cp.Problem, solver: str, settings: Settings) -> None:
        self.problem, self.solver, self.settings = problem, solver, settings
        self.solvers_run = [solver]
        self._scores: dict[tuple[int, str], Scores] = {}
        self.atoms: dict[int, tuple[ArcAtom, Scores]] = {}  # by identity, in order of appearance
        self.objective = substitute(problem.objective, self._replace)
        self.constraints = [substitute(c, self._replace) for c in problem.constraints]
        self._measurable = list(filter(internals.has_residual, problem.constraints))
        self.scores = list(self._scores.values())
        self._vouched = np.nan  # the last value that the solver called optimal to within tol
        # Masses sum to 1, and solvers do best when each is about 1.
        self.scale = float(max((len(s.space.sources) for s in self.scores), default=1))

    def outcomes(self) -> Iterator[Outcome]:
        """Go on for as long as the caller asks for more, and there is something left to try."""
        tol = self.settings.tol
        is_ready = all(s.is_complete for s in self.scores) or self._seed()
        accuracy = Accuracy(tol, 0 if is_ready else LOOSENESS)
        for _ in range(MAX_ROUNDS):
            outcome = self._solve_for_user(accuracy.value)
            if outcome.status in UNBOUNDED and not all(s.is_complete for s in self.scores):
                outcome = replace(outcome, status=backends.FAILED)  # it says nothing of the problem
                if time_left() > 0:
                    self._add_rows_along_ray()
                    continue
            yield outcome
            if time_left() <= 0:
                return
            if outcome.status == backends.FAILED and accuracy.loosen():
                continue
            if outcome.status not in cp.settings.SOLUTION_PRESENT:
                return
            allowed = allowed_gap(tol, objective_value(self.objective))
            loss = max(outcome.gap * tol / allowed, outcome.violation)
            allowance = accuracy.finest / (2 * len(self.scores) or 1)
            added = sum(s.add_violated(allowance, may_drop=True) for s in self.scores)
            if not added and loss > tol:
                added = sum(s.add_violated(0.0, may_drop=False) for s in self.scores)
            if not accuracy.update(loss, tol, changed=added > 0):
                return
        yield outcome

    def _replace(self, node: Any, arguments: list[cp.Expression]) -> cp.Expression | None:
        if not isinstance(node, ArcAtom) or node.is_constant():
            return None
        key = (id(node.args[0]), node.space.digest)
        if key not in self._scores:
            self._scores[key] = Scores(node, arguments[0])
        self.atoms[id(node)] = (node, self._scores[key])
        return self._scores[key].stand_in(node)

    @property
    def _scaled_objective(self) -> Any:
        return type(self.objective)(self.scale * self.objective.args[0])

    def _seed(self) -> bool:
        is_affine = all(s.argument.is_affine() for s in self.scores)
        if self.scale < SEEDED_FROM or internals.is_mixed_integer(self.problem) or not is_affine:
            return False
        from advtv_cvx.solvers.atom_seeds import seed

        constraints = self.constraints + [c for s in self.scores for c in s.definitions()]
        with time_budget(time_left() / 2):
            seeding = seed(
                self._scaled_objective, constraints, self.scores, self.scale, self.settings.tol
            )
        if seeding.ran:
            self.solvers_run.insert(0, "primal_dual")
        return seeding.is_ready

    def _solve_for_user(self, accuracy: float) -> Outcome:
        """Solve, with a status that is optimal only if the solver vouches for ``tol``."""
        tol, outcome = self.settings.tol, self._solve(accuracy)
        if outcome.status == cp.OPTIMAL:
            if accuracy > tol:
                return replace(outcome, status=cp.OPTIMAL_INACCURATE)
            self._vouched = objective_value(self.objective)
        elif outcome.status == cp.OPTIMAL_INACCURATE and accuracy < tol:
            # It fell short only of what we asked for on top.
            if (
                abs(objective_value(self.objective) - self._vouched)
                <= allowed_gap(tol, self._vouched) / 2
            ):
                return replace(outcome, status=cp.OPTIMAL)
            if time_left() > 0:
                return self._solve_for_user(tol)
        return outcome

    def _solve(self, accuracy: float, box: float | None = None) -> Outcome:
        constraints = self.constraints + [c for s in self.scores for c in s.constraints()]
        if box is not None:
            for s in self.scores:  # the scores lie below a concave argument, and so bound it too
                boxed = [s.variable, s.argument] if s.argument.is_affine() else [s.variable]
                constraints += [cp.abs(part) <= box for part in boxed]
        relaxed = cp.Problem(self._scaled_objective, constraints)
        status = backends.run(relaxed, self.solver, accuracy, self.settings)
        if status not in cp.settings.SOLUTION_PRESENT:
            return Outcome(status, relaxed, self.scale)
        if not all(map(internals.has_finite_value, relaxed.variables())):
            return Outcome(backends.FAILED, relaxed, self.scale)
        for s in self.scores:
            s.read(self.scale)
        with np.errstate(all="ignore"):  # with every arc, the point may leave a function's domain
            gap = abs(objective_value(self.problem.objective) - objective_value(self.objective))
            violations = [self._violation(constraint) for constraint in self._measurable]
        gap, violation = np.nan_to_num([gap, np.max(violations, initial=0)], nan=1e300)
        return Outcome(status, relaxed, self.scale, float(gap), float(violation))

    def _violation(self, constraint: cp.Constraint) -> float:
        """Relative to each entry's own sides, or to 1 as far as missing arcs are not to blame."""
        violation: Floats = abs(dense(constraint.residual))
        if not violation.size:
            return 0.0
        size = np.full(violation.shape, 1e-300)
        for side in constraint.args:
            value = abs(dense(side.value))
            size = np.maximum(size, value if np.shape(value) == size.shape else np.max(value))
        missing = sum(s.missing for s in self.scores)
        strict = np.max(violation / np.minimum(size, 1))
        return float(np.maximum(np.max(violation / np.maximum(size, 1)), min(strict, missing)))

    def _add_rows_along_ray(self) -> None:
        """A relaxation can be unbounded for want of rows. Find them at the edge of a large box."""
        for box in BOXES:
            found = self._solve(1e-7, box).status in cp.settings.SOLUTION_PRESENT
            if found and sum(s.add_violated(1e-7 * box, may_drop=False) for s in self.scores) > 0:
                return
        # The problem itself seems unbounded, which only all the arcs can confirm.
        for s in self.scores:
            s.add_all()
