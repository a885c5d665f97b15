"""The first flow between samples, against matchings that are found without it."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.sparse.csgraph import maximum_flow

import advtv_cvx as atv
from advtv_cvx.solvers.flow import cuts, greedy
from tests.instances import no_shortcuts

N = 400


def shifted(dimension, seed):
    """Whole coordinates, so that many pairs tie, and whole weights."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=N)
    X = np.round(20 * (rng.normal(size=(N, dimension)) + y[:, None]))
    return X, y, rng.integers(1, 6, N)


def most_matched(can_meet, y, weights):
    """As a share of all weight. ``can_meet`` is from the first class to the second."""
    source, sink, first, second = N, N + 1, y == 0, y == 1
    capacity = np.zeros((N + 2, N + 2), dtype=np.int32)
    capacity[:N, :N] = can_meet * np.outer(first, second) * weights.sum()
    capacity[source, :N], capacity[:N, sink] = weights * first, weights * second
    return maximum_flow(csr_array(capacity), source, sink).flow_value / weights.sum()


def first_flow(problem):
    wiring = cuts.wiring_of(problem.statement)
    net = cuts._network(wiring, cuts.supplies(problem.statement, wiring), wiring.on_vertices(True))
    wiring.start_flow(net)
    return net.amount.sum()


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("eps", [0.5, 4, 9.5, 100])
def test_on_a_line_it_is_already_the_largest(eps, sign):
    X, y, weights = shifted(1, seed=0)
    with no_shortcuts():
        found = first_flow(
            atv.AdversarialTraining(atv.Samples(sign * X, y, weights), atv.Ball(eps))
        )
    assert found == pytest.approx(most_matched(np.abs(X - X.T) <= 2 * eps, y, weights))


@pytest.mark.parametrize("far", [0, 1e200])
@pytest.mark.parametrize("seed", range(3))
def test_a_one_sided_box_gets_a_legal_start_and_the_optimum(seed, far):
    X, y, weights = shifted(3, seed)
    X[0], X[:, 2] = far, 7  # one column's spread may overflow, and another has none
    steps = X[:, None] - X  # which the second class would take
    best = most_matched(((steps >= -25) & (steps <= 5)).all(axis=2), y, weights)
    attacker = atv.Box([(-25, 5)] * 3, attackers=[1])
    with no_shortcuts():
        problem = atv.AdversarialTraining(atv.Samples(X, y, weights), attacker)
        found, solution = first_flow(problem), problem.solve("flow")
    assert best / 2 <= found <= best + 1e-12  # as for any flow that no one arc can add to
    assert solution.certified and solution.upper == pytest.approx(best)


@pytest.mark.parametrize(
    ("dimension", "eps", "is_swept"), [(3, 5, True), (3, 60, False), (2, 60, True)]
)
def test_it_is_left_out_where_a_long_reach_leaves_room_for_all(
    dimension, eps, is_swept, monkeypatch
):
    monkeypatch.setattr(greedy, "SAMPLE_SIZE", N // 8)
    X, y, weights = shifted(dimension, seed=0)
    best = most_matched(np.abs(X[:, None] - X).max(axis=2) <= 2 * eps, y, weights)
    with no_shortcuts():
        problem = atv.AdversarialTraining(atv.Samples(X, y, weights), atv.Ball(eps, norm="linf"))
        found, solution = first_flow(problem), problem.solve("flow")
    assert best / 2 <= found <= best + 1e-12 if is_swept else found == 0
    assert solution.certified and solution.upper == pytest.approx(best)
