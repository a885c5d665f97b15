"""The smoothed problem: a source spreads over its ball in proportion to exp(-sharpness * f).

The best f for it is the optimum, plus an error of nearly c / sharpness for some function c. Finding
it is Sinkhorn's method for a barycentre: spread the sources, then lift f at each node for the
classes that bring the most there, until they bring the same. Arrays here are classes x nodes.
"""

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx._threads import Waiting, n_workers, numba_threads
from advtv_cvx.solvers.smoothing.arithmetic import Arithmetic
from advtv_cvx.solvers.smoothing.balls import Balls
from advtv_cvx.solvers.smoothing.kernels import Fields, step_alone, step_in_parts
from advtv_cvx.solvers.smoothing.plain import Plain
from advtv_cvx.solvers.smoothing.wide import Wide

# Wide amounts take about twice as long, so floats serve for as long as they can.
SHARPEST_PLAIN = 1024  # exp(that * (1/2 + OVERSHOOT)) is 1e244, and floats end at 1e308
SHARPEST = 2**16  # beyond it, a class that brings nothing would not claim 1 less than the others
LEAST_MASS = 1e-30  # which keeps quotients above the smallest float; lighter sources are left out
ENTRIES_A_THREAD = 25_000  # fewer would hardly repay the time that threads take to compile


class Smoothed:
    def __init__(self, balls: Balls, masses: Floats) -> None:
        self.balls, self._waiting = balls, Waiting()
        self._place = np.argsort(balls.cells, axis=None)  # of each node, in the rows
        self._masses = np.where(masses >= LEAST_MASS, masses, 0.0).take(balls.cells, axis=1)
        self._n_threads = min(masses.size // ENTRIES_A_THREAD, len(balls.cells), n_workers())
        self.sharpness = 1.0
        self._use(Plain())
        self.start(np.full(masses.shape, 1 / len(masses)), self.sharpness)

    def start(self, f: Floats, sharpness: float) -> None:
        if sharpness > SHARPEST_PLAIN and isinstance(self._arithmetic, Plain):
            self._use(Wide())
        self._fields.f[:] = self._fields.last_f[:] = f[:, self.balls.cells]
        self.sharpness, self.age = float(sharpness), 0  # in steps

    def advance(self, n_steps: int, friction: float) -> None:
        """``friction`` is over the root of the sharpness: a sharper problem settles more slowly."""
        ages = self.age + np.arange(n_steps)
        momenta = np.minimum(ages / (ages + 3), 1 - friction / self.sharpness**0.5)
        n_threads = self._n_threads if self._waiting.is_short else 1
        with self._waiting.timing(n_threads):
            self._step(momenta, n_threads)
        self.age += n_steps

    @property
    def f(self) -> Floats:
        return self._by_node(self._fields.f)

    @property
    def arrivals(self) -> Floats:
        """The mass that the latest step's spread brings to each node."""
        return self._by_node(self._arithmetic.products(self._fields.appeal, self._fields.pressure))

    def _use(self, arithmetic: Arithmetic) -> None:
        self._arithmetic = arithmetic
        self._fields = Fields.blank(arithmetic, self.balls.in_domain, self._masses)
        self._step(np.zeros(1), self._n_threads)  # now, or compiling it would count as waiting

    def _step(self, momenta: Floats, n_threads: int) -> None:
        out, back, cells, _ = self.balls
        with numba_threads(n_threads) as n_parts:
            if n_parts > 1:
                cuts = len(cells) * np.arange(n_parts + 1) // n_parts
                step_in_parts(
                    self._arithmetic, self._fields, out, back, self.sharpness, momenta, cuts
                )
            else:
                step_alone(self._arithmetic, self._fields, out, back, self.sharpness, momenta)

    def _by_node(self, field: Floats) -> Floats:
        return field.reshape(len(field), -1).take(self._place, axis=1)
