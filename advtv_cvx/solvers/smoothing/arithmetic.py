"""The arithmetic of smoothing, on amounts that are never negative.

An ``Arithmetic`` is a NamedTuple with a method for each function here, which a kernel runs in its
place. Its field ``nothing`` is the amount 0. Outside kernels, ``products`` multiplies two arrays of
amounts, and gives floats.
"""

from typing import Any

from advtv_cvx._jit import by_class

Arithmetic = Any
Amount = Any  # a number, as an arithmetic holds it


@by_class
def add(arithmetic: Arithmetic, a: Amount, b: Amount) -> Amount:
    raise NotImplementedError("An arithmetic needs a method add.")


@by_class
def quotient(arithmetic: Arithmetic, x: float, a: Amount) -> Amount:
    """x over a, and nothing if x is 0, whatever a is."""
    raise NotImplementedError("An arithmetic needs a method quotient.")


@by_class
def exp(arithmetic: Arithmetic, x: float) -> Amount:
    raise NotImplementedError("An arithmetic needs a method exp.")


@by_class
def log(arithmetic: Arithmetic, a: Amount) -> float:
    """That of nothing is finite, but below -100,000."""
    raise NotImplementedError("An arithmetic needs a method log.")
