"""A user's own CVXPY problem, with each atom replaced by scores and only some of its arcs."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import Floats, sum_by
from advtv_cvx._limits import time_left
from advtv_cvx.atoms.internals import nonneg_wrap, substitute
from advtv_cvx.atoms.tv import ArcAtom, NonlocalTV
from advtv_cvx.certificates.certificate import allowed_gap
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.statements import by_class
from advtv_cvx.solvers import backends
from advtv_cvx.solvers.lazy import LOOSENESS, MAX_ROUNDS, PATIENCE, Accuracy
from advtv_cvx.solvers.rows import FEW_ARCS, Rows, shares, significant
from advtv_cvx.solvers.settings import Settings

BOXES = (1e1, 1e3, 1e6)
UNBOUNDED = (cp.UNBOUNDED, cp.UNBOUNDED_INACCURATE, "infeasible_or_unbounded")


class Scores:
    """The scores g of one argument on one space, which all atoms of those two share.

    DCP lets every atom only gain from larger scores, so rows that limit them from above are enough.
    """

    def __init__(self, atom: ArcAtom, argument: cp.Expression) -> None:
        self.argument, self.space = argument, atom.space
        self.atoms: dict[type, ArcAtom] = {type(atom): atom}  # one of each kind
        sources = self.space.sources
        self.variable, self._tv = cp.Variable(len(sources)), cp.Variable()
        self.rows = Rows(2, lambda arcs: self.space.move_costs(arcs[:, 0], arcs[:, 1]))
        self.rows.add(np.column_stack([np.arange(len(sources)), sources.home]), lasting=True)
        self._rng = np.random.default_rng(0)
        self.is_complete = False
        if self.space.arc_estimate <= FEW_ARCS:
            self.add_all()

    def stand_in(self, atom: ArcAtom) -> cp.Expression:
        self.atoms.setdefault(type(atom), atom)
        return (
            nonneg_wrap(self._tv / self.space.eps)
            if isinstance(atom, NonlocalTV)
            else self.variable
        )

    def add_all(self) -> None:
        arcs, self.is_complete = self.space.arcs, True
        self.rows.add(np.column_stack([arcs.source, arcs.node]), lasting=True)

    def constraints(self) -> list[cp.Constraint]:
        """The arcs so far, and then the definition of the TV, whose dual is its multiplier."""
        source, node = self.rows.entries.T
        atom = self.atoms.get(NonlocalTV) or next(iter(self.atoms.values()))
        self._constraints = [
            atom.arc_rows(self.argument, self.variable, source, node, self.rows.costs)
        ]
        if isinstance(atom, NonlocalTV):
            # In units of the argument and with masses of about 1, like the rest.
            excess = self.space.eps * atom.of_scores(self.argument, self.variable) - self._tv
            self._constraints.append(len(self.space.sources) * excess == 0)
        return self._constraints

    def read(self, scale: float) -> None:
        """Take the multipliers from a solve whose objective was multiplied by ``scale``."""
        prices, *link = (
            np.zeros(c.shape) if c.dual_value is None else np.nan_to_num(c.dual_value) / scale
            for c in self._constraints
        )
        self.rows.multipliers = np.maximum(np.atleast_1d(prices), 0)
        self.tv_multiplier = max(float(sum(link)), 0.0) * len(self.space.sources) * self.space.eps
        source, node = self.rows.entries.T
        n_sources = len(self.space.sources)
        share = shares(source, self.rows.multipliers, np.zeros(n_sources))
        self.walk = Attack(self.space, source.copy(), node.copy(), share)
        self.prices = sum_by(source, self.rows.multipliers, n_sources)
        f = by_class(self.argument.value)
        self.violations = self.variable.value - self.space.response(f)
        # An argument that is constant up to the solver's noise has no scale of its own.
        self.spread = max(float(np.ptp(f, axis=0).max()), 1e-3)

    def add_violated(self, allowance: float, *, may_drop: bool) -> int:
        """Add each source's worst arc, but for sources whose violations together cost little."""
        f, spread = by_class(self.argument.value), self.spread
        # A source with no price now may get one, so its mass counts too.
        weights = np.maximum(self.prices, self.space.sources.mass * max(self.prices.sum(), 1))
        if may_drop:
            is_slack = self._constraints[0].expr.value < -1e-4 * spread
            is_unpriced = self.rows.multipliers < 1e-4 * weights[self.rows.entries[:, 0]]
            self.rows.drop(is_slack & is_unpriced, PATIENCE)
        sources = significant(weights * self.violations, allowance)
        # The noise spreads ties over the ball.
        nodes = self.space.best_targets(f + 1e-10 * spread * self._rng.random(f.shape))
        return self.rows.add(np.column_stack([sources, nodes[sources]]))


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
        self._scores: dict[tuple[int, str], Scores] = {}
        self.atoms: dict[int, tuple[ArcAtom, Scores]] = {}  # by identity, in order of appearance
        self.objective = substitute(problem.objective, self._replace)
        self.constraints = [substitute(c, self._replace) for c in problem.constraints]
        self.scores = list(self._scores.values())
        # Masses sum to 1, and solvers do best when each is about 1.
        self.scale = float(max((len(s.space.sources) for s in self.scores), default=1))

    def outcomes(self) -> Iterator[Outcome]:
        """Go on for as long as the caller asks for more, and there is something left to try."""
        tol = self.settings.tol
        accuracy = Accuracy(tol, 0 if all(s.is_complete for s in self.scores) else LOOSENESS)
        for _ in range(MAX_ROUNDS):
            outcome = self._solve(accuracy.value)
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
            allowed = allowed_gap(tol, self.objective.value)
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

    def _solve(self, accuracy: float, box: float | None = None) -> Outcome:
        constraints = self.constraints + [c for s in self.scores for c in s.constraints()]
        if box is not None:
            for s in self.scores:  # the scores lie below a concave argument, and so bound it too
                boxed = [s.variable, s.argument] if s.argument.is_affine() else [s.variable]
                constraints += [cp.abs(part) <= box for part in boxed]
        objective = type(self.objective)(self.scale * self.objective.args[0])
        relaxed = cp.Problem(objective, constraints)
        status = backends.run(relaxed, self.solver, accuracy, self.settings)
        if status not in cp.settings.SOLUTION_PRESENT:
            return Outcome(status, relaxed, self.scale)
        if any(v.value is None or not np.isfinite(v.value).all() for v in relaxed.variables()):
            return Outcome(backends.FAILED, relaxed, self.scale)
        for s in self.scores:
            s.read(self.scale)
        with np.errstate(all="ignore"):  # with every arc, the point may leave a function's domain
            gap = abs(self.problem.objective.value - self.objective.value)
            violations = [self._violation(constraint) for constraint in self.problem.constraints]
        gap, violation = np.nan_to_num([gap, np.max(violations, initial=0)], nan=1e300)
        return Outcome(status, relaxed, self.scale, float(gap), float(violation))

    def _violation(self, constraint: cp.Constraint) -> float:
        """Relative to each entry's own sides, or to 1 as far as missing arcs are not to blame."""
        violation: Floats = np.asarray(constraint.violation())
        size = np.full(violation.shape, 1e-300)
        for side in constraint.args:
            value = abs(side.value)
            size = np.maximum(size, value if np.shape(value) == size.shape else np.max(value))
        missing = 0.0
        for s in self.scores:
            missing += s.space.sources.mass @ s.violations.clip(0) / s.spread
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
