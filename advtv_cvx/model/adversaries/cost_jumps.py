"""The tie rule for a cost that is a function of distance, and jumps."""

from collections.abc import Callable
from contextlib import suppress
from fractions import Fraction

import numpy as np

from advtv_cvx._arrays import Array, Bools, Floats
from advtv_cvx.geometry.rounding import FLOAT32, FLOAT64, last_place

LEAST_JUMP = 1e-5  # of a cost, where an error is worth 1
SIMPLE_DENOMINATOR = 10**5

Cost = Callable[[Array], Floats]


def meant_distances(cost: Cost, distances: Floats, slack: Floats) -> Floats:
    """Move each distance that is within its ``slack`` of a jump of ``cost`` onto that jump."""
    window = slack + FLOAT32 * distances  # the jump itself may be a float32
    low, high = distances - window, distances + window
    near = np.flatnonzero(_differ(cost(low), cost(high)))
    meant = distances.copy()
    if not len(near):
        return meant
    before, after = _bisect(cost, low[near], high[near])
    for jump in np.flatnonzero(_differ(cost(before), cost(after))):
        at = near[jump]
        threshold = _threshold(cost, float(before[jump]), float(after[jump]), distances[at])
        if abs(threshold - distances[at]) <= slack[at] + last_place(threshold, FLOAT64):
            meant[at] = threshold
    return meant


def _differ(first: Floats, second: Floats) -> Bools:
    return ~np.isclose(first, second, rtol=LEAST_JUMP, atol=LEAST_JUMP)


def _bisect(cost: Cost, low: Floats, high: Floats) -> tuple[Floats, Floats]:
    """Neighbouring floats, with the jump between them."""
    while (np.nextafter(low, np.inf) < high).any():
        middle = low + (high - low) / 2
        is_past = _differ(cost(low), cost(middle))
        low, high = np.where(is_past, low, middle), np.where(is_past, middle, high)
    return low, high


def _threshold(cost: Cost, before: float, after: float, distance: float) -> float:
    """The t of ``d <= t`` is ``before``, and that of ``d < t`` is ``after``.

    On floats the two are one function, but exact fractions between the two floats tell them apart.
    """
    step = (Fraction(after) - Fraction(before)) / 4
    between = np.array([Fraction(before) + step, Fraction(after) - step])
    with suppress(TypeError, AttributeError):  # it takes no fractions
        is_past = _differ(cost(between), cost(np.full(2, before)))
        if is_past[0] == is_past[1]:  # else it rounded them to floats
            return before if is_past[0] else after
    for candidate in (before, after):
        is_decimal = float(f"{candidate:.9g}") == candidate
        simple = Fraction(candidate).limit_denominator(SIMPLE_DENOMINATOR)
        if is_decimal or float(simple) == candidate:
            return candidate
    return after if distance == after else before
