"""What a user may pass as a solver."""

import sys
from collections.abc import Mapping
from typing import Any, TypeAlias

from advtv_cvx._phrases import Argument, ArgumentError

Backend: TypeAlias = Any
"""A CVXPY solver: the name of an installed one, or an instance of a class of the user's."""

SEEDED = "primal_dual+"  # before the name of a CVXPY solver, whose rows first-order rounds find


def with_options(solver: Any, options: Mapping[str, Any] | None = None) -> tuple[Any, Any]:
    """The solver and its options, which may have come as a pair."""
    match solver:
        case (first, Mapping() as own) if is_solver(first):
            if options:
                cause = " cannot be given beside a pair (solver, options). Put all in one place."
                raise ArgumentError(Argument("solver_options"), cause)
            return first, dict(own)
    if not is_solver(solver):
        raise TypeError(
            "solver must be a name such as 'CLARABEL', an instance of a CVXPY solver, a function, "
            f"or a pair of one of those and a dict of its options, not {solver!r}."
        )
    return solver, options


def is_solver(value: Any) -> bool:
    return isinstance(value, str) or is_cvxpy_instance(value) or is_function(value)


def is_function(value: Any) -> bool:
    """A class is callable too, but is most likely a solver's, with the brackets forgotten."""
    return callable(value) and not isinstance(value, type) and not is_cvxpy_instance(value)


def is_cvxpy_instance(value: Any) -> bool:
    """Whoever has one has imported CVXPY, which is too slow to import only to ask."""
    module = sys.modules.get("cvxpy.reductions.solvers.solver")
    return module is not None and isinstance(value, module.Solver)


def name_of(solver: Any) -> str:
    if isinstance(solver, str):
        return solver
    if is_cvxpy_instance(solver):
        return str(solver.name())
    function = getattr(solver, "func", solver)  # that of a partial
    return str(getattr(function, "__name__", type(function).__name__))


def family_of(solver: Any) -> str:
    """For an instance, the name of the solver that its class derives from; or else its own."""
    if not is_cvxpy_instance(solver):
        return name_of(solver)
    from advtv_cvx.atoms.internals import stock_solvers

    parents = (stock for stock in stock_solvers() if isinstance(solver, type(stock)))
    return name_of(next(parents, solver))


def keyword(solver: Any) -> str | None:
    """A name in lower case, as ``"auto"`` and our own solvers are spelled."""
    return solver.lower() if isinstance(solver, str) else None


def seeding_of(solver: Any, assist: bool) -> tuple[Any, bool | None]:
    """The CVXPY solver, and whether its rows are found for it. None leaves that to their number."""
    if (keyword(solver) or "").startswith(SEEDED):
        return solver[len(SEEDED) :], True
    return solver, None if assist else False
