"""Remark 2.9 of García Trillos, Jacobs and Kim: two points of different classes, 1 apart.

At eps = 1/2 closed balls share the midpoint, so one of the two points is lost. Open balls share
nothing. At every other radius the two models agree.
"""

from functools import partial

import advtv_cvx as atv
from problems import Case


def problem(eps: float = 0.5, *, closed: bool) -> atv.AdversarialTraining:
    """Against closed or open balls."""
    return atv.AdversarialTraining(atv.Samples([0, 1], [0, 1]), atv.Ball(eps, closed=closed))


CASES = [
    Case("touching balls, closed", partial(problem, closed=True), 1 / 2),
    Case("touching balls, open", partial(problem, closed=False), 0),
]
