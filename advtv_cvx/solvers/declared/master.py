"""A user's own problem as a master."""

from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import time_left
from advtv_cvx.atoms import internals
from advtv_cvx.atoms.internals import ConicForm, SolverStats
from advtv_cvx.atoms.tv import ArcAtom, NonlocalTV
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.certificates.conic.boxes import Box, Inequalities
from advtv_cvx.certificates.conic.program import ConeProgram
from advtv_cvx.solvers.conic import backends
from advtv_cvx.solvers.conic.master import ConicMaster, Scores, dual_value
from advtv_cvx.solvers.declared.conic_form import solve_form
from advtv_cvx.solvers.lazy.free_arcs import FreeArcs
from advtv_cvx.solvers.settings import Settings

BOXES = (1e1, 1e3, 1e6)
BOX_ACCURACY = 1e-7
UNBOUNDED = (cp.UNBOUNDED, cp.UNBOUNDED_INACCURATE, "infeasible_or_unbounded")


class ConicAnswer(NamedTuple):
    """Unchecked x and y for ``program``, which is that of ``form`` with any rows added last."""

    form: ConicForm
    program: ConeProgram
    x: Floats
    y: Floats

    def within_bounds(self) -> "ConicAnswer":
        stated = Inequalities.implied_by(self.form.program).stated_box()
        return self._replace(x=np.clip(self.x, *stated))

    def unpack(self) -> None:
        self.form.unpack(self.x, self.y[: len(self.form.program.b)])


class PricedScores(Scores):
    """The TV gets a variable of its own, since the price of that is the atom's multiplier."""

    relaxation: FreeArcs

    def __init__(self, argument: cp.Expression, relaxation: FreeArcs) -> None:
        super().__init__(argument, relaxation)
        self.tv, self.tv_multiplier = cp.Variable(), 0.0
        self._definitions: list[cp.Constraint] = []

    def stand_in(self, atom: ArcAtom) -> cp.Expression:
        if not isinstance(atom, NonlocalTV):
            return self.variable
        # In units of the argument and with masses of about 1, like the rest.
        tv = self.space.eps * atom.of_scores(self.argument, self.variable)
        self._definitions = [len(self.space.sources) * (tv - self.tv) <= 0]
        return internals.nonneg_wrap(self.tv / self.space.eps)

    def definitions(self) -> list[cp.Constraint]:
        return self._definitions

    def read(self, scale: float) -> None:
        super().read(scale)
        self.read_tv_multiplier(scale)

    def read_tv_multiplier(self, scale: float) -> None:
        price = sum(float(dual_value(link)[0]) for link in self._definitions) / scale
        self.tv_multiplier = max(price, 0.0) * len(self.space.sources) * self.space.eps


class ProblemMaster(ConicMaster):
    """``answer`` is the latest to a relaxation. With integer variables there is never one."""

    scores: list[Any]
    form: ConicForm  # of the latest solve

    def __init__(self, problem: cp.Problem, settings: Settings) -> None:
        def make_scores(atom: ArcAtom, argument: cp.Expression) -> Scores:
            return PricedScores(argument, FreeArcs(atom.space, settings.tol))

        super().__init__(problem, make_scores, cp.CLARABEL, settings)
        self.relaxations: list[FreeArcs] = [scores.relaxation for scores in self.scores]
        self.scale = float(max((len(r.space.sources) for r in self.relaxations), default=1))
        self.is_integer = internals.is_mixed_integer(problem)
        self.answer: ConicAnswer | None = None
        self.stats: SolverStats | None = None
        self.remaining = 0.0  # the relative error of an answer whose solver has only paused
        self._found: ConicAnswer | None = None

    @property
    def is_complete(self) -> bool:
        return all(relaxation.is_complete for relaxation in self.relaxations)

    def known_box(self, form: ConicForm) -> Box:
        """What the rows imply only all together: that no TV is negative."""
        box = Box.everywhere(len(form.program.c))
        columns = (form.first_column(scores.tv) for scores in self.scores)
        box.low[[column for column in columns if column is not None]] = 0
        return box

    def run(self, accuracy: float) -> str:
        if self.is_integer:
            status = super().run(accuracy)
            self.stats = self.solved.solver_stats
            is_loose = status == cp.OPTIMAL and accuracy > self.settings.tol
            return cp.OPTIMAL_INACCURATE if is_loose else status
        self.form = ConicForm(self.solved)
        status, x, y, self.stats = solve_form(self.form, self.solver, accuracy, self.settings)
        if status in cp.settings.SOLUTION_PRESENT:
            self._found = ConicAnswer(self.form, self.form.program, x, y).within_bounds()
            self._found.unpack()
        return status

    def solve(self, accuracy: float) -> Claim | None:
        self.remaining = 0.0
        claim = self.solve_with([], accuracy)
        while self.status in UNBOUNDED and not self.is_complete:
            if time_left() <= 0:
                self.status = backends.FAILED  # that a relaxation is unbounded says nothing
                break
            self._add_rows_along_ray()
            claim = self.solve_with([], accuracy)
        self.may_retry = self.status == backends.FAILED
        if claim is not None:
            self.answer = self._found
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
