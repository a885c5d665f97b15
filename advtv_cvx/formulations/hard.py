"""The best hard classifier, or with bounded effort a good one."""

import math
import warnings
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import OutOfTimeError, time_budget, time_left
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.formulations import driver
from advtv_cvx.formulations.bounds_so_far import BoundsSoFar, InfeasibleError
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.statements.training import Training
from advtv_cvx.results.solution import HardSolution, Solution, TrainingSolution
from advtv_cvx.solvers import lazy
from advtv_cvx.solvers.backends import cvxpy_solver
from advtv_cvx.solvers.conic import ConicEngine
from advtv_cvx.solvers.packing import round_greedily
from advtv_cvx.solvers.relaxation import Relaxation
from advtv_cvx.solvers.settings import Settings

ROWS_AT_ONCE = 300_000  # a mixed-integer solve is too dear to repeat for want of rows
# The effort of ``harden``. Counts bound it, so that it is repeatable; the clock is a last resort.
QUICK_PAIRS = 10_000
QUICK_OPTIONS = {"mip_max_nodes": 200}
QUICK_ROUNDS = 12
QUICK_SECONDS = 60.0
NOTE = (
    "The upper bound is this hard classifier's verified risk. The lower bound holds for soft "
    "classifiers too, so the optimality checks fail wherever those do better."
)


def solve_hard(statement: Training, solver: str, settings: Settings) -> HardSolution:
    space = statement.space
    if not statement.loss.is_error_rate:
        raise ValueError(
            "solve_hard needs the 0-1 loss: one hard error has infinite cross-entropy."
        )
    if isinstance(space, SampleSpace) and space.has_costs:
        raise ValueError(
            "Against a transport cost in R^d, the best hard classifier is no mixed-integer linear "
            "problem. Use a Grid (see Grid.from_samples) or a MetricSpace."
        )
    solver = cvxpy_solver("HIGHS" if str(solver).lower() == "auto" else str(solver))
    best, is_finished = BoundsSoFar(statement, settings), False
    with time_budget(settings.time_limit):
        soft = driver.solve(statement, "auto", replace(settings, solver_options={}))
        assert isinstance(soft, TrainingSolution)
        with suppress(OutOfTimeError):
            _enter_roundings(best, soft)
            if not best.is_close and time_left() > 0:
                is_finished = _branch(best, soft, solver, lazy.MAX_ROUNDS)
    hard = best.solution()
    if not hard.certified and not is_finished:
        message = f"{solver} did not finish. The risk is true, but a hard classifier may do better."
        warnings.warn(message, driver.NotCertifiedWarning, stacklevel=3)
    elif math.isinf(hard.upper):
        raise _infeasible(solver)
    return _beside(hard, soft)


def harden(soft: TrainingSolution, time_limit: float) -> HardSolution:
    """A hard classifier within the caps, for samples and balls. Its risk is verified.

    It is the best one if the mixed-integer solver finishes, as it does on small problems.
    """
    if soft.classifier.is_hard and math.isfinite(soft.upper):
        return HardSolution(**vars(soft), soft=soft)
    settings = Settings.checked(soft.tol, solver_options=QUICK_OPTIONS)
    best, is_finished = BoundsSoFar(soft.statement, settings), False
    # However late it is, the roundings must be checked in full, or there would be no classifier.
    _enter_roundings(best, soft)
    assert best.upper is not None
    is_wanted = math.isinf(best.upper.value) or _has_few_pairs(soft.statement)
    if is_wanted and not best.is_close:
        with time_budget(min(time_limit, QUICK_SECONDS)), suppress(OutOfTimeError):
            is_finished = _branch(best, soft, "HIGHS", QUICK_ROUNDS)
    hard = best.solution()
    if math.isfinite(hard.upper):
        return _beside(hard, soft)
    if is_finished:
        raise _infeasible("HIGHS")
    raise ValueError(
        "No hard classifier that meets the caps was found in the effort allowed. Raise a limit, "
        "or search on with AdversarialTraining(...).solve_hard()."
    )


def _has_few_pairs(statement: Training) -> bool:
    assert isinstance(statement.space, SampleSpace)
    conflicts = statement.space.conflicts
    return conflicts.lists_pairs and len(conflicts.pairs.first) <= QUICK_PAIRS


def _infeasible(solver: str) -> InfeasibleError:
    return InfeasibleError(
        f"{solver} found no hard classifier that meets the caps. "
        "For a soft one, use AdversarialTraining(...).solve()."
    )


def _beside(hard: Solution, soft: TrainingSolution) -> HardSolution:
    if not hard.certified:
        certificate = replace(hard.certificate, notes=(*hard.certificate.notes, NOTE))
        hard = replace(hard, certificate=certificate)
    return HardSolution(**vars(hard), soft=soft)


def _enter_roundings(best: BoundsSoFar, soft: TrainingSolution) -> None:
    statement = soft.statement
    best.solvers.append(soft.solver)
    best.enter(Candidate(walk=soft.attack, multipliers=soft.multipliers))
    best.enter(_rounded(statement, soft.classifier.values, soft.potentials))
    if isinstance(statement.space, SampleSpace) and not best.is_close:
        best.enter(round_greedily(statement, soft.classifier))


def _branch(best: BoundsSoFar, soft: TrainingSolution, solver: str, rounds: int) -> bool:
    """Enter the mixed-integer solver's classifiers. True if it calls one the best of all."""
    statement = soft.statement
    best.solvers.append(solver)
    relaxation = Relaxation(statement, best.settings.tol, hard=True)
    relaxation.add_all(ROWS_AT_ONCE)
    relaxation.add_moves(soft.attack)  # its conflicts tighten the bound that pairs give
    engine = ConicEngine(solver, best.settings)
    for found in islice(lazy.rounds(relaxation, engine, looseness=0, patience=0), rounds):
        scores, claim = found.scores, found.answer.claim
        if found.search is not None:
            scores = found.search.safe
        best.enter(replace(_rounded(statement, found.values, scores), claim=claim))
        broken = relaxation.layout.overshoots(found.answer.x)
        is_last = relaxation.caps.penalty >= 1e6 or not (broken > 1e-9).any()
        if found.loss <= found.allowed and is_last:
            return claim is not None and claim.status == "optimal"
    return False


def _rounded(statement: Training, values: Floats | None, safe_scores: Floats) -> Candidate:
    """Two safe scores above one half cannot be in conflict, so keeping just those is safe too."""
    space = statement.space
    hard = None if values is None else np.eye(space.n_classes)[values.argmax(axis=1)]
    return Candidate(hard, (safe_scores > 0.5) * 1.0 if isinstance(space, SampleSpace) else None)
