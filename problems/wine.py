"""The wines of Forina et al., as scikit-learn ships them: 178 wines, 13 features, 3 cultivars.

The values come from listing every conflict and solving with HiGHS. Half a wine separates the best
soft classifier from the best hard one.
"""

from sklearn.datasets import load_wine
from sklearn.preprocessing import scale

import advtv_cvx as atv
from problems import Case

HARD_VALUE = 67 / 178


def problem(eps: float = 2.0) -> atv.AdversarialTraining:
    """Against l2 balls, on standardised features."""
    X, y = load_wine(return_X_y=True)
    return atv.AdversarialTraining(atv.Samples(scale(X), y), atv.Ball(eps))


CASES = [Case("wine", problem, 66.5 / 178)]
