"""Alpaydin and Kaynak's handwritten digits, as scikit-learn ships them: 1,797 images of 8 x 8.

The first two values come from listing every conflict and solving with HiGHS. In l2, pairs alone
would give 502 errors, and counting every clique as a conflict 509. The last value is known only
from adding violated conflicts until none is left, which is also our method.
"""

from functools import partial

from sklearn.datasets import load_digits

import advtv_cvx as atv
from problems import Case


def problem(eps: float, norm: str) -> atv.AdversarialTraining:
    """With pixels in [0, 1]."""
    X, y = load_digits(return_X_y=True)
    return atv.AdversarialTraining(atv.Samples(X / 16, y), atv.Ball(eps, norm=norm))


CASES = [
    Case("digits, l2 1", partial(problem, 1, "l2"), 506.5 / 1797, size="medium"),
    Case("digits, linf 6/16", partial(problem, 6 / 16, "linf"), 605 / 1797, size="medium"),
    Case("digits, linf 7/16", partial(problem, 7 / 16, "linf"), 0.652099, 5e-7, "large"),
]
