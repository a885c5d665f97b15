"""Running solvers past the checker, and keeping the best of each side."""

import time
import warnings
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from advtv_cvx._arrays import sum_by
from advtv_cvx._limits import OutOfTimeError, TooLargeError, time_budget, time_left
from advtv_cvx.certificates.candidate import Candidate, Claim
from advtv_cvx.certificates.certificate import allowed_gap, bracket_text
from advtv_cvx.certificates.checks import (
    Defence,
    Offence,
    issue_certificate,
    judge_classifier,
    judge_walk,
)
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.model.statements import Proximal, Statement, Training
from advtv_cvx.results.assembly import assemble
from advtv_cvx.results.solution import DenoisingSolution, Solution, Timings, TrainingSolution
from advtv_cvx.solvers import choice
from advtv_cvx.solvers.settings import Settings, Stopwatch

LATE = 0.8  # of the time limit: too late to start afresh with another solver

Progress = Callable[[Solution], object]


class NotCertifiedWarning(UserWarning):
    """A solve ended with a true bracket that is wider than ``tol``."""


class InfeasibleError(ValueError):
    """No classifier meets the caps."""


class Contest:
    """The best classifier and the best attack so far. They need not come from the same round."""

    def __init__(self, statement: Statement, settings: Settings) -> None:
        self.statement, self.settings = statement, settings
        self.defence: Defence | None = None
        self.offence: Offence | None = None
        self.solvers: list[str] = []
        self.claim: Claim | None = None
        self._start, self._checking = time.perf_counter(), Stopwatch()

    def enter(self, candidate: Candidate) -> None:
        self.claim = candidate.claim or self.claim
        with self._checking.running():
            if candidate.walk is not None:
                offence = judge_walk(self.statement, candidate, as_given=False)
                if self.offence is None or offence.lower >= self.offence.lower:
                    self.offence = offence
                self._require_feasible(offence)
            if candidate.has_classifier:
                defence = judge_classifier(self.statement, candidate, as_given=False)
                if self.defence is None or defence.upper <= self.defence.upper:
                    self.defence = defence

    @property
    def is_close(self) -> bool:
        if self.defence is None or self.offence is None:
            return False
        lower = self.offence.lower
        return self.defence.upper - lower <= allowed_gap(
            self.settings.tol, lower, self.statement.unit
        )

    def solution(self) -> Solution:
        # A bound of 0 may hide a walk that is worse than none.
        if not self.is_close or self.offence is None or self.offence.lower == 0:
            self.enter(_idle_pair(self.statement))
        assert self.defence is not None and self.offence is not None
        tol, solving = self.settings.tol, self.settings.solving.seconds
        with self._checking.running():
            certificate = issue_certificate(self.statement, self.defence, self.offence, tol)
        rest = time.perf_counter() - self._start - solving - self._checking.seconds
        return assemble(
            *(self.statement, certificate, self.defence, self.offence),
            tol=tol,
            solver="+".join(self.solvers),
            claim=self.claim,
            timings=Timings(rest, solving, self._checking.seconds),
        )

    def _require_feasible(self, offence: Offence) -> None:
        statement = self.statement
        # No classifier's objective exceeds max(1, ratio), so a lower bound above it is a proof.
        is_capped = isinstance(statement, Training) and statement.caps
        if is_capped and offence.lower > max(1.0, statement.ratio):
            assert isinstance(statement, Training)
            prices = zip(statement.caps, offence.multipliers, strict=True)
            caps = [repr(cap) for cap, price in prices if price > 1e-3 * offence.multipliers.max()]
            raise InfeasibleError(
                f"The caps cannot be met: an attack proves {' with '.join(caps)} infeasible for "
                "every classifier. Raise a limit, or weaken the adversary."
            )


def solve(
    statement: Statement, solver: str, settings: Settings, progress: Progress | None = None
) -> Solution:
    solution = solve_quietly(statement, solver, settings, progress)
    warn_unless_certified(solution, settings, stacklevel=3)
    return solution


