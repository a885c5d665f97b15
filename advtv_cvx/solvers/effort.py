"""What a solve takes: its seconds, and the solver's own work."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from advtv_cvx.results.history import Checkpoint


@dataclass
class Stopwatch:
    seconds: float = 0.0

    @contextmanager
    def running(self) -> Iterator[None]:
        start = time.perf_counter()
        try:
            yield
        finally:
            self.seconds += time.perf_counter() - start


@dataclass
class Effort(Stopwatch):
    """The time in a solver's own iterations, and the counts of a ``Checkpoint``."""

    rounds: int = 0
    iterations: int | None = None
    rows: int | None = None
    variables: int | None = None

    def count_round(self, shape: tuple[int, int] | None = None) -> None:
        """``shape`` is the rows and the variables of the subproblem."""
        self.rounds += 1
        if shape is not None and shape[0] >= (self.rows or 0):
            self.rows, self.variables = map(int, shape)

    def count_iterations(self, count: int | None) -> None:
        if count is not None:
            self.iterations = (self.iterations or 0) + int(count)

    def checkpoint(self, seconds: float, lower: float, upper: float) -> Checkpoint:
        counts = self.rounds, self.iterations, self.rows, self.variables
        return Checkpoint(seconds, float(lower), float(upper), *counts)
