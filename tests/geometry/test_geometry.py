"""Pair searches, trees, stencils and conflicts against direct computation."""

from itertools import product

import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx._limits import time_budget
from advtv_cvx.geometry.conflicts.search import Conflicts
from advtv_cvx.geometry.duplicates import first_equal_row
from advtv_cvx.geometry.pairs.ranges import Ranges
from advtv_cvx.geometry.pairs.rulers import NormRuler
from advtv_cvx.geometry.pairs.search import close_pairs
from advtv_cvx.geometry.pairs.tree import build_forest
from tests import brute_force
from tests.instances import NORMS, reach

ORDER = {"l1": 1, "l2": 2, "linf": np.inf}


def distances(a, b, norm):
    return np.linalg.norm(a[:, None] - b, ORDER[norm], axis=2)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("dimension", [1, 3, 6, 7, 40, 130])
@pytest.mark.parametrize("layout", ["lattice", "far off", "two clusters", "flat"])
def test_close_pairs_with_many_ties(large_path, layout, dimension, norm):
    rng = np.random.default_rng(dimension)
    points = rng.integers(4, size=(330, dimension)) * (rng.random((330, dimension)) < 4 / dimension)
    if layout == "flat":
        points = rng.integers(9, size=(330, 2)) @ rng.integers(3, size=(2, dimension))
    shift = {"far off": 1e12, "two clusters": 1e9 * rng.integers(2, size=(330, 1))}.get(layout, 0.0)
    a, b = np.split(points + shift, [270])
    direct = distances(a, b, norm)
    radius = np.quantile(direct, 0.1, method="lower") * (1 + 1e-14)
    first, second, distance = close_pairs(a, b, radius, norm)
    found = sorted(zip(first.tolist(), second.tolist(), strict=True))
    assert found == list(map(tuple, np.argwhere(direct <= radius).tolist()))
    np.testing.assert_allclose(distance, direct[first, second], rtol=1e-14)


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize("n_targets", [1, 16, 17, 300])
@pytest.mark.parametrize("queries_a_task", [7, 1000])
def test_a_tree_finds_the_lowest_key_in_range(n_targets, norm, queries_a_task, monkeypatch):
    monkeypatch.setattr("advtv_cvx.geometry.pairs.ranges.QUERIES_A_TASK", queries_a_task)
    rng = np.random.default_rng(n_targets)
    queries, targets = (rng.integers(12, size=(n, 3)) * 1.0 for n in (80, n_targets))
    keys, inside = rng.integers(20, size=n_targets) * 1.0, distances(queries, targets, norm) <= 3
    ranges = Ranges(queries, targets, NormRuler.of(norm, [3.0]))
    least, at = ranges.argmin(keys)
    assert np.array_equal(least, np.where(inside, keys, np.inf).min(axis=1))
    rows = np.flatnonzero(inside.any(axis=1))
    assert inside[rows, at[rows]].all() and np.array_equal(keys[at[rows]], least[rows])
    back = ranges.transposed.minimum(np.arange(80.0))
    assert np.array_equal(back, np.where(inside.T, np.arange(80.0), np.inf).min(axis=1))


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize(
    ("shape", "spacing"),
    [((23,), (1,)), ((9, 14), (1, 1)), ((12, 1), (1, 2)), ((4, 6, 7), (3, 2, 1))],
)
def test_stencils_are_balls_cut_off_at_the_border(shape, spacing, norm):
    cells = np.array(list(product(*map(range, shape)))) * spacing
    direct, keys = distances(cells, cells, norm), np.random.default_rng(0).random(len(cells))
    grid = atv.Grid(np.ones((1, *shape)), np.array(spacing) / 10)
    costs = {atv.TransportCost(0.4, norm=norm): (direct / 10) ** 2 / 0.4}
    for eps, closed in product([0.5, 1, 3, 5, 40], [True, False]):
        inside = direct <= eps if closed else direct < eps
        costs[atv.Ball(eps / 10, norm=norm, closed=closed)] = np.where(inside, 0, np.inf)
    for adversary, cost in costs.items():
        space = atv.discretize(grid, adversary)
        listed = np.full(cost.shape, np.inf)
        listed[space.arcs.source, space.arcs.node] = space.arcs.cost
        np.testing.assert_allclose(listed, cost)
        every_move = np.indices(cost.shape).reshape(2, -1)
        np.testing.assert_allclose(space.move_costs(*every_move), cost.ravel())
        np.testing.assert_allclose(space.neighbourhood.minimum(keys), (keys + cost).min(axis=1))
        assert np.array_equal(space.neighbourhood.argmin(keys)[1], (keys + cost).argmin(axis=1))


