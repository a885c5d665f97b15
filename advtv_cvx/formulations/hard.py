"""The best hard classifier, or with bounded effort a good one."""

import math
import warnings
from contextlib import suppress
from dataclasses import replace
from itertools import islice

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import OutOfTimeError, time_budget, time_left
from advtv_cvx._progress_bar import Status
from advtv_cvx._watch import Watch
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.formulations import driver
from advtv_cvx.formulations.bounds_so_far import BoundsSoFar, InfeasibleError
from advtv_cvx.model.statements.training import Training
from advtv_cvx.results.solution import HardSolution, Solution, StopReason, TrainingSolution
from advtv_cvx.solvers.conic.primal_master import PrimalMaster
from advtv_cvx.solvers.conic.solver import cvxpy_solver
from advtv_cvx.solvers.lazy.loop import MAX_ROUNDS, rounds
from advtv_cvx.solvers.lazy.statement_goal import StatementGoal
from advtv_cvx.solvers.naming import Backend, keyword, name_of
from advtv_cvx.solvers.packing import round_greedily
from advtv_cvx.solvers.settings import Settings

ROWS_AT_ONCE = 300_000  # a mixed-integer solve is too dear to repeat for want of rows
DECISIVE_PENALTY = 1e6  # a hard classifier that still breaks the caps cannot meet them
# The effort of ``harden``. Counts bound it, so that it is repeatable; the clock is a last resort.
QUICK_PAIRS = 10_000
QUICK_OPTIONS = {"mip_max_nodes": 200}
QUICK_ROUNDS = 12
QUICK_SECONDS = 60.0
NOTE = (
    "The upper bound is this hard classifier's verified risk. The lower bound holds for soft "
    "classifiers too, so the optimality checks fail wherever those do better."
)


def solve_hard(
    statement: Training, solver: str, settings: Settings, progress: bool = True
) -> HardSolution:
    space = statement.space
    if not statement.loss.is_error_rate:
        raise ValueError(f"solve_hard needs the 0-1 loss, not the {statement.loss.title}.")
    if space.has_costs and not space.is_finite:
        raise ValueError(
            "Against a transport cost in R^d, the best hard classifier is no mixed-integer linear "
            "problem. Use a Grid (see Grid.from_samples) or a MetricSpace."
        )
    solver = cvxpy_solver("HIGHS" if keyword(solver) == "auto" else solver)
    name = name_of(solver)
    best, is_finished = BoundsSoFar(statement, settings, hard=True), False
    with Watch(progress) as watch, time_budget(settings.time_limit):
        watch.status = lambda: Status("soft")
        soft = driver.solve(statement, "auto", replace(settings, solver_options={}))
        assert isinstance(soft, TrainingSolution)
        watch.status = best.status
        watch.best_so_far = lambda: _beside(best.solution(), soft) if best.upper else soft
        with suppress(OutOfTimeError):
            _enter_roundings(best, soft)
            if not best.is_close and time_left() > 0:
                is_finished = _branch(best, soft, solver, MAX_ROUNDS)
        hard = best.solution(StopReason.STALLED if time_left() > 0 else StopReason.TIME_LIMIT)
    if not hard.certified and not is_finished:
        message = f"{name} did not finish. The risk is true, but a hard classifier may do better."
        warnings.warn(message, driver.NotCertifiedWarning, stacklevel=3)
    elif math.isinf(hard.upper):
        raise _infeasible(name)
    return _beside(hard, soft)


def harden(soft: TrainingSolution, time_limit: float) -> HardSolution:
    """A hard classifier within the caps, for samples and balls. Its risk is verified.

    It is the best one if the mixed-integer solver finishes, as it does on small problems.
    """
    if soft.classifier.is_hard and math.isfinite(soft.upper):
        return HardSolution(**vars(soft), soft=soft)
    settings = Settings.checked(soft.tol, solver_options=QUICK_OPTIONS)
    best, is_finished = BoundsSoFar(soft.statement, settings, hard=True), False
    # However late it is, the roundings must be checked in full, or there would be no classifier.
    _enter_roundings(best, soft)
    assert best.upper is not None
    is_wanted = math.isinf(best.upper.value) or _has_few_pairs(soft.statement)
    if is_wanted and not best.is_close:
        with time_budget(min(time_limit, QUICK_SECONDS)), suppress(OutOfTimeError):
            is_finished = _branch(best, soft, "HIGHS", QUICK_ROUNDS)
    hard = best.solution(StopReason.STALLED)
    if math.isfinite(hard.upper):
        return _beside(hard, soft)
    if is_finished:
        raise _infeasible("HIGHS")
    raise ValueError(
        "No hard classifier that meets the caps was found in the effort allowed. Raise a limit, "
        "or search on with AdversarialTraining(...).solve_hard()."
    )


def _has_few_pairs(statement: Training) -> bool:
    conflicts = statement.space.conflicts
    assert conflicts is not None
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
    if not statement.space.is_finite and not best.is_close:
        best.enter(round_greedily(statement, soft.classifier))


def _branch(best: BoundsSoFar, soft: TrainingSolution, solver: Backend, most_rounds: int) -> bool:
    """Enter the mixed-integer solver's classifiers. True if it calls one the best of all."""
    statement = soft.statement
    best.solvers.append(name_of(solver))
    goal = StatementGoal(statement, best.settings.tol, hard=True)
    goal.relaxation.add_all(ROWS_AT_ONCE)
    goal.relaxation.add_moves(soft.attack)  # its conflicts tighten the bound that pairs give
    master = PrimalMaster(goal, solver, best.settings)
    for found in islice(rounds(master, goal, looseness=0.0), most_rounds):
        scores, values = goal.checked_point
        best.enter(replace(_rounded(statement, values, scores), claim=found.claim))
        is_last = goal.caps.penalty >= DECISIVE_PENALTY or not goal.caps.are_broken
        if found.may_do and is_last:
            return found.claim.status == "optimal"
    return False


def _rounded(statement: Training, values: Floats | None, safe_scores: Floats) -> Candidate:
    """Two safe scores above one half cannot be in conflict, so keeping just those is safe too."""
    space = statement.space
    hard = None if values is None else np.eye(space.n_classes)[values.argmax(axis=1)]
    return Candidate(hard, None if space.is_finite else np.where(safe_scores > 0.5, 1.0, 0.0))
