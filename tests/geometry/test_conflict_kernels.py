"""The compiled conflict search, root by root, against enumeration."""

from itertools import combinations
from typing import NamedTuple

import numpy as np
import pytest
from numba import njit
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

from advtv_cvx._arrays import frozen
from advtv_cvx.geometry.conflicts import neighbours, roots
from advtv_cvx.geometry.conflicts.batch import Batch, Plan
from advtv_cvx.geometry.conflicts.cliques import UNLIMITED_EFFORT, list_cliques
from advtv_cvx.geometry.conflicts.enclosing_l1 import l1_centre, least_total_distance
from advtv_cvx.geometry.conflicts.extending import extended
from advtv_cvx.geometry.conflicts.found import Found
from advtv_cvx.geometry.conflicts.graph import L1_BALLS, L2_BALLS, PAIRWISE, ConflictGraph
from advtv_cvx.geometry.conflicts.shapes import SHAPES
from tests import brute_force

N_SOURCES, N_CLASSES = 20, 5
CASES = {
    "linf": (PAIRWISE, "chebyshev", 1.1),
    "l2": (L2_BALLS, "euclidean", 1.6),
    "l1": (L1_BALLS, "cityblock", 2.1),
}


def graph_of(edges, label, points, kind, sizes):
    """Read-only, as in a solve, so that the same compiled code serves."""
    arrays = map(frozen, (*edges, np.empty(0), label, points))
    return ConflictGraph(*arrays, kind, frozen(sizes))


def lattice_graph(norm):
    """A graph of random lattice points, and all its cliques of two or more."""
    kind, metric, radius = CASES[norm]
    points = np.random.default_rng(0).integers(4, size=(N_SOURCES, 3)).astype(float)
    label = np.arange(N_SOURCES) % N_CLASSES
    distances = cdist(points, points, metric)
    is_edge = (distances <= 2 * radius) & (label[:, None] != label)
    starts, columns = np.append(0, is_edge.sum(axis=1).cumsum()), np.nonzero(is_edge)[1]
    edges = (starts, columns.astype(np.int32), distances[is_edge])
    cliques = [
        group
        for size in range(2, N_CLASSES + 1)
        for group in combinations(range(N_SOURCES), size)
        if all(is_edge[pair] for pair in combinations(group, 2))
    ]
    radii = np.full(len(points), radius)
    return graph_of(edges, label, points, kind, radii), cliques


@pytest.fixture(scope="module", params=CASES)
def heaviest(request):
    """A graph, scores, and the weight of each root's heaviest conflict."""
    graph, cliques = lattice_graph(request.param)
    scores = np.random.default_rng(1).permutation(np.arange(20, 20 + N_SOURCES)) / 64
    weights = scores.copy()
    for group in sorted(map(list, cliques), key=lambda group: -scores[group].sum()):
        root = min(group, key=scores.__getitem__)
        spots = tuple(map(tuple, graph.points[group].astype(int).tolist()))
        if scores[group].sum() > weights[root] and (
            request.param == "linf"
            or brute_force.squared_radius(spots, request.param) <= float(graph.sizes[0]) ** 2
        ):
            weights[root] = scores[group].sum()
    return graph, scores, weights


def by_falling_score(scores):
    """A batch of all sources, in which the root of a conflict is its member of lowest score."""
    return Batch(np.arange(len(scores)), scores.copy(), np.argsort(np.argsort(-scores)))


def searched(graph, scores, effort):
    return roots.search_roots(graph, N_CLASSES, by_falling_score(scores), Plan(effort)).proofs


@pytest.mark.parametrize("effort", [0, 1, 3])
def test_a_ceiling_holds_when_the_search_is_cut_short(heaviest, effort):
    graph, scores, weights = heaviest
    batch = searched(graph, scores, effort)
    assert batch.is_cut_short.any()
    assert (batch.ceilings >= weights).all()


@pytest.mark.parametrize("kept_entries", [0, 30, neighbours.KEPT_ENTRIES])
def test_a_finished_ceiling_is_the_heaviest_violation(heaviest, kept_entries, monkeypatch):
    monkeypatch.setattr(neighbours, "KEPT_ENTRIES", kept_entries)
    graph, scores, weights = heaviest
    batch = searched(graph, scores, UNLIMITED_EFFORT)
    assert weights.max() > 1 and not batch.is_cut_short.any()
    assert np.array_equal(np.maximum(batch.ceilings, 1), np.maximum(weights, 1))


