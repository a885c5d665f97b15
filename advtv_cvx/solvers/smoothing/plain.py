"""Amounts as ordinary floats."""

from typing import NamedTuple

from advtv_cvx._arrays import Floats
from advtv_cvx.solvers.smoothing import elementary

LOG_OF_NOTHING = -2e5


class Plain(NamedTuple):
    nothing: float = 0.0

    def add(self, a: float, b: float) -> float:
        return a + b

    def quotient(self, x: float, a: float) -> float:
        return x / (a if a > 0 else 1.0)

    def exp(self, x: float) -> float:
        return elementary.exp(x)

    def log(self, a: float) -> float:
        logarithm = elementary.log(a)
        return logarithm if a > 0 else LOG_OF_NOTHING

    def products(self, a: Floats, b: Floats) -> Floats:
        return a * b
