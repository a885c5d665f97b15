"""Breast Cancer Wisconsin (Diagnostic): 569 biopsies, 30 features; 0 is malignant, 1 benign.

The values come from listing every conflict and solving the linear program with HiGHS.
"""

from collections.abc import Iterable
from functools import partial

from sklearn.datasets import load_breast_cancer
from sklearn.preprocessing import scale

import advtv_cvx as atv
from problems import Case

CREDIT = (
    "Breast Cancer Wisconsin (Diagnostic), by Wolberg, Street and Mangasarian, "
    "as scikit-learn ships it"
)


def problem(
    eps: float = 1.5, constraints: Iterable[atv.MaxClassError | atv.MaxCleanError] = ()
) -> atv.AdversarialTraining:
    """Against l2 balls, on standardised features."""
    X, y = load_breast_cancer(return_X_y=True)
    return atv.AdversarialTraining(atv.Samples(scale(X), y), atv.Ball(eps), constraints=constraints)


CASES = [
    Case("breast cancer", problem, 38 / 569),
    Case(
        "breast cancer, capped",
        partial(problem, constraints=[atv.MaxClassError(1, 0.005)]),
        38.215 / 569,
        5e-4 / 569,
    ),
]
