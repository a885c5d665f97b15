"""Certified radii and scores, on rows that the classifier has not seen."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_moons
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import advtv_cvx as atv

ORDER = {"l1": 1, "l2": 2, "linf": np.inf}


@pytest.mark.parametrize("dimension", [2, 14])
@pytest.mark.parametrize("norm", ORDER)
@pytest.mark.parametrize("kind", ["hard", "soft", "unequal"])
def test_no_search_finds_a_change_within_the_radius(kind, norm, dimension):
    rng = np.random.default_rng(0)
    X, queries = np.pad(rng.normal(size=(2, 90, 2)), [(0, 0), (0, 0), (0, dimension - 2)])
    eps = {0: 0.3, 1: 0.05, 2: 0} if kind == "unequal" else 0.15
    loss = "cross_entropy" if kind == "soft" else "zero_one"
    y = np.digitize(X[:, 0] + rng.normal(0, 0.3, 90), [-0.5, 0.5])
    model = atv.RobustClassifier(eps, norm=norm, loss=loss).fit(X, y)
    radii, answers = model.certified_radius(queries), model.predict(queries)
    ways = np.concatenate([X - queries[:, None], rng.normal(size=(90, 60, dimension))], axis=1)
    ways /= np.linalg.norm(ways, ORDER[norm], axis=2, keepdims=True)
    for share in (0.5, 1.0):
        moved = queries[:, None] + share * radii[:, None, None] * ways
        assert (answers == model.predict(moved.reshape(-1, dimension)).reshape(90, -1).T).all()
    assert np.median(radii) > 0.05


@pytest.mark.parametrize(
    ("norm", "expected"), [("l2", [2, 2, 0]), ("l1", [2, 2, 0]), ("linf", [2, 0, 0])]
)
def test_the_radius_between_two_points(norm, expected):
    model = atv.RobustClassifier(0.1, norm=norm).fit([[0, 0], [4, 0]], ["a", "b"])
    assert model.certified_radius([[0, 0], [4, 9], [2, 1]]) == pytest.approx(expected)


def test_on_its_own_rows_the_score_is_1_less_the_risk():
    X, y = make_moons(200, noise=0.3, random_state=0)
    model = atv.RobustClassifier(0.15).fit(X, y)
    assert model.robust_score(X, y) == pytest.approx(1 - model.risk_)
    assert model.robust_score(X[::-1], y[::-1]) == pytest.approx(1 - model.risk_)


def test_the_scorer_counts_the_rows_that_are_right_beyond_eps_in_the_units_of_x():
    X, y = np.array([[0.0], [40.0]]), [0, 1]
    new, labels = [[5], [16], [21], [23], [30], [35]], [0, 0, 1, 1, 1, 0]
    own = atv.RobustClassifier(0.1)
    for model in (own, KNeighborsClassifier(1), make_pipeline(StandardScaler(), own)):
        scores = [atv.robust_scorer(eps)(model.fit(X, y), new, labels) for eps in (0, 2, 3, 11)]
        assert scores == pytest.approx(np.array([5, 4, 3, 1]) / 6)
    assert atv.robust_scorer(2)(own.fit(X, y), new[:1], [1]) == 0


def test_a_search_finds_that_a_larger_eps_holds_better_on_new_rows():
    X, y = make_moons(300, noise=0.3, random_state=0)
    grid, scorer = {"eps": [0.001, 0.25]}, atv.robust_scorer(0.1)
    search = GridSearchCV(atv.RobustClassifier(), grid, scoring=scorer, cv=3).fit(X, y)
    assert search.best_params_ == {"eps": 0.25} and search.best_score_ > 0.8


@pytest.mark.parametrize(
    "options",
    [
        {"adversary": atv.Box([0.1, 0.2])},
        {"tau": 1},
        {"tv_weight": 0.3},
        {"norm": "hamming", "eps": 1},
    ],
)
def test_where_there_is_no_certificate_for_new_rows_it_says_so(options):
    X, y = make_moons(40, noise=0.3, random_state=0)
    model = atv.RobustClassifier(**options).fit(X[:30], y[:30])
    with pytest.raises(ValueError, match="no certified radius"):
        model.certified_radius(X[30:])
    for other in (model, SVC().fit(X, y)):
        with pytest.raises(ValueError, match="Nothing can be certified"):
            atv.robust_scorer(atv.Ball(0.1))(other, X[30:], y[30:])


def test_held_out_rows_may_lack_a_class_and_the_names_of_the_columns():
    frame, attacker = pd.DataFrame({"a": [0.0, 10.0]}), atv.Ball(1, attackers=["bad"])
    model = atv.RobustClassifier(adversary=attacker).fit(frame, ["good", "bad"])
    assert model.robust_score(pd.DataFrame({"a": [4.5, 6]}), ["good"] * 2) == 0.5
    assert atv.robust_scorer(atv.Box({"a": 1}))(model, [[3], [4.5]], ["good"] * 2) == 0.5


def test_nothing_is_certified_that_an_uncentred_search_cannot_resolve():
    X = np.random.default_rng(0).normal(size=(40, 20)) + 1e9 * np.eye(20)[0]
    model = KNeighborsClassifier(1, algorithm="brute").fit(X, np.arange(40) % 2)
    assert atv.robust_scorer(0.1)(model, X, np.arange(40) % 2) == 0
