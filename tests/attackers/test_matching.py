"""Tables that fill many leaves of a tree. With two classes, the floor is a maximum matching."""

import math

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_bipartite_matching

import advtv_cvx as atv
from tests.instances import pick

N_ROWS = 200  # of each class
FORMS = [(1, 0, "int64"), (0.1, 0, "float32"), (0.1, 20, "float32"), (0.01, 1000, "float64")]
BUDGETS = [(-2, 2), (-1, 3), (0, 2), (-3, 0), (-1, math.inf), (-math.inf, 0)]


def assert_floor_is_the_matching(meet, lattice, form, adversary, rng):
    unit, offset, dtype = form
    X = (lattice.reshape(2 * N_ROWS, -1) * unit + offset).astype(dtype)
    problem = atv.AdversarialTraining(atv.Samples(X, np.repeat([0, 1], N_ROWS)), adversary)
    solution = problem.solve(pick(rng, "flow", "flow", "HIGHS"))
    n_errors = np.count_nonzero(maximum_bipartite_matching(csr_array(meet)) >= 0)
    assert solution.certified
    assert solution.upper * 2 * N_ROWS == pytest.approx(n_errors, abs=0.01)


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("seed", range(12))
def test_boxes(seed):
    rng, closed, form = np.random.default_rng(seed), seed % 3 > 0, FORMS[seed % 4]
    attackers = pick(rng, [0], [0, 1])
    budgets = [pick(rng, *BUDGETS), *[pick(rng, *BUDGETS)] * 2, (0, 0)]
    lattice = rng.integers([20, 20, 20, 4], size=(2, N_ROWS, 4))
    gaps, (low, high) = lattice[1] - lattice[0][:, None], np.transpose(budgets)
    if 1 in attackers:
        low, high = low - high, high - low
    within = (low <= gaps) & (gaps <= high) if closed else (low < gaps) & (gaps < high)
    box = atv.Box(np.multiply(budgets, form[0]), attackers=attackers, closed=closed)
    assert_floor_is_the_matching((within | (gaps == 0)).all(axis=2), lattice, form, box, rng)


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("seed", range(12))
def test_radii_within_groups(seed):
    rng, closed, form = np.random.default_rng(seed), seed % 3 > 0, FORMS[seed % 4]
    norm, radii = pick(rng, 1, 2, math.inf), pick(rng, (1, 2), (3, 0), (0.5, 1.5))
    sizes = pick(rng, [3, 25, 25], [100, 5, 5], [2, *[3] * 7], [30, *[2] * 14])
    lattice = rng.integers(sizes, size=(2, N_ROWS, len(sizes)))
    gaps = lattice[1] - lattice[0][:, None]
    lengths = np.linalg.norm(gaps[..., 1:], norm, axis=2)
    meet = (gaps[..., 0] == 0) & (lengths <= sum(radii) if closed else lengths < sum(radii))
    ball = atv.Ball(
        dict(enumerate(np.multiply(radii, form[0]))), norm=norm, fixed=[0], closed=closed
    )
    assert_floor_is_the_matching(meet, lattice, form, ball, rng)
