"""A table of loans, of which the bad ones shorten, shrink and age to look like good ones."""

import numpy as np
import pandas as pd

import advtv_cvx as atv
from benchmarks.baselines import matching

BUDGETS = {"duration": (-12, 0), "amount": (-2000, 500), "age": (0, 5)}
WIDER = 3
PURPOSES = ["car", "used car", "furniture", "radio", "repairs", "education", "business", "other"]
TIE = 1e-9  # keeps the pairs that are exactly a budget apart, whatever rescaling does to them


def loans(n):
    """Whole numbers with the ranges of German credit, and a purpose that cannot be changed."""
    rng = np.random.default_rng(0)
    duration = np.clip(rng.gamma(3, 7, n), 4, 72).round()
    amount = (duration * rng.lognormal(4.9, 0.55, n)).round()
    age = np.clip(19 + rng.gamma(2.2, 7.5, n), 19, 75).round()
    purpose = rng.choice(len(PURPOSES), n, p=[0.24, 0.1, 0.18, 0.28, 0.03, 0.05, 0.1, 0.02])
    risk = 0.12 * (duration - 21) + (amount - 3000) / 2500 - 0.08 * (age - 35) + purpose / 4 - 2.5
    table = pd.DataFrame({"duration": duration, "amount": amount, "age": age}).astype(int)
    table["purpose"] = pd.Categorical.from_codes(purpose, PURPOSES)
    return table, (risk > rng.logistic(size=n)).astype(int)


def with_box(table, y):
    return atv.AdversarialTraining(atv.Samples(table, y), atv.Box(BUDGETS, attackers=[1])).solve()


def with_wide_box(table, y):
    """Nearly every row then has thousands of conflicts, and the solve gets easier."""
    budgets = {name: (WIDER * low, WIDER * high) for name, (low, high) in BUDGETS.items()}
    return atv.AdversarialTraining(atv.Samples(table, y), atv.Box(budgets)).solve()


def tree_pairs_max_flow(table, y):
    """Each box becomes a unit cube about its centre. There are two trees for each purpose."""
    from scipy.spatial import KDTree

    low, high = np.array(list(BUDGETS.values())).T
    X, purpose = table[list(BUDGETS)].to_numpy(float), table["purpose"].cat.codes.to_numpy()
    bad, good = (X[y == 1] + (low + high) / 2) * 2 / (high - low), X[y == 0] * 2 / (high - low)
    first, second = [], []
    for code in range(len(PURPOSES)):
        rows, others = (np.flatnonzero(purpose[y == label] == code) for label in (1, 0))
        trees = KDTree(bad[rows]), KDTree(good[others])
        pairs = KDTree.sparse_distance_matrix(*trees, 1 + TIE, p=np.inf, output_type="ndarray")
        first.append(rows[pairs["i"]])
        second.append(others[pairs["j"]])
    return matching(np.concatenate(first), np.concatenate(second), len(bad), len(good))
