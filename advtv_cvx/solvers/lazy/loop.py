"""The lazy loop: solve with some rows, add those that the answer violates, and repeat."""

from collections.abc import Iterator
from typing import NamedTuple, Protocol

from advtv_cvx._limits import time_left
from advtv_cvx.certificates.candidate import Claim

MAX_ROUNDS = 1000
MAX_FAILURES = 3
FINEST_ACCURACY, LOOSEST_ACCURACY = 1e-13, 1e-2


class Round(NamedTuple):
    """How far one answer is from good enough."""

    claim: Claim
    loss: float  # about what the missing rows cost
    allowed: float  # the gap that would do

    @property
    def may_do(self) -> bool:
        return self.loss <= self.allowed


class Master(Protocol):
    """A problem with the rows that its relaxations have now, and a method to solve it."""

    @property
    def may_retry(self) -> bool:
        """Whether a solve that gave no point could give one at a looser accuracy."""

    def solve(self, accuracy: float) -> Claim | None:
        """Leave a point and multipliers on each relaxation, or return None."""


class Goal(Protocol):
    """What the answers are for, and so which rows are worth adding."""

    tol: float

    def examine(self, claim: Claim) -> Round:
        """Find out what the latest answer violates."""

    def learn(self, found: Round, finest: float) -> bool:
        """Take that in, and say whether the master has changed. See ``Accuracy.finest``."""


class Accuracy:
    """What to ask of the next solve.

    While many rows are missing, accuracy is wasted: each round asks for ``looseness`` times what
    the violations of the last one cost, but for no more than ``finest``.
    """

    def __init__(self, tol: float, looseness: float) -> None:
        self.tol, self.finest, self.looseness = tol, tol / 10, looseness
        self.value = max(self.finest, looseness / 10)
        self._failures = 0

    def update(self, found: Round, *, changed: bool) -> bool:
        """Follow a round that was not good enough. False if there is nothing left to try."""
        if self.value <= self.finest and (not changed or found.loss < found.allowed / 4):
            self.finest /= 10  # the rows were not what was missing
        relative_loss = self.tol * found.loss / found.allowed  # as tol is relative to the value
        wanted = min(self.looseness * relative_loss, self.value if changed else self.value / 100)
        self.value = max(self.finest, wanted)
        return self.finest >= FINEST_ACCURACY

    def loosen(self) -> bool:
        """Follow a failed solve. False if there is nothing left to try."""
        self._failures += 1
        self.value = min(self.value * 100, LOOSEST_ACCURACY)
        return self._failures < MAX_FAILURES


def rounds(master: Master, goal: Goal, looseness: float) -> Iterator[Round]:
    """Go on for as long as the caller asks for more, and there is something left to try."""
    accuracy = Accuracy(goal.tol, looseness)
    for _ in range(MAX_ROUNDS):
        claim = master.solve(accuracy.value)
        if claim is None:
            goes_on = master.may_retry and accuracy.loosen()
        else:
            found = goal.examine(claim)
            yield found
            if time_left() <= 0:
                return
            goes_on = accuracy.update(found, changed=goal.learn(found, accuracy.finest))
        if not goes_on or time_left() <= 0:
            return
