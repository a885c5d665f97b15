"""A model's distance from the floor."""

import math
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

import advtv_cvx as atv

X, Y = load_iris(return_X_y=True)
IRIS = atv.Samples(X, Y)


def solve(data, adversary, **options):
    return atv.AdversarialTraining(data, adversary, **options).solve()


def threshold(at):
    return SimpleNamespace(coef_=[[1.0]], intercept_=[-at])


def test_attack_error_on_paper():
    # The two near points meet at 0.5, and the far one has no reason to cross 5.
    solution = solve(atv.Samples([0, 1, 9], ["a", "b", "b"], [2, 2, 6]), atv.Ball(0.5))
    for at, error in [(-5, 0.2), (5, 0.2), (20, 0.8)]:
        model = SimpleNamespace(predict=lambda x, at=at: np.where(x[:, 0] > at, "b", "a"))
        assert atv.attack_error(model, solution) == pytest.approx(error, abs=1e-5)


def test_attack_error_on_a_metric_space():
    data = atv.MetricSpace([[0, 1], [1, 0]], [[3, 0], [0, 1]])
    model = SimpleNamespace(predict=lambda nodes: np.ones_like(nodes))
    assert atv.attack_error(model, solve(data, atv.Ball(1))) == pytest.approx(0.75)


@pytest.mark.filterwarnings("error:X does not have valid feature names")
def test_frames_and_the_order_of_bounds():
    frame = pd.DataFrame(X, columns=list("abcd"))
    data, ball = atv.Samples(frame, Y), atv.Ball(0.5)
    solution = solve(data, ball)
    errors = []
    for columns in ("abcd", "dacb"):
        model = LogisticRegression(max_iter=500, tol=1e-8).fit(frame[list(columns)], Y)
        errors.append(
            (atv.attack_error(model, solution), atv.linear_robust_error(model, data, ball))
        )
    assert errors[0] == pytest.approx(errors[1])
    assert 28 / 150 - 1e-6 <= errors[0][0] <= errors[0][1]


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("norm", ["l1", "l2", "linf"])
def test_linear_error_against_a_search_of_the_ball(norm, n_classes):
    rng = np.random.default_rng(0)
    y = rng.integers(n_classes, size=80)
    points = rng.normal(size=(80, 2)) + 2 * np.column_stack([np.cos(2 * y), np.sin(2 * y)])
    labels, weights = np.array(list("wxyz"))[y], rng.integers(3, size=80)
    model = LogisticRegression().fit(points, labels)
    angles = np.linspace(0, 2 * np.pi, 721)
    rim = np.column_stack([np.cos(angles), np.sin(angles)])
    rim *= 0.6 / np.linalg.norm(rim, float(norm[1:]), axis=1, keepdims=True)
    guesses = model.predict((points[:, None] + rim).reshape(-1, 2)).reshape(80, -1)
    expected = np.average((guesses != labels[:, None]).any(axis=1), weights=weights)
    data, ball = atv.Samples(points, labels, weights), atv.Ball(0.6, norm=norm)
    assert atv.linear_robust_error(model, data, ball) == pytest.approx(expected)
    assert atv.linear_robust_error(model.sparsify(), data, ball) == pytest.approx(expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_linear_ties(dtype):
    data = atv.Samples(np.array([0.1, 0.4], dtype), [0, 1])
    assert atv.linear_robust_error(threshold(0.25), data, atv.Ball(0.15)) == 1
    assert atv.linear_robust_error(threshold(0.25), data, atv.Ball(0.15, closed=False)) == 0


def test_linear_ties_that_no_move_changes():
    data = atv.Samples([0, 0, 0], [0, 1, 1])
    assert atv.linear_robust_error(threshold(0), data, atv.Ball(0)) == pytest.approx(2 / 3)
    constant = SimpleNamespace(coef_=[0], intercept_=0)
    assert atv.linear_robust_error(constant, data, atv.Ball(1)) == pytest.approx(2 / 3)


def test_linear_error_on_a_grid_and_with_other_classes():
    grid = atv.Grid([[1, 2, 3, 0, 0, 0], [0, 0, 0, 1, 1, 2]])
    assert atv.linear_robust_error(threshold(2.5), grid, atv.Ball(1)) == pytest.approx(0.4)
    for fitted, scored in [(slice(None), slice(50, None)), (slice(50, None), slice(None))]:
        model = LogisticRegression(max_iter=500).fit(X[fitted], Y[fitted])
        error = atv.linear_robust_error(model, atv.Samples(X[scored], Y[scored]), atv.Ball(0))
        assert error == pytest.approx(1 - model.score(X[scored], Y[scored]))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (SVC(kernel="linear").fit(X, Y), "one-against-one"),
        (make_pipeline(SVC()).fit(X, Y), "Pipeline"),
        (LogisticRegression(), "fitted"),
        (SVC(kernel="linear").fit(X[:, :2], Y), "4 columns"),
        (LinearRegression().fit(X, Y), "one row a class"),
    ],
)
def test_models_that_are_not_linear_classifiers(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        atv.linear_robust_error(model, IRIS, atv.Ball(0.1))


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (object(), "predict method"),
        (SimpleNamespace(predict=lambda x: x), "one label a point"),
        (SVC().fit(X, Y.astype(str)), "data's labels"),
        (LinearRegression().fit(X, Y), "data's labels"),
    ],
)
def test_models_that_do_not_predict_labels(model, message):
    with pytest.raises((TypeError, ValueError), match=message):
        atv.attack_error(model, solve(IRIS, atv.Ball(0.1)))


def test_population_bound():
    solution = solve(IRIS, atv.Ball(0.5))
    expected = 28 / 150 - math.sqrt(math.log(20) / 300)
    assert atv.population_lower_bound(solution) == pytest.approx(expected, abs=1e-6)
    assert atv.population_lower_bound(solution, 1e-30) == 0
    for delta in (0, 1):
        with pytest.raises(ValueError, match="delta"):
            atv.population_lower_bound(solution, delta)


def test_population_bound_is_below_the_gaussian_risk():
    y = np.random.default_rng(0).integers(2, size=1000)
    data = atv.Samples(np.random.default_rng(1).normal(2 * y - 1), y)
    assert 0.17 < atv.population_lower_bound(solve(data, atv.Ball(0.3))) < 0.241964


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (atv.Samples([0, 1], [0, 1], [1, 2]), {}, "weights"),
        (atv.Samples([0, 1], [0, 1]), {"loss": "cross_entropy"}, "cross-entropy"),
        (atv.Samples([0, 1], [0, 1]), {"constraints": [atv.MaxClassError(0, 0.5)]}, "caps"),
        (atv.Samples([0, 1], [0, 1]), {"tv_weight": 0.5}, "tv_weight"),
        (atv.Grid([[1, 0], [0, 1]]), {}, "Samples"),
    ],
)
def test_population_bound_only_where_it_holds(data, options, message):
    with pytest.raises(ValueError, match=message):
        atv.population_lower_bound(solve(data, atv.Ball(1), **options))


@pytest.mark.parametrize(("closed", "error"), [(True, 1), (False, 0)])
def test_linear_ties_are_kept_where_the_values_are_large(closed, error):
    class Model:
        coef_, intercept_ = np.array([[1.0], [2.0], [3.0]]), np.array([0, -1000.0, -3000.0])

    data = atv.Samples([[999], [1001], [2001]], [0, 1, 2])  # each exactly 1 from a boundary
    assert atv.linear_robust_error(Model, data, atv.Ball(1, closed=closed)) == pytest.approx(error)
