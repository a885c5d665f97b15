"""Caps by a search over their multipliers, with a solver that knows no caps.

At fixed multipliers the caps only add to the sources' weights. Each answer to such a problem gives
a lower bound, and a classifier to mix with the others. The multipliers of the best mixture are the
next to try. This is Dantzig and Wolfe's decomposition; a tight cap does not slow it.
"""

import math
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import time_left
from advtv_cvx.certificates import checks
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.certificate import allowed_gap
from advtv_cvx.model.caps import CAP_SLACK
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.lazy.caps import LAST_PENALTY
from advtv_cvx.solvers.mixtures import Mixture, Mixtures

Oracle = Callable[[Floats, float], Candidate]
"""An answer at these multipliers that is within about this much of their optimum."""

MOST_STEPS = 300
MOST_IDLE_STEPS = 6  # on end, in which the gap does not shrink
SHRUNK = 0.999
PENALTY_STEP = 10
INEXACTNESS = 0.2  # of the gap. Below a half, a step cannot leave both bounds where they are.
SHORTFALL = 0.01  # of the gap: what lower multipliers may take off the bound that they promise
SLACK_SHARE = 0.25  # of tol
REPORT_EVERY = 0.5  # seconds


class PriceSearch:
    def __init__(self, statement: Statement, tol: float, guess: Floats | float = 0.0) -> None:
        self.statement, self.tol, self.mixtures = statement, tol, Mixtures(statement)
        # The bound never falls as the price of a cap of 0 rises, but for rounding.
        self._floors = np.where(statement.limits == 0, _binding_prices(statement, tol), 0.0)
        self.prices = np.maximum(self._floors, guess)
        self._penalty = max(statement.ceiling, float(self.prices.max()))
        self._lower, self._attack = -math.inf, Candidate()

    def candidates(self, oracle: Oracle) -> Iterator[Candidate]:
        """Those that may be good enough, the last, and one now and then."""
        gap, n_idle, due = self.statement.ceiling, 0, time.perf_counter() + REPORT_EVERY
        for step in range(1, MOST_STEPS + 1):
            self._take(oracle(self.prices, INEXACTNESS * gap))
            last_gap, last_penalty = gap, self._penalty
            if (mixture := self._best_mixture()) is None:
                yield self._attack
                return
            gap = max(mixture.value - self._lower, 0.0)
            n_idle = 0 if gap < SHRUNK * last_gap or self._penalty > last_penalty else n_idle + 1
            least = self.mixtures.least_multipliers(mixture, SHORTFALL * gap)
            self.prices = np.maximum(self._floors, least)
            is_last = step == MOST_STEPS or n_idle == MOST_IDLE_STEPS or time_left() <= 0
            if is_last or self._may_do(gap, mixture.meets_caps) or time.perf_counter() >= due:
                mixed = self.mixtures.candidate(mixture)
                yield replace(self._attack, values=mixed.values, scores=mixed.scores)
                due = time.perf_counter() + REPORT_EVERY
            if is_last:
                return

    def _best_mixture(self) -> Mixture | None:
        """The penalty rises once the lower bound shows that breaking the caps pays."""
        mixture = self.mixtures.best(self._penalty)
        if mixture is None or mixture.meets_caps or self._penalty >= LAST_PENALTY:
            return mixture
        if mixture.value - self._lower > max(self._penalty * mixture.overshoot, self.tol):
            return mixture
        self._penalty *= PENALTY_STEP
        return self.mixtures.best(self._penalty)

    def _take(self, answer: Candidate) -> None:
        lower = checks.judge_walk(self.statement, answer, as_given=False)
        if lower.value >= self._lower:
            self._lower = lower.value
            self._attack = Candidate(walk=lower.walk, multipliers=lower.multipliers)
        classifier = checks.judge_classifier(self.statement, answer, as_given=False).classifier
        assert classifier is not None
        self.mixtures.add(classifier)

    def _may_do(self, gap: float, meets_caps: bool) -> bool:
        """Whether the bounds may be close enough, or may prove that the caps cannot be met."""
        is_close = meets_caps and gap <= allowed_gap(self.tol, self._lower, self.statement.unit)
        return is_close or self._lower > self.statement.ceiling


def _binding_prices(statement: Statement, tol: float) -> Floats:
    """For caps of 0: the price at which the lightest source outweighs the whole objective.

    That fixes its score. But ``CAP_SLACK`` times the price comes off the lower bound.
    """
    weights = np.add(*statement.cap_weights)
    lightest = weights.min(axis=1, where=weights > 0, initial=1.0)
    affordable = SLACK_SHARE * tol / CAP_SLACK / max(int(np.sum(statement.limits == 0)), 1)
    return statement.ceiling / np.maximum(lightest / 2, statement.ceiling / affordable)
