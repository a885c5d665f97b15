"""The searches for opponents on trees of several levels, against a matrix of all pairs."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist

import advtv_cvx as atv
from advtv_cvx.studies.nearby import sweep
from advtv_cvx.studies.opponents import find_opponents

LOW, HIGH = np.array([-3, -np.inf, 0]), np.array([0, 7, 2])
LIMIT = 4


def space_of(X, y, adversary, weights=None):
    return atv.AdversarialTraining(atv.Samples(X, y, weights), adversary).statement.space


def assert_found(space, meets, distances, wanted=None):
    found = find_opponents(space, LIMIT, wanted)
    rows = np.flatnonzero((space.row_source >= 0) & found.wanted[space.row_source])
    total, nearest = found.total[space.row_source[rows]], found.nearest[space.row_source[rows]]
    assert total.tolist() == meets[rows].sum(axis=1).tolist() and total.max() > LIMIT
    apart = np.pad(
        np.where(meets, distances, np.inf)[rows], [(0, 0), (0, 1)], constant_values=np.inf
    )
    listed = np.take_along_axis(apart, nearest, axis=1)
    np.testing.assert_allclose(listed, np.sort(apart)[:, :LIMIT])
    ordered = np.sort(nearest)
    assert ((np.diff(ordered) > 0) | (ordered[:, 1:] < 0)).all()


@pytest.mark.usefixtures("large_path")
@pytest.mark.parametrize("n_classes", [2, 7])
@pytest.mark.parametrize("is_whole", [False, True])
def test_balls(n_classes, is_whole):
    rng = np.random.default_rng(0)
    X, y = rng.normal(0, 8, (1500, 2)), rng.integers(n_classes, size=1500)
    X, weights = X.round() if is_whole else X, rng.integers(5, size=1500)
    distances = cdist(X, X)
    meets = (distances <= 10) & (y[:, None] != y) & (weights > 0)
    space = space_of(X, y, atv.Ball(5), weights)
    assert_found(space, meets, distances)
    assert_found(space, meets, distances, wanted=rng.random(len(space.sources)) < 0.1)


@pytest.mark.usefixtures("large_path")
@pytest.mark.parametrize("most_cells", [0, sweep.MOST_CELLS], ids=["trees", "sweep"])
@pytest.mark.parametrize("attackers", [[1], [0, 1, 2]])
def test_boxes_with_a_fixed_column(attackers, most_cells, monkeypatch):
    monkeypatch.setattr(sweep, "MOST_CELLS", most_cells)
    monkeypatch.setattr(sweep, "QUERIES_A_TASK", 100)
    rng = np.random.default_rng(1)
    X, y = rng.integers([13, 200, 6, 3], size=(1000, 4)), rng.integers(3, size=1000)
    box = atv.Box(dict(enumerate(zip(LOW, HIGH, strict=True))), attackers=attackers)
    low, high = (np.where(np.isin(y, attackers)[:, None], end, 0) for end in (LOW, HIGH))
    steps = X[None, :, :3] - X[:, None, :3]
    limits = np.where(steps > 0, high[:, None] - low, high - low[:, None])
    meets = (np.abs(steps) <= limits).all(axis=2) & (X[:, None, 3] == X[:, 3]) & (y[:, None] != y)
    scales = (np.abs(steps) / np.maximum(limits, 1e-9)).max(axis=2)
    assert_found(space_of(X, y, box), meets, scales)
