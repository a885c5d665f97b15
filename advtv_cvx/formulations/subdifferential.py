"""Deciding whether p is a subgradient of the nonlocal total variation."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays
from advtv_cvx.atoms.tv import nonlocal_tv
from advtv_cvx.certificates.repair import repair_walk
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.calculus import steepest_walk, walk_divergence
from advtv_cvx.model.formula import require_no_formula
from advtv_cvx.model.functions import node_values, require_tv, total_variation, with_own_space
from advtv_cvx.model.spaces.finite import Discretization, require_discretization
from advtv_cvx.model.statements.proximal import Proximal
from advtv_cvx.model.validation import number
from advtv_cvx.solvers.choice import COMPILED_FROM, OWN_SOLVERS, candidates
from advtv_cvx.solvers.declared.goal import OwnProblem
from advtv_cvx.solvers.settings import Settings


@dataclass(frozen=True, eq=False)
class Verdict(FrozenArrays):
    """True or false in an ``if``, with its evidence.

    If true, p is the divergence of ``walk``, which goes only to the worst nodes of each ball, and
    ``residual`` bounds what that misses. If false, TV(u + direction) lies below
    ``TV(u) + <p, direction>``, by ``residual``.
    """

    holds: bool
    residual: float
    walk: Attack | None = None
    direction: Floats | None = None

    def __bool__(self) -> bool:
        return self.holds


def is_subgradient(p: Any, u: Any, space: Discretization, *, tol: float = 1e-6) -> Verdict:
    """Whether ``TV(v) >= TV(u) + <p, v - u>`` for all v (Bungert and Schmitt, Proposition 2.18).

    The worst v within the range R of u is a linear program, whose dual is the walk. Either answer
    is confirmed by arithmetic. The inequality may fail by up to ``tol`` R / eps, so that p and u
    can come from a solver.
    """
    require_tv(require_discretization(space), "is_subgradient")
    require_no_formula(u, space)
    point, space = with_own_space(u, space, "u")
    slope = node_values(p, space, "p")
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
    for walk, step in _evidence(point, slope, space, tol):
        if verdict := walk_verdict(walk):
            return verdict
        gain = float(tv + np.sum(slope * step) - total_variation(point + step, space))
        if gain > limit / 2:
            return Verdict(False, gain * size, direction=(step * size).reshape(shape))
    raise cp.SolverError(f"No solver was accurate enough to decide at tol={tol:g}. Raise tol.")


def _evidence(
    u: Floats, p: Floats, space: Discretization, tol: float
) -> Iterator[tuple[Attack, Floats]]:
    """Walks that may prove it, each with a step that may disprove it. The cheapest come first."""
    yield steepest_walk(u, space), np.zeros(u.shape)
    # A divergence is at most 2 / eps in total; a huge p only has to point the way.
    pull = p * space.eps / max(1.0, np.abs(p).sum() * space.eps / 100)
    if u.ndim == 1 and len(space.sources) >= COMPILED_FROM:
        # p is a subgradient exactly when denoising u + t p, with the weight t, gives u back.
        unweighted = Proximal(space, u, 0.0, u.shape)
        weight = space.n_nodes * unweighted.volume * space.eps
        statement = replace(unweighted, signal=u + space.n_nodes * pull, tv_weight=weight)
        for found in candidates(statement, OWN_SOLVERS["flow"], Settings.checked(tol)):
            assert found.walk is not None and found.values is not None
            step = found.values - u
            yield repair_walk(found.walk)[0], step / max(1.0, np.abs(step).max())
    v = cp.Variable(u.shape)
    objective = space.eps * nonlocal_tv(u + v, space) - cp.sum(cp.multiply(pull, v))
    problem = cp.Problem(cp.Minimize(objective), [v >= -1, v <= 1])
    for solver in ("CLARABEL", "HIGHS"):
        own = OwnProblem(problem, Settings.checked(tol / 10))
        for _ in own.conic_rounds(solver):
            walk = own.master.relaxations[0].walk(np.zeros(len(space.sources)))
            yield repair_walk(walk)[0], np.clip(v.value, -1, 1)
