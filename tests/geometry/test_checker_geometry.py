"""The searches that the upper bound rests on, at sizes that split them over tiles and threads."""

import math
from fractions import Fraction
from functools import cache, partial
from itertools import combinations

import numpy as np
import pytest
from joblib import parallel_config
from scipy.spatial.distance import cdist

from advtv_cvx._limits import time_budget
from advtv_cvx.geometry.conflicts import cliques
from advtv_cvx.geometry.conflicts.batch import Plan
from advtv_cvx.geometry.conflicts.search import Conflicts
from advtv_cvx.geometry.pairs import tiles
from advtv_cvx.geometry.pairs.search import close_pairs
from tests import brute_force
from tests.instances import NORMS, reach

METRIC = {"l1": "cityblock", "l2": "euclidean", "linf": "chebyshev"}
N_CLASSES = 5


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("dimension", [8, 100])
@pytest.mark.parametrize(
    "layout", ["ties", "float32 ties", "far off", "clusters", "outlier", "stray"]
)
def test_tiles_on_threads_list_exactly_the_close_pairs(
    large_path, monkeypatch, layout, dimension, norm
):
    monkeypatch.setattr(tiles, "TASK_ROWS", 600)
    rng, n_rows = np.random.default_rng(dimension), 1054
    lattice = rng.integers(9, size=(n_rows + tiles.FEWEST_TASK_COLUMNS + 50, 3))
    points = lattice @ rng.integers(-1, 2, size=(3, dimension)) * 1.0
    if layout == "float32 ties":  # ties that are broken in the last place, either way
        points = (points / 255 + 0.5).astype(np.float32).astype(float)
    elif layout == "far off":
        points += 2.0**50
    elif layout == "clusters":
        points += 3001 * rng.integers(2, size=(len(points), 1))
    elif layout == "outlier":
        points[-1] = 1e24
    elif layout == "stray":  # leaves the centre alone, so that the others' squares underflow
        points[n_rows - 1] = 1e23
    a, b = np.split(points, [n_rows])
    direct = cdist(a, b, METRIC[norm])
    radius = np.quantile(direct[:50], 0.03, method="lower")
    with parallel_config("threading", n_jobs=3):
        first, second, distance = close_pairs(a, b, radius, norm)
    assert np.count_nonzero(direct == radius) > 1
    assert np.array_equal(np.sort(first * len(b) + second), np.flatnonzero(direct <= radius))
    np.testing.assert_allclose(distance, direct[first, second], rtol=1e-14)


@cache
def enumerated(norm):
    """450 points' ``Conflicts``, and the cost of every conflict, found in rational arithmetic."""
    rng = np.random.default_rng(0)
    side, width = {"l1": (10, 2), "l2": (10, 2), "linf": (12, 2), "cost": (11, 2)}[norm]
    cells = np.unravel_index(rng.choice(side**3, 450, replace=False), (side,) * 3)
    points, label = np.column_stack(cells), rng.integers(N_CLASSES, size=450)
    tau, norm = (2.5, "l2") if norm == "cost" else (None, norm)
    radius = math.sqrt(tau) if tau else width / 2 + 0.1 * (norm == "l2")
    near = (cdist(points, points, METRIC[norm]) <= 2 * radius) & (label[:, None] != label)
    costs, groups = {}, [(i,) for i in range(len(points))]
    while groups:
        grown = [
            (*group, i)
            for group in groups
            for i in np.flatnonzero(near[list(group)].all(axis=0)).tolist()
            if i > group[-1]
        ]
        groups = []
        for group in grown:
            spots = points[list(group)] - points[group[0]]
            if tau:
                costs[group] = (len(group) * (spots**2).sum() - (spots.sum(0) ** 2).sum()) / (
                    len(group) * tau
                )
            elif norm == "linf" or (
                brute_force.squared_radius(tuple(map(tuple, spots.tolist())), norm) <= radius**2
            ):
                costs[group] = 0.0
            else:
                continue
            groups.append(group)
    members = np.array([group + (-1,) * (N_CLASSES - len(group)) for group in costs])
    assert (members[:, 3] >= 0).any()

    def excess(scores):
        totals = np.append(scores, 0)[members].sum(axis=1) - np.fromiter(costs.values(), float)
        return totals.max() - 1

    conflicts = Conflicts(points * 1.0, label, N_CLASSES, reach(norm, radius * (1 + 1e-14), tau))
    return conflicts, costs, excess


@pytest.fixture(params=[*NORMS, "cost"])
def crowd(request, monkeypatch):
    """``enumerated`` and scores for it, with three threads that each look at the clock often."""
    monkeypatch.setattr(cliques, "EDGES_A_BATCH", 1)
    monkeypatch.setattr("advtv_cvx.geometry.conflicts.roots.STEPS_A_CALL", 100)
    with parallel_config("threading", n_jobs=3):
        yield *enumerated(request.param), 0.9 * np.random.default_rng(1).random(450) ** 0.5


