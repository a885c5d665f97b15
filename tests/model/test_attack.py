"""The attack, and the measures that follow from it."""

import numpy as np
import pytest

import advtv_cvx as atv


@pytest.fixture(params=[2, 4], scope="module")
def cloud(request):
    rng = np.random.default_rng(request.param)
    X, y, w = rng.normal(size=(40, 2)), np.arange(40) % request.param, rng.dirichlet(np.ones(40))
    return X, y, w, atv.AdversarialTraining(atv.Samples(X, y, w), atv.Ball(0.5)).solve()


def test_every_point_moves_whole_and_within_its_ball(cloud):
    X, y, w, solution = cloud
    walk = solution.attack
    assert np.array_equal(walk.origins, X[walk.rows]) and np.array_equal(walk.labels, y[walk.rows])
    assert np.linalg.norm(walk.points - walk.origins, axis=1).max() <= 0.5 + 1e-12
    assert np.bincount(walk.rows, walk.mass) == pytest.approx(w)
    assert solution.transport_cost == 0


def test_the_attacked_distribution_has_the_optimum_as_its_bayes_error(cloud):
    _, y, w, solution = cloud
    points, masses = solution.attack.distribution()
    assert masses.sum(axis=0) == pytest.approx(np.bincount(y, w))
    assert masses.sum(axis=1) @ points == pytest.approx(
        solution.attack.mass @ solution.attack.points
    )
    assert 1 - masses.max(axis=1).sum() == pytest.approx(solution.upper, abs=1e-6)
    assert 1 - solution.attack.barycenter().masses.sum() == pytest.approx(solution.upper, abs=1e-6)


def test_the_couplings_share_out_each_point_and_add_up_to_the_optimum(cloud):
    X, y, w, solution = cloud
    used = np.zeros(len(X))
    for labels, (sources, target, mass) in solution.attack.couplings().items():
        assert (y[sources] == labels).all() and (mass > 0).all()
        gaps = X[sources] - solution.attack.locate(target)[:, None]
        assert np.linalg.norm(gaps, axis=2).max() <= 0.5 + 1e-12
        np.add.at(used, sources, mass[:, None])
    assert used == pytest.approx(w)
    confusion = solution.attack.confusion()
    forced = sum((len(labels) - 1) * mass for labels, mass in confusion.items())
    assert forced == pytest.approx(solution.upper, abs=1e-6)
    assert list(confusion.values()) == sorted(confusion.values(), reverse=True)


@pytest.mark.parametrize(
    ("eps", "expected"),
    [
        (3.1, dict.fromkeys([("a", "b"), ("a", "c"), ("b", "c")], 1 / 6)),
        (3.125, {("a", "b", "c"): 1 / 3}),
    ],
)
def test_who_is_confused_with_whom_in_a_triangle(eps, expected):
    data = atv.Samples([[0, 0], [6, 0], [3, 4]], ["a", "b", "c"])
    attack = atv.AdversarialTraining(data, atv.Ball(eps)).solve("HIGHS").attack
    assert attack.confusion() == pytest.approx(expected)
    if len(expected) == 1:
        assert attack.barycenter().points == pytest.approx(np.array([[3, 7 / 8]]))


@pytest.mark.parametrize("data", [atv.Samples([0, 1], [0, 1]), atv.Grid(np.eye(3)[::2], 0.5)])
def test_the_error_and_the_transport_are_reported_apart(data):
    solution = atv.AdversarialTraining(data, atv.TransportCost(1)).solve()
    assert (solution.error, solution.transport_cost) == pytest.approx((1 / 2, 1 / 4), abs=1e-5)
