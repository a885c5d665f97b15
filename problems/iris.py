"""Fisher's irises, as scikit-learn ships them: 150 flowers, 4 lengths, 3 species.

The lengths are multiples of 0.1 cm, so exact ties abound. The values for balls come from listing
every conflict and solving the linear program with HiGHS; those for the cost d^2 / tau, from adding
violated conflicts until none is left.
"""

from functools import partial

from sklearn.datasets import load_iris

import advtv_cvx as atv
from problems import Case


def problem(adversary: atv.Ball | atv.TransportCost) -> atv.AdversarialTraining:
    """On the lengths in cm."""
    return atv.AdversarialTraining(atv.Samples(*load_iris(return_X_y=True)), adversary)


CASES = [
    Case(f"iris, {norm} {eps}", partial(problem, atv.Ball(eps, norm=norm)), lost / 150)
    for norm, eps, lost in [("linf", 0.2, 12), ("linf", 0.25, 19), ("l1", 0.35, 9), ("l2", 0.5, 28)]
] + [
    Case(f"iris, tau {tau}", partial(problem, atv.TransportCost(tau)), value, 5e-7)
    for tau, value in [(0.5, 0.075000), (2, 0.177033), (8, 0.300817)]
]
