"""The best of each side that the checker has seen."""

import math
import time

from advtv_cvx._progress_bar import Status
from advtv_cvx.certificates import checks
from advtv_cvx.certificates.candidate import Candidate, Claim
from advtv_cvx.certificates.certificate import Certificate, allowed_gap
from advtv_cvx.certificates.judge import LowerBound, UpperBound
from advtv_cvx.formulations.statuses import bracket_status
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.results.assembly import assemble
from advtv_cvx.results.history import Checkpoint
from advtv_cvx.results.solution import Provenance, Solution, StopReason, Timings
from advtv_cvx.solvers.effort import Stopwatch
from advtv_cvx.solvers.lazy.caps import LAST_PENALTY
from advtv_cvx.solvers.mixtures import Mixtures
from advtv_cvx.solvers.settings import Settings

BLAMED = 1e-3  # of the largest multiplier: a cap with more has a part in the infeasibility


class InfeasibleError(ValueError):
    """No classifier meets the caps."""


class BoundsSoFar:
    """The best classifier and the best attack. They need not come from the same round.

    Unless they must be ``hard``, classifiers that break a cap are mixed into one that does not.
    """

    def __init__(self, statement: Statement, settings: Settings, *, hard: bool = False) -> None:
        self.statement, self.settings = statement, settings
        self._mixtures = Mixtures(statement) if statement.caps and not hard else None
        self.upper: UpperBound | None = None
        self.lower: LowerBound | None = None
        self.solvers: list[str] = []
        self.claim: Claim | None = None
        self._certificate: Certificate | None = None  # of these two bounds
        self._has_idle = False
        self._history: list[Checkpoint] = []
        self._start, self._checking = time.perf_counter(), Stopwatch()

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self._start

    @property
    def is_close(self) -> bool:
        if self.upper is None or self.lower is None:
            return False
        limit = allowed_gap(self.settings.tol, self.lower.value, self.statement.unit)
        return self.upper.value - self.lower.value <= limit

    def status(self) -> Status | None:
        """For the progress line. It checks nothing, so any thread may ask at any time."""
        lower, upper = self.lower, self.upper
        if lower is None or upper is None:
            return None
        return bracket_status(lower.value, upper.value, self.settings.tol)

    def enter(self, candidate: Candidate) -> None:
        """Check a round's answer, and note the bracket in the history."""
        self._judge(candidate)
        self._history.append(self._checkpoint())

    def _checkpoint(self) -> Checkpoint:
        lower = self.lower.value if self.lower else -math.inf
        upper = self.upper.value if self.upper else math.inf
        return self.settings.effort.checkpoint(self.seconds, lower, upper)

    def _judge(self, candidate: Candidate) -> None:
        self.claim, self._certificate = candidate.claim or self.claim, None
        with self._checking.running():
            if candidate.walk is not None:
                lower = checks.judge_walk(self.statement, candidate, as_given=False)
                if self.lower is None or lower.value >= self.lower.value:
                    self.lower = lower
                self._require_feasible(lower)
            if candidate.has_classifier:
                upper = self._enter_classifier(candidate)
                if self._mixtures and math.isinf(upper.value) and upper.classifier:
                    self._mixtures.add(upper.classifier)
                    self._enter_mixture(self._mixtures)

    def _enter_classifier(self, candidate: Candidate) -> UpperBound:
        upper = checks.judge_classifier(self.statement, candidate, as_given=False)
        if self.upper is None or upper.value <= self.upper.value:
            self.upper = upper
            if self._mixtures and math.isfinite(upper.value) and upper.classifier:
                self._mixtures.add(upper.classifier)
        return upper

    def _enter_mixture(self, mixtures: Mixtures) -> None:
        assert self.upper is not None
        mixture = mixtures.best(LAST_PENALTY)
        if mixture and mixture.meets_caps and mixture.value < self.upper.value:
            self._enter_classifier(mixtures.candidate(mixture))

    def enter_idle(self) -> None:
        """What needs no search: nobody moves, and the answer ignores the attacker."""
        # A bound of 0 may hide a walk that is worse than none.
        if not self._has_idle or self.lower is None or self.lower.value == 0:
            space = self.statement.space
            self._judge(Candidate(walk=Attack.to_nodes(space, space.sources.home)))
        if not self._has_idle:
            for answer in checks.judge_of(self.statement).idle_answers():
                self._judge(answer)
        self._has_idle = True

    def solution(self, otherwise: StopReason = StopReason.UNFINISHED) -> Solution:
        """``otherwise`` is the reason for stopping if the bounds are not certified."""
        if not self.is_close or self.lower is None or self.lower.value == 0:
            self.enter_idle()
        assert self.upper is not None and self.lower is not None
        tol, solving = self.settings.tol, self.settings.effort.seconds
        if self._certificate is None:
            with self._checking.running():
                self._certificate = checks.issue_certificate(
                    self.statement, self.upper, self.lower, tol
                )
        checking = self._checking.seconds
        provenance = Provenance(
            tol=tol,
            solver="+".join(self.solvers),
            claim=self.claim,
            timings=Timings(self.seconds - solving - checking, solving, checking),
            stop_reason=StopReason.CERTIFIED if self._certificate else otherwise,
            history=(*self._history[:-1], self._checkpoint()),
        )
        return assemble(self.statement, self._certificate, self.upper, self.lower, provenance)

    def _require_feasible(self, lower: LowerBound) -> None:
        if lower.value > self.statement.ceiling:
            prices = zip(self.statement.caps, lower.multipliers, strict=True)
            caps = [repr(cap) for cap, price in prices if price > BLAMED * lower.multipliers.max()]
            raise InfeasibleError(
                f"The caps cannot be met: an attack proves {' with '.join(caps)} infeasible for "
                "every classifier. Raise a limit, or weaken the adversary."
            )
