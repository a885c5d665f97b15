"""A user's own problem as a master, and the goal of solving it as if it had every arc."""

from collections.abc import Iterator
from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import TINY, Floats
from advtv_cvx._limits import time_left
from advtv_cvx.atoms import internals
from advtv_cvx.atoms.internals import dense, objective_value
from advtv_cvx.atoms.tv import ArcAtom, NonlocalTV
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.certificates.certificate import allowed_gap
from advtv_cvx.solvers.conic import backends
from advtv_cvx.solvers.conic.master import ConicMaster, Scores, dual_value
from advtv_cvx.solvers.conic.solver import LOOSENESS, PATIENCE, is_worth_seeding
from advtv_cvx.solvers.lazy.free_arcs import FreeArcs
from advtv_cvx.solvers.lazy.loop import Round, rounds
from advtv_cvx.solvers.settings import Settings

BOXES = (1e1, 1e3, 1e6)
BOX_ACCURACY = 1e-7
UNBOUNDED = (cp.UNBOUNDED, cp.UNBOUNDED_INACCURATE, "infeasible_or_unbounded")


class PricedScores(Scores):
    """The TV gets a variable of its own, since the price of that is the atom's multiplier."""

    relaxation: FreeArcs

    def __init__(self, argument: cp.Expression, relaxation: FreeArcs) -> None:
        super().__init__(argument, relaxation)
        self._tv, self.tv_multiplier = cp.Variable(), 0.0
        self._definitions: list[cp.Constraint] = []

    def stand_in(self, atom: ArcAtom) -> cp.Expression:
        if not isinstance(atom, NonlocalTV):
            return self.variable
        # In units of the argument and with masses of about 1, like the rest.
        tv = self.space.eps * atom.of_scores(self.argument, self.variable)
        self._definitions = [len(self.space.sources) * (tv - self._tv) <= 0]
        return internals.nonneg_wrap(self._tv / self.space.eps)

    def definitions(self) -> list[cp.Constraint]:
        return self._definitions

    def read(self, scale: float) -> None:
        super().read(scale)
        price = sum(float(dual_value(link)[0]) for link in self._definitions) / scale
        self.tv_multiplier = max(price, 0.0) * len(self.space.sources) * self.space.eps


class ProblemMaster(ConicMaster):
    """Its ``status`` is optimal only if the solver vouches for ``tol``."""

    scores: list[Any]

    def __init__(self, problem: cp.Problem, solver: str, settings: Settings) -> None:
        def make_scores(atom: ArcAtom, argument: cp.Expression) -> Scores:
            return PricedScores(argument, FreeArcs(atom.space, settings.tol))

        super().__init__(problem, make_scores, solver, settings)
        self.relaxations: list[FreeArcs] = [scores.relaxation for scores in self.scores]
        self.scale = float(max((len(r.space.sources) for r in self.relaxations), default=1))
        self._vouched = np.nan  # the last value that the solver called optimal to within tol

    @property
    def is_complete(self) -> bool:
        return all(relaxation.is_complete for relaxation in self.relaxations)

    def solve(self, accuracy: float) -> Claim | None:
        claim = self._solve_vouched(accuracy)
        while self.status in UNBOUNDED and not self.is_complete:
            if time_left() <= 0:
                self.status = backends.FAILED  # that a relaxation is unbounded says nothing
                break
            self._add_rows_along_ray()
            claim = self._solve_vouched(accuracy)
        self.may_retry = self.status == backends.FAILED
        return claim and Claim(self.status, claim.value)

    def _solve_vouched(self, accuracy: float) -> Claim | None:
        tol, claim = self.settings.tol, self.solve_with([], accuracy)
        if claim is None:
            return None
        if self.status == cp.OPTIMAL and accuracy > tol:
            self.status = cp.OPTIMAL_INACCURATE
        elif self.status == cp.OPTIMAL:
            self._vouched = claim.value
        elif self.status == cp.OPTIMAL_INACCURATE and accuracy < tol:
            # It fell short only of what we asked for on top.
            if abs(claim.value - self._vouched) <= allowed_gap(tol, self._vouched) / 2:
                self.status = cp.OPTIMAL
            elif time_left() > 0:
                return self._solve_vouched(tol)
        return claim

    def _add_rows_along_ray(self) -> None:
        """A relaxation can be unbounded for want of rows. Find them at the edge of a large box."""
        # The scores lie below a concave argument, and so bound it too.
        boxed = [scores.variable for scores in self.scores]
        boxed += [scores.argument for scores in self.scores if scores.argument.is_affine()]
        for box in BOXES:
            has_point = self.solve_with([cp.abs(part) <= box for part in boxed], BOX_ACCURACY)
            if has_point and sum(r.add_violated(BOX_ACCURACY * box) for r in self.relaxations):
                return
        # The problem itself seems unbounded, which only all the arcs can confirm.
        for relaxation in self.relaxations:
            relaxation.add_all(np.inf)


class OwnProblem:
    """The goal. ``gap`` and ``violation`` are what the missing arcs cost the latest answer."""

    def __init__(self, problem: cp.Problem, solver: str, settings: Settings) -> None:
        self.problem, self.tol, self.ran = problem, settings.tol, [solver]
        self.master = ProblemMaster(problem, solver, settings)
        self.gap = self.violation = np.inf
        self._measurable = list(filter(internals.has_residual, problem.constraints))

    def rounds(self) -> Iterator[Round]:
        is_ready = self.master.is_complete or self._seed()
        return rounds(self.master, self, 0.0 if is_ready else LOOSENESS)

    def _seed(self) -> bool:
        """Whether first-order rounds have left few arcs missing."""
        if not is_worth_seeding(self.master.scale) or internals.is_mixed_integer(self.problem):
            return False
        from advtv_cvx.solvers.first_order.canonical import CanonicalSeeder

        seeder = CanonicalSeeder.of(self.master, self.master.relaxations, self.tol)
        if seeder is None:
            return False
        self.ran.insert(0, seeder.name)
        return seeder.seed()

    def examine(self, claim: Claim) -> Round:
        with np.errstate(all="ignore"):  # with every arc, the point may leave a function's domain
            gap = abs(objective_value(self.problem.objective) - claim.value)
            violation = np.max([self._violation(c) for c in self._measurable], initial=0)
        self.gap, self.violation = np.nan_to_num([gap, violation], nan=1 / TINY).tolist()
        relative_gap = self.gap * self.tol / allowed_gap(self.tol, claim.value)
        return Round(claim, max(relative_gap, self.violation), self.tol)

    def learn(self, found: Round, finest: float) -> bool:
        relaxations = self.master.relaxations
        n_added = sum(r.learn(finest / (2 * len(relaxations)), PATIENCE) for r in relaxations)
        if not n_added and not found.may_do:
            n_added = sum(relaxation.add_violated(0.0) for relaxation in relaxations)
        return n_added > 0

    def _violation(self, constraint: cp.Constraint) -> float:
        """Relative to each entry's own sides, or to 1 as far as missing arcs are not to blame."""
        violation: Floats = abs(dense(constraint.residual))
        if not violation.size:
            return 0.0
        size = np.full(violation.shape, TINY)
        for side in constraint.args:
            value = abs(dense(side.value))
            size = np.maximum(size, value if np.shape(value) == size.shape else np.max(value))
        missing = sum(relaxation.missing for relaxation in self.master.relaxations)
        strict = np.max(violation / np.minimum(size, 1))
        return float(np.maximum(np.max(violation / np.maximum(size, 1)), min(strict, missing)))
