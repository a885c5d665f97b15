"""Deciding whether p is a subgradient of the nonlocal total variation."""

from dataclasses import dataclass
from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays
from advtv_cvx.atoms.tv import nonlocal_tv
from advtv_cvx.certificates.repair import repair_walk
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.calculus import steepest_walk, total_variation, walk_divergence
from advtv_cvx.model.discretization import Discretization, require_discretization
from advtv_cvx.model.statements import node_values, require_tv
from advtv_cvx.model.validation import number
from advtv_cvx.solvers.atom_rows import LazyProblem
from advtv_cvx.solvers.settings import Settings


@dataclass(frozen=True, eq=False)
class Verdict(FrozenArrays):
    """True or false in an ``if``, with its evidence.

    If true, p is the divergence of ``walk``, which goes only to the worst nodes of each ball, and
    ``residual`` bounds what that misses. If false, TV(u + direction) lies below
    TV(u) + <p, direction>, by ``residual``.
    """

    holds: bool
    residual: float
    walk: Attack | None = None
    direction: Floats | None = None

    def __bool__(self) -> bool:
        return self.holds


def is_subgradient(p: Any, u: Any, space: Discretization, *, tol: float = 1e-6) -> Verdict:
    """Whether TV(v) >= TV(u) + <p, v - u> for all v (Proposition 2.18 of Bungert and Schmitt).

    The worst v within the range R of u is a linear program, whose dual is the walk. Either answer
    is confirmed by arithmetic. The inequality may fail by up to ``tol`` R / eps, so that p and u
    can come from a solver.
    """
    require_tv(require_discretization(space), "is_subgradient")
    point, slope = node_values(u, space, "u"), node_values(p, space, "p")
    if point.shape != slope.shape:
        raise ValueError(f"p has shape {np.shape(p)}, but u has shape {np.shape(u)}.")
    tol, shape = number(tol, "tol", positive=True), np.shape(u)
    # TV ignores constants and scales with u, so take u to have the range 1.
    size = float(np.ptp(point, axis=0).max()) or 1.0
    point = (point - point.min(axis=0)) / size
    tv, limit = total_variation(point, space), tol / space.eps

    def walk_verdict(walk: Attack) -> Verdict:
        divergence = walk_divergence(walk, point.ndim)
        residual = float(np.abs(divergence - slope).sum() + tv - np.sum(divergence * point))
        return Verdict(residual <= limit, residual * size, walk=walk)

    # A subgradient has <p, u> = TV(u). That is judged beside TV(u) too, which may be far below R.
    shortfall = tv - float(np.sum(slope * point))
    if abs(shortfall) > 100 * tol * tv + 1e-6 * limit:
        direction = -np.sign(shortfall) * point * size
        return Verdict(False, abs(shortfall) * size, direction=direction.reshape(shape))
    if verdict := walk_verdict(steepest_walk(point, space)):
        return verdict
    step = cp.Variable(point.shape)
    # A divergence is at most 2 / eps in total; a huge p only has to point the way.
    pull = slope * space.eps / max(1.0, np.abs(slope).sum() * space.eps / 100)
    objective = space.eps * nonlocal_tv(point + step, space) - cp.sum(cp.multiply(pull, step))
    problem = cp.Problem(cp.Minimize(objective), [step >= -1, step <= 1])
    for solver in ("CLARABEL", "HIGHS"):
        lazy = LazyProblem(problem, solver, Settings.checked(tol / 10))
        for outcome in lazy.outcomes():
            if outcome.status not in cp.settings.SOLUTION_PRESENT:
                continue
            if verdict := walk_verdict(repair_walk(lazy.scores[0].walk)[0]):
                return verdict
            direction = np.clip(step.value, -1, 1)
            gain = float(tv + np.sum(slope * direction) - total_variation(point + direction, space))
            if gain > limit / 2:
                return Verdict(False, gain * size, direction=(direction * size).reshape(shape))
    raise cp.SolverError(f"No solver was accurate enough to decide at tol={tol:g}. Raise tol.")
