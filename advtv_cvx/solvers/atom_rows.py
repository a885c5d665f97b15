"""A user's own CVXPY problem, with each atom replaced by scores and only some of its arcs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import Floats, sum_by
from advtv_cvx._limits import time_left
from advtv_cvx.atoms.internals import substitute
from advtv_cvx.atoms.tv import ArcAtom
from advtv_cvx.certificates.certificate import allowed_gap
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.statements import by_class
from advtv_cvx.solvers import backends
from advtv_cvx.solvers.lazy import MAX_ROUNDS, Accuracy
from advtv_cvx.solvers.rows import FEW_ARCS, Rows, shares, significant
from advtv_cvx.solvers.settings import Settings

BOXES = (1e1, 1e3, 1e6)
UNBOUNDED = (cp.UNBOUNDED, cp.UNBOUNDED_INACCURATE, "infeasible_or_unbounded")
K = dict(patience=2, loose=0.01, draws=1)


class LazyAtom:
    def __init__(self, atom: ArcAtom, argument: cp.Expression) -> None:
        self.atom, self.argument, self.space = atom, argument, atom.space
        sources = self.space.sources
        self.scores = cp.Variable(len(sources))
        self.rows = Rows(2, lambda arcs: self.space.move_costs(arcs[:, 0], arcs[:, 1]))
        self.rows.add(np.column_stack([np.arange(len(sources)), sources.home]), lasting=True)
        self._rng = np.random.default_rng(0)
        if self.space.arc_estimate <= FEW_ARCS:
            self.add_all()

    def add_all(self) -> int:
        arcs = self.space.arcs
        return self.rows.add(np.column_stack([arcs.source, arcs.node]), lasting=True)

    def constraint(self) -> cp.Constraint:
        source, node = self.rows.entries.T
        self._constraint = self.atom.arc_rows(
            self.argument, self.scores, source, node, self.rows.costs
        )
        return self._constraint

    def read(self, scale: float) -> None:
        """Take the multipliers from a solve whose objective was multiplied by ``scale``."""
        prices = self._constraint.dual_value
        prices = np.zeros(len(self.rows)) if prices is None else np.atleast_1d(prices)
        self.rows.multipliers = np.maximum(np.nan_to_num(prices), 0) / scale
        self.walk, self.weights = self._walk()

    def add_violated(self, allowance: float, *, may_drop: bool) -> int:
        """Add each source's worst arc, but for sources whose violations together cost little."""
        f, scores, mass = by_class(self.argument.value), self.scores.value, self.space.sources.mass
        violations = scores - self.space.response(f)
        # A source with no price now may get one, so its share of the mass counts too.
        weights = np.maximum(self.weights, mass * (self.weights.sum() or 1))
        sources = significant(weights * violations, allowance)
        spread = float(np.ptp(f, axis=0).max()) or 1.0
        if may_drop:
            source = self.rows.entries[:, 0]
            is_slack = self._constraint.expr.value < -1e-4 * spread
            self.rows.drop(
                is_slack & (self.rows.multipliers < 1e-4 * weights[source]), K["patience"]
            )
        nodes = self.space.best_targets(f + 1e-10 * spread * self._rng.random(f.shape))
        return self.rows.add(np.column_stack([sources, nodes[sources]]))

    def _walk(self) -> tuple[Attack, Floats]:
        source, node = self.rows.entries.T
        n_sources = len(self.space.sources)
        share = shares(source, self.rows.multipliers, np.zeros(n_sources))
        weights = sum_by(source, self.rows.multipliers, n_sources)
        return Attack(self.space, source.copy(), node.copy(), share), weights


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
        self._atoms: dict[tuple[type, int, str], LazyAtom] = {}
        self.objective = substitute(problem.objective, self._replace)
        self.constraints = [substitute(c, self._replace) for c in problem.constraints]
        self.atoms = list(self._atoms.values())
        # Masses sum to 1, and solvers do best when each is about 1.
        self.scale = float(max((len(atom.space.sources) for atom in self.atoms), default=1))

    def outcomes(self) -> Iterator[Outcome]:
        """Go on for as long as the caller asks for more, and there is something left to try."""
        accuracy = Accuracy(
            self.settings.tol, K["loose"] * any(a.space.arc_estimate > FEW_ARCS for a in self.atoms)
        )
        for _ in range(MAX_ROUNDS):
            outcome = self._solve(accuracy.value)
            if outcome.status in UNBOUNDED and self._add_rows_along_ray():
                continue
            yield outcome
            if time_left() <= 0:
                return
            if outcome.status == backends.FAILED and accuracy.loosen():
                continue
            if outcome.status not in cp.settings.SOLUTION_PRESENT:
                return
            allowed = allowed_gap(self.settings.tol, self.problem.objective.value)
            allowance = min(accuracy.finest / 2 * allowed / self.settings.tol, allowed / 20)
            added = sum(
                a.add_violated(allowance / len(self.atoms), may_drop=True) for a in self.atoms
            )
            if not accuracy.update(max(outcome.gap, outcome.violation), allowed, changed=added > 0):
                return

    def _replace(self, node: Any, arguments: list[cp.Expression]) -> cp.Expression | None:
        if not isinstance(node, ArcAtom) or node.is_constant():
            return None
        key = (type(node), id(node.args[0]), node.space.digest)
        atom = self._atoms.setdefault(key, self._atoms.get(key) or LazyAtom(node, arguments[0]))
        return node.of_scores(atom.argument, atom.scores)

    def _solve(self, accuracy: float, box: float | None = None) -> Outcome:
        constraints = self.constraints + [atom.constraint() for atom in self.atoms]
        if box is not None:
            for atom in self.atoms:  # the scores lie below a concave argument, so this is convex
                constraints += [cp.abs(atom.scores) <= box]
                if atom.argument.is_affine():
                    constraints += [cp.abs(atom.argument) <= box]
        objective = type(self.objective)(self.scale * self.objective.args[0])
        relaxed = cp.Problem(objective, constraints)
        status = backends.run(relaxed, self.solver, accuracy, self.settings)
        if status not in cp.settings.SOLUTION_PRESENT:
            return Outcome(status, relaxed, self.scale)
        if any(v.value is None or not np.isfinite(v.value).all() for v in relaxed.variables()):
            return Outcome(backends.FAILED, relaxed, self.scale)
        for atom in self.atoms:
            atom.read(self.scale)
        gap = abs(self.problem.objective.value - self.objective.value)
        violation = max(
            (float(np.max(c.violation())) for c in self.problem.constraints), default=0.0
        )
        return Outcome(status, relaxed, self.scale, float(gap), violation)

    def _add_rows_along_ray(self) -> bool:
        """A relaxation can be unbounded for want of rows. Find them at the edge of a large box."""
        for box in BOXES:
            if time_left() <= 0:
                return False
            found = self._solve(1e-7, box).status in cp.settings.SOLUTION_PRESENT
            if found and sum(a.add_violated(1e-7 * box, may_drop=False) for a in self.atoms):
                return True
        # The problem itself seems unbounded, which only all the arcs can confirm.
        return sum(atom.add_all() for atom in self.atoms) > 0
