"""The first-order method with a pool of conflicts, against one plain problem with all of them."""

from functools import cache
from itertools import combinations

import cvxpy as cp
import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist

import advtv_cvx as atv
from advtv_cvx.geometry.conflicts.found import Found
from advtv_cvx.geometry.conflicts.picking import pick
from advtv_cvx.solvers.lazy.conflicts import ConflictRows
from advtv_cvx.solvers.lazy.pool import Pool
from advtv_cvx.solvers.lazy.rows import Rows
from tests import brute_force

N_POINTS, N_CLASSES = 300, 5
BALLS = {"l1": ("cityblock", 1.55), "l2": ("euclidean", 1.15), "linf": ("chebyshev", 1.05)}


@cache
def crowd(norm):
    """Distinct lattice points, and a matrix with a row for each of their conflicts."""
    rng, (metric, eps) = np.random.default_rng(0), BALLS[norm]
    cells = np.unravel_index(rng.choice(10**3, N_POINTS, replace=False), (10,) * 3)
    points, label = np.column_stack(cells), rng.integers(N_CLASSES, size=N_POINTS)
    near = (cdist(points, points, metric) <= 2 * eps) & (label[:, None] != label)

    def meets(group):
        spots = tuple(map(tuple, (points[list(group)] - points[group[0]]).tolist()))
        return norm == "linf" or brute_force.squared_radius(spots, norm) <= eps**2

    groups, conflicts = [pair for pair in combinations(range(N_POINTS), 2) if near[pair]], []
    while groups:
        conflicts += groups
        grown = ((g, i) for g in groups for i in np.flatnonzero(near[list(g)].all(axis=0)).tolist())
        groups = [(*g, i) for g, i in grown if i > g[-1] and meets((*g, i))]
    starts = np.cumsum([0, *map(len, conflicts)])
    return (
        points,
        label,
        csr_array(
            (np.ones(starts[-1]), np.concatenate(conflicts), starts), (len(conflicts), N_POINTS)
        ),
    )


@pytest.mark.parametrize("loss", ["zero_one", "cross_entropy"])
@pytest.mark.parametrize("norm", BALLS)
def test_the_pool_leads_to_the_optimum_of_all_conflicts(norm, loss, monkeypatch):
    points, label, matrix = crowd(norm)
    weights = np.random.default_rng(1).lognormal(size=N_POINTS)
    scores = cp.Variable(N_POINTS, bounds=[0, 1])
    losses = 1 - scores if loss == "zero_one" else -cp.log(scores)
    plain = cp.Problem(cp.Minimize(weights @ losses), [matrix @ scores <= 1])
    expected = plain.solve("CLARABEL") / weights.sum()

    picked, exchange = [], Pool.exchange

    def counting(pool, conflicts, scores):
        picked.append(conflicts.n_conflicts)
        exchange(pool, conflicts, scores)

    monkeypatch.setattr(Pool, "exchange", counting)
    # As if searches were dear. So small a one would be repeated, and the pool left unused.
    monkeypatch.setattr("advtv_cvx.solvers.first_order.pooled.ENTRIES_A_STEP", 10**6)
    monkeypatch.setattr("advtv_cvx.solvers.lazy.relaxation.FEW_ROWS", 0)
    data, ball = atv.Samples(points, label, weights), atv.Ball(BALLS[norm][1], norm=norm)
    solution = atv.AdversarialTraining(data, ball, loss=loss).solve("primal_dual")
    assert solution.certified and sum(picked) > 0
    assert solution.lower - 1e-7 <= expected <= solution.upper + 1e-7


def test_a_root_passes_over_the_members_of_an_earlier_pick():
    found = Found.of_pairs(np.array([[0, 2], [0, 3], [1, 2], [1, 3], [4, 3]]), np.zeros(5))
    scores = np.array([0.8, 0.8, 0.9, 0.85, 0.1])
    picked = pick(found, scores, np.ones(5))
    assert picked.conflicts.members.tolist() == [0, 2, 1, 3]
    assert picked.excess == pytest.approx([0.7, 0.7, 0, 0, 0])


def test_a_conflict_is_the_same_row_whatever_its_padding():
    rows = Rows(2, lambda entries: np.zeros(len(entries)))
    assert rows.add(np.array([[3, 0]])) == 1
    assert rows.add(np.array([[3, 0, -1, -1], [3, 1, 0, -1]])) == 1
    assert rows.add(np.array([[3, 1, 0], [3, 1, -1]])) == 1
    assert rows.entries.tolist() == [[3, 0, -1, -1], [3, 1, 0, -1], [3, 1, -1, -1]]


@pytest.mark.parametrize("n_classes", [12, 60])
def test_classes_that_all_meet_keep_one_score_between_them(n_classes):
    points = np.random.default_rng(0).random((2 * n_classes, 3))
    data = atv.Samples(points, np.arange(2 * n_classes) % n_classes)
    solution = atv.AdversarialTraining(data, atv.Ball(1, norm="linf")).solve()
    assert solution.certified and solution.upper == pytest.approx(1 - 1 / n_classes, abs=1e-6)


@pytest.mark.parametrize("loss", ["zero_one", "cross_entropy"])
@pytest.mark.parametrize("norm", ["l2", "linf"])
def test_long_rows_skip_the_pool_and_a_best_guess_ends_the_search(norm, loss, monkeypatch):
    n_classes, searches, violated = 40, [], ConflictRows.violated

    def counting(*arguments):
        searches.append(arguments)
        return violated(*arguments)

    monkeypatch.setattr(ConflictRows, "violated", counting)
    monkeypatch.delattr(Pool, "renew")
    points = np.random.default_rng(0).random((6 * n_classes, 3))
    data = atv.Samples(points, np.arange(len(points)) % n_classes)
    solution = atv.AdversarialTraining(data, atv.Ball(1, norm=norm), loss=loss).solve("primal_dual")
    expected = 1 - 1 / n_classes if loss == "zero_one" else np.log(n_classes)
    assert solution.certified and solution.upper == pytest.approx(expected, rel=1e-6)
    assert len(searches) <= 6


def test_a_guess_is_not_the_answer_where_one_point_escapes():
    n_classes, n_points = 40, 160
    points = np.random.default_rng(0).random((n_points, 2))
    points[0] = 9
    data = atv.Samples(points, np.arange(n_points) % n_classes)
    solution = atv.AdversarialTraining(data, atv.Ball(1, norm="linf")).solve("primal_dual")
    expected = 1 - 1 / n_classes - 1 / n_points  # a whole other class is right, and that point
    assert solution.certified and solution.upper == pytest.approx(expected, abs=1e-6)
