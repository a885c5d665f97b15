"""Which solver runs, and how it is started."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.certificates.candidate import Candidate, Claim
from advtv_cvx.model.statements.base import Rescaling, Statement
from advtv_cvx.solvers.base import Solver
from advtv_cvx.solvers.conic.solver import ConicSolver, cvxpy_solver
from advtv_cvx.solvers.first_order.solver import FirstOrderSolver
from advtv_cvx.solvers.flow.solver import FlowSolver
from advtv_cvx.solvers.handing_over import HandingOver
from advtv_cvx.solvers.interior_point.solver import InteriorPointSolver
from advtv_cvx.solvers.naming import keyword, seeding_of
from advtv_cvx.solvers.settings import Settings
from advtv_cvx.solvers.settling import Settling

OWN_SOLVERS: dict[str, Solver] = {
    solver.name: solver for solver in (FlowSolver(), FirstOrderSolver(), InteriorPointSolver())
}
"""In the order in which ``"auto"`` prefers them."""
# Sources, or nodes of a finite space. Below this, Clarabel is done before our kernels are loaded.
COMPILED_FROM = 1000
SCATTERED = 0.5  # see density


def _is_small(statement: Statement) -> bool:
    space = statement.space
    return max(len(space.sources), space.n_nodes if space.is_finite else 0) < COMPILED_FROM


def _first_on_core(core: Statement) -> list[Solver]:
    """Meetings do better than arcs from a smoothed answer, and where the sources are scattered."""
    if _is_small(core):
        return [ConicSolver("CLARABEL")]
    from advtv_cvx.solvers.first_order.meeting_solver import MeetingSolver, density
    from advtv_cvx.solvers.smoothing.solver import SmoothingSolver

    smoothing, meetings = SmoothingSolver(), MeetingSolver()
    solvers: list[Solver] = [] if smoothing.refusal(core) else [smoothing]
    if (solvers or density(core.space) < SCATTERED) and not meetings.refusal(core):
        solvers.append(meetings)
    return solvers


AS_FIRST_CHOICE: dict[str, Solver] = {
    FirstOrderSolver.name: Settling(HandingOver(), _first_on_core)
}
"""What ``"auto"`` makes of a solver that it starts with."""


def plan(statement: Statement, solver: Any, settings: Settings) -> list[Solver]:
    """The solvers to try in turn, until one is certified."""
    if isinstance(solver, Solver):
        return [solver]
    if (name := keyword(solver)) in OWN_SOLVERS:
        return [_checked_own(OWN_SOLVERS[name], statement, settings)]
    own = [able for able in OWN_SOLVERS.values() if not able.refusal(statement)][:1]
    assist = settings.assist
    if name == "auto":
        if settings.lazy and not settings.needs_cvxpy:
            return _automatic(statement, own)
        solver, assist = "CLARABEL", True
    solver, seeding = seeding_of(solver, assist)
    # Conic solvers can stall on the cones of a curved loss.
    may_stall = not statement.loss.is_error_rate and settings.lazy and not settings.solver_options
    return [ConicSolver(cvxpy_solver(solver), seeding), *(own if may_stall and assist else [])]


def _automatic(statement: Statement, own: list[Solver]) -> list[Solver]:
    last = ("SCS",) if statement.fidelity else statement.loss.fallbacks  # HiGHS is weak on squares
    clarabel, *others = map(ConicSolver, ("CLARABEL", *last))
    if _is_small(statement):
        return [clarabel, *own, *others]
    return [*(AS_FIRST_CHOICE.get(solver.name, solver) for solver in own), clarabel, *others]


def _checked_own(solver: Solver, statement: Statement, settings: Settings) -> Solver:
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
    return solver


def candidates(
    statement: Statement, solver: Solver, settings: Settings, ran: list[str] | None = None
) -> Iterator[Candidate]:
    """Run one solver of the plan. See ``Solver.candidates``."""
    conditioned, rescaling = statement.conditioned()
    if solver.takes_problem_as_posed:
        conditioned = statement
    for found in solver.candidates(conditioned, settings, [solver.name] if ran is None else ran):
        yield found if conditioned is statement else _carried_back(found, rescaling)


def _carried_back(found: Candidate, rescaling: Rescaling) -> Candidate:
    assert found.values is not None and found.walk is not None
    return replace(
        found,
        values=rescaling.origin + rescaling.unit * found.values,
        walk=replace(found.walk, share=rescaling.share * found.walk.share),
        claim=found.claim and Claim(found.claim.status, rescaling.value * found.claim.value),
    )
