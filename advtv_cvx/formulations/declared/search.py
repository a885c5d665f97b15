"""Running solvers on a user's own problem, past its judge."""

import math
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from typing import Any

import cvxpy as cp

from advtv_cvx._limits import time_left
from advtv_cvx._progress_bar import Status
from advtv_cvx.atoms import internals
from advtv_cvx.atoms.flattening import FlatProblem
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.formulations.declared.judging import Finding, Judge
from advtv_cvx.formulations.declared.solution import ProblemSolution
from advtv_cvx.formulations.statuses import bracket_status
from advtv_cvx.results.history import Checkpoint, ending_in
from advtv_cvx.results.provenance import StopReason, Timings
from advtv_cvx.solvers.declared.choice import attempts
from advtv_cvx.solvers.declared.goal import OwnProblem
from advtv_cvx.solvers.declared.master import ConicAnswer
from advtv_cvx.solvers.effort import Stopwatch
from advtv_cvx.solvers.lazy.loop import Round
from advtv_cvx.solvers.lazy.pacing import Pacing
from advtv_cvx.solvers.settings import Settings

MOST_STALLS = 4  # answers on end that lack no rows, and do not halve the gap


class Search:
    """Keeps the best answer that was judged, and the latest that was not."""

    def __init__(
        self, problem: cp.Problem, flat: FlatProblem, settings: Settings, start: float
    ) -> None:
        """``start`` is when the solve began, by ``time.perf_counter``."""
        self.own = OwnProblem(flat.problem, settings)
        self._problem, self._flat, self._judge = problem, flat, Judge(self.own, flat)
        self._best: Finding | None = None
        self._unjudged: tuple[Claim, ConicAnswer | None] | None = None
        self._n_rounds = 0
        self._settings, self._start, self._checking = settings, start, Stopwatch()
        self._claim: Claim | None = None
        self._history: list[Checkpoint] = []

    def run(self, solver: Any) -> Finding:
        for rounds in attempts(self.own, solver):
            for found in self._findings(rounds):
                self._enter(found)
                if found.is_final:
                    return found
            if time_left() <= 0:
                break
        if self._best is None:
            raise cp.SolverError(
                f"{' and '.join(self.own.ran)} gave no point. Raise any time_limit, try another "
                "solver, or rescale."
            )
        return self._best

    def publish(self, found: Finding) -> ProblemSolution:
        """Leave the values, the duals and the status on the user's problem."""
        solution, master = self._with_provenance(found.solution), self.own.master
        if solution.status in cp.settings.SOLUTION_PRESENT:
            if found.answer is not None:
                found.answer.unpack()
            internals.store_duals(self._flat.constraints, master.constraints, master.scale)
        internals.store_result(self._problem, solution.status, solution.value, master.stats)
        return solution

    def _with_provenance(self, solution: ProblemSolution) -> ProblemSolution:
        last = self._checkpoint(solution)
        solving, checking = self._settings.effort.seconds, self._checking.seconds
        is_late = last.seconds >= self._settings.time_limit
        otherwise = StopReason.TIME_LIMIT if is_late else StopReason.STALLED
        timings = Timings(last.seconds - solving - checking, solving, checking)
        return replace(
            solution,
            solver="+".join(self.own.ran),
            claim=self._claim,
            timings=timings,
            stop_reason=StopReason.CERTIFIED if solution.certified else otherwise,
            history=ending_in([*self._history[:-1], last], timings.total, last.lower, last.upper),
        )

    def _checkpoint(self, solution: ProblemSolution) -> Checkpoint:
        seconds = time.perf_counter() - self._start
        return self._settings.effort.checkpoint(seconds, solution.lower, solution.upper)

    def status(self) -> Status:
        if (best := self._best) is None:
            return Status(f"round {self._n_rounds + 1}")
        return bracket_status(best.solution.lower, best.solution.upper, self.own.tol)

    def best_so_far(self) -> ProblemSolution | None:
        """After Ctrl-C. Only a conic answer is a whole that a round cut short cannot spoil."""
        claim, answer = self._unjudged or (None, None)
        if claim is not None and answer is not None:
            self.own.master.answer = answer
            with suppress(ValueError, IndexError):  # the atoms' rows may be half rewritten
                self.own.restore_answer(claim)
                self._enter(self._judged(claim))
        if self._best is None or self._best.answer is None:
            return None
        return self.publish(self._best)

    def _enter(self, found: Finding) -> None:
        if self._best is None or found.is_final or found.rank <= self._best.rank:
            self._best = found
        self._history.append(self._checkpoint(self._best.solution))

    def _judged(self, claim: Claim) -> Finding:
        self._claim = claim
        with self._checking.running():
            return self._judge.of_point(claim)

    def _findings(self, rounds: Iterator[Round]) -> Iterator[Finding]:
        """One solver's answers that may be good enough, others now and then, and its last."""
        own, pacing = self.own, Pacing(self._settings.check_every)
        claim, least_gap, stalls = None, math.inf, 0  # the claim is of an answer not judged
        for found in rounds:
            self._unjudged, self._n_rounds = (found.claim, own.master.answer), self._n_rounds + 1
            claim = found.claim
            if not found.may_do and (own.master.is_integer or not pacing.is_due()):
                continue
            with pacing.checking():
                finding = self._judged(claim)
            if not found.may_do and not math.isfinite(finding.solution.gap):
                # Such a point must not outrank a later verdict that there is no feasible one.
                self._history.append(self._checkpoint((self._best or finding).solution))
                continue
            yield finding
            claim = self._unjudged = None
            if found.may_do:
                stalls = 0 if finding.solution.gap < least_gap / 2 else stalls + 1
                least_gap = min(least_gap, finding.solution.gap)
                if stalls == MOST_STALLS:
                    return
        if own.master.status in cp.settings.INF_OR_UNB:
            with self._checking.running():
                finding = self._judge.of_ray()
            yield finding
        elif claim is not None and own.restore_answer(claim):
            yield self._judged(claim)
