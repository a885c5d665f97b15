import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris

import advtv_cvx as atv


def matching_risk(X, y, eps):
    """Equal weights and two classes: the errors are a maximum matching of the close pairs."""
    close = cdist(X[y == 0], X[y == 1]) <= 2 * eps
    n, first = len(X), len(close)
    capacity = np.zeros((n + 2, n + 2), dtype=np.int32)
    capacity[:first, first:n], capacity[n, :first], capacity[first:n, n + 1] = close, 1, 1
    return maximum_flow(csr_array(capacity), n, n + 1).flow_value / n


@pytest.mark.parametrize("solver", ["CLARABEL", "flow", "primal_dual"])
def test_each_radius_has_its_own_optimum_in_the_order_given(solver):
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=300)
    X = rng.normal(size=(300, 8)) + y[:, None]
    radii = [1.2, 0, 0.9, 1.5, 0.9, 0.7, 1.05]
    seen = []
    curve = atv.risk_curve(atv.Samples(X, y), radii, solver=solver, progress=seen.append)
    truth = np.array([matching_risk(X, y, eps) for eps in radii])
    assert curve.radii.tolist() == radii and len(seen) == len(radii) and curve.certified.all()
    assert (curve.lower <= truth).all() and (truth <= curve.upper).all()


def test_shared_pairs_keep_their_ties():
    curve = atv.risk_curve(atv.Samples(*load_iris(return_X_y=True)), [0.2, 0.25, 0.6], "linf")
    assert (150 * curve.upper[:2]).tolist() == pytest.approx([12, 19], abs=1e-3)


@pytest.mark.parametrize(
    "data",
    [
        atv.Samples([0, 4], [0, 1]),
        atv.Grid(np.eye(5)[[0, 4]]),
        atv.MetricSpace([[0, 3], [3, 0]], np.eye(2)),
    ],
    ids=repr,
)
def test_default_radii_run_from_no_error_to_guessing(data):
    curve = atv.risk_curve(data)
    assert curve.radii[0] == 0 and (np.diff(curve.radii) > 0).all()
    assert curve.upper[[0, -1]].tolist() == pytest.approx([0, 0.5], abs=1e-6)


@pytest.mark.parametrize("radii", [[], 0.3, [0.1, -1], [np.nan]])
def test_bad_radii(radii):
    with pytest.raises(ValueError, match=r"radii|eps"):
        atv.risk_curve(atv.Samples([0, 1], [0, 1]), radii)
