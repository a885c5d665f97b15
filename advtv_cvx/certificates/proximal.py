"""The two bounds of denoising, rounded outward, and the parts of their gap."""

import numpy as np

from advtv_cvx._arrays import Floats
from advtv_cvx.certificates.bounds import sum_rounding
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.calculus import in_shape_of
from advtv_cvx.model.statements import Proximal, total_variation


def upper_bound(statement: Proximal, u: Floats) -> float:
    fidelity = statement.volume / 2 * np.sum((u - statement.signal) ** 2)
    value = fidelity + statement.tv_weight * total_variation(u, statement.space)
    return float(value * (1 + sum_rounding(statement.space)))


def lower_bound(statement: Proximal, walk: Attack) -> float:
    """The least value with <p, u> for TV(u): <q, signal> - |q|^2 / 2 vol, at q = tv_weight p."""
    pull, moved = _pull(statement, walk)
    signal = _centred(statement.signal)
    value = np.sum(pull * signal) - np.sum(pull**2) / (2 * statement.volume)
    # The entries of the pull are off by at most this much in total.
    error = 4 * moved * sum_rounding(statement.space, walk)
    value -= error * (np.abs(signal).max() + (np.abs(pull).max() + error) / statement.volume)
    return float(value) if value > 0 else 0.0


def _pull(statement: Proximal, walk: Attack) -> tuple[Floats, float]:
    """tv_weight p, and the flow that makes it. Mass that stays at home would only cost digits."""
    space = statement.space
    label, home = space.sources.label[walk.source], space.sources.home[walk.source]
    flow = statement.ratio * walk.mass * (walk.target != home)
    pull = space.class_masses(label, home, flow) - space.class_masses(label, walk.target, flow)
    return in_shape_of(pull, statement.signal.ndim), float(np.sum(flow))


def gap_parts(statement: Proximal, u: Floats, walk: Attack) -> tuple[float, float]:
    """How far p is from a subgradient at u, and vol (signal - u) from tv_weight p."""
    pull = _pull(statement, walk)[0]
    excess = statement.tv_weight * total_variation(u, statement.space) - np.sum(pull * _centred(u))
    residual = statement.volume * (statement.signal - u) - pull
    return float(excess), float(np.sum(residual**2) / (2 * statement.volume))


def _centred(values: Floats) -> Floats:
    """A divergence sums to zero, so a constant in its partner would only cost digits."""
    return values - (values.max(axis=0) + values.min(axis=0)) / 2
