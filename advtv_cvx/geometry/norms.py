"""The three norms."""

import math
from numbers import Real
from typing import Literal

import numpy as np

from advtv_cvx._arrays import TINY, Floats
from advtv_cvx._phrases import Argument, ArgumentError

Norm = Literal["l1", "l2", "linf"]

ORDER: dict[Norm, float] = {"l1": 1.0, "l2": 2.0, "linf": math.inf}
DUAL: dict[Norm, Norm] = {"l1": "linf", "l2": "l2", "linf": "l1"}


def parse_norm(norm: object) -> Norm:
    """Accept ``"l1"``, ``"l2"``, ``"linf"`` in any letter case, or 1, 2, inf."""
    for name, order in ORDER.items():
        if isinstance(norm, str):
            if norm.lower() in (name, name[1:]):
                return name
        elif isinstance(norm, Real) and not isinstance(norm, bool) and norm == order:
            return name
    raise ArgumentError(
        Argument("norm"),
        f" must be 'l1', 'l2' or 'linf' (or 1, 2, inf), not {norm!r}. Only a ball around samples "
        "also takes 'hamming' and 'angle'.",
    )


def lengths(vectors: Floats, norm: Norm) -> Floats:
    """The norm of each vector along the last axis."""
    if norm == "l2":
        return np.sqrt(np.einsum("...i,...i->...", vectors, vectors))
    sizes = np.abs(vectors)
    return sizes.sum(axis=-1) if ORDER[norm] == 1 else sizes.max(axis=-1)


def lengths_at_any_scale(vectors: Floats, norm: Norm) -> Floats:
    """``lengths``, each in a power of two of its own, so that no square leaves the floats."""
    exponent = np.frexp(np.abs(vectors).max(axis=-1, initial=0, keepdims=True))[1]
    return np.ldexp(lengths(np.ldexp(vectors, -exponent), norm), exponent[..., 0])


def directions(vectors: Floats) -> Floats:
    """Each row with l2 length 1, or 0 if it has none."""
    vectors = vectors / np.maximum(lengths(vectors, "linf"), TINY)[:, None]  # so squares are finite
    return vectors / np.maximum(lengths(vectors, "l2"), TINY)[:, None]


def safe_scale(length: float, largest: float) -> float:
    """A power of two to multiply by, so that distances near ``length`` can be squared.

    ``largest`` is the largest coordinate, whose square must stay finite.
    """
    if length == 0 or 1e-30 < length < 1e30:
        return 1.0
    exponent = min(-math.frexp(length)[1], 480 - math.frexp(largest)[1], 1000)
    return math.ldexp(1.0, exponent)


def power_of_two_above(length: float) -> float:
    """1 for a length of 0."""
    return math.ldexp(1.0, math.frexp(length)[1])
