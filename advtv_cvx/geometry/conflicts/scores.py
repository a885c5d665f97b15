"""Scores, and what a search says about them."""

from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays
from advtv_cvx.geometry.conflicts.found import Found

SCORE_STEPS = 2.0**50
"""Scores are multiples of one over this, so that sums below 8 are exact and ties at 1 decided."""


def round_down(scores: Floats) -> Floats:
    return np.floor(scores * SCORE_STEPS) / SCORE_STEPS


@dataclass(frozen=True, eq=False)
class Search(FrozenArrays):
    """The outcome of a search over all conflicts.

    ``safe`` is the scores, lowered so that they provably violate nothing. That holds even if the
    search is not ``complete``: it then lowered some by more than it had to.
    """

    safe: Floats
    excess: float  # no conflict is violated by more; with a cost, no minimal one
    found: Found  # some of the conflicts that are, and with a leeway some that nearly are
    complete: bool = True
    steps: int = 0  # a measure of the work that it took
