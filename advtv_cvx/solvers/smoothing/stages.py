"""Ever sharper smoothed problems, and the best bounds that they suggest."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import time_left
from advtv_cvx.certificates.repair import to_simplex
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.solvers.effort import Effort
from advtv_cvx.solvers.smoothing.balls import Balls
from advtv_cvx.solvers.smoothing.plateaus import levelled
from advtv_cvx.solvers.smoothing.smoothed import SHARPEST, Smoothed

BLUNTEST = 8
STEPS_A_CHECK = 16
CHECKS_A_CLASSIFIER = 10  # since its risk takes as long as several steps
CHECKS_A_LEVELLING = 80
SETTLED = 0.02  # of the gap: what a stage's being unfinished may add to it
LEVELLED_FROM = 512  # sharpness; blunter stages still blur the outlines of plateaus
LEVELLED_ACCURACY = 0.1  # of the gap that is wanted


class Pace(NamedTuple):
    """Of one stage."""

    most_checks: int
    friction: float


USUAL = Pace(most_checks=60, friction=0.35)
# Once plateaus are level, only mass that has far to go is missing. That is slow to settle, but
# still several times as quick as the next solver.
AFTER_LEVELLING = Pace(most_checks=400, friction=0.1)


class Stages:
    """``values`` is the best classifier so far, nodes x classes, and its risk is ``upper``.

    In the best attack so far no class brings a node more than its ``room``. No classifier gets more
    than the sum of that right, which gives ``lower``.
    """

    def __init__(self, space: Space, balls: Balls, effort: Effort) -> None:
        self.space, self.effort = space, effort
        masses = np.ascontiguousarray(space.masses)
        self._smoothed, self._sharpness = Smoothed(balls, masses), BLUNTEST
        self._last_f: Floats | None = None  # of the stage before
        self._next_f = self._smoothed.f
        self._is_level = False  # whether levelling has found a better classifier
        # To begin with, nobody moves, and the classifier always names the heaviest class.
        self.room, self.lower = masses.max(axis=0), 1 - float(masses.max(axis=0).sum())
        self.values: Floats = np.zeros((space.n_nodes, space.n_classes))
        self.values[:, masses.sum(axis=1).argmax()] = 1
        self.upper = 1 - float(masses.sum(axis=1).max())

    @property
    def gap(self) -> float:
        return self.upper - self.lower

    def is_over(self, wanted_gap: float) -> bool:
        return self.gap <= wanted_gap or self._sharpness > SHARPEST or time_left() <= 0

    def run_next(self, wanted_gap: float) -> None:
        """The error of f halves from stage to stage, so the next starts halfway to the limit."""
        self.effort.count_round()
        self._smoothed.start(self._next_f, self._sharpness)
        for check in range(1, self._pace.most_checks + 1):
            unsettled = self._advance()
            if unsettled <= SETTLED * self.gap or self.is_over(wanted_gap):
                break
            if check % CHECKS_A_LEVELLING == 0:
                self._try_levelling(wanted_gap)
            elif check % CHECKS_A_CLASSIFIER == 0:
                self._try_classifier(to_simplex(self._limit().T))
        self._try_classifier(to_simplex(self._limit().T))
        self._try_levelling(wanted_gap)
        limit = self.values.T if self._is_level else self._limit()
        self._last_f = self._smoothed.f
        self._next_f = (self._last_f + limit) / 2
        self._sharpness *= 2

    @property
    def _pace(self) -> Pace:
        return AFTER_LEVELLING if self._is_level else USUAL

    def _advance(self) -> float:
        """Take some steps, and return what f then loses by not siding with the largest arrival."""
        self._smoothed.advance(STEPS_A_CHECK, self._pace.friction)
        self.effort.count_iterations(STEPS_A_CHECK)
        arrivals = self._smoothed.arrivals
        room = arrivals.max(axis=0)
        if (lower := 1 - float(room.sum())) > self.lower:
            self.room, self.lower = room, lower
        return float(room.sum() - np.sum(self._smoothed.f * arrivals))

    def _limit(self) -> Floats:
        """The f that this stage and the last foretell for an infinite sharpness."""
        f = self._smoothed.f
        return f if self._last_f is None else 2 * f - self._last_f

    def _try_levelling(self, wanted_gap: float) -> None:
        if self._sharpness >= LEVELLED_FROM and not self.is_over(wanted_gap):
            outlines = to_simplex(self._limit().T)
            values = levelled(self.space, outlines, LEVELLED_ACCURACY * wanted_gap)
            if values is not None and self._try_classifier(values):
                self._is_level = True

    def _try_classifier(self, values: Floats) -> bool:
        """Keep it if it is the best so far, and say whether it is."""
        risk = 1 - float(np.sum(self.space.sources.mass * self.space.response(values)))
        is_best = risk < self.upper
        if is_best:
            self.values, self.upper = values, risk
        return is_best
