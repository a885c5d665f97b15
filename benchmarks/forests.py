"""A forest's exact error under attack, against one mixed-integer problem a row."""

import numpy as np
import pandas as pd
from scipy import optimize, sparse

import advtv_cvx as atv
from benchmarks import uci
from benchmarks.workloads import Side, Workload

BUDGETS = {0: (-12, 0), 1: (-2000, 500), 2: (0, 5)}  # duration, amount and age
BAD = 2


def german(n_trees=100, every=1):
    """Hofmann's credit data, with a column for each category, and a forest that is fitted on it."""
    from sklearn.ensemble import RandomForestClassifier

    table = uci.table("german")[::every]
    X = pd.get_dummies(table[[1, 4, 12, 0, 2, 5, 14]], dtype=float).to_numpy(dtype=float)
    y = table[20].to_numpy()
    return RandomForestClassifier(n_trees, max_depth=6, random_state=0).fit(X, y), X, y


def ours(forest, X, y):
    found = atv.robust_error(forest, atv.Samples(X, y), atv.Box(BUDGETS, attackers=[BAD]))
    assert found.is_exact
    return found


def encoded(forest):
    """The problem of Kantchelian, Tygar and Joseph: a weight a leaf, then a binary a threshold."""
    trees = [estimator.tree_ for estimator in forest.estimators_]
    splits = sorted(
        {s for t in trees for s in zip(t.feature, t.threshold, strict=True) if s[0] >= 0}
    )
    n_leaves, lead, rows = sum(tree.n_leaves for tree in trees), [], []
    place = {split: n_leaves + at for at, split in enumerate(splits)}

    def leaves(tree, node):
        if tree.children_left[node] < 0:
            lead.append(tree.value[node, 0, 0] - tree.value[node, 0, 1])
            return [len(lead) - 1]
        left, right = (
            leaves(tree, tree.children_left[node]),
            leaves(tree, tree.children_right[node]),
        )
        is_left = place[tree.feature[node], tree.threshold[node]]
        rows.append((dict.fromkeys(left, 1) | {is_left: -1}, -np.inf, 0))
        rows.append((dict.fromkeys(right, 1) | {is_left: 1}, -np.inf, 1))
        return left + right

    for tree in trees:
        rows.append((dict.fromkeys(leaves(tree, 0), 1), 1, 1))
    for at in range(len(splits) - 1):
        if splits[at][0] == splits[at + 1][0]:
            rows.append(({n_leaves + at: 1, n_leaves + at + 1: -1}, -np.inf, 0))
    rows.append((dict(enumerate(lead)), 0, np.inf))  # the good class is ahead, or level
    entries = [(r, c, v) for r, (row, _, _) in enumerate(rows) for c, v in row.items()]
    row, column, value = zip(*entries, strict=True)
    matrix = sparse.csr_array((value, (row, column)))
    limits = np.array([ends for _, *ends in rows]).T
    return optimize.LinearConstraint(matrix, *limits), np.array(splits), n_leaves


def by_rows(forest, X, y):
    """HiGHS on each row that moves and is not wrong already. Its box only fixes some binaries."""
    constraint, splits, n_leaves = encoded(forest)
    feature, threshold = splits[:, 0].astype(int), splits[:, 1]
    changes = np.zeros((2, X.shape[1]))
    changes[:, list(BUDGETS)] = np.transpose(list(BUDGETS.values()))
    is_lost, is_binary = forest.predict(X) != y, np.arange(constraint.A.shape[1]) >= n_leaves
    for row in np.flatnonzero(~is_lost & (y == BAD)):
        low, high = X[row] + changes
        least = np.append(np.zeros(n_leaves), high[feature] <= threshold)
        most = np.append(np.ones(n_leaves), low[feature] <= threshold)
        found = optimize.milp(
            np.zeros(len(least)),
            constraints=constraint,
            integrality=is_binary,
            bounds=(least, most),
        )
        is_lost[row] = found.success
    return is_lost.mean()


def few():
    return german(10, every=4)


WORKLOADS = [
    Workload(
        "forest",
        "The exact `robust_error` of a forest of 100 trees of depth 6, on German credit",
        Side("advtv_cvx", german, ours, few),
        (Side("HiGHS on one mixed-integer problem for each row", german, by_rows, few),),
        10,
    )
]
