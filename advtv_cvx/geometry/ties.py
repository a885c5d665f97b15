"""The tie rule. Every comparison of a distance with eps goes through a ``Radius``."""

from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, Floats
from advtv_cvx.geometry.norms import Norm, lengths

LARGEST_RELATIVE_SLACK = 1e-3


@dataclass(frozen=True)
class Radius:
    """The radius of the problem's balls: eps + slack if they are closed, eps - slack if open.

    A computed distance is within the relative ``margin`` of the true one. So a move of computed
    length up to ``inner`` is surely legal, and one beyond ``outer`` surely is not. The slack is
    several margins wide, which puts exact ties clear of the doubtful band between the two.
    """

    value: float
    slack: float
    margin: float

    @property
    def inner(self) -> float:
        return self.value * (1 - self.margin)

    @property
    def outer(self) -> float:
        return self.value * (1 + 2 * self.margin)


def arithmetic_margin(n_terms: int) -> float:
    """The relative error of a distance that sums ``n_terms`` terms."""
    return (n_terms + 4) * ROUNDOFF


def precision(dtype: np.dtype) -> float:
    """The relative spacing of a dtype's numbers once they are held as float64."""
    return max(float(np.finfo(dtype).eps), 2 * ROUNDOFF) if dtype.kind == "f" else 0.0


def tie_radius(
    eps: float,
    *,
    closed: bool,
    eps_precision: float,
    last_places: Floats,
    names: list[str],
    norm: Norm,
    n_terms: int,
) -> Radius:
    """Apply the rule. ``last_places[c]`` is a unit in the last place of the input ``names[c]``."""
    margin = arithmetic_margin(n_terms)
    if eps == 0:
        return Radius(0.0, 0.0, margin)
    worst = int(np.argmax(last_places))
    largest = float(last_places[worst])
    from_data = 2 * largest * float(lengths(last_places / largest, norm)) if largest else 0.0
    if from_data > LARGEST_RELATIVE_SLACK * eps:
        raise ValueError(
            f"The data cannot resolve eps = {eps:g}: {names[worst]} is only known to about "
            f"{largest:.1g}. Centre or rescale it before it is rounded, pass a wider dtype "
            "(integers are exact), or use a larger eps."
        )
    slack = from_data + (6 * margin + eps_precision) * eps
    return Radius(eps + slack if closed else eps - slack, slack, margin)
