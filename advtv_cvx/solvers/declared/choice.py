"""Which solvers take a user's own problem."""

import math
from collections.abc import Iterator
from typing import Any

import cvxpy as cp

from advtv_cvx._limits import time_budget, time_left
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.atoms import internals
from advtv_cvx.solvers.choice import COMPILED_FROM, OWN_SOLVERS
from advtv_cvx.solvers.conic.options import MOST_ITERATIONS
from advtv_cvx.solvers.conic.solver import cvxpy_solver, is_to_be_seeded
from advtv_cvx.solvers.declared.goal import FIRST_ORDER, OwnProblem
from advtv_cvx.solvers.lazy.loop import Round
from advtv_cvx.solvers.naming import Backend, is_function, keyword, name_of, seeding_of

# Times the root of the number of sources: about as many iterations as cost one conic solve.
WORTH_A_CONIC_SOLVE = 40
FEW_MISSING = 10  # times tol


def attempts(own: OwnProblem, name: Any) -> Iterator[Iterator[Round]]:
    """The rounds of each solver in turn. Ask for the next only if the last certified nothing."""
    has_options = bool(own.master.settings.solver_options)
    if keyword(name) == FIRST_ORDER:
        if has_options:
            raise ArgumentError(
                f"{FIRST_ORDER!r} has no options. Leave out ", Argument("solver_options"), "."
            )
        yield own.first_order_rounds(MOST_ITERATIONS)
    elif keyword(name) in OWN_SOLVERS or is_function(name):
        raise ArgumentError(
            "The ",
            Argument("solver"),
            f" {name_of(name)!r} cannot take a CVXPY problem. "
            f"{FIRST_ORDER!r}, CLARABEL, SCS and HIGHS can.",
        )
    elif keyword(name) != "auto":
        name, seeding = seeding_of(name, own.master.settings.assist)
        yield _seeded(own, cvxpy_solver(name), seeding)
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


def _seeded(own: OwnProblem, solver: Backend, seeding: bool | None = None) -> Iterator[Round]:
    """First-order rounds only choose the rows here, so that the answer is the named solver's."""
    if (
        is_to_be_seeded(seeding, own.master.scale)
        and not own.master.is_complete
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
