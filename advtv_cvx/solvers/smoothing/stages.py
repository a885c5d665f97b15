"""Ever sharper smoothed problems, and the best bounds that they suggest."""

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
SETTLED = 0.02  # of the gap: what a stage's being unfinished may add to it
LEVELLED_FROM = 512  # sharpness; blunter stages still blur the outlines of plateaus
LEVELLED_ACCURACY = 0.1  # of the gap that is wanted
FRICTION, MOST_CHECKS = 0.35, 60  # in one stage
# Once the classifier is levelled, only mass that has far to go is missing. That is slow to settle,
# but down to FINE_GAP still several times as quick as the next solver. So the stage goes on in
# stints, for as long as each leaves at most a STALLED share of the gap.
LONG_FRICTION, CHECKS_A_STINT, MOST_STINTS = 0.1, 80, 5
STALLED, FINE_GAP = 0.9, 1e-8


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
        self._is_levelled = False  # whether levelling has ever given the best classifier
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
        if self._is_levelled:
            self._run_stints(wanted_gap)
        else:
            self._run(MOST_CHECKS, FRICTION, wanted_gap)
        limit = self.values.T if self._is_levelled else self._limit()
        self._last_f = self._smoothed.f
        self._next_f = (self._last_f + limit) / 2
        self._sharpness *= 2

    def _run_stints(self, wanted_gap: float) -> None:
        for _ in range(MOST_STINTS):
            gap_before = self.gap
            self._run(CHECKS_A_STINT, LONG_FRICTION, max(wanted_gap, FINE_GAP))
            if self.gap > STALLED * gap_before or self.is_over(max(wanted_gap, FINE_GAP)):
                return

    def _run(self, most_checks: int, friction: float, wanted_gap: float) -> None:
        """Until the steps have settled, and then make the most of their f."""
        for check in range(1, most_checks + 1):
            unsettled = self._advance(friction)
            if unsettled <= SETTLED * self.gap or self.is_over(wanted_gap):
                break
            if check % CHECKS_A_CLASSIFIER == 0:
                self._try_classifier(to_simplex(self._limit().T))
        values = to_simplex(self._limit().T)
        self._try_classifier(values)
        if self._sharpness >= LEVELLED_FROM and not self.is_over(wanted_gap):
            accuracy = LEVELLED_ACCURACY * max(wanted_gap, FINE_GAP)
            better = levelled(self.space, values, accuracy, self.effort)
            if better is not None and self._try_classifier(better):
                self._is_levelled = True

    def _advance(self, friction: float) -> float:
        """Take some steps, and return what f then loses by not siding with the largest arrival."""
        self._smoothed.advance(STEPS_A_CHECK, friction)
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

    def _try_classifier(self, values: Floats) -> bool:
        """Keep it if it is the best so far, and say whether it is."""
        risk = 1 - float(np.sum(self.space.sources.mass * self.space.response(values)))
        is_best = risk < self.upper
        if is_best:
            self.values, self.upper = values, risk
        return is_best