@pytest.mark.parametrize("norm", NORMS)
def test_witnesses_are_centres_of_smallest_balls_of_degenerate_sets(norm):
    rng = np.random.default_rng(0)
    for _ in range(60):
        size, dimension = rng.integers(3, 7), rng.integers(2, 6)
        lattice = rng.integers(rng.integers(2, 5), size=(size, dimension))
        exact = float(brute_force.squared_radius(tuple(map(tuple, lattice.tolist())), norm)) ** 0.5
        anchor, offset = reach(norm, exact).witnesses(lattice * 1.0, np.arange(size)[None])
        assert distances(lattice[anchor] + offset, lattice, norm).max() <= exact * (1 + 1e-14)


@pytest.mark.parametrize("norm", [*NORMS, "cost"])
@pytest.mark.parametrize("seed", range(3))
def test_the_search_finds_the_worst_conflict_and_makes_scores_safe(seed, norm):
    rng = np.random.default_rng(seed)
    points = np.unique(rng.integers(4, size=(13, 3)), axis=0)
    label, eps = np.arange(len(points)) % 5, {"l1": 2.5, "l2": 1.5, "linf": 1, "cost": 3}[norm]
    tau = 9 if norm == "cost" else None
    price = brute_force.Cost(tau) if tau else brute_force.Ball(eps**2)
    norm = "l2" if tau else norm
    model = brute_force.on_samples(points.tolist(), norm, price, label, [1] * len(label), 5)

    def excess(scores):
        totals = np.zeros(model.n_nodes)
        for source, score in zip(model.sources, scores, strict=True):
            for node, cost in source.arcs.items():
                totals[node] += score - cost
        return max(totals[model.n_places :].max() - 1, 0)

    conflicts = Conflicts(points * 1.0, label, 5, reach(norm, eps * (1 + 1e-14), tau))
    for top in (0.3, 0.5, 0.7, 1):
        scores = top * rng.random(len(label)) ** 0.3
        search = conflicts.search(scores)
        assert search.complete and search.excess == pytest.approx(excess(scores), abs=1e-12)
        for safe in (search.safe, conflicts.lower_in_turn(scores).safe):
            assert excess(safe) <= 1e-15 and (safe <= scores).all()
        with time_budget(0):  # an unfinished search may lower too much, but never too little
            for hurried in (conflicts.search(scores), conflicts.lower_in_turn(scores)):
                assert excess(hurried.safe) <= 1e-15
            assert conflicts.search(scores).excess >= excess(scores) - 1e-12


def test_equal_rows_that_differ_from_others_in_one_column_only():
    rng = np.random.default_rng(0)
    points = np.zeros((200, 150))
    points[np.arange(200), rng.integers(150, size=200)] = rng.choice([1, -0.0], 200)
    expected = (points[:, None] == points).all(axis=2).argmax(axis=1)
    assert np.array_equal(first_equal_row(points), expected)


@pytest.mark.parametrize("sizes", [(700,), (900, 40), (300, 1, 500)])
def test_a_tree_that_threads_split_has_tight_boxes_that_do_not_overlap(sizes, monkeypatch):
    monkeypatch.setattr("advtv_cvx.geometry.pairs.tree.LEAVES_A_TASK", 1)
    rng = np.random.default_rng(0)
    parts = [rng.normal(size=(size, 3)) for size in sizes]
    tree, roots = build_forest(parts, np.ones(3))
    assert np.array_equal(tree.points, np.concatenate(parts)[tree.order])
    n_leaves = len(tree.leaf_starts) - 1

    def points_under(box):
        if box >= n_leaves:
            inside = tree.points[slice(*tree.leaf_starts[box - n_leaves :][:2])]
        else:
            inside = np.concatenate([points_under(2 * box), points_under(2 * box + 1)])
            assert (tree.high[2 * box] < tree.low[2 * box + 1]).any()
        assert np.array_equal(tree.low[box], inside.min(axis=0, initial=np.inf))
        assert np.array_equal(tree.high[box], inside.max(axis=0, initial=-np.inf))
        return inside

    for root, part in zip(roots, parts, strict=True):
        assert np.array_equal(np.sort(points_under(root), axis=0), np.sort(part, axis=0))
