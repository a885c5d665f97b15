"""Getting x and y of a conic form from any CVXPY solver."""

from collections.abc import Callable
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
from advtv_cvx.solvers.naming import Backend
from advtv_cvx.solvers.settings import Settings


class Attempt(NamedTuple):
    """A solver's unchecked result. Without an optimum, Clarabel's x or y is a ray."""

    status: str
    x: Floats
    y: Floats
    stats: SolverStats | None


def solve_form(form: ConicForm, solver: Backend, accuracy: float, settings: Settings) -> Attempt:
    if solver != cp.CLARABEL:
        return solve_posed_again(form.program, solver, accuracy, settings)
    found = backends.attempt(form.run_clarabel, solver, accuracy, settings)
    settings.effort.count_round(form.program.A.shape)
    settings.effort.count_iterations(found and found[-1].num_iters)
    if found is None or not np.isfinite(found[1]).all():
        return _without_point(backends.FAILED, form.program, None)
    return Attempt(*found)


def _without_point(status: str, program: ConeProgram, stats: SolverStats | None) -> Attempt:
    return Attempt(status, np.zeros(len(program.c)), np.zeros(len(program.b)), stats)


def solve_posed_again(
    program: ConeProgram, solver: Backend, accuracy: float, settings: Settings
) -> Attempt:
    """CVXPY drops its own variables and rows after a solve, unless they are posed as ours."""
    x, objective = _variables_and_objective(program)
    cones, room = program.cones, program.b - program.A @ x
    equations, inequalities = -room[: cones.n_equations] == 0, room[cones.inequalities] >= 0
    posed = [_posed(room, group) for group in cones.groups]
    inside = [constraint for constraints, _ in posed for constraint in constraints]
    problem = cp.Problem(cp.Minimize(objective), [equations, inequalities, *inside])
    status = backends.run(problem, solver, accuracy, settings)
    if status not in cp.settings.SOLUTION_PRESENT:
        return _without_point(status, program, problem.solver_stats)
    y = np.zeros(len(program.b))
    y[: cones.n_linear] = np.append(dual_value(equations), dual_value(inequalities))
    for (_, read_prices), group in zip(posed, cones.groups, strict=True):
        y[group.rows] = np.reshape(read_prices(), group.rows.shape)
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


def _posed(room: cp.Expression, group: Group) -> tuple[list[cp.Constraint], Callable[[], Floats]]:
    """Constraints that put these rows of ``room`` in their cones, and how to read their prices."""
    rows = group.rows
    points = cp.reshape(room[rows.ravel()], rows.shape, order="C")
    if group.kind == "second order":
        cone = cp.SOC(points[:, 0], points[:, 1:], axis=1)
        return [cone], lambda: _side_by_side(cone, len(rows))
    if group.kind == "exponential":
        cone = cp.ExpCone(points[:, 0], points[:, 1], points[:, 2])
        return [cone], lambda: _side_by_side(cone, len(rows))
    if group.kind == "semidefinite":
        unfold, order = unfolding(rows.shape[1])
        cones = [cp.reshape(unfold @ room[own], (order, order), order="C") >> 0 for own in rows]
        return cones, lambda: np.array([dual_value(cone) @ unfold for cone in cones])
    # CVXPY's prices on power cones differ between versions, while those on an equation do not.
    twins = cp.Variable(rows.shape)
    link = cp.vec(twins, order="C") - room[rows.ravel()] == 0
    power = cp.PowConeND(twins[:, :-1], twins[:, -1], group.alphas, axis=1)
    return [link, power], lambda: dual_value(link)


def _side_by_side(cones: cp.Constraint, count: int) -> Floats:
    return np.hstack([np.reshape(part.value, (count, -1)) for part in cones.dual_variables])
