"""Checking a solver's claim that a problem is infeasible or unbounded."""

import math
from dataclasses import replace
from typing import Any, NamedTuple

import cvxpy as cp
import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.atoms.flattening import FlatProblem
from advtv_cvx.atoms.internals import dense
from advtv_cvx.certificates.certificate import Check
from advtv_cvx.certificates.conic.rays import infeasible_up_to, ray_residual
from advtv_cvx.solvers.declared.conic_form import solve_form, solve_posed_again
from advtv_cvx.solvers.declared.master import UNBOUNDED, ProblemMaster

ACCURACY = 1e-9
COVERED_SHARE = 1e-6
FINE_RAYS = {"tol_infeas_abs": 1e-12, "tol_infeas_rel": 1e-12}


class Ray(NamedTuple):
    """``value`` is the optimum that is claimed, as a minimum."""

    status: str
    value: float
    checks: tuple[Check, ...] = ()
    entries: dict[Any, Any] | None = None
    size: float = math.inf

    @property
    def is_proven(self) -> bool:
        return bool(self.checks) and all(check.passed for check in self.checks)


def checked_ray(master: ProblemMaster, flat: FlatProblem) -> Ray:
    """CVXPY passes on no solver's ray, so whoever made the claim, Clarabel is asked for one."""
    claimed = Ray(master.status, -math.inf if master.status in UNBOUNDED else math.inf)
    if master.is_integer:
        return claimed
    settings = replace(master.settings, solver_options=FINE_RAYS)
    status, x, y, _ = solve_form(master.form, cp.CLARABEL, ACCURACY, settings)
    # Only with every arc is a ray of the relaxation one of the problem.
    if status in UNBOUNDED and master.is_complete:
        rows_alone = master.form.program.without_objective()
        start = solve_posed_again(rows_alone, cp.CLARABEL, ACCURACY, settings)
        found = _unbounded(master, flat, start.x, x)
    else:
        found = _infeasible(master, flat, y)
    return found if found.is_proven else claimed._replace(checks=(Check("ray", 1.0, 0.0),))


def _infeasible(master: ProblemMaster, flat: FlatProblem, y: Floats) -> Ray:
    program = master.form.program
    origin, size = np.zeros(len(program.c)), infeasible_up_to(program, y)
    # The size of the data, as a share of the size up to which no point is feasible.
    # A curved cone's own variables can be as large as its square.
    data_size = program.size_beside(origin) ** (2 if program.cones.groups else 1)
    share = data_size / size if size else math.inf
    master.form.unpack(origin, y / (np.abs(y).max() or 1.0))
    pairs = zip(flat.given.constraints, master.constraints, strict=False)
    weights = {own: twin.dual_value for own, twin in pairs}
    check = Check("ray of infeasibility", share, COVERED_SHARE)
    return Ray(cp.INFEASIBLE, math.inf, (check,), weights, size)


def _unbounded(master: ProblemMaster, flat: FlatProblem, start: Floats, ray: Floats) -> Ray:
    program, tol = master.form.program, master.settings.tol

    def values(x: Floats) -> list[Floats]:
        master.form.unpack(x, np.zeros(len(program.b)))
        return [dense(variable.value) for variable in flat.given.variables()]

    ends = zip(values(start), values(start + ray / (np.abs(ray).max() or 1.0)), strict=True)
    directions = dict(zip(flat.given.variables(), (b - a for a, b in ends), strict=True))
    checks = (
        Check("ray of unboundedness", ray_residual(program, ray), tol),
        Check("a feasible point", float(program.violations(start).max()), tol),
    )
    return Ray(cp.UNBOUNDED, -math.inf, checks, directions)
