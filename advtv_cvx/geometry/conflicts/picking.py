"""Choosing varied violated conflicts from a list. No bound rests on this."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx.geometry.conflicts.found import Found

DISCOUNT = 0.5  # the part of a picked violation that is taken off its members' scores


class Picked(NamedTuple):
    conflicts: Found
    excess: Floats  # for each source, the worst violation in the list of which it is the root


def pick(found: Found, scores: Floats, bars: Floats) -> Picked:
    """Each root's heaviest conflict, if it weighs more than the root's bar.

    The list is in order of roots. Those that come later see scores with the earlier picks
    discounted, or all would pick the same few heavy members.
    """
    chosen, excess = np.full(len(scores), -1), np.zeros(len(scores))
    _pick_each(found, scores.copy(), scores.copy(), bars.copy(), chosen, excess)
    return Picked(found.only(chosen[chosen >= 0]), excess)


@compiled(_nrt=False)
def _pick_each(
    found: Found, scores: Floats, discounted: Floats, bars: Floats, chosen: Ints, excess: Floats
) -> None:
    """Invariant: once a root has a choice, its bar is the weight of that."""
    count = len(found.costs)
    for row in range(count):
        root = found.members[found.starts[row]]
        weight = _weight(found, row, scores)
        if weight > 1:
            excess[root] = max(excess[root], weight - 1)
            weight = _weight(found, row, discounted)
            if weight > bars[root]:
                chosen[root], bars[root] = row, weight
        is_last_of_root = row + 1 == count or found.members[found.starts[row + 1]] != root
        if is_last_of_root and chosen[root] >= 0:
            kept = 1 - DISCOUNT * (bars[root] - 1) / bars[root]
            for place in range(found.starts[chosen[root]], found.starts[chosen[root] + 1]):
                discounted[found.members[place]] *= kept


@inlined
def _weight(found: Found, row: int, scores: Floats) -> float:
    weight = -found.costs[row]
    for place in range(found.starts[row], found.starts[row + 1]):
        weight += scores[found.members[place]]
    return weight
