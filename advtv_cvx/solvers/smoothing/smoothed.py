"""The smoothed problem: a source spreads over its ball in proportion to exp(-sharpness * f).

The best f for it is the optimum, plus an error of nearly c / sharpness for some function c. Finding
it is Sinkhorn's method for a barycentre: spread the sources, then lift f at each node for the
classes that bring the most there, until they bring the same. Arrays here are classes x nodes.
"""

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._jit import compiled, inlined
from advtv_cvx.solvers.smoothing.balls import Balls

SHARPEST = 1024  # exp(SHARPEST * (1/2 + OVERSHOOT)) is 1e244, and floats end at 1e308
OVERSHOOT = 0.05  # by which momentum may carry f out of [0, 1]
LEAST_MASS = 1e-30  # which keeps quotients above the smallest float; lighter sources are left out
FRICTION = 0.35  # over the root of the sharpness, since a sharper problem settles more slowly
NO_CLAIM = -1e3  # more than 1 below the claim of any class that reaches a node
BATCH = 256  # nodes, which stay in the cache from one pass to the next


class Smoothed:
    def __init__(self, balls: Balls, masses: Floats) -> None:
        self.balls = balls
        self.masses = np.where(masses >= LEAST_MASS, masses, 0.0)
        self.start(np.full(masses.shape, 1 / len(masses)), 1.0)

    def start(self, f: Floats, sharpness: float) -> None:
        self.f = self._last_f = f
        self.sharpness, self._age = sharpness, 0

    def step(self) -> None:
        """Spread the sources against an f that lies a little further on, as Nesterov does."""
        momentum = min(self._age / (self._age + 3), 1 - FRICTION / self.sharpness**0.5)
        appeal = _exponents(self.f, self._last_f, momentum, self.sharpness)
        self._appeal = self.balls.within_domain(np.exp(appeal, out=appeal))
        on_offer = self.balls.over_targets(self._appeal)
        # A home outside the domain may have nothing on offer, but it has no mass either.
        rates = np.divide(self.masses, on_offer, out=on_offer, where=on_offer > 0)
        self._pressure = self.balls.over_homes(rates)
        with np.errstate(divide="ignore"):
            claims = np.log(self._pressure)
        _share_out(claims, self.sharpness)
        self._last_f, self.f, self._age = self.f, claims, self._age + 1

    @property
    def arrivals(self) -> Floats:
        """The mass that the latest step's spread brings to each node."""
        return self._appeal * self._pressure


@compiled(bulky_bytes=2**15)
def _exponents(f: Floats, last_f: Floats, momentum: float, sharpness: float) -> Floats:
    """Centred on f = 1/2, to use the range of floats on both sides of 1."""
    exponents = np.empty_like(f)
    for label in range(f.shape[0]):
        for node in range(f.shape[1]):
            ahead = f[label, node] + momentum * (f[label, node] - last_f[label, node])
            exponents[label, node] = sharpness * (0.5 - min(max(ahead, -OVERSHOOT), 1 + OVERSHOOT))
    return exponents


@compiled(bulky_bytes=2**15, error_model="numpy")
def _share_out(claims: Floats, sharpness: float) -> None:
    """Replace each node's claims / sharpness by the nearest probabilities.

    Those are the parts of the claims above some level. It starts 1 below the highest claim, and
    each pass that does not reach its final value raises it past another claim.
    """
    level, surplus, count = np.empty(BATCH), np.empty(BATCH), np.empty(BATCH)
    for first in range(0, claims.shape[1], BATCH):
        end = min(first + BATCH, claims.shape[1])
        level[:] = -np.inf
        for label in range(len(claims)):
            row = claims[label][first:end]
            for node in range(len(row)):
                row[node] = max(row[node] / sharpness, NO_CLAIM)
                level[node] = max(level[node], row[node] - 1)
        n_above = 0.0
        for _ in range(len(claims) - 1):
            surplus[:], count[:] = -1.0, 0.0
            for label in range(len(claims)):
                _tally(claims[label][first:end], level, surplus, count)
            for node in range(end - first):
                level[node] = surplus[node] / count[node]
            n_above, n_before = count.sum(), n_above
            if n_above == n_before:
                break
        for label in range(len(claims)):
            row = claims[label][first:end]
            for node in range(len(row)):
                row[node] = max(row[node] - level[node], 0.0)


@inlined
def _tally(claims: Floats, level: Floats, total: Floats, count: Floats) -> None:
    """Add up the claims that are above their node's level."""
    for node in range(len(claims)):
        weight = 1.0 if claims[node] > level[node] else 0.0
        total[node] += weight * claims[node]
        count[node] += weight
