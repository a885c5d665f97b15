"""Work that splits gives the same answers under each of joblib's own backends."""

import joblib
import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris

import advtv_cvx as atv
from advtv_cvx._threads import n_workers, run_tasks, side_by_side
from advtv_cvx.geometry.pairs.search import close_pairs


@pytest.fixture(autouse=True, params=["loky", "multiprocessing", "threading", "sequential"])
def backend(request):
    # With so low a threshold, workers get even these small arrays as memory maps.
    with joblib.parallel_config(backend=request.param, n_jobs=2, max_nbytes=1000):
        yield


def test_results_keep_their_order():
    assert list(run_tasks(pow, [(n, 2) for n in range(40)])) == [n * n for n in range(40)]


def test_work_on_a_thread_splits_no_further_than_the_caller_allows():
    with joblib.parallel_config(n_jobs=1):
        assert side_by_side([n_workers, n_workers]) == [1, 1]


def test_risk_curve():
    X, y = load_iris(return_X_y=True)
    curve = atv.risk_curve(atv.Samples(X, y), [0.25, 0, 0.2], "linf")
    assert 150 * curve.upper == pytest.approx([19, 0, 12], abs=1e-3) and curve.certified.all()
    assert np.array_equal(curve[0].statement.space.data.X, X)


def test_tiles_of_the_pair_search():
    a, b = np.random.default_rng(0).integers(0, 3, (2, 2100, 24)).astype(float)
    pairs = close_pairs(a, b, 4, "l2")
    found = sorted(zip(pairs.first.tolist(), pairs.second.tolist(), strict=True))
    assert np.array_equal(found, np.argwhere(cdist(a, b) <= 4))


def test_compare_with_a_class_that_cannot_be_imported():
    class Local(atv.AdversarialTraining):
        pass

    problem = Local(atv.Samples([0, 1], [0, 1], [1, 3]), atv.Ball(1))
    runs = atv.compare([problem], ["HIGHS", "nonesuch"]).runs
    assert [run.outcome for run in runs] == ["certified", "refused"]
    assert runs[0].lower <= 0.25 <= runs[0].upper
