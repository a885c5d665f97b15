"""The lazy loop: solve with some rows, add those that the answer violates, and repeat."""

import time
from collections.abc import Iterator

from advtv_cvx._limits import time_budget, time_left
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.model.sample_space import SampleSpace
from advtv_cvx.solvers.program import Engine
from advtv_cvx.solvers.relaxation import Relaxation, Round

MAX_ROUNDS = 500
FINEST_ACCURACY = 1e-13
SHARE_FOR_SETTLING = 0.12


def rounds(
    relaxation: Relaxation, engine: Engine, *, looseness: float, patience: int
) -> Iterator[Round]:
    """Go on for as long as the caller asks for more, and there is something left to try.

    While many rows are missing, accuracy is wasted: each round asks for ``looseness`` times what
    the violations of the last one cost.
    """
    finest = relaxation.tol / 10
    accuracy, failures = max(finest, looseness * 0.1), 0
    for _ in range(MAX_ROUNDS):
        if time_left() <= 0:
            return
        answer = relaxation.solve(engine, accuracy, patience)
        if answer is None:
            failures += 1
            if failures == 3:
                return
            accuracy = min(accuracy * 100, 1e-2)
            continue
        found = relaxation.examine(answer)
        yield found
        changed = relaxation.learn(found)
        if accuracy <= finest and (not changed or found.loss < found.allowed / 4):
            finest /= 10  # the rows were not what was missing
            if finest < FINEST_ACCURACY:
                return
        wanted = min(looseness * found.loss, accuracy)
        accuracy = max(finest, wanted if changed else min(wanted, accuracy / 100))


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
        yield Candidate(found.values, search=space.conflicts.settle(found.scores))
