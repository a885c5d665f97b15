"""Running solvers on a user's own problem, past its judge."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace

import cvxpy as cp

from advtv_cvx._limits import time_left
from advtv_cvx._progress_bar import Status
from advtv_cvx.atoms import internals
from advtv_cvx.atoms.flattening import FlatProblem
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.formulations.declared.judging import Finding, Judge
from advtv_cvx.formulations.declared.solution import ProblemSolution
from advtv_cvx.formulations.statuses import bracket_status
from advtv_cvx.solvers.declared.choice import attempts
from advtv_cvx.solvers.declared.goal import OwnProblem
from advtv_cvx.solvers.declared.master import ConicAnswer
from advtv_cvx.solvers.lazy.loop import Round
from advtv_cvx.solvers.settings import Settings

MOST_STALLS = 4  # answers on end that lack no rows, and do not halve the gap


class Search:
    """Keeps the best answer that was judged, and the latest that was not."""

    def __init__(self, problem: cp.Problem, flat: FlatProblem, settings: Settings) -> None:
        self.own = OwnProblem(flat.problem, settings)
        self._problem, self._flat, self._judge = problem, flat, Judge(self.own, flat)
        self._best: Finding | None = None
        self._unjudged: tuple[Claim, ConicAnswer | None] | None = None
        self._n_rounds = 0

    def run(self, solver: str) -> Finding:
        for rounds in attempts(self.own, solver):
            for found in self._findings(rounds):
                if found.is_final:
                    return found
                self._enter(found)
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
        solution, master = replace(found.solution, solver="+".join(self.own.ran)), self.own.master
        if solution.status in cp.settings.SOLUTION_PRESENT:
            if found.answer is not None:
                found.answer.unpack()
            internals.store_duals(self._flat.constraints, master.constraints, master.scale)
        internals.store_result(self._problem, solution.status, solution.value, master.stats)
        return solution

    def status(self) -> Status:
        """Only an answer that lacks few rows is judged, so a bracket comes late."""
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
                self._enter(self._judge.of_point(claim))
        if self._best is None or self._best.answer is None:
            return None
        return self.publish(self._best)

    def _enter(self, found: Finding) -> None:
        if self._best is None or found.rank <= self._best.rank:
            self._best = found

    def _findings(self, rounds: Iterator[Round]) -> Iterator[Finding]:
        """One solver's answers that may be good enough, and its last."""
        own, judge = self.own, self._judge
        claim, least_gap, stalls = None, float("inf"), 0  # the claim is of an answer not judged
        for found in rounds:
            self._unjudged, self._n_rounds = (found.claim, own.master.answer), self._n_rounds + 1
            claim = None if found.may_do else found.claim
            if found.may_do:
                finding = judge.of_point(found.claim)
                yield finding
                self._unjudged = None
                stalls = 0 if finding.solution.gap < least_gap / 2 else stalls + 1
                least_gap = min(least_gap, finding.solution.gap)
                if stalls == MOST_STALLS:
                    return
        if own.master.status in cp.settings.INF_OR_UNB:
            yield judge.of_ray()
        elif claim is not None and own.restore_answer(claim):
            yield judge.of_point(claim)
