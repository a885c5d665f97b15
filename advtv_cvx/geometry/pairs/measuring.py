"""The last word on a pair that a sieve has let through: its distance, in float64."""

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled
from advtv_cvx.geometry.norms import ORDER, Norm
from advtv_cvx.geometry.pairs.found import Pairs
from advtv_cvx.geometry.pairs.sketches import read_only

RUN = 64  # entries that a vectorised loop takes at a time


def close_among(
    a: Floats, b: Floats, first: Ints, second: Ints, radii: Floats | float, norm: Norm
) -> Pairs:
    """Those of these pairs that are within their radius."""
    pairs = Pairs(first.astype(np.int32), second.astype(np.int32), np.empty(len(first)))
    longest = float(np.max(radii, initial=0))
    _measure(read_only(a), read_only(b), *pairs, ORDER[norm], longest)
    return pairs.only(pairs.distance <= radii)


@compiled(_nrt=False)
def _measure(
    a: Floats, b: Floats, first: Ints, second: Ints, distance: Floats, order: float, radius: float
) -> None:
    for pair in range(len(first)):
        distance[pair] = distance_within(a[first[pair]], b[second[pair]], order, radius)


@compiled(_nrt=False, fastmath={"reassoc", "contract", "nsz", "nnan"})
def distance_within(x: Floats, y: Floats, order: float, radius: float) -> float:
    """The distance, or inf once it is plainly beyond ``radius``. Any order of summing will do."""
    total = 0.0
    if order == 2:
        for c in range(len(x)):
            total += (x[c] - y[c]) ** 2
        return np.sqrt(total)
    if order == 1:
        for c in range(len(x)):
            total += abs(x[c] - y[c])
        return total
    for start in range(0, len(x), RUN):
        xs, ys = x[start : start + RUN], y[start : start + RUN]
        n_beyond = 0
        for c in range(len(xs)):  # counting is vectorised, unlike leaving early
            n_beyond += 1 if abs(xs[c] - ys[c]) > radius else 0
        if n_beyond:
            return np.inf
    for c in range(len(x)):
        total = max(total, abs(x[c] - y[c]))
    return total
