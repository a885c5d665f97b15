"""Points on which fast arithmetic is likely to miss a pair."""

import numpy as np
from scipy.spatial.distance import cdist

METRIC = {"l1": "cityblock", "l2": "euclidean", "linf": "chebyshev"}
N_ROWS, N_COLUMNS, DIMENSION = 203, 331, 41


def _with_row(points, row, value):
    points[row] = value
    return points


# Each changes a lattice, in which many pairs are exactly the radius apart.
LAYOUTS = {
    "ties": lambda points, rng: points,
    "float32 ties": lambda points, rng: (points / 255 + 0.5).astype(np.float32).astype(float),
    "gaussian": lambda points, rng: rng.normal(size=points.shape),
    "heavy tails": lambda points, rng: points + rng.standard_cauchy((len(points), 1)).round(),
    "far off": lambda points, rng: points + 2.0**50,
    "tiny": lambda points, rng: points * 2.0**-480,
    "huge": lambda points, rng: points * 2.0**500,
    "clusters": lambda points, rng: points + 2.0**30 * rng.integers(2, size=(len(points), 1)),
    "one wide column": lambda points, rng: points * np.append(2.0**20, np.ones(DIMENSION - 1)),
    "outliers that meet": lambda points, rng: _with_row(points, [0, -1], 1e300),
    "stray": lambda points, rng: _with_row(points, N_ROWS - 1, 1e23),
    "nearly all equal": lambda points, rng: _with_row(points, np.arange(len(points)) % 40 > 0, 1),
}


def awkward(layout, norm):
    """Two sets of points, and a radius at which some pairs are close."""
    rng = np.random.default_rng(0)
    lattice = rng.integers(9, size=(N_ROWS + N_COLUMNS, 3)) @ rng.integers(-1, 2, (3, DIMENSION))
    a, b = np.split(LAYOUTS[layout](lattice * 1.0, rng), [N_ROWS])
    distances = cdist(a, b, METRIC[norm])
    radius = np.quantile(distances[distances > 0], 0.03, method="lower")
    return a, b, radius * (1 + 1e-14)  # sums in another order may differ by less


def assert_just_the_close_pairs(pairs, a, b, radius, norm):
    first, second, distance = pairs
    direct = cdist(a, b, METRIC[norm])
    assert np.array_equal(np.sort(first * len(b) + second), np.flatnonzero(direct <= radius))
    np.testing.assert_allclose(distance, direct[first, second], rtol=1e-14)
