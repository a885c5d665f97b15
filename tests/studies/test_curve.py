import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow
from scipy.spatial.distance import cdist
from sklearn.datasets import load_iris, load_wine, make_blobs, make_moons

import advtv_cvx as atv
from tests.foreign import Chain, Ring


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


@pytest.mark.parametrize(("kind", "meeting_radius"), [(Ring, 2), (Chain, 4)])
@pytest.mark.parametrize("radii", [None, [1, 2, 3, 4]])
def test_data_from_outside_the_package(kind, meeting_radius, radii):
    curve = atv.risk_curve(kind(np.eye(12)[[0, 8]]), radii)
    expected = np.where(curve.radii >= meeting_radius, 0.5, 0)
    assert curve.upper == pytest.approx(expected, abs=1e-6) and set(expected) == {0, 0.5}


def default_cases():
    X, y = make_moons(120, noise=0.2, random_state=0)
    corners = 100 * np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
    crowd = np.random.default_rng(0).normal(size=(900, 2))
    line, iris = np.linspace(-10, 10, 201), load_iris()
    return {
        "wine": atv.Samples(*load_wine(return_X_y=True)),
        "distant blobs": atv.Samples(*make_blobs(120, centers=corners, random_state=0)),
        "a rare class": atv.Samples(100 * crowd, np.arange(900) < 6),
        "a light class": atv.Samples(X / 1000, y, np.where(y, 1e-3, 1)),
        "outliers": atv.Samples(np.vstack([X, 1e4 * crowd[:10]]), np.append(y, [0, 1] * 5)),
        "two sites": atv.Samples(np.vstack([X, X + 1000]), np.append(y, y + 2)),
        "float32 near 50": atv.Samples((X + 50).astype(np.float32), y),
        "a grid": atv.Grid(np.exp(-((line - [[1], [-1]]) ** 2) / 2), 0.1),
        "a metric": atv.MetricSpace(cdist(iris.data, iris.data), np.eye(3)[iris.target].T),
    }


def share_of_rise(data, curve):
    """0 without attack, and 1 at the error of the best constant classifier."""
    if isinstance(data, atv.Samples):
        masses = np.bincount(data.label, data.weights)
    else:
        masses = data.masses.sum(axis=1)
    return (curve.lower - curve.lower[0]) / (1 - masses.max() - curve.lower[0])


@pytest.mark.parametrize("name", default_cases())
def test_default_radii_cover_the_rise(name):
    data = default_cases()[name]
    curve = atv.risk_curve(data)
    share = share_of_rise(data, curve)
    assert len(curve) == 12 and curve.radii[0] == 0 and (np.diff(curve.radii) > 0).all()
    assert curve.certified.all() and share[-1] > 0.95 and np.diff(share).max() < 0.35
    assert np.count_nonzero((share > 0.01) & (share < 0.99)) >= 5


def test_default_radii_for_many_classes_in_many_dimensions():
    data = atv.Samples(*make_blobs(160, 20, centers=8, center_box=(-99, 99), random_state=0))
    share = share_of_rise(data, atv.risk_curve(data))
    assert share[-1] > 0.95 and share[-2] >= 0.5 and np.count_nonzero(share > 0.01) >= 8


def test_default_radii_stop_before_close_pairs_are_too_many(monkeypatch):
    monkeypatch.setattr("advtv_cvx.studies.radii.PAIR_BUDGET", 1000)
    X, y = np.random.default_rng(0).normal(size=(300, 2)), np.arange(300) % 3
    widest = atv.risk_curve(atv.Samples(X, y)).radii[-1]
    close = (cdist(X, X) <= 2 * widest) & (y[:, None] < y)
    assert 700 < close.sum() < 1500


@pytest.mark.parametrize(
    ("data", "top"),
    [
        (atv.Samples([0, 4], [0, 1]), 0.5),
        (atv.Samples([0, 4], [0, 0]), 0),
        (atv.Samples([0, 0], [0, 1]), 0.5),
        (atv.Samples([0, 4, 1e9], [0, 1, 2], [1, 1, 0]), 0.5),
        (atv.MetricSpace([[0, 3, np.inf], [3, 0, np.inf], [np.inf, np.inf, 0]], np.eye(3)), 1 / 3),
    ],
    ids=repr,
)
def test_default_open_balls_on_degenerate_data(data, top):
    curve = atv.risk_curve(data, closed=False)
    assert curve.radii[0] > 0 and curve.upper[-1] == pytest.approx(top, abs=1e-6)


@pytest.mark.parametrize("radii", [[], 0.3, [0.1, -1], [np.nan]])
def test_bad_radii(radii):
    with pytest.raises(ValueError, match=r"radii|eps"):
        atv.risk_curve(atv.Samples([0, 1], [0, 1]), radii)


def test_a_curve_prints_as_a_table_whose_bounds_are_rounded_outwards():
    data = atv.Samples([[0], [1], [9]], [0, 1, 1])
    curve = atv.risk_curve(data, [0.25, 0.5], solver="flow")
    assert repr(curve).splitlines()[0].split() == ["eps", "lower", "upper", "certified", "solver"]
    last = ["0.5", "0.33333333", "0.33333334", "True", "flow"]
    assert repr(curve).splitlines()[-1].split() == last
    assert "<td>0.33333334</td>" in curve._repr_html_()
