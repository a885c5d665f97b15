"""The scikit-learn estimator."""

import importlib
import sys

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_breast_cancer, load_iris
from sklearn.model_selection import GridSearchCV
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
