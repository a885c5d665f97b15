"""A computed distance matrix is taken with its rounding, and refused with a real fault."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics.pairwise import cosine_distances, cosine_similarity

import advtv_cvx as atv


def gram(X):
    squares = np.sum(X * X, axis=1)
    return squares[:, None] - 2 * X @ X.T.copy() + squares


def cosine(X):
    return 1 - X @ X.T.copy() / np.linalg.norm(X, axis=1) / np.linalg.norm(X, axis=1)[:, None]


COMPUTED = {
    "scipy": (lambda X: cdist(X, X, "cosine"), "cosine"),
    "correlation": (lambda X: cdist(X, X, "correlation"), "correlation"),
    "sklearn": (lambda X: cosine_distances(X, X.copy()), "cosine"),
    "1 - similarity": (lambda X: 1 - cosine_similarity(X), "cosine"),
    "by hand": (cosine, "cosine"),
    "squared gram": (gram, "sqeuclidean"),
    "gram": (lambda X: np.sqrt(np.maximum(gram(X), 0)), "euclidean"),
    "widened": (lambda X: np.sqrt(np.abs(gram(X))).astype(float), "euclidean"),
}


@pytest.mark.parametrize("load", [load_iris, load_wine])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize(("compute", "metric"), COMPUTED.values(), ids=COMPUTED)
def test_rounding_is_cleared(load, dtype, compute, metric):
    X = np.tile(load().data, (2, 1)).astype(dtype)  # equal rows put rounding near 0
    given = compute(X)
    before = given.copy()
    distances = atv.MetricSpace(given, np.ones((2, len(X)))).distances
    assert not distances.diagonal().any() and distances.min() == 0
    assert np.array_equal(distances, distances.T) and np.array_equal(given, before)
    exact = cdist(X, X, metric)
    assert np.abs(distances - exact).max() <= np.abs(given - exact).max() + 1e-15


def test_the_answer_is_that_of_the_exact_matrix():
    rounded = [[2e-16, -1e-16, 1], [3e-16, -2e-16, 1], [1, 1, 0]]
    space = atv.MetricSpace(rounded, [[1, 0, 2], [0, 1, 0]])
    assert atv.AdversarialTraining(space, atv.Ball(0)).solve().upper == pytest.approx(1 / 4)


@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("unit", [1e-12, 1, 1e3])
@pytest.mark.parametrize("far", [0.7, 1e12, np.inf])
@pytest.mark.parametrize(
    ("at", "value", "message"),
    [((0, 0), 0.05, "diagonal"), ((0, 1), -0.01, "negative"), ((0, 1), 0.31, "symmetric")],
)
def test_real_faults_are_refused(dtype, unit, far, at, value, message):
    matrix = np.array([[0, 0.3, 0], [0.3, 0, 0], [0, 0, 0]])
    matrix[at] = value
    matrix *= unit * 1.0001
    matrix[2, :2] = matrix[:2, 2] = far if far > 1 else far * unit
    with pytest.raises(ValueError, match=message):
        atv.MetricSpace(matrix.astype(dtype), np.eye(3))


def test_a_similarity_matrix_is_refused():
    with pytest.raises(ValueError, match="diagonal"):
        atv.MetricSpace(cosine_similarity(load_iris().data), np.ones((2, 150)))
