"""Which solver runs, and how it is started."""

import math
from collections.abc import Iterator
from dataclasses import replace

from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.pairs import classifier_on_nodes, without_witness_nodes
from advtv_cvx.model.discretization import WitnessSpace, as_finite
from advtv_cvx.model.statements import Statement
from advtv_cvx.solvers.settings import Settings

OWN_SOLVERS = ("flow", "primal_dual")
KNOB = dict(loose=0.01, patience=2, fo_loose=0.1, fo_patience=3)


def plan(statement: Statement, solver: str, settings: Settings) -> list[str]:
    """The solvers to try in turn, until one is certified."""
    if not isinstance(solver, str):
        raise TypeError(f"solver must be a name such as 'CLARABEL', not {solver!r}.")
    if solver.lower() == "auto":
        return ["CLARABEL", "primal_dual"]
    if solver.lower() in OWN_SOLVERS:
        return [solver.lower()]
    from advtv_cvx.solvers.backends import cvxpy_solver

    return [cvxpy_solver(solver)]


def candidates(statement: Statement, solver: str, settings: Settings) -> Iterator[Candidate]:
    from advtv_cvx.solvers import lazy
    from advtv_cvx.solvers.relaxation import FEW_ARCS, Relaxation

    space = statement.space if settings.lazy else as_finite(statement.space)
    relaxation = Relaxation(replace(statement, space=space), settings.tol)
    relaxation.add_all(FEW_ARCS if settings.lazy else math.inf)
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
