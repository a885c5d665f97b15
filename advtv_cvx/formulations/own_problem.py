"""Solving a user's own CVXPY problem that contains the atoms."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import Bools, Floats, FrozenArrays
from advtv_cvx._limits import time_budget
from advtv_cvx.atoms import internals
from advtv_cvx.atoms.flattening import FlatProblem, atoms_in
from advtv_cvx.atoms.freeness import require_untied
from advtv_cvx.atoms.tv import ArcAtom, NonlocalTV
from advtv_cvx.certificates.certificate import Certificate, Check, allowed_gap
from advtv_cvx.certificates.repair import repair_walk
from advtv_cvx.formulations.driver import NotCertifiedWarning
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.calculus import in_shape_of, walk_divergence
from advtv_cvx.model.functions import by_class
from advtv_cvx.solvers.choice import OWN_SOLVERS
from advtv_cvx.solvers.conic import backends
from advtv_cvx.solvers.conic.own_problem import OwnProblem, PricedScores
from advtv_cvx.solvers.conic.solver import cvxpy_solver
from advtv_cvx.solvers.settings import Settings

NOTE = "Only the checks are verified. That the value is optimal is the solver's word."
PRICED = 1e-3  # of a source's part in an atom's multiplier
UNCHECKED = "Not checked: a {} inside perspective or suppfunc. The solver was given all its arcs."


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


@dataclass(frozen=True, eq=False)
class ProblemSolution:
    """CVXPY's ``status`` and ``value``, and an ``AtomSolution`` for each of the ``atoms``.

    ``solver`` names everything that ran, such as ``"primal_dual+CLARABEL"``.
    """

    status: str
    value: float
    atoms: tuple[AtomSolution, ...]
    certificate: Certificate
    solver: str

    @property
    def certified(self) -> bool:
        """Whether the solver reports an optimum, and every check passed."""
        return self.certificate.certified

    def __repr__(self) -> str:
        verdict = "checks passed" if self.certified else "NOT certified"
        return f"ProblemSolution({self.status}, value={self.value:.9g}, {verdict})"


def solve(
    problem: cp.Problem,
    solver: str = "auto",
    *,
    tol: float = 1e-6,
    time_limit: float | None = None,
    solver_options: Mapping[str, Any] | None = None,
) -> ProblemSolution:
    """Solve a DCP problem with only the arcs that matter, and verify each atom's subgradient.

    Values, duals and the status are left on ``problem``, as ``problem.solve()`` leaves them; an
    infeasible or unbounded problem is reported by its status. ``"auto"`` is Clarabel, or HiGHS
    with integer variables. On samples, a problem that ties u to a formula is refused.
    """
    if not isinstance(problem, cp.Problem):
        raise TypeError(f"problem must be a cvxpy.Problem, not {type(problem).__name__}.")
    if not problem.is_dcp():
        raise NotConvexError("problem does not follow CVXPY's DCP rules.")
    _require_parameter_values(problem)
    _require_free_on_samples(problem)
    settings = Settings.checked(tol, time_limit, solver_options=solver_options)
    flat = FlatProblem(problem)
    own = OwnProblem(flat.problem, _solver_for(flat.problem, str(solver)), settings)
    with time_budget(settings.time_limit):
        solution = _last_solution(own, flat.enclosed)
    if solution.status == backends.FAILED:
        raise cp.SolverError(
            f"{own.master.solver} gave no point. Raise any time_limit, try another solver, or "
            "rescale."
        )
    if solution.status in cp.settings.SOLUTION_PRESENT and not solution.certified:
        failed = ", ".join(solution.certificate.failed)
        message = f"Not certified: these checks fail: {failed}. Raise time_limit or tol."
        warnings.warn(message, NotCertifiedWarning, stacklevel=2)
        if solution.status == cp.OPTIMAL:
            solution = replace(solution, status=cp.OPTIMAL_INACCURATE)
    if solution.status in cp.settings.SOLUTION_PRESENT:
        internals.store_duals(flat.constraints, own.master.solved, own.master.scale)
    internals.store_result(problem, own.master.solved, solution.status, solution.value)
    return solution


class NotConvexError(cp.DCPError, ValueError):
    """Caught both by those who expect CVXPY's error and by those who expect ours."""


def _require_parameter_values(problem: cp.Problem) -> None:
    parameters = (part for part in internals.walk(problem) if isinstance(part, cp.Parameter))
    if unset := sorted({p.name() for p in parameters if p.value is None}):
        raise ValueError(f"Give a value to each parameter first: {', '.join(unset)} has none.")


def _require_free_on_samples(problem: cp.Problem) -> None:
    on_samples = (atom for atom in atoms_in(problem) if atom.space.needs_free_u)
    for u in {id(atom.args[0]): atom.args[0] for atom in on_samples}.values():
        require_untied(u, problem)


def _solver_for(problem: cp.Problem, name: str) -> str:
    if name.lower() in OWN_SOLVERS:
        raise ValueError(f"{name!r} cannot take a CVXPY problem. CLARABEL, SCS and HIGHS can.")
    if name.lower() != "auto":
        return cvxpy_solver(name)
    if internals.is_mixed_integer(problem):
        return internals.capable_solver(problem, "HIGHS")
    return "CLARABEL"


def _last_solution(own: OwnProblem, enclosed: list[ArcAtom]) -> ProblemSolution:
    solution = None
    for _ in own.rounds():
        solution = _judge(own, enclosed)
        if solution.certified:
            break
    has_point = own.master.status in cp.settings.SOLUTION_PRESENT
    return solution if solution and has_point else _judge(own, enclosed)


def _judge(own: OwnProblem, enclosed: list[ArcAtom]) -> ProblemSolution:
    master, tol, atoms = own.master, own.tol, []
    checks = [Check("solver reports an optimum", float(master.status != cp.OPTIMAL), 0.0)]
    value = math.nan
    if master.status in cp.settings.SOLUTION_PRESENT:
        value = internals.objective_value(own.problem.objective)
        uses: list[Any] = list(master.atoms.values())
        for number, (atom, scores) in enumerate(uses, 1):
            atoms.append(_atom_solution(atom, scores, number, tol))
        checks.append(Check("objective with every arc", own.gap, allowed_gap(tol, value) / 2))
        checks.append(Check("constraints with every arc", own.violation, tol))
        checks += [atom.check for atom in atoms]
    elif master.solved.value is not None:
        value = float(master.solved.value)
    slack = max((scores.space.ties.slack for scores in master.scores), default=0.0)
    notes = (NOTE, *(UNCHECKED.format(atom.public_name) for atom in enclosed))
    certificate = Certificate(-math.inf, math.inf, tuple(checks), slack, notes)
    return ProblemSolution(master.status, value, tuple(atoms), certificate, "+".join(own.ran))


def _atom_solution(atom: ArcAtom, shared: PricedScores, number: int, tol: float) -> AtomSolution:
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
