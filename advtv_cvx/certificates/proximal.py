"""The judge of denoising: its two bounds, rounded outward, and the parts of their gap."""

from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import Floats, frozen
from advtv_cvx.certificates.bounds import sum_rounding
from advtv_cvx.certificates.candidate import Candidate
from advtv_cvx.certificates.certificate import Check
from advtv_cvx.certificates.judge import FINITE, Judge, LowerBound, UpperBound, count_not_finite
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.calculus import in_shape_of
from advtv_cvx.model.functions import total_variation
from advtv_cvx.model.statements.proximal import Proximal


@dataclass(frozen=True)
class ProximalJudge(Judge):
    statement: Proximal

    def upper(self, candidate: Candidate, *, as_given: bool) -> UpperBound:
        given = candidate.values
        assert given is not None
        statement = self.statement
        u = np.where(np.isfinite(given), given, statement.signal)
        if not as_given:  # outside the domain nothing pulls u from the signal
            u = statement.filled(statement.within_domain(u), statement.signal)
        faults = {FINITE: count_not_finite(given if as_given else u)}
        return UpperBound(upper_bound(statement, u), None, frozen(u), faults)

    def lower(self, walk: Attack, costs: Floats, multipliers: Floats) -> float:
        return lower_bound(self.statement, walk)

    def optimality(self, upper: UpperBound, lower: LowerBound, limit: float) -> list[Check]:
        assert upper.u is not None
        excess, residual = gap_parts(self.statement, upper.u, lower.walk)
        return [
            Check("subgradient", max(excess, 0.0), limit),
            Check("residual is a divergence", residual, limit),
        ]

    def idle_answers(self) -> list[Candidate]:
        """Optimal under no weight, and under a large one."""
        return [Candidate(self.statement.mean), Candidate(self.statement.signal)]


def upper_bound(statement: Proximal, u: Floats) -> float:
    fidelity = statement.volume / 2 * np.sum((u - statement.signal) ** 2)
    value = fidelity + statement.tv_weight * total_variation(u, statement.space)
    return float(value * (1 + sum_rounding(statement.space)))


def lower_bound(statement: Proximal, walk: Attack) -> float:
    """The least value with <p, u> for TV(u): <q, signal> - |q|^2 / 2 vol, at q = tv_weight p."""
    pull, moved = _pull(statement, walk)
    signal = _centred(statement, statement.signal)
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
    pairing = np.sum(pull * _centred(statement, u))
    excess = statement.tv_weight * total_variation(u, statement.space) - pairing
    residual = statement.volume * (statement.signal - u) - pull
    return float(excess), float(np.sum(residual**2) / (2 * statement.volume))


def _centred(statement: Proximal, values: Floats) -> Floats:
    """A partner for a divergence, which sums to zero in each channel and is 0 outside the domain.

    So a constant, or values out there, would only cost digits.
    """
    inside = statement.within_domain(values)
    middle = (inside.max(axis=0) + inside.min(axis=0)) / 2
    return statement.filled(inside - middle, np.zeros(values.shape))
