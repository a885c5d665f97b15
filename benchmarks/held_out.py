"""Certified accuracy on held-out rows, with every setting tuned on the training rows alone."""

import warnings

import cvxpy as cp
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import GridSearchCV, StratifiedKFold
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import StandardScaler

import advtv_cvx as atv
from benchmarks import uci

TABLES = {
    "pima": 0.5,
    "wdbc": 1.0,
    "ionosphere": 1.0,
    "phoneme": 0.1,
}  # with the attacker's l2 radius
FACTORS = np.array([0.5, 1, 1.5, 2, 3, 4])  # on that radius, for fitting
N_SPLITS, N_INNER = 5, 3


class RobustLinear(ClassifierMixin, BaseEstimator):
    """The hinge loss at the worst point of each l2 ball, for two classes.

    It has no ``predict``, so that its coefficients are what is certified.
    """

    def __init__(self, eps=0.1):
        self.eps = eps

    def fit(self, X, y):
        self.classes_, label = np.unique(y, return_inverse=True)
        w, b = cp.Variable(X.shape[1]), cp.Variable()
        margins = cp.multiply(2 * label - 1, X @ w + b) - self.eps * cp.norm(w)
        cp.Problem(cp.Minimize(cp.mean(cp.pos(1 - margins)))).solve("CLARABEL")
        self.coef_, self.intercept_ = w.value[None], np.atleast_1d(b.value)
        return self


def models(eps):
    def tuned(model):
        grid = {"eps": (eps * FACTORS).tolist()}
        return GridSearchCV(model, grid, scoring=atv.robust_scorer(eps, "l2"), cv=N_INNER)

    return {
        "`RobustClassifier`, eps tuned": tuned(atv.RobustClassifier()),
        "The same, at the attacker's eps": atv.RobustClassifier(eps),
        "1-NN": KNeighborsClassifier(1),
        "Robust linear, eps tuned": tuned(RobustLinear()),
    }


def scores(name, eps):
    """Splits x models, and the share of the larger class."""
    table = uci.table(name).to_numpy()
    X, y = table[:, :-1].astype(float), table[:, -1].astype(str)
    found = []
    for train, test in StratifiedKFold(N_SPLITS, shuffle=True, random_state=0).split(X, y):
        scaled = StandardScaler().fit(X[train]).transform(X)
        fitted = [model.fit(scaled[train], y[train]) for model in models(eps).values()]
        found.append([atv.robust_scorer(eps, "l2")(one, scaled[test], y[test]) for one in fitted])
    return np.array(found), np.unique(y, return_counts=True)[1].max() / len(y)


def main():
    warnings.filterwarnings("ignore", "Solution may be inaccurate")
    header = ["Table", "Attacker's eps", *models(1), "Always the larger class"]
    print("| " + " | ".join(header) + " |\n" + "|---" * len(header) + "|")
    for name, eps in TABLES.items():
        found, constant = scores(name, eps)
        cells = [f"{column.mean():.3f} ± {column.std(ddof=1):.3f}" for column in found.T]
        print("| " + " | ".join([name, f"{eps:g}", *cells, f"{constant:.3f}"]) + " |", flush=True)


if __name__ == "__main__":
    main()
