"""Which solver runs, and how it is started."""

from collections.abc import Iterator
from dataclasses import replace

from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.certificates.candidate import Candidate, Claim
from advtv_cvx.model.statements.base import Rescaling, Statement
from advtv_cvx.solvers.base import Solver
from advtv_cvx.solvers.conic.solver import ConicSolver, cvxpy_solver
from advtv_cvx.solvers.first_order.solver import FirstOrderSolver
from advtv_cvx.solvers.flow.solver import FlowSolver
from advtv_cvx.solvers.interior_point.solver import InteriorPointSolver
from advtv_cvx.solvers.settings import Settings

OWN_SOLVERS: dict[str, Solver] = {
    solver.name: solver for solver in (FlowSolver(), FirstOrderSolver(), InteriorPointSolver())
}
"""In the order in which ``"auto"`` prefers them."""
# Sources, or nodes of a finite space. Below this, Clarabel is done before our kernels are loaded.
COMPILED_FROM = 1000


def plan(statement: Statement, solver: str, settings: Settings) -> list[str]:
    """The solvers to try in turn, until one is certified."""
    if not isinstance(solver, str):
        raise TypeError(f"solver must be a name such as 'CLARABEL', not {solver!r}.")
    if solver.lower() in OWN_SOLVERS:
        return [_checked_own(OWN_SOLVERS[solver.lower()], statement, settings)]
    own = [name for name, able in OWN_SOLVERS.items() if not able.refusal(statement)][:1]
    if solver.lower() == "auto":
        if settings.lazy and not settings.needs_cvxpy:
            return _automatic(statement, own)
        solver = "CLARABEL"
    # Conic solvers can stall on the cones of a curved loss.
    may_stall = not statement.loss.is_error_rate and settings.lazy and not settings.solver_options
    return [cvxpy_solver(solver), *(own if may_stall else [])]


def _automatic(statement: Statement, own: list[str]) -> list[str]:
    last = ("SCS",) if statement.fidelity else statement.loss.fallbacks  # HiGHS is weak on squares
    space = statement.space
    if max(len(space.sources), space.n_nodes if space.is_finite else 0) < COMPILED_FROM:
        return ["CLARABEL", *own, *last]
    return [*own, "CLARABEL", *last]


def _checked_own(solver: Solver, statement: Statement, settings: Settings) -> str:
    if settings.needs_cvxpy:
        raise ArgumentError(
            f"{solver.name!r} solves the primal and the dual together, and has no options. ",
            "Leave out ",
            Argument("form" if settings.form == "dual" else "solver_options"),
            ", or use a CVXPY solver such as CLARABEL.",
        )
    if reason := solver.refusal(statement):
        able = [repr(name) for name, other in OWN_SOLVERS.items() if not other.refusal(statement)]
        raise ArgumentError(
            f"{reason} As the ",
            Argument("solver"),
            f", {', '.join([*able, 'CLARABEL'])} and SCS take this problem.",
        )
    return solver.name


def candidates(
    statement: Statement, name: str, settings: Settings, ran: list[str] | None = None
) -> Iterator[Candidate]:
    """Run one solver of the plan. See ``Solver.candidates``."""
    solver = OWN_SOLVERS.get(name) or ConicSolver(name)
    conditioned, rescaling = statement.conditioned()
    for found in solver.candidates(conditioned, settings, [name] if ran is None else ran):
        yield found if conditioned is statement else _carried_back(found, rescaling)


def _carried_back(found: Candidate, rescaling: Rescaling) -> Candidate:
    assert found.values is not None and found.walk is not None
    return replace(
        found,
        values=rescaling.origin + rescaling.unit * found.values,
        walk=replace(found.walk, share=rescaling.share * found.walk.share),
        claim=found.claim and Claim(found.claim.status, rescaling.value * found.claim.value),
    )
