"""Ever sharper smoothed problems, and the best bounds that they suggest."""

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._limits import time_left
from advtv_cvx.certificates.repair import to_simplex
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.solvers.effort import Effort
from advtv_cvx.solvers.smoothing.balls import Balls
from advtv_cvx.solvers.smoothing.plateaus import levelled
from advtv_cvx.solvers.smoothing.smoothed import SHARPEST, SHARPEST_PLAIN, Smoothed

BLUNTEST = 8
STEPS_A_CHECK = 16
CHECKS_A_CLASSIFIER = 10  # since its risk takes as long as several steps
RECENCY = 4  # the mean of the arrivals is about that of the latest quarter of a stage
SETTLED = 0.02  # of the gap: what a stage's being unfinished may add to it
LEVELLED_FROM = 512  # sharpness; blunter stages still blur the outlines of plateaus
LEVELLED_ACCURACY = 0.1  # of the gap that is wanted
FRICTION, CHECKS_A_STINT = 0.2, 60
# Mass that has far to go is slow to settle, and the more so the sharper the stage. So while that is
# most of the gap, a stage goes on for more stints, with less friction.
MOSTLY_UNSETTLED, MOST_STINTS, LONG_FRICTION = 0.8, 5, 0.05
# More stints and wide amounts beat the next solver down to this gap, unless a stage leaves more
# than a STALLED share of it.
FINE_GAP, STALLED = 1e-8, 0.9


class Stages:
    """``values`` is the best classifier so far, nodes x classes, and its risk is ``upper``.

    In the best attack so far no class brings a node more than its ``room``. No classifier gets more
    than the sum of that right, which gives ``lower``.
    """

    def __init__(self, space: Space, balls: Balls, effort: Effort) -> None:
        self.space, self.effort = space, effort
        masses = space.masses
        self._smoothed, self._sharpness = Smoothed(balls, masses), BLUNTEST
        self._last_f: Floats | None = None  # of the stage before
        self._next_f, self._mean_arrivals = self._smoothed.f, masses
        self._is_levelled = False  # whether levelling has ever given the best classifier
        self._has_stalled = False
        # To begin with, nobody moves, and the classifier always names the heaviest class.
        self.room, self.lower = masses.max(axis=0), 1 - float(masses.max(axis=0).sum())
        self.values: Floats = np.zeros((space.n_nodes, space.n_classes))
        self.values[:, masses.sum(axis=1).argmax()] = 1
        self.upper = 1 - float(masses.sum(axis=1).max())

    @property
    def gap(self) -> float:
        return self.upper - self.lower

    @property
    def widens_next(self) -> bool:
        """Whether the next stage is the first in wide amounts."""
        return self._sharpness == 2 * SHARPEST_PLAIN

    def is_over(self, wanted_gap: float) -> bool:
        if self._has_stalled or (self._sharpness > SHARPEST_PLAIN and self.gap <= FINE_GAP):
            return True
        return self.gap <= wanted_gap or self._sharpness > SHARPEST or time_left() <= 0

    def run_next(self, wanted_gap: float) -> None:
        """The error of f halves from stage to stage, so the next starts halfway to the limit."""
        self.effort.count_round()
        self._smoothed.start(self._next_f, self._sharpness)
        gap_before, fine_gap = self.gap, max(wanted_gap, FINE_GAP)
        for stint in range(MOST_STINTS):
            if stint > 0 or self._is_levelled:
                unsettled = self._run_stint(LONG_FRICTION, fine_gap)
            else:
                unsettled = self._run_stint(FRICTION, wanted_gap)
            if unsettled < MOSTLY_UNSETTLED * self.gap or self.is_over(fine_gap):
                break
        self._has_stalled = self._sharpness > SHARPEST_PLAIN and self.gap > STALLED * gap_before
        limit = self.values.T if self._is_levelled else self._limit()
        self._last_f = self._smoothed.f
        self._next_f = (self._last_f + limit) / 2
        self._sharpness *= 2

    def _run_stint(self, friction: float, wanted_gap: float) -> float:
        """Until the steps have settled, and then make the most of their f. See ``_advance``."""
        for check in range(1, CHECKS_A_STINT + 1):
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
        return unsettled

    @np.errstate(under="ignore")  # most arrivals are as good as 0
    def _advance(self, friction: float) -> float:
        """Take some steps, and return what f then loses by not siding with the largest arrival.

        Momentum makes the arrivals swing. Their mean is an attack too, and often a better one.
        """
        self._smoothed.advance(STEPS_A_CHECK, friction)
        self.effort.count_iterations(STEPS_A_CHECK)
        arrivals, n_checks = self._smoothed.arrivals, self._smoothed.age / STEPS_A_CHECK
        weight = RECENCY / (RECENCY + n_checks - 1)
        self._mean_arrivals = weight * arrivals + (1 - weight) * self._mean_arrivals
        mean_room = self._mean_arrivals.max(axis=0)
        for room in (arrivals.max(axis=0), mean_room):
            if (lower := 1 - float(room.sum())) > self.lower:
                self.room, self.lower = room, lower
        return float(mean_room.sum() - np.sum(self._smoothed.f * self._mean_arrivals))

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
