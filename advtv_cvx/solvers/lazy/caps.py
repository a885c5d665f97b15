"""How a lazy solve aims at the caps, so that an inexact answer still meets them."""

import numpy as np

from advtv_cvx._arrays import Floats

FIRST_PENALTY, LAST_PENALTY, PENALTY_STEP = 1e2, 1e10, 100
BROKEN = 1e-9  # an overshoot beyond this is no noise
SIMPLE_FRACTIONS = 252_000  # a multiple of 1 to 10, and of 1000
NEAR_A_FRACTION = 1e-7


class CapTerms:
    """A cap may be broken at a ``penalty``, so that even caps that cannot be met get multipliers.

    While the caps ``have_room``, the ``aims`` lie a margin inside them. A master leaves its
    ``multipliers`` here, and the ``overshoots`` by which it passed each aim.
    """

    def __init__(self, limits: Floats, tol: float, *, have_room: bool) -> None:
        self.limits, self.tol, self.have_room = limits, tol, have_room
        self.multipliers: Floats = np.zeros(len(limits))
        self.overshoots: Floats = np.zeros(len(limits))
        self.penalty, self._stuck_rounds, self._may_switch = FIRST_PENALTY, 0, have_room
        self._margins = self._wanted_margins()

    @property
    def aims(self) -> Floats:
        return self.limits - self._margins

    @property
    def are_broken(self) -> bool:
        return bool(self.overshoots.max(initial=0) > BROKEN)

    def take(self, multipliers: Floats, overshoots: Floats) -> None:
        self.multipliers = np.clip(np.nan_to_num(multipliers), 0, 1e100)
        self.overshoots = np.maximum(np.nan_to_num(overshoots), 0)

    def update(self, *, is_stuck: bool) -> bool:
        """Follow an answer, and say whether the terms are new.

        ``is_stuck`` says that the answer missed no rows, and still was not good enough.
        """
        # Without multipliers, as in a mixed-integer solve, the overshoot alone must tell.
        is_priced = (self.multipliers > self.penalty / 2).any() or not self.multipliers.any()
        is_broken, changed = is_priced and self.are_broken, False
        if is_broken and self._margins.any() and self.overshoots.sum() <= 4 * self._margins.sum():
            # Only the margins break them: they can be met, but only just.
            self.have_room, changed = False, True
        elif is_broken and self.penalty < LAST_PENALTY:
            self.penalty, changed = PENALTY_STEP * self.penalty, True
        elif is_stuck and len(self.limits) and self._may_switch:
            # Lack of room can hide below the accuracy, so try two rounds with it and two without.
            self._stuck_rounds += 1
            if self._stuck_rounds % 2 == 0:
                self.have_room = not self.have_room
        self._margins = self._wanted_margins()
        return changed

    def snap(self, x: Floats) -> Floats:
        """Take entries that are nearly 0 or 1 to be so. Caps with no room need exact fractions."""
        if self.have_room:
            rounded, nearly = np.round(x), self.tol / 50
        else:
            rounded, nearly = np.round(x * SIMPLE_FRACTIONS) / SIMPLE_FRACTIONS, NEAR_A_FRACTION
        return np.where(np.abs(x - rounded) < nearly, rounded, x)

    def _wanted_margins(self) -> Floats:
        """At the caps' prices, the margins cost a quarter of ``tol``."""
        if not self.have_room:
            return np.zeros(len(self.limits))
        price = 1 + self.multipliers[self.limits > 0].sum()
        return np.minimum(self.tol / (4 * price), self.limits / 2)
