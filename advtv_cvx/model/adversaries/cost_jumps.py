"""The tie rule for a cost that is a function of distance, and jumps."""

from collections.abc import Callable
from fractions import Fraction

import numpy as np

from advtv_cvx._arrays import Bools, Floats

LEAST_JUMP = 1e-7  # of a cost, where an error is worth 1


def meant_distances(cost: Callable[[Floats], Floats], distances: Floats, slack: Floats) -> Floats:
    """Move each distance that is within its ``slack`` of a jump of ``cost`` onto that jump."""
    low, high = distances - slack, distances + slack
    near = np.flatnonzero(_differ(cost(low), cost(high)))
    meant = distances.copy()
    if len(near):
        before, after = _bisect(cost, low[near], high[near])
        for at in np.flatnonzero(_differ(cost(before), cost(after))):
            meant[near[at]] = _threshold(before[at], after[at], distances[near[at]])
    return meant


def _differ(first: Floats, second: Floats) -> Bools:
    return ~np.isclose(first, second, rtol=LEAST_JUMP, atol=LEAST_JUMP)


def _bisect(cost: Callable[[Floats], Floats], low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Neighbouring floats, with the jump between them."""
    while (np.nextafter(low, np.inf) < high).any():
        middle = low + (high - low) / 2
        is_past = _differ(cost(low), cost(middle))
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    return low, high


def _threshold(before: float, after: float, distance: float) -> float:
    """The t of ``d <= t`` is ``before``, and that of ``d < t`` is ``after``: the simpler one."""
    for candidate in (before, after):
        is_decimal = float(f"{candidate:.9g}") == candidate
        if is_decimal or float(Fraction(candidate).limit_denominator(10**5)) == candidate:
            return candidate
    return after if distance == after else before
