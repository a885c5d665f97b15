"""The two bounds of denoising, rounded outward, and the parts of their gap."""

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.certificates.bounds import sum_rounding
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.calculus import total_variation, walk_divergence
from advtv_cvx.model.statements import Proximal


def upper_bound(statement: Proximal, u: Floats) -> float:
    fidelity = statement.volume / 2 * np.sum((u - statement.signal) ** 2)
    value = fidelity + statement.tv_weight * total_variation(u, statement.space)
    return float(value * (1 + sum_rounding(statement.space)))


def lower_bound(statement: Proximal, walk: Attack) -> float:
    """The least value with <p, u> for TV(u): <q, signal> - |q|^2 / 2 vol, at q = tv_weight p."""
    pull = statement.tv_weight * walk_divergence(walk, statement.signal.ndim)
    signal = _centred(statement.signal)
    value = np.sum(pull * signal) - np.sum(pull**2) / (2 * statement.volume)
    # The entries of the pull are off by at most this much in total.
    error = 4 * statement.ratio * sum_rounding(statement.space, walk)
    value -= error * (np.abs(signal).max() + (np.abs(pull).max() + error) / statement.volume)
    return float(value) if value > 0 else 0.0


def gap_parts(statement: Proximal, u: Floats, walk: Attack) -> tuple[float, float]:
    """How far p is from a subgradient at u, and vol (signal - u) from tv_weight p."""
    p = walk_divergence(walk, u.ndim)
    excess = total_variation(u, statement.space) - np.sum(p * _centred(u))
    residual = statement.volume * (statement.signal - u) - statement.tv_weight * p
    return float(statement.tv_weight * excess), float(np.sum(residual**2) / (2 * statement.volume))


def _centred(values: Floats) -> Floats:
    """A divergence sums to zero, so a constant in its partner would only cost digits."""
    return values - (values.max(axis=0) + values.min(axis=0)) / 2
