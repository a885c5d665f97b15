"""The costs c_n of Lemma 3.7 of García Trillos, Jacobs and Kim, on the two Gaussians.

For a ball they are c_n(d) = min(n max(d - eps, 0), n). They rise to the ball's cost, 0 or infinity,
so the optimum falls to the ball's.

Closed form: the best classifier is a ramp of slope n, against which no paid move gains anything.
Its risk is the mean risk of the cuts within 1 / 2n of the middle, and so O(1/n^2) above the best.
"""

from functools import partial

import numpy as np
from scipy.stats import norm

import advtv_cvx as atv
from problems import Case, gaussians

CELLS, SPACING = 320, 0.025


def problem(n: int) -> atv.AdversarialTraining:
    """On the exact masses of the cells."""
    cost = atv.CustomCost(lambda d: np.minimum(n * np.maximum(d - gaussians.EPS, 0), n))
    return atv.AdversarialTraining(gaussians.binned(CELLS, extent=CELLS * SPACING / 2), cost)


def risk(n: int) -> float:
    """The optimum on the grid, where the ramp mixes the cuts at the edges nearest the middle."""
    steps = round(1 / (n * SPACING))
    cuts = (np.arange(steps) - steps // 2) * SPACING
    return float(np.mean([norm.cdf(gaussians.EPS - 1 + sign * cuts) for sign in (-1, 1)]))


CASES = [Case(f"lipschitz cost {n}", partial(problem, n), risk(n), size="medium") for n in (2, 8)]