def solve_quietly(
    statement: Statement, solver: str, settings: Settings, progress: Progress | None = None
) -> Solution:
    contest = Contest(statement, settings)
    names = choice.plan(statement, solver, settings)
    if statement.space.ties.doubt:
        return _solve_both_readings(contest, solver, progress)
    if isinstance(statement, Proximal) and not statement.roughness:
        contest.solvers.append(names[0])
        return contest.solution()
    with time_budget(settings.time_limit), suppress(OutOfTimeError):
        for name in names:
            contest.solvers.append(name)
            if progress is not None:
                progress(contest.solution())
            for candidate in choice.candidates(statement, name, settings, contest.solvers):
                contest.enter(candidate)
                if contest.is_close and (solution := contest.solution()).certified:
                    return solution
                if progress is not None:
                    progress(contest.solution())
            if settings.time_limit - time_left() >= LATE * settings.time_limit:
                break
    return contest.solution()


def _solve_both_readings(contest: Contest, solver: str, progress: Progress | None) -> Solution:
    """Where ties are in doubt: the attack within the narrowest balls, against the widest."""
    statement, settings = contest.statement, contest.settings
    narrow, wide = statement.space.readings()

    def solve_reading(space: Any, seconds: float) -> Solution:
        half = replace(settings, tol=settings.tol / 2, time_limit=max(seconds, 0.0), start=None)
        solution = solve_quietly(replace(statement, space=space), solver, half)
        contest.solvers[:] = dict.fromkeys([*contest.solvers, *solution.solver.split("+")])
        return solution

    def enter(candidate: Candidate) -> None:
        contest.enter(candidate)
        if progress is not None:
            progress(contest.solution())

    with time_budget(settings.time_limit):
        enter(Candidate())
        attacker = solve_reading(narrow, time_left() / 2)
        walk = replace(attacker.attack, space=statement.space)
        enter(Candidate(walk=walk, multipliers=getattr(attacker, "multipliers", None)))
        # What goes wrong against the widest balls leaves the lower bound standing.
        with suppress(InfeasibleError, TooLargeError, OutOfTimeError):
            enter(_classifier_of(solve_reading(wide, LATE * time_left())))
    return contest.solution()


def _classifier_of(solution: Solution) -> Candidate:
    if isinstance(solution, DenoisingSolution):
        values = solution.u.reshape(solution.statement.signal.shape)
        return Candidate(values, claim=solution.claim)
    assert isinstance(solution, TrainingSolution)
    scores = solution.potentials if isinstance(solution.statement.space, SampleSpace) else None
    return Candidate(solution.classifier.values, scores, claim=solution.claim)


def warn_unless_certified(solution: Solution, settings: Settings, stacklevel: int) -> None:
    if solution.certified:
        return
    cause, remedy = f"{solution.solver} got no further", "Try another solver, or a larger tol"
    if solution.timings.total >= LATE * settings.time_limit:
        cause, remedy = "Time ran out", "Raise time_limit"
    elif doubt := solution.statement.space.ties.doubt:
        cause = f"The answer turns on ties that the rounding of {doubt} leaves open"
        remedy = "Centre or rescale it before it is rounded, or pass it in a wider dtype"
    warnings.warn(
        f"Not certified. {cause}, with these checks failing: "
        f"{', '.join(solution.certificate.failed)}. It still holds that "
        f"{bracket_text(solution.lower, solution.upper)}. {remedy}.",
        NotCertifiedWarning,
        stacklevel=stacklevel + 1,
    )


def _idle_pair(statement: Statement) -> Candidate:
    """A pair that needs no search: nobody moves, and the classifier ignores its input."""
    space = statement.space
    walk = Attack.to_nodes(space, space.sources.home)
    if isinstance(statement, Proximal):
        return Candidate(statement.signal, walk=walk)
    f = sum_by(space.sources.label, space.sources.mass, space.n_classes)
    if statement.is_zero_one:
        f = np.eye(space.n_classes)[f.argmax()]
    values = np.tile(f, (space.n_nodes, 1))
    if not isinstance(space, SampleSpace):
        return Candidate(values, walk=walk)
    scores = f[space.sources.label] * (1 if statement.is_zero_one else 1 - 1e-12)
    return Candidate(values if statement.uses_homes else None, scores, walk=walk)
