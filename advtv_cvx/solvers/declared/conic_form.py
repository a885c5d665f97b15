"""Getting x and y of a conic form from any CVXPY solver."""

from typing import NamedTuple

import cvxpy as cp
import numpy as np
from scipy.sparse import csr_array

from advtv_cvx._arrays import Floats
from advtv_cvx.atoms.internals import ConicForm, SolverStats
from advtv_cvx.certificates.conic.cones import Group, unfolding
from advtv_cvx.certificates.conic.program import ConeProgram
from advtv_cvx.solvers.conic import backends
from advtv_cvx.solvers.conic.master import dual_value
from advtv_cvx.solvers.settings import Settings


class Attempt(NamedTuple):
    """A solver's unchecked result. Without an optimum, Clarabel's x or y is a ray."""

    status: str
    x: Floats
    y: Floats
    stats: SolverStats | None


def solve_form(form: ConicForm, solver: str, accuracy: float, settings: Settings) -> Attempt:
    if solver != cp.CLARABEL:
        return solve_posed_again(form.program, solver, accuracy, settings)
    found = backends.attempt(form.run_clarabel, solver, accuracy, settings)
    if found is None or not np.isfinite(found[1]).all():
        return _without_point(backends.FAILED, form.program, None)
    return Attempt(*found)


def _without_point(status: str, program: ConeProgram, stats: SolverStats | None) -> Attempt:
    return Attempt(status, np.zeros(len(program.c)), np.zeros(len(program.b)), stats)


def solve_posed_again(
    program: ConeProgram, solver: str, accuracy: float, settings: Settings
) -> Attempt:
    """CVXPY drops its own variables and rows after a solve, unless they are posed as ours."""
    x, objective = _variables_and_objective(program)
    cones, room = program.cones, program.b - program.A @ x
    equations, inequalities = -room[: cones.n_equations] == 0, room[cones.inequalities] >= 0
    # An equation's multiplier has one layout, while those of the cones each have their own.
    points = [cp.Variable(group.rows.shape) for group in cones.groups]
    links = [
        cp.vec(point, order="C") - room[group.rows.ravel()] == 0
        for point, group in zip(points, cones.groups, strict=True)
    ]
    inside = [c for pair in zip(points, cones.groups, strict=True) for c in _in_cones(*pair)]
    problem = cp.Problem(cp.Minimize(objective), [equations, inequalities, *links, *inside])
    status = backends.run(problem, solver, accuracy, settings)
    if status not in cp.settings.SOLUTION_PRESENT:
        return _without_point(status, program, problem.solver_stats)
    y = np.zeros(len(program.b))
    y[: cones.n_linear] = np.append(dual_value(equations), dual_value(inequalities))
    for link, group in zip(links, cones.groups, strict=True):
        y[group.rows.ravel()] = dual_value(link)
    return Attempt(status, x.value, y, problem.solver_stats)


def _variables_and_objective(program: ConeProgram) -> tuple[cp.Expression, cp.Expression]:
    """Those under P are a variable of their own, since some solvers need its square root."""
    is_curved = program.P.diagonal() > 0
    flat = cp.Variable(np.count_nonzero(~is_curved))
    identity = csr_array((np.ones(len(is_curved)), (np.arange(len(is_curved)),) * 2))
    x = identity[:, ~is_curved] @ flat
    if not is_curved.any():
        return x, program.c @ x
    curved = cp.Variable(np.count_nonzero(is_curved))
    x = x + identity[:, is_curved] @ curved
    return x, program.c @ x + cp.quad_form(curved, program.P[is_curved][:, is_curved], True) / 2


def _in_cones(points: cp.Variable, group: Group) -> list[cp.Constraint]:
    """Each row of ``points`` lies in its cone."""
    length = points.shape[1]
    if group.kind == "second order":
        return [cp.SOC(points[:, 0], points[:, 1:], axis=1) if length > 1 else points >= 0]
    if group.kind == "exponential":
        return [cp.ExpCone(points[:, 0], points[:, 1], points[:, 2])]
    if group.kind == "semidefinite":
        unfold, order = unfolding(length)
        return [cp.reshape(unfold @ point, (order, order), order="C") >> 0 for point in points]
    assert group.alphas is not None
    return [cp.PowConeND(points[:, :-1], points[:, -1], group.alphas, axis=1)]
