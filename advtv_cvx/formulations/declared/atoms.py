"""Each atom's walk and subgradient in an answer, and their check."""

from dataclasses import dataclass

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import Bools, Floats, FrozenArrays
from advtv_cvx.atoms import internals
from advtv_cvx.atoms.tv import ArcAtom, NonlocalTV
from advtv_cvx.certificates.certificate import Check
from advtv_cvx.certificates.repair import repair_walk
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.calculus import in_shape_of, walk_divergence
from advtv_cvx.model.functions import by_class
from advtv_cvx.solvers.declared.master import PricedScores

PRICED = 1e-3  # of a source's part in an atom's multiplier


@dataclass(frozen=True, eq=False)
class AtomSolution(FrozenArrays):
    """What one atom contributes to the optimality conditions.

    For ``nonlocal_tv``, ``subgradient`` is the divergence of ``walk``, and the Lagrangian holds
    ``multiplier`` times the atom. For ``c_transform`` and ``adversarial_risk`` the same goes for
    the mean of 1 - g, weighted by the sources' prices. ``check`` holds by how much the subgradient
    inequality can fail.
    """

    atom: cp.Expression
    walk: Attack
    subgradient: Floats
    multiplier: float
    check: Check

    @property
    def verified(self) -> bool:
        return self.check.passed


def atom_solution(atom: ArcAtom, shared: PricedScores, number: int, tol: float) -> AtomSolution:
    space, mass = atom.space, atom.space.sources.mass
    u = internals.dense(atom.args[0].value).astype(float)
    f, is_tv = by_class(u), isinstance(atom, NonlocalTV)
    scores, unit = space.response(f), space.eps if is_tv else 1.0
    all_prices = shared.relaxation.prices()
    prices = shared.tv_multiplier * mass / (space.eps or 1)
    if not is_tv:
        prices = np.maximum(all_prices - prices, 0)
    total = float(prices.sum())
    weights = prices / total if total else mass
    is_priced = all_prices > PRICED * total * weights
    if total * max(np.ptp(f, axis=0).max(), 1.0) <= tol:  # the atom has no part in the optimum
        is_priced[:] = False
    walk, costs = _completed_walk(shared.relaxation.walk(np.zeros(len(mass))), is_priced, f)
    regrets = f[walk.target, space.sources.label[walk.source]] + costs - scores[walk.source]
    residual = float(np.sum(weights[walk.source] * walk.share * regrets)) / unit
    p = walk_divergence(walk, u.ndim) if is_tv else in_shape_of(-walk.arrivals(weights), u.ndim)
    size = float(atom.value) if is_tv else float(weights @ np.abs(scores))
    name = f"subgradient of atom {number}, {atom.public_name}"
    check = Check(name, residual, tol * max(size, min(1, 1 / unit)))
    return AtomSolution(atom, walk, p, total * unit, check)


def _completed_walk(walk: Attack, is_priced: Bools, f: Floats) -> tuple[Attack, Floats]:
    """Where the solver put no price on a source, any best response is as good as another."""
    kept, rest = is_priced[walk.source], np.flatnonzero(~is_priced)
    source = np.append(walk.source[kept], rest)
    target = np.append(walk.target[kept], walk.space.best_targets(f)[rest])
    share = np.append(walk.share[kept], np.ones(len(rest)))
    return repair_walk(Attack(walk.space, source, target, share))[:2]
