"""The first meeting of two classes, against every pair."""

import itertools

import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx.model.spaces.making import make_space
from advtv_cvx.studies.node_separation import ClassDistances, first_scale
from advtv_cvx.studies.separation import first_meeting, separating_columns

ORDERS = {"l1": 1, "l2": 2, "linf": np.inf}


def table(rng):
    """Three moving columns and a fixed one, with up to four classes and a row of weight 0."""
    n, n_classes = rng.choice([6, 20, 90]), rng.integers(2, 5)
    X = np.column_stack([rng.integers(0, 60, (n, 3)), rng.integers(0, 3, n)]).astype(float)
    X[:, 0] += np.arange(n) / n
    y = np.arange(n) % n_classes
    attacks = np.isin(np.arange(n_classes), rng.choice(n_classes, 2))
    return X, y, attacks, np.append(np.ones(n - 1), 0)


def least_over_pairs(X, y, weights, needed):
    pairs = itertools.combinations(np.flatnonzero(weights), 2)
    sizes = [needed(i, j) for i, j in pairs if y[i] != y[j] and X[i, 3] == X[j, 3]]
    return min(sizes, default=np.inf)


def ratio(gap, room):
    return 0.0 if gap == 0 else gap / room if room else np.inf


@pytest.mark.parametrize("seed", range(18))
def test_balls(seed):
    rng, norm = np.random.default_rng(seed), list(ORDERS)[seed % 3]
    X, y, attacks, weights = table(rng)
    radii = rng.choice([1e-3, 2e-3, 5e-3], len(attacks))
    ball = atv.Ball(dict(enumerate(radii)), norm=norm, fixed=3, attackers=np.flatnonzero(attacks))

    def needed(i, j):
        gap = np.linalg.norm(X[i] - X[j], ORDERS[norm])
        return ratio(gap, (radii * attacks)[[y[i], y[j]]].sum())

    found = first_meeting(make_space(atv.Samples(X, y, weights), ball))
    assert found.is_exact
    assert found.eps == pytest.approx(least_over_pairs(X, y, weights, needed), rel=1e-7)
    assert not found.rows or needed(*found.rows) == pytest.approx(found.eps, rel=1e-7)


@pytest.mark.parametrize("seed", range(18))
def test_boxes(seed):
    rng = np.random.default_rng(seed)
    X, y, attacks, weights = table(rng)
    fall, rise = rng.choice([0, 1e-3, 7e-3, np.inf], (2, 3), p=[0.3, 0.3, 0.3, 0.1])
    fall[0], rise[fall == 0] = 2e-3, 1e-3
    budgets = {at: (-fall[at], rise[at]) for at in range(3)}

    def needed(i, j):
        def room(at):
            up, down = (i, j) if X[i, at] < X[j, at] else (j, i)
            return (rise[at] if attacks[y[up]] else 0) + (fall[at] if attacks[y[down]] else 0)

        return max(ratio(abs(X[i, at] - X[j, at]), room(at)) for at in range(3))

    box = atv.Box(budgets, attackers=np.flatnonzero(attacks))
    found = first_meeting(make_space(atv.Samples(X, y, weights), box))
    assert found.is_exact
    assert found.eps == pytest.approx(least_over_pairs(X, y, weights, needed), rel=1e-7)


@pytest.mark.parametrize(("dimension", "is_exact"), [(2, True), (300, False)])
def test_a_close_pair_that_a_sample_misses(dimension, is_exact):
    X = np.random.default_rng(0).random((6000, dimension))
    X[3000:, 0] += 2
    X[-1] = X[2999]
    X[-1, 0] += 1e-9
    found = first_meeting(make_space(atv.Samples(X, np.arange(6000) >= 3000), atv.Ball(0)))
    assert found.is_exact == is_exact
    assert found.eps == pytest.approx(np.linalg.norm(np.subtract(*X[list(found.rows)])) / 2)
    assert (found.rows == (2999, 5999)) == is_exact


@pytest.mark.parametrize("scale", [1e-200, 1e200])
@pytest.mark.parametrize("eps", [0, 1])
def test_extreme_units(scale, eps):
    data = atv.Samples(scale * np.array([[0, 0], [30, 40], [3, 4]]), [0, 1, 1])
    found = first_meeting(make_space(data, atv.Ball(eps * scale)))
    assert found.eps / scale == pytest.approx(2.5) and found.rows == (0, 2)


@pytest.mark.parametrize(("fixed", "expected"), [([0], []), ([0, 1], [0, 1]), ([0, 1, 2], [2])])
def test_the_columns_that_keep_classes_apart(fixed, expected):
    X = [[0, 0, 0, 0], [1, 1, 1, 0], [0, 1, 2, 0], [1, 0, 3, 0]]
    space = make_space(atv.Samples(X, list("aabb")), atv.Ball(1, fixed=fixed))
    assert separating_columns(space) == expected


@pytest.mark.parametrize("norm", ORDERS)
@pytest.mark.parametrize("spacing", [(0.5, 0.5), (0.5, 0.8)])
@pytest.mark.parametrize("seed", range(3))
def test_grids(seed, spacing, norm):
    rng, masses = np.random.default_rng(seed), np.zeros((4, 9, 8))
    masses[0, :3, :3] = 1
    masses[[1, 2], rng.integers(5, 9, 2), [0, 7]] = 1
    domain = masses.any(axis=0) | (rng.random((9, 8)) < 0.4)
    grid = atv.Grid(masses, spacing, domain=domain)
    apart = np.linalg.norm(grid.centres[:, None] - grid.centres, ORDERS[norm], axis=2)
    homes = [np.flatnonzero(part) for part in masses[:3]]
    pairs = list(itertools.combinations(homes, 2))
    fields = [[apart[cells].min(axis=0)[domain.ravel()] for cells in pair] for pair in pairs]
    radius = min(np.maximum(*two).min() for two in fields)
    found = ClassDistances(grid, norm)
    assert found.least == pytest.approx(min(apart[np.ix_(*pair)].min() for pair in pairs))
    assert found.first_factor(np.ones(4)) == pytest.approx(radius)
    assert first_scale(make_space(grid, atv.Ball(0.1, norm=norm))).eps == pytest.approx(radius)
    to_honest = apart[np.ix_(homes[1], np.append(homes[0], homes[2]))].min()
    assert found.first_factor(np.array([0, 2, 0, 0])) == pytest.approx(to_honest / 2)


def test_three_classes_may_pay_before_any_two_do():
    """From the middle of a star each pays 1 / tau: 3 / tau < 2 comes before 2 / tau < 1."""
    distances = 2 * (1 - np.eye(4))
    distances[3, :3] = distances[:3, 3] = 1
    star = atv.MetricSpace(distances, np.eye(4)[:3])
    assert ClassDistances(star, None).first_tau(1) == 1.5
    for tau, floor in [(1.5, 0), (1.8, (2 - 3 / 1.8) / 3)]:
        solution = atv.AdversarialTraining(star, atv.TransportCost(tau, power=1)).solve()
        assert solution.upper == pytest.approx(floor, abs=1e-6)
