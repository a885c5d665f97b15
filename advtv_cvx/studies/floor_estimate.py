"""A quick estimate of the floor at any radius, from one list of close pairs.

It only picks the radii to solve at. No bound rests on it.
"""

import math
from functools import cache
from typing import Self

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled
from advtv_cvx._limits import check_time
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.model.spaces.samples import SampleSpace
from advtv_cvx.solvers.choice import COMPILED_FROM

FINEST = 1.001  # radii closer than this are not told apart
SLOPE_SPAN = 1.1  # of the radii, at the end of the list, from which it is continued
LEAST_SHARE = 1e-3  # of the list's radius: far below it, the estimate is not asked
LEAST_SLOPE, FARTHEST = 1.0, 2.0  # of the continuation, on logarithmic axes


class FloorEstimate:
    """The mass that a greedy attack loses in pairs: a little less than the floor."""

    def __init__(self, widest: SampleSpace) -> None:
        self._widest, self.at = widest, cache(self._at)

    @classmethod
    def of(cls, space: Space) -> Self | None:
        """None where there is no list, or a solve takes less time than loading the kernel."""
        if not isinstance(space, SampleSpace) or len(space.sources) < COMPILED_FROM:
            return None
        has_list = space.adversary.norm != "hamming" and space.conflicts.lists_pairs
        return cls(space) if has_list else None

    def _at(self, eps: float) -> float:
        check_time()
        space = self._widest
        rivals = space.conflicts.rivals
        assert rivals.costs is not None
        apart = 2 * (math.sin(eps) if space.adversary.norm == "angle" else eps * space.chart.scale)
        return _paired_mass(rivals.starts, rivals.columns, rivals.costs, apart, space.sources.mass)

    def radius_at(self, floor: float) -> float | None:
        """Where it passes ``floor``, which may be beyond the list. None if it starts above that.

        Every call bisects from the same ends, and so finds most of its steps in the cache.
        """
        high, step = self._widest.eps, SLOPE_SPAN
        if self.at(high) <= floor:
            return self._continued(floor)
        while self.at(low := high / step) > floor:
            if low < LEAST_SHARE * self._widest.eps:
                return None
            high, step = low, step**2
        while low and high > FINEST * low:
            middle = math.sqrt(low) * math.sqrt(high)
            low, high = (low, middle) if self.at(middle) > floor else (middle, high)
        return high

    def _continued(self, floor: float) -> float:
        end = self._widest.eps
        last, earlier = self.at(end), self.at(end / SLOPE_SPAN)
        if not earlier or not last:
            return SLOPE_SPAN * end
        slope = max(math.log(last / earlier, SLOPE_SPAN), LEAST_SLOPE)
        return end * min(math.pow(floor / last, 1 / slope), FARTHEST)


@compiled()
def _paired_mass(
    starts: Ints, rivals: Ints, distances: Floats, apart: float, mass: Floats
) -> float:
    """Those with the fewest rivals choose first, and take the rival who has the fewest."""
    n_rivals = np.zeros(len(mass), dtype=np.int64)
    for source in range(len(mass)):
        for at in range(starts[source], starts[source + 1]):
            if distances[at] <= apart:
                n_rivals[source] += 1
    left, paired = mass.copy(), 0.0
    for source in np.argsort(n_rivals, kind="mergesort"):
        while n_rivals[source] > 0 and left[source] > 0:
            best = -1
            for at in range(starts[source], starts[source + 1]):
                rival = rivals[at]
                is_free = distances[at] <= apart and left[rival] > 0
                if is_free and (best < 0 or n_rivals[rival] < n_rivals[best]):
                    best = rival
            if best < 0:
                break
            moved = min(left[source], left[best])
            left[source] -= moved
            left[best] -= moved
            paired += moved
    return paired
