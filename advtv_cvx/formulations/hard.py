"""The best hard classifier."""

import math
import warnings
from contextlib import suppress
from dataclasses import replace

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import OutOfTimeError, time_budget, time_left
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.formulations import driver
from advtv_cvx.model.sample_space import SampleSpace
from advtv_cvx.model.statements import Training
from advtv_cvx.results.solution import HardSolution, TrainingSolution
from advtv_cvx.solvers import lazy
from advtv_cvx.solvers.backends import cvxpy_solver
from advtv_cvx.solvers.conic import ConicEngine
from advtv_cvx.solvers.relaxation import Relaxation
from advtv_cvx.solvers.settings import Settings

ROWS_AT_ONCE = 300_000  # a mixed-integer solve is too dear to repeat for want of rows
NOTE = (
    "The upper bound is this hard classifier's verified risk. The lower bound holds for soft "
    "classifiers too, so the optimality checks fail wherever those do better."
)


def solve_hard(statement: Training, solver: str, settings: Settings) -> HardSolution:
    space = statement.space
    if not statement.is_zero_one:
        raise ValueError(
            "solve_hard needs the 0-1 loss: one hard error has infinite cross-entropy."
        )
    if isinstance(space, SampleSpace) and space.has_costs:
        raise ValueError(
            "Against a transport cost in R^d, the best hard classifier is no mixed-integer linear "
            "problem. Use a Grid (see Grid.from_samples) or a MetricSpace."
        )
    solver = cvxpy_solver("HIGHS" if str(solver).lower() == "auto" else str(solver))
    contest, is_finished = driver.Contest(statement, settings), False
    with time_budget(settings.time_limit):
        soft = driver.solve(statement, "auto", replace(settings, solver_options={}))
        assert isinstance(soft, TrainingSolution)
        contest.solvers.append(soft.solver)
        contest.enter(Candidate(walk=soft.attack, multipliers=soft.multipliers))
        with suppress(OutOfTimeError):
            contest.enter(_rounded(statement, soft.classifier.values, soft.potentials))
            if not contest.is_close and time_left() > 0:
                contest.solvers.append(solver)
                is_finished = _branch(contest, statement, soft, solver)
    hard = contest.solution()
    if hard.certified:
        return HardSolution(**vars(hard), soft=soft)
    if hard.claim is None or hard.claim.status != "optimal" or not is_finished:
        message = f"{solver} did not finish. The risk is true, but a hard classifier may do better."
        warnings.warn(message, driver.NotCertifiedWarning, stacklevel=3)
    elif math.isinf(hard.upper):
        raise driver.InfeasibleError(
            f"{solver} found no hard classifier that meets the caps. For a soft one, use solve()."
        )
    certificate = replace(hard.certificate, notes=(*hard.certificate.notes, NOTE))
    return HardSolution(**vars(replace(hard, certificate=certificate)), soft=soft)


def _branch(
    contest: driver.Contest, statement: Training, soft: TrainingSolution, solver: str
) -> bool:
    """Enter the mixed-integer solver's classifiers. True if the last one violates no row."""
    relaxation = Relaxation(statement, contest.settings.tol, hard=True)
    relaxation.add_all(ROWS_AT_ONCE)
    relaxation.add_moves(soft.attack)  # its conflicts tighten the bound that pairs give
    engine = ConicEngine(solver, contest.settings)
    for found in lazy.rounds(relaxation, engine, looseness=0, patience=0):
        scores = found.scores if found.search is None else found.search.safe
        contest.enter(replace(_rounded(statement, found.values, scores), claim=found.answer.claim))
        broken = relaxation.layout.overshoots(found.answer.x)
        is_last = relaxation.caps.penalty >= 1e6 or not (broken > 1e-9).any()
        if found.loss <= found.allowed and is_last:
            return True
    return False


def _rounded(statement: Training, values: Floats | None, safe_scores: Floats) -> Candidate:
    """Two safe scores above one half cannot be in conflict, so keeping just those is safe too."""
    space = statement.space
    hard = None if values is None else np.eye(space.n_classes)[values.argmax(axis=1)]
    return Candidate(hard, (safe_scores > 0.5) * 1.0 if isinstance(space, SampleSpace) else None)
