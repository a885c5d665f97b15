"""How a lazy solve aims at the caps, so that an inexact answer still meets them."""

import numpy as np

from advtv_cvx._arrays import Floats

FIRST_PENALTY, LAST_PENALTY = 1e2, 1e10
SIMPLE_FRACTIONS = 252_000  # a multiple of 1 to 10, and of 1000


class CapTerms:
    """A cap may be broken at a ``penalty``, so that even caps that cannot be met get multipliers.

    While the caps ``have_room``, the aim is a margin inside them.
    """

    def __init__(self, limits: Floats, tol: float, *, have_room: bool) -> None:
        self.limits, self.tol, self.have_room = limits, tol, have_room
        self.multipliers: Floats = np.zeros(len(limits))
        self.penalty, self._stuck, self._may_switch = FIRST_PENALTY, 0, have_room
        self.margins: Floats = self._margins()

    def update(self, overshoots: Floats, *, is_stuck: bool) -> bool:
        """Follow an answer that passed each aim by this much. True if the terms are new.

        ``is_stuck`` says that the answer missed no rows, and still was not good enough.
        """
        # Without multipliers, as in a mixed-integer solve, the overshoot alone must tell.
        is_priced = (self.multipliers > self.penalty / 2).any() or not self.multipliers.any()
        is_broken = is_priced and overshoots.max(initial=0) > 1e-9
        changed = False
        if is_broken and self.margins.any() and overshoots.sum() <= 4 * self.margins.sum():
            # Only the margins break them: they can be met, but only just.
            self.have_room, changed = False, True
        elif is_broken and self.penalty < LAST_PENALTY:
            self.penalty, changed = 100 * self.penalty, True
        elif is_stuck and len(self.limits) and self._may_switch:
            self._stuck += 1
            self.have_room ^= self._stuck % 2 == 0  # lack of room can hide below the accuracy
        self.margins = self._margins()
        return changed

    def snap(self, x: Floats) -> Floats:
        """Take entries that are nearly 0 or 1 to be so. Caps with no room need exact fractions."""
        steps, reach = (1, self.tol / 50) if self.have_room else (SIMPLE_FRACTIONS, 1e-7)
        rounded = np.round(x * steps) / steps
        return np.where(np.abs(x - rounded) < reach, rounded, x)

    def _margins(self) -> Floats:
        price = 1 + self.multipliers[self.limits > 0].sum()
        return np.minimum(self.tol / (4 * price), self.limits / 2) * self.have_room
