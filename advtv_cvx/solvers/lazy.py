"""The lazy loop: solve with some rows, add those that the answer violates, and repeat."""

import time
from collections.abc import Iterator

from advtv_cvx._limits import time_budget, time_left
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.solvers.first_order.program import Engine
from advtv_cvx.solvers.relaxation import Relaxation, Round

MAX_ROUNDS = 1000
LOOSENESS = 0.01  # for a conic solver; see Accuracy
SEEDED_FROM = 5000  # sources, from which first-order rounds find the rows for a conic solver
SEED_ROUNDS = 40
PATIENCE = 2  # rounds for which a row may be idle
FINEST_ACCURACY = 1e-13
SHARE_FOR_SETTLING = 0.18


class Accuracy:
    """What to ask of the next solve.

    While many rows are missing, accuracy is wasted: each round asks for ``looseness`` times what
    the violations of the last one cost.
    """

    def __init__(self, tol: float, looseness: float) -> None:
        self.finest, self.looseness = tol / 10, looseness
        self.value = max(self.finest, looseness / 10)
        self._failures = 0

    def update(self, loss: float, allowed: float, *, changed: bool) -> bool:
        """Follow a round that was not good enough. False if there is nothing left to try."""
        if self.value <= self.finest and (not changed or loss < allowed / 4):
            self.finest /= 10  # the rows were not what was missing
        wanted = min(self.looseness * loss, self.value if changed else self.value / 100)
        self.value = max(self.finest, wanted)
        return self.finest >= FINEST_ACCURACY

    def loosen(self) -> bool:
        """Follow a failed solve. False if there is nothing left to try."""
        self._failures += 1
        self.value = min(self.value * 100, 1e-2)
        return self._failures < 3


def rounds(
    relaxation: Relaxation, engine: Engine, *, looseness: float, patience: int
) -> Iterator[Round]:
    """Go on for as long as the caller asks for more, and there is something left to try."""
    accuracy = Accuracy(relaxation.tol, looseness)
    for _ in range(MAX_ROUNDS):
        if time_left() <= 0:
            return
        answer = relaxation.solve(engine, accuracy.value, patience)
        if answer is None:
            if accuracy.loosen():
                continue
            return
        found = relaxation.examine(answer)
        yield found
        if not accuracy.update(found.loss, found.allowed, changed=relaxation.learn(found)):
            return


def candidates(relaxation: Relaxation, steps: Iterator[Round]) -> Iterator[Candidate]:
    """Pass on the rounds that may be good enough, and others while checking them is cheap."""
    space = relaxation.space
    can_settle = isinstance(space, SampleSpace) and space.n_classes > 2
    reserve = SHARE_FOR_SETTLING * min(time_left(), 1e9) if can_settle else 0.0
    due, unchecked, found = time.perf_counter() + 0.5, False, None
    while True:
        with time_budget(time_left() - reserve):
            step = next(steps, None)
        if step is None:
            break
        found, start = step, time.perf_counter()
        unchecked = found.loss > found.allowed and start < due
        if not unchecked:
            yield relaxation.candidate(found)
            due = time.perf_counter() + max(0.5, 20 * (time.perf_counter() - start))
    if found is not None and unchecked:
        yield relaxation.candidate(found)
    if found is not None and isinstance(space, SampleSpace) and can_settle:
        yield Candidate(found.values, space.conflicts.lower_in_turn(found.scores).safe)
