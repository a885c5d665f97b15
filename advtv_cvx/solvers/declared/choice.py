"""Which solvers take a user's own problem."""

import math
from collections.abc import Iterator

import cvxpy as cp

from advtv_cvx._limits import time_budget, time_left
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.atoms import internals
from advtv_cvx.solvers.choice import COMPILED_FROM, OWN_SOLVERS
from advtv_cvx.solvers.conic.backends import MOST_ITERATIONS
from advtv_cvx.solvers.conic.solver import cvxpy_solver, is_worth_seeding
from advtv_cvx.solvers.declared.goal import FIRST_ORDER, OwnProblem
from advtv_cvx.solvers.lazy.loop import Round

# Times the root of the number of sources: about as many iterations as cost one conic solve.
WORTH_A_CONIC_SOLVE = 40
FEW_MISSING = 10  # times tol


def attempts(own: OwnProblem, name: str) -> Iterator[Iterator[Round]]:
    """The rounds of each solver in turn. Ask for the next only if the last certified nothing."""
    has_options = bool(own.master.settings.solver_options)
    if name.lower() == FIRST_ORDER:
        if has_options:
            raise ArgumentError(
                f"{FIRST_ORDER!r} has no options. Leave out ", Argument("solver_options"), "."
            )
        yield own.first_order_rounds(MOST_ITERATIONS)
    elif name.lower() in OWN_SOLVERS:
        raise ArgumentError(
            "The ",
            Argument("solver"),
            f" {name!r} cannot take a CVXPY problem. {FIRST_ORDER!r}, CLARABEL, SCS and HIGHS can.",
        )
    elif name.lower() != "auto":
        yield _seeded(own, cvxpy_solver(name))
    elif own.master.is_integer:
        yield own.conic_rounds(internals.capable_solver(own.problem, cp.HIGHS))
    elif has_options:  # they are Clarabel's
        yield _seeded(own, cp.CLARABEL)
    else:
        yield from _automatic(own)


def _automatic(own: OwnProblem) -> Iterator[Iterator[Round]]:
    if own.master.scale >= COMPILED_FROM and not own.first_order_refusal():
        yield own.first_order_rounds(_fair_iterations(own))
    yield own.conic_rounds(cp.CLARABEL)
    program = own.master.form.program
    if not program.cones.groups and not program.P.nnz:  # HiGHS is weak on squares
        yield own.conic_rounds(cp.HIGHS)
    yield own.conic_rounds(cp.SCS)


def _seeded(own: OwnProblem, solver: str) -> Iterator[Round]:
    """First-order rounds only choose the rows here, so that the answer is the named solver's."""
    if (
        is_worth_seeding(own.master.scale)
        and not own.has_few_arcs
        and not own.first_order_refusal()
    ):
        with time_budget(time_left() / 2):
            for _ in own.first_order_rounds(_fair_iterations(own)):
                if own.missing <= FEW_MISSING * own.tol:
                    break
    return own.conic_rounds(solver)


def _fair_iterations(own: OwnProblem) -> float:
    return WORTH_A_CONIC_SOLVE * math.sqrt(own.master.scale)
