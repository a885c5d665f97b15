"""How the bracket of a solve narrowed."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np


class Checkpoint(NamedTuple):
    """The best verified bracket ``seconds`` into a solve, and the solver's work until then.

    ``rounds`` counts the subproblems that it was given, and ``iterations`` its steps in all of
    them. ``rows`` and ``variables`` are those of the largest. What a solver does not tell is None.
    """

    seconds: float
    lower: float
    upper: float
    rounds: int | None = None
    iterations: int | None = None
    rows: int | None = None
    variables: int | None = None

    @property
    def gap(self) -> float:
        """``upper - lower``."""
        return self.upper - self.lower


History = tuple[Checkpoint, ...]


def ending_in(history: Sequence[Checkpoint], seconds: float, lower: float, upper: float) -> History:
    """With this bracket as the last, and none before it narrower: a file may claim anything."""
    *earlier, last = history or [Checkpoint(seconds, lower, upper)]
    widened = (
        one._replace(lower=float(np.fmin(one.lower, lower)), upper=float(np.fmax(one.upper, upper)))
        for one in earlier
    )
    return (*widened, last._replace(seconds=seconds, lower=lower, upper=upper))