@pytest.mark.parametrize("quota", [1, 3, 1000])
@pytest.mark.parametrize("most_room", [1, roots.MOST_ROOM])
def test_a_leeway_lists_real_conflicts_and_leaves_the_ceilings(
    heaviest, quota, most_room, monkeypatch
):
    monkeypatch.setattr(roots, "MOST_ROOM", most_room)
    graph, scores, weights = heaviest
    scores, weights = scores / 2, weights / 2
    plan = Plan(UNLIMITED_EFFORT, leeway=0.4, quota=quota)
    proofs, found, _ = roots.search_roots(graph, N_CLASSES, by_falling_score(scores), plan)
    assert np.array_equal(np.maximum(proofs.ceilings, 0.6), np.maximum(weights, 0.6))
    assert set(found.roots) == set(np.flatnonzero(weights > 0.6))
    assert 0.6 < found.weights(scores).min() < 1 and np.bincount(found.roots).max() <= quota
    heaviest_found = found.heaviest_of_roots(scores, 0.6)
    assert np.array_equal(heaviest_found.weights(scores), weights[weights > 0.6])
    norm = next(name for name, case in CASES.items() if case[0] == graph.shape)
    larger = extended(graph, N_CLASSES, found, scores, np.random.default_rng(0))
    for rows in (found.padded(), larger.padded()):
        for members in map(np.array, {tuple(row[row >= 0]) for row in rows}):
            spots = tuple(map(tuple, graph.points[members].astype(int).tolist()))
            assert len(set(graph.label[members])) == len(members)
            assert brute_force.squared_radius(spots, norm) <= graph.sizes[0] ** 2


def extended_pairs(graph, pairs, scores):
    found = Found.of_pairs(np.array(pairs), np.zeros(len(pairs)))
    rows = extended(graph, N_CLASSES, found, scores, np.random.default_rng(0)).padded()
    return [set(row[row >= 0].tolist()) for row in rows]


def complete_graph(n_sources):
    label = np.arange(n_sources) % N_CLASSES
    is_edge = label[:, None] != label
    starts, columns = np.append(0, is_edge.sum(axis=1).cumsum()), np.nonzero(is_edge)[1]
    edges = (starts, columns.astype(np.int32), np.zeros(len(columns)))
    points = np.zeros((n_sources, 1))
    return graph_of(edges, label, points, PAIRWISE, np.ones(n_sources))


def test_an_extended_pair_is_a_clique_that_nobody_else_can_join():
    graph, cliques = lattice_graph("linf")
    pairs, cliques = [one for one in cliques if len(one) == 2], list(map(set, cliques))
    for pair, row in zip(pairs, extended_pairs(graph, pairs, np.zeros(N_SOURCES)), strict=True):
        assert set(pair) <= row and row in cliques
        assert not any(row < clique for clique in cliques)


def test_extending_takes_the_highest_scores():
    scores = np.random.default_rng(0).permutation(100) / 100
    best = {label + N_CLASSES * scores[label::N_CLASSES].argmax() for label in (2, 3, 4)}
    assert extended_pairs(complete_graph(100), [(0, 1)], scores) == [{0, 1, *best}]


def test_extending_shares_tied_sources_out():
    pairs = [(first, first + 1) for first in range(0, 100, N_CLASSES)]
    assert set.union(*extended_pairs(complete_graph(100), pairs, np.zeros(100))) == set(range(100))


def test_listing_goes_on_when_its_first_room_is_too_small(monkeypatch):
    monkeypatch.setattr("advtv_cvx.geometry.conflicts.cliques.FIRST_ROOM", 1)
    graph, cliques = lattice_graph("linf")
    found = list_cliques(graph, N_CLASSES, "")
    assert sorted(tuple(sorted(row[row >= 0])) for row in found) == sorted(cliques)


@pytest.mark.parametrize("offset", [0.0, 2.0**50])
def test_the_least_total_l1_distance_is_that_from_the_median(offset):
    for points in np.random.default_rng(0).integers(-9, 9, size=(50, 4, 37)):
        expected = np.abs(points - np.median(points, axis=0)).sum()
        assert least_total_distance(points + offset, 0, 1, 2, 3) == expected


class SmallRooms(NamedTuple):
    """A toy shape, in which only so many can meet."""

    capacity: int

    def may_meet(self, path, depth):
        return depth + 1 <= self.capacity


def test_a_new_shape_is_one_class_and_one_line(monkeypatch):
    monkeypatch.setitem(SHAPES, -1, lambda graph, n_classes: SmallRooms(3))
    # The cache on disk must not name a class that only the tests can import.
    monkeypatch.setattr(roots, "_search_some", njit(roots._search_some.py_func))
    graph, cliques = lattice_graph("linf")
    found = list_cliques(graph._replace(shape=-1), N_CLASSES, "")
    assert max(map(len, cliques)) > 3
    assert sorted(tuple(sorted(row[row >= 0])) for row in found) == sorted(
        group for group in cliques if len(group) <= 3
    )


@pytest.mark.parametrize("seed", range(20))
def test_the_l1_bound_and_centre_meet_at_the_least_radius(seed):
    rng = np.random.default_rng(seed)
    size, dimension = rng.integers(2, 9), 4
    points = rng.normal(size=(size, dimension)).round(seed % 3)  # ties make steps stall
    # |x - z|_1 is the greatest s.(x - z) over all signs s.
    signs = 2 * np.array(list(np.ndindex((2,) * dimension))) - 1
    rows = np.tile(np.column_stack([-signs, -np.ones(len(signs))]), (size, 1))
    objective = np.append(np.zeros(dimension), 1)
    radius = linprog(objective, rows, -(points @ signs.T).ravel(), bounds=(None, None)).fun
    centre = np.empty(dimension)
    assert l1_centre(points, np.arange(size), np.zeros(size), centre) == pytest.approx(
        radius, abs=1e-9
    )
    assert np.abs(points - points[0] - centre).sum(axis=1).max() == pytest.approx(radius, abs=1e-9)
