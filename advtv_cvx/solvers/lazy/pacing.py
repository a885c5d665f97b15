"""When to check a round that cannot be the last, for the sake of the bracket so far."""

import time
from collections.abc import Iterator
from contextlib import contextmanager

CHECK_SHARE = 1 / 20  # of the time, at most


class Pacing:
    """A check is due ``every`` so many seconds, if that is cheap. With 0, it is always due."""

    def __init__(self, every: float) -> None:
        self._every, self._checked_at, self._check_seconds = every, time.perf_counter(), 0.0

    def is_due(self, guess: float = 0.0) -> bool:
        """``guess`` is the seconds that a check would take, if that may be more than the last."""
        wait = max(self._every, max(self._check_seconds, guess) / CHECK_SHARE)
        return not self._every or time.perf_counter() - self._checked_at >= wait

    @contextmanager
    def checking(self) -> Iterator[None]:
        start = time.perf_counter()
        yield
        self._checked_at = time.perf_counter()
        self._check_seconds = self._checked_at - start