@pytest.mark.parametrize(("enough", "effort"), [(1, 1), (40, 30), (10**6, 1)])
def test_a_search_for_enough_conflicts_still_returns_safe_scores(crowd, enough, effort):
    conflicts, costs, excess, scores = crowd
    search = conflicts.search(scores, Plan(effort, 1e-9, discount=0.25), enough)
    assert excess(search.safe) <= 0 < excess(scores)
    assert (search.safe >= 0).all() and (search.safe <= scores).all()
    assert search.found.n_conflicts >= (1 if search.complete else enough)
    for row, cost in zip(search.found.padded(), search.found.costs, strict=True):
        group = tuple(sorted(row[row >= 0].tolist()))
        assert scores[list(group)].sum() - costs[group] > 1
        assert cost == pytest.approx(costs[group], abs=1e-12)


def test_a_full_search_on_threads_measures_the_worst_conflict(crowd):
    conflicts, _, excess, scores = crowd
    search = conflicts.search(scores, Plan(effort=1))
    assert search.complete and excess(search.safe) <= 0
    assert search.excess == pytest.approx(excess(scores), abs=1e-12)


def test_settling_lowers_a_score_only_until_one_of_its_conflicts_binds(crowd):
    conflicts, costs, excess, scores = crowd
    settled = conflicts.lower_in_turn(scores)
    assert settled.complete and excess(settled.safe) <= 0 and settled.safe.min() >= 0
    with parallel_config("threading", n_jobs=1):
        safe = conflicts.lower_in_turn(scores).safe
    binding = {i for g, cost in costs.items() if safe[list(g)].sum() - cost > 1 - 1e-8 for i in g}
    assert excess(safe) <= 0
    assert set(np.flatnonzero((safe > 0) & (safe < scores - 1e-12)).tolist()) <= binding


def test_searches_without_time_say_so_and_stay_safe(crowd):
    conflicts, _, excess, scores = crowd
    with time_budget(0):
        for hurried in (conflicts.search(scores), conflicts.lower_in_turn(scores)):
            assert not hurried.complete and excess(hurried.safe) <= 0
            assert hurried.excess >= (scores - hurried.safe).max() - 1e-12


def test_a_pass_that_starts_too_late_changes_nothing(crowd, monkeypatch):
    conflicts, _, _, scores = crowd
    searches = []
    for seconds in ([60, 0], [60, 60, -1, 0]):  # asked before and after each pass
        monkeypatch.setattr(cliques, "time_left", partial(next, iter(seconds), 0))
        searches.append(conflicts.search(scores, Plan(effort=1)))
    assert np.array_equal(searches[0].safe, searches[1].safe)
    assert np.array_equal(searches[0].found.members, searches[1].found.members)


@pytest.mark.parametrize("n_classes", [2, 3, 5])
def test_at_radius_zero_every_two_classes_at_a_point_are_a_pair(n_classes):
    points, label = np.tile([[0.0], [1.0]], (n_classes, 1)), np.arange(2 * n_classes)[::-1] // 2
    pairs = Conflicts(points, label, n_classes, reach("linf", 0.0)).pairs
    expected = [(j, i) for i, j in combinations(range(len(label)), 2) if (j - i) % 2 == 0]
    assert sorted(zip(pairs.first.tolist(), pairs.second.tolist(), strict=True)) == sorted(expected)


def test_the_cost_of_a_conflict_is_the_spread_about_its_mean():
    points = np.array([[0, 0], [3, 0], [0, 3], [1e30, 0]]) + 2.0**52
    conflicts = Conflicts(points, np.array([0, 1, 2, 2]), 3, reach("l2", 2.0, 4.0))
    members = np.array([[0, 1, 2], [0, 1, -1], [-1, 1, 2]])
    assert conflicts.costs(members).tolist() == [12 / 4, 4.5 / 4, 9 / 4]


@pytest.mark.parametrize("n_classes", [2, 3])
def test_safe_scores_respect_rounded_costs_exactly(n_classes):
    starts = 8.0 * np.arange(300)
    ends = starts + np.random.default_rng(0).random(300)
    label = np.repeat([0, 1], 300)
    conflicts = Conflicts(np.append(starts, ends)[:, None], label, n_classes, reach("l2", 1.0, 0.7))
    safe = conflicts.search(np.ones(600)).safe
    for start, end, first, second in zip(starts, ends, *safe.reshape(2, -1), strict=True):
        cost = (Fraction(end) - Fraction(start)) ** 2 / (2 * Fraction(0.7))
        assert 1 + cost - 1e-12 < Fraction(first) + Fraction(second) <= 1 + cost
