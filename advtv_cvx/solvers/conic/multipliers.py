"""Multipliers for a linear problem, from a solver that gives CVXPY none."""

from collections.abc import Callable

import cvxpy as cp

from advtv_cvx.atoms.internals import ConicForm, is_mixed_integer

WITHOUT_MULTIPLIERS = ("CBC", "GLPK_MI", "SCIP")  # SCIP loses those of rows that are bounds


def find_multipliers(problem: cp.Problem, solve: Callable[[cp.Problem], str]) -> None:
    """Leave the answer to the dual on the constraints of a solved problem, if it is linear."""
    if is_mixed_integer(problem):
        return
    form = ConicForm(problem)
    program = form.program
    if program.cones.groups or program.P.nnz:
        return
    y = cp.Variable(len(program.b))
    limits = [program.A.T @ y + program.c == 0, y[program.cones.n_equations :] >= 0]
    if solve(cp.Problem(cp.Minimize(program.b @ y), limits)) in cp.settings.SOLUTION_PRESENT:
        form.unpack_multipliers(y.value)
