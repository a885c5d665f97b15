"""How the searches measure a step, one axis at a time.

A step is close if its gap is at most the gauge's ``reach``. A gap never falls as the step grows
along an axis, even in rounded arithmetic, so a box's corners decide for all the points in it.
Tuples have an entry for each axis: their length is known when compiling, so loops over the axes
unroll, and those over the points vectorise.
"""

from typing import Any, NamedTuple

import numpy as np

from advtv_cvx._arrays import TINY
from advtv_cvx._jit import by_class, inlined
from advtv_cvx.geometry.vicinities.window import Window
from advtv_cvx.geometry.vicinities.within import Within

Gauge = Any
Axes = tuple[float, ...]
PAST_ALL_SHARES = 2.0


@by_class
def add_gap(gauge: Gauge, total: float, axis: int, step: float) -> float:
    raise NotImplementedError("A gauge needs a method add_gap.")


@by_class
def add_distance(gauge: Gauge, total: float, axis: int, step: float) -> float:
    """Like a gap, and also ranks the steps that are close."""
    return add_gap(gauge, total, axis, step)


@inlined
def shortest(least: float, most: float) -> float:
    """Of the steps from ``least`` to ``most``."""
    return min(max(least, 0.0), most)


class L1Gauge(NamedTuple):
    axes: Axes
    reach: float

    def add_gap(self, total: float, axis: int, step: float) -> float:
        return total + abs(step)


class L2Gauge(NamedTuple):
    """Distances are left squared."""

    axes: Axes
    reach: float

    def add_gap(self, total: float, axis: int, step: float) -> float:
        return total + step * step


class LinfGauge(NamedTuple):
    axes: Axes
    reach: float

    def add_gap(self, total: float, axis: int, step: float) -> float:
        return max(total, abs(step))


class WindowGauge(NamedTuple):
    """A distance is the largest share of a limit that a step uses, and inf outside the window."""

    axes: Axes
    reach: float
    low: Axes
    high: Axes
    per_low: Axes
    per_high: Axes

    def add_gap(self, total: float, axis: int, step: float) -> float:
        return total if (self.low[axis] <= step) & (step <= self.high[axis]) else np.inf

    def add_distance(self, total: float, axis: int, step: float) -> float:
        share = max(step * self.per_low[axis], step * self.per_high[axis])
        return add_gap(self, max(total, share), axis, step)


def ball_gauge(ball: Within, dimension: int, farthest: float) -> Gauge:
    axes, radius = (0.0,) * dimension, float(min(farthest, ball.radius))
    if ball.is_point or ball.norm == "linf":  # a square may underflow to 0
        return LinfGauge(axes, radius)
    return L1Gauge(axes, radius) if ball.norm == "l1" else L2Gauge(axes, radius * radius)


def window_gauge(window: Window, dimension: int, farthest: float) -> Gauge:
    per_low, per_high = 1 / np.minimum(window.low, -TINY), 1 / np.maximum(window.high, TINY)
    limits = (tuple(map(float, each)) for each in (window.low, window.high, per_low, per_high))
    return WindowGauge((0.0,) * dimension, PAST_ALL_SHARES, *limits)
