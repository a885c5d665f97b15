"""Two moons, as points drawn by scikit-learn.

The values are the sizes of maximum matchings between the classes, over the pairs within 2 eps.
Those from 200,000 points on were first found by a single program.
"""

from functools import partial

import numpy as np
from sklearn.datasets import make_moons

import advtv_cvx as atv
from problems import Case


def arrays(n: int) -> tuple[np.ndarray, np.ndarray]:
    """n points in the plane, and their labels."""
    return make_moons(n, noise=0.25, random_state=0)


def problem(n: int, eps: float = 0.1) -> atv.AdversarialTraining:
    """Against l2 balls."""
    return atv.AdversarialTraining(atv.Samples(*arrays(n)), atv.Ball(eps))


CASES = [
    Case(f"moons samples {n}", partial(problem, n), lost / n, size="large" if n > 1e4 else "medium")
    for n, lost in {10_000: 965, 50_000: 5_141, 200_000: 20_848, 1_000_000: 104_639}.items()
]
