"""The scikit-learn estimator."""

import importlib
import pickle
import sys

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import (
    check_dataframe_column_names_consistency,
    parametrize_with_checks,
)

import advtv_cvx as atv


@parametrize_with_checks([atv.RobustClassifier()])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_column_names():
    check_dataframe_column_names_consistency("RobustClassifier", atv.RobustClassifier())


def test_pipeline_and_grid_search():
    X, y = load_breast_cancer(return_X_y=True, as_frame=True)
    pipeline = make_pipeline(StandardScaler(), atv.RobustClassifier(1.5))
    assert pipeline.fit(X, y)[-1].risk_ * len(X) == pytest.approx(38, abs=1e-3)
    search = GridSearchCV(pipeline, {"robustclassifier__eps": [1.5, 50]}, cv=2).fit(X, y)
    assert search.best_params_ == {"robustclassifier__eps": 1.5}
    assert search.best_score_ > 0.9


def test_weights_decide_a_conflict():
    for weights, winner in [([1, 3], "b"), ([3, 1], "a")]:
        model = atv.RobustClassifier(1).fit([[0], [1]], ["a", "b"], sample_weight=weights)
        assert model.predict([[0], [1]]).tolist() == [winner] * 2
        assert model.risk_ == pytest.approx(0.25, abs=1e-6)


def test_float32_keeps_its_ties():
    narrow = np.array([[0.1], [0.4]], dtype=np.float32)
    mixed = pd.DataFrame({"narrow": narrow[:, 0], "wide": [0.0, 0.0]})
    for X, risk in [(narrow, 0.5), (mixed, 0.5), (narrow.astype(float), 0.5)]:
        assert atv.RobustClassifier(0.15).fit(X, [0, 1]).risk_ == pytest.approx(risk, abs=1e-6)


@pytest.mark.parametrize(
    ("parameters", "risk"),
    [({"eps": 0.2, "norm": "linf"}, 12 / 150), ({"tau": 2}, 0.177033)],
)
def test_parameters_reach_the_problem(parameters, risk):
    model = atv.RobustClassifier(**parameters).fit(*load_iris(return_X_y=True))
    assert model.solution_.upper == pytest.approx(risk, abs=2e-6)


def test_missing_extra_is_named(monkeypatch):
    monkeypatch.delitem(sys.modules, "advtv_cvx.frontends.estimator")
    monkeypatch.setitem(sys.modules, "sklearn", None)
    with pytest.raises(ImportError, match=r"pip install .*\[sklearn\]"):
        importlib.import_module("advtv_cvx.frontends.estimator")


# Within each job, the classes are 10 months apart.
LOANS = pd.DataFrame({"months": [20, 10, 50, 60], "job": ["cook", "cook", "poet", "poet"]})
RISKS = ["bad", "good", "bad", "good"]


@pytest.mark.parametrize(
    ("adversary", "errors"),
    [
        (atv.Box({"months": (-10, 0)}, attackers="bad"), 1),
        (atv.Box({"months": 4, "job": "any"}), 0),
        (atv.Ball({"bad": 7, "good": 3}, fixed="job", bounds=(0, 60)), 2),
    ],
)
@pytest.mark.parametrize("make", [pd.DataFrame, pl.DataFrame], ids=["pandas", "polars"])
def test_adversaries_on_categories(adversary, errors, make):
    frame = make(LOANS.to_dict("list"))
    model = clone(atv.RobustClassifier(adversary=adversary)).fit(frame, RISKS)
    assert model.get_params()["adversary"] == adversary
    assert model.risk_ == pytest.approx(errors / 4, abs=1e-6)
    assert pickle.loads(pickle.dumps(model)).score(frame, RISKS) >= 1 - errors / 4


def test_predict_goes_by_the_value_of_a_category():
    frame = pd.DataFrame({"x": [0, 0], "job": pd.Categorical(["cook", "poet"])})
    model = atv.RobustClassifier(adversary=atv.Box({"x": 1})).fit(frame, ["a", "b"])
    assert model.predict(pd.DataFrame({"x": [1], "job": ["poet"]})).tolist() == ["b"]
    with pytest.warns(UserWarning, match="feature names"):
        assert model.predict([[1, "poet"], [-1, "cook"]]).tolist() == ["b", "a"]
    with pytest.raises(ValueError, match="'job' holds categories"):
        atv.RobustClassifier().fit(frame, ["a", "b"])


def test_grid_search_over_adversaries():
    boxes = [atv.Box({"months": 1}).scaled(factor) for factor in (100, 1)]
    search = GridSearchCV(atv.RobustClassifier(), {"adversary": boxes}, cv=KFold(2))
    search.fit(pd.concat([LOANS, LOANS]), RISKS * 2)
    assert search.cv_results_["mean_test_score"].tolist() == [0.5, 1]


@pytest.mark.parametrize("name", ["eps", "tau"])
def test_a_parameter_that_the_adversary_would_override_is_refused(name):
    with pytest.raises(ValueError, match=f"Leave out {name}"):
        atv.RobustClassifier(adversary=atv.Box({"months": 1}), **{name: 2}).fit(LOANS, RISKS)
