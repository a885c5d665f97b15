"""Every search of a vicinity finds the pairs that comparing all of them does."""

import numpy as np
import pytest

from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.stacked import stacked
from advtv_cvx.geometry.vicinities.window import Window
from advtv_cvx.geometry.vicinities.within import Within, WithinGroup

ENDS = [(0, 0), (-1, 1), (0, 2), (-2, 0), (-3, 1), (0, np.inf), (-np.inf, 1), (-np.inf, np.inf)]


@pytest.fixture(params=["direct", "compiled"])
def any_size(request, monkeypatch):
    if request.param == "compiled":
        monkeypatch.setattr("advtv_cvx.geometry.pairs.direct.DIRECT_WORK", 0)


def as_matrix(first, second, shape):
    counts = np.zeros(shape, dtype=int)
    np.add.at(counts, (first, second), 1)
    return counts


@pytest.mark.parametrize("origin", [0, 2.0**50])
@pytest.mark.parametrize("dimension", [1, 4, 8, 14])
def test_a_window_finds_its_pairs_from_both_sides(any_size, dimension, origin):
    rng = np.random.default_rng(dimension)
    a, b = (rng.integers(0, 3, (n, dimension)) + float(origin) for n in (300, 200))
    low, high = np.array(ENDS * 2, dtype=float)[-dimension - 1 : -1].T
    steps = b - a[:, None]
    expected = ((low <= steps) & (steps <= high)).all(axis=2)
    window = Window(low, high)
    assert 0 < expected.sum() < expected.size
    assert (as_matrix(*window.pairs(a, b)[:2], expected.shape) == expected).all()
    assert (as_matrix(*window.reversed.pairs(b, a)[:2], expected.T.shape) == expected.T).all()
    keys = rng.random(len(a))
    least = np.where(expected, keys[:, None], np.inf).min(axis=0)
    assert window.arcs(a, b).transposed.minimum(keys).tolist() == least.tolist()


def test_a_limit_of_zero_is_exact(any_size):
    a, b = np.array([[0.3]]), np.array([[np.nextafter(0.3, 0)], [0.3], [1e300]])
    assert sorted(Window(np.zeros(1), np.array([np.inf])).pairs(a, b).second) == [1, 2]


@pytest.mark.parametrize("n_groups", [1, 3, 40, 900])
@pytest.mark.parametrize("radius", [0, 2.5])
def test_only_rows_of_one_group_are_close(any_size, n_groups, radius):
    rng = np.random.default_rng(n_groups)
    points = rng.integers(0, 2, (900, 9)).astype(float)
    points[:, -1] = 16 * np.minimum(*rng.integers(0, n_groups, (2, len(points))))
    a, b = points[:500], points[450:]
    expected = np.abs(a[:, None] - b).sum(axis=2) <= radius
    found = WithinGroup("l1", radius).pairs(a, b)
    assert (as_matrix(found.first, found.second, expected.shape) == expected).all()


def test_a_stack_is_its_parts_one_above_the_other(any_size):
    rng = np.random.default_rng(0)
    queries, targets = rng.integers(0, 9, (2, 40, 2)).astype(float)
    radii = np.repeat([0, 2], [15, 25])
    expected = np.abs(queries[:, None] - targets).max(axis=2) <= radii[:, None]
    parts = [
        Within("linf", 0).arcs(queries[:15], targets),
        Within("linf", 2).arcs(queries[15:], targets),
    ]
    stack, keys, rows = stacked(parts, [15, 25]), rng.random(40), rng.permutation(40)
    for arcs, matrix in ((stack, expected), (stack.transposed, expected.T)):
        lists = arcs.lists(rows)
        assert isinstance(lists, Lists)
        assert (as_matrix(lists.rows, lists.columns, matrix.shape) == matrix[rows]).all()
        least, column = arcs.argmin(keys)
        assert least.tolist() == np.where(matrix, keys, np.inf).min(axis=1).tolist()
        assert (keys[column] == least)[matrix.any(axis=1)].all()
