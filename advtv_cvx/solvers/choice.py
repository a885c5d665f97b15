"""Which solver runs, and how it is started."""

import math
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from advtv_cvx._limits import time_budget, time_left
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.given import classifier_on_nodes
from advtv_cvx.model.spaces.making import as_finite
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.model.statements.proximal import Proximal
from advtv_cvx.model.statements.training import Training
from advtv_cvx.solvers import lazy
from advtv_cvx.solvers.relaxation import Relaxation
from advtv_cvx.solvers.settings import Settings, Stopwatch

OWN_SOLVERS = ("flow", "primal_dual")
COMPILED_FROM = 1000  # sources; below this, Clarabel is done before our kernels are loaded
ITERATIONS, SEED_ITERATIONS = 60_000, 4000  # of the first-order method, in one round


def suits_flow(statement: Statement) -> bool:
    space = statement.space
    is_plain = statement.signal.ndim == 1 if isinstance(statement, Proximal) else not statement.caps
    return is_plain and space.n_classes == 2 and not space.has_costs


def plan(statement: Statement, solver: str, settings: Settings) -> list[str]:
    """The solvers to try in turn, until one is certified."""
    if not isinstance(solver, str):
        raise TypeError(f"solver must be a name such as 'CLARABEL', not {solver!r}.")
    asks_for_cvxpy = settings.form == "dual" or bool(settings.solver_options)
    own = "flow" if suits_flow(statement) else "primal_dual"
    is_linear = isinstance(statement, Training) and statement.loss.is_error_rate
    if solver.lower() == "auto":
        if asks_for_cvxpy or not settings.lazy:
            solver = "CLARABEL"
        else:
            is_small = len(statement.space.sources) < COMPILED_FROM
            last = "HIGHS" if is_linear else "SCS"
            return ["CLARABEL", own, last] if is_small else [own, "CLARABEL", last]
    if solver.lower() in OWN_SOLVERS:
        if asks_for_cvxpy:
            raise ValueError(
                f"{solver!r} solves the primal and the dual together, and has no options. "
                "Leave out form and solver_options, or use a CVXPY solver such as CLARABEL."
            )
        if solver.lower() == "flow" and own != "flow":
            raise ValueError(
                "'flow' takes two classes, a Ball and no constraints, and for Denoising a signal "
                "with one value a node. 'primal_dual', CLARABEL and SCS take this problem."
            )
        return [solver.lower()]
    from advtv_cvx.solvers.backends import cvxpy_solver

    # Conic solvers can stall on exponential cones.
    may_stall = isinstance(statement, Training) and not is_linear and settings.lazy
    return (
        [cvxpy_solver(solver), own]
        if may_stall and not settings.solver_options
        else [cvxpy_solver(solver)]
    )


def candidates(
    statement: Statement, solver: str, settings: Settings, ran: list[str] | None = None
) -> Iterator[Candidate]:
    """``ran`` ends with ``solver``. A solver that prepares its work is named before it."""
    milder, back = statement.conditioned()
    for found in _candidates(milder, solver, settings, ran):
        if milder is not statement:
            walk = replace(found.walk, share=found.walk.share * back.share)
            found = replace(found, values=back.origin + back.unit * found.values, walk=walk)
        yield found


def _candidates(statement, solver, settings, ran):
    if solver == "flow":
        from advtv_cvx.solvers import flow

        yield from flow.candidates(statement, settings)
        return
    finite = None if settings.lazy else as_finite(statement.space)
    relaxation = Relaxation(replace(statement, space=finite) if finite else statement, settings.tol)
    relaxation.add_all(None if settings.lazy else math.inf)
    if settings.start is not None and settings.lazy:
        relaxation.add_moves(settings.start)
    if solver == "primal_dual":
        steps = _first_order_rounds(relaxation, settings.solving, ITERATIONS)
    else:
        steps = _conic_rounds(relaxation, solver, settings, [] if ran is None else ran)
    for candidate in lazy.candidates(relaxation, steps):
        if finite is not None and finite is not statement.space:
            assert candidate.values is not None and candidate.walk is not None
            on_samples = classifier_on_nodes(candidate.values, finite)
            walk = candidate.walk.on_original()
            candidate = replace(
                candidate, values=on_samples.values, scores=on_samples.scores, walk=walk
            )
        yield candidate


def _first_order_rounds(
    relaxation: Relaxation, stopwatch: Stopwatch, iterations: int
) -> Iterator[lazy.Round]:
    from advtv_cvx.solvers.first_order.engine import FirstOrderEngine

    engine = FirstOrderEngine(stopwatch, iterations)
    return lazy.rounds(relaxation, engine, looseness=0.1, patience=3)


def _conic_rounds(
    relaxation: Relaxation, solver: str, settings: Settings, ran: list[str]
) -> Iterator[lazy.Round]:
    from advtv_cvx.solvers.conic import ConicEngine

    looseness = lazy.LOOSENESS if settings.lazy and not relaxation.is_complete else 0.0
    if looseness and len(relaxation.space.sources) >= lazy.SEEDED_FROM:
        ran.insert(-1, "primal_dual")
        _seed(relaxation)
        looseness = 0.0
    engine = ConicEngine(solver, settings)
    yield from lazy.rounds(relaxation, engine, looseness=looseness, patience=lazy.PATIENCE)


def _seed(relaxation: Relaxation) -> None:
    """Find the rows by cheap first-order rounds. The conic solver gets those, and no point."""
    with time_budget(time_left() / 2):
        for found in islice(
            _first_order_rounds(relaxation, Stopwatch(), SEED_ITERATIONS), lazy.SEED_ROUNDS
        ):
            if found.loss <= found.allowed:
                break
    relaxation.keep_used_rows()
