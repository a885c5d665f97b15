"""Which solver runs, and how it is started."""

import math
from collections.abc import Iterator
from dataclasses import replace

from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.pairs import classifier_on_nodes, without_witness_nodes
from advtv_cvx.model.discretization import WitnessSpace, as_finite
from advtv_cvx.model.statements import Proximal, Statement
from advtv_cvx.solvers.settings import Settings

OWN_SOLVERS = ("flow", "primal_dual")
KNOB = dict(loose=0.01, patience=2, fo_loose=0.1, fo_patience=3)


def suits_flow(statement: Statement) -> bool:
    space = statement.space
    is_plain = statement.signal.ndim == 1 if isinstance(statement, Proximal) else not statement.caps
    return is_plain and space.n_classes == 2 and not space.has_costs


def plan(statement: Statement, solver: str, settings: Settings) -> list[str]:
    """The solvers to try in turn, until one is certified."""
    if not isinstance(solver, str):
        raise TypeError(f"solver must be a name such as 'CLARABEL', not {solver!r}.")
    if solver.lower() == "auto":
        if len(statement.space.sources) < 1000:
            return ["CLARABEL", "primal_dual"]
        return ["flow"] if suits_flow(statement) else ["primal_dual", "CLARABEL"]
    if solver.lower() == "flow" and not suits_flow(statement):
        raise ValueError(
            "'flow' takes two classes, a Ball and no constraints, and for Denoising a signal with "
            "one value a node. 'primal_dual', CLARABEL and SCS take this problem."
        )
    if solver.lower() in OWN_SOLVERS:
        return [solver.lower()]
    from advtv_cvx.solvers.backends import cvxpy_solver

    return [cvxpy_solver(solver)]


def candidates(statement: Statement, solver: str, settings: Settings) -> Iterator[Candidate]:
    if solver == "flow":
        from advtv_cvx.solvers import flow

        yield from flow.candidates(statement, settings)
        return
    from advtv_cvx.solvers import lazy
    from advtv_cvx.solvers.relaxation import Relaxation

    space = statement.space if settings.lazy else as_finite(statement.space)
    relaxation = Relaxation(replace(statement, space=space), settings.tol)
    relaxation.add_all(None if settings.lazy else math.inf)
    if settings.start is not None and settings.lazy:
        relaxation.add_moves(settings.start)
    if solver == "primal_dual":
        from advtv_cvx.solvers.primal_dual import FirstOrderEngine

        steps = lazy.rounds(
            relaxation,
            FirstOrderEngine(settings.solving),
            looseness=KNOB["fo_loose"],
            patience=KNOB["fo_patience"],
        )
    else:
        from advtv_cvx.solvers.conic import ConicEngine

        steps = lazy.rounds(
            relaxation,
            ConicEngine(solver, settings),
            looseness=KNOB["loose"] * settings.lazy,
            patience=KNOB["patience"],
        )
    for candidate in lazy.candidates(relaxation, steps):
        if space is not statement.space:
            assert isinstance(space, WitnessSpace)
            on_samples = classifier_on_nodes(candidate.values, space)
            walk = without_witness_nodes(candidate.walk)
            candidate = replace(
                candidate, values=on_samples.values, scores=on_samples.scores, walk=walk
            )
        yield candidate
