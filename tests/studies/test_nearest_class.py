"""The column ``distance`` on each of its paths, against a matrix of all pairs."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import advtv_cvx as atv
from advtv_cvx.studies import row_distances
from advtv_cvx.studies.nearest_class import distances_to_other_classes
from advtv_cvx.studies.opponents import find_opponents

METRICS = {"l1": "cityblock", "l2": "euclidean", "linf": "chebyshev"}


def table(n_classes, n=600):
    """Whole numbers, with ties, equal rows, weights of 0, and a last column with a lone value."""
    rng = np.random.default_rng(n_classes)
    X = np.column_stack([rng.normal(0, 6, (n, 2)).round(), rng.integers(3, size=n)])
    X[0, 2] = 7
    return X, rng.integers(n_classes, size=n), np.append(1, rng.integers(4, size=n - 1))


def assert_least(X, y, weights, adversary, apart, limit=3):
    """With what the search for opponents came by, and without."""
    space = atv.AdversarialTraining(atv.Samples(X, y, weights), adversary).statement.space
    sources = space.row_source[weights > 0]
    expected = np.where((y[:, None] != y) & (weights > 0), apart, np.inf).min(axis=1)[weights > 0]
    closest = find_opponents(space, limit).closest
    for known in (closest, None):
        found = distances_to_other_classes(space, sources, known)
        np.testing.assert_allclose(found, expected, rtol=1e-9)
    return closest


def within_groups(apart, X):
    return np.where(X[:, -1, None] == X[:, -1], apart, np.inf)


@pytest.fixture(autouse=True)
def own_trees(monkeypatch):
    monkeypatch.setattr(row_distances, "OWN_TREES_FROM", 1)


@pytest.mark.usefixtures("large_path")
@pytest.mark.parametrize("n_classes", [2, 5])
@pytest.mark.parametrize("norm", METRICS)
def test_the_trees_of_a_plain_ball_find_every_nearest_row(norm, n_classes):
    X, y, weights = table(n_classes)
    ball, apart = atv.Ball(0.6, norm=norm), cdist(X, X, METRICS[norm])
    assert (assert_least(X, y, weights, ball, apart) >= 0).all()
    assert_least(X, y, weights, ball, apart, limit=0)


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("n_classes", [2, 3])
def test_a_row_out_of_reach_can_be_nearer_than_any_opponent(n_classes):
    X, y, weights = table(n_classes)
    assert_least(X, y, weights, atv.Ball(3, attackers=[1]), cdist(X, X))


@pytest.mark.usefixtures("either_path")
def test_rows_must_agree_on_a_fixed_column():
    X, y, weights = table(3)
    assert_least(X, y, weights, atv.Ball(0.6, fixed=[2]), within_groups(cdist(X, X), X))


@pytest.mark.usefixtures("either_path")
def test_a_cost():
    X, y, weights = table(2)
    assert_least(X, y, weights, atv.TransportCost(0.5), cdist(X, X))


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize(("unit", "eps"), [(1e-200, 1.0), (1e-200, 1e-200), (1e200, 1e200)])
def test_steps_that_cannot_be_squared(unit, eps):
    X, y, weights = table(2)
    assert_least(X * unit, y, weights, atv.Ball(eps), cdist(X, X) * unit)


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("attackers", [[0, 1], [1]])
def test_angles(attackers):
    X, y, weights = table(2)
    X = X + np.random.default_rng(0).random(X.shape)
    units = X / np.linalg.norm(X, axis=1, keepdims=True)
    apart = 2 * np.arctan2(cdist(units, units), cdist(units, -units))
    assert_least(X, y, weights, atv.Ball(0.02, norm="angle", attackers=attackers), apart)


@pytest.mark.parametrize("fixed", [[], [69]])
def test_hamming(fixed, monkeypatch):
    monkeypatch.setattr(row_distances, "QUERIES_A_TASK", 50)
    X, y, weights = table(3, 200)
    X = np.column_stack([np.random.default_rng(0).random((200, 67)) < 0.03, X])
    apart = (X[:, None] != X).sum(axis=2)
    ball = atv.Ball(1, norm="hamming", fixed=fixed)
    assert_least(X, y, weights, ball, within_groups(apart, X) if fixed else apart)
