"""Two classes of samples against a transport cost of any power from 1, in any norm."""

from decimal import Decimal
from itertools import product

import cvxpy as cp
import numpy as np
import pytest
from scipy.optimize import linprog
from scipy.spatial.distance import cdist

import advtv_cvx as atv

METRICS = {"l1": "cityblock", "l2": "euclidean", "linf": "chebyshev"}
COSTS = [(1, "l1"), (1, "l2"), (1.5, "linf"), (2, "l1"), (3.7, "l2")]
PLACES = np.array(list(product(np.arange(-1, 6, 0.25), repeat=2)))


def instance(power, norm):
    rng = np.random.default_rng(int(10 * power))
    data = atv.Samples(rng.integers(6, size=(12, 2)), np.arange(12) % 2, rng.integers(1, 9, 12))
    return data, atv.TransportCost(2.5, power=power, norm=norm)


def prices(points, places, cost):
    return cdist(points, places, METRICS[cost.norm]) ** cost.power / cost.tau


def best_matching(data, cost):
    """The attacker pairs masses off, and each pair tries every one of PLACES to meet at."""
    first, second = (prices(data.X[data.label == k], PLACES, cost) for k in (0, 1))
    gains = 1 - (first[:, None] + second).min(axis=2)
    sums = np.vstack([np.kron(np.eye(6), np.ones(6)), np.kron(np.ones(6), np.eye(6))])
    masses = np.concatenate([data.weights[data.label == k] for k in (0, 1)])
    return -linprog(-gains.ravel(), sums, masses).fun


@pytest.mark.parametrize(("power", "norm"), COSTS)
def test_every_solver_agrees_with_brute_force(either_path, power, norm):
    data, cost = instance(power, norm)
    optimum, problem = best_matching(data, cost), atv.AdversarialTraining(data, cost)
    solvers = [{"solver": name} for name in ("auto", "HIGHS", "SCS", "primal_dual")]
    for options in (*solvers, {"form": "dual"}, {"lazy": False}):
        solution = problem.solve(**options)
        assert solution.certified and solution.lower <= optimum <= solution.upper
        assert solution.error - solution.transport_cost == pytest.approx(optimum, abs=2e-6)


@pytest.mark.parametrize(("power", "norm"), COSTS)
def test_classifiers_keep_their_word_at_unseen_points(power, norm):
    data, cost = instance(power, norm)
    places = np.vstack([PLACES, np.random.default_rng(0).uniform(-1, 6, (3000, 2))])
    model = atv.RobustClassifier(tau=cost.tau, power=power, norm=norm)
    model.fit(data.X, data.label, data.weights)
    soft = model.solution_
    for classifier, promise in ((soft.classifier, soft.upper), (model, model.risk_)):
        own = classifier.predict_proba(places).T[data.label]
        risk = data.weights @ (1 - own - prices(data.X, places, cost)).max(axis=1)
        assert best_matching(data, cost) - 1e-9 <= risk <= promise


@pytest.mark.parametrize(("power", "norm"), COSTS)
def test_the_atoms_and_saved_files(tmp_path, power, norm):
    data, cost = instance(power, norm)
    optimum, space = best_matching(data, cost), atv.discretize(data, cost)
    u = cp.Variable(space.n_nodes)
    own = cp.Problem(cp.Minimize(atv.adversarial_risk(u, space)), [u >= 0, u <= 1])
    assert atv.solve(own).value == pytest.approx(optimum, abs=1e-6)
    atv.AdversarialTraining(data, cost).solve().save(tmp_path / "saved")
    loaded = atv.load(tmp_path / "saved")
    assert loaded.certified and loaded.lower <= optimum <= loaded.upper
    atv.write_report(loaded, tmp_path / "report.html")
    assert f"distance^{power:g}" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(("half", "power"), [(1e-250, 1.1), (1e90, 3), (1, 1e4), (1e250, 1)])
def test_a_pair_in_extreme_units(half, power):
    tau = 5 * half**power
    cost = atv.TransportCost(tau, power=power)
    solution = atv.AdversarialTraining(atv.Samples([-half, half], [0, 1]), cost).solve(tol=1e-9)
    optimum = Decimal("0.5") - Decimal(half) ** Decimal(power) / Decimal(tau)
    assert solution.certified and solution.lower <= optimum <= solution.upper


def test_a_cap():
    """The scores sum to 1 + 2 / 4, and the light point must keep 0.9."""
    data, cost = atv.Samples([0, 2], [0, 1], [1, 3]), atv.TransportCost(4, power=3)
    solution = atv.AdversarialTraining(data, cost, constraints=[atv.MaxClassError(0, 0.1)]).solve()
    assert solution.certified and solution.upper == pytest.approx(0.1 / 4 + 0.4 * 3 / 4, abs=2e-6)


def test_a_classifier_for_another_power_is_not_certified():
    data = atv.Samples([0, 1], [0, 1])
    mild, steep = (atv.AdversarialTraining(data, atv.TransportCost(1, power=p)) for p in (1, 3))
    found = mild.solve().classifier
    assert "classifier fits the adversary" in steep.certify(found, steep.solve().attack).failed


@pytest.mark.parametrize("dimension", [1, 8])
def test_blame_counts_those_who_meet_for_less_than_1(dimension):
    points = np.zeros((3, dimension))
    points[:, 0] = 0, 1.58, -1.59  # 2 (d / 2)^3 = 1 at d = 1.587
    problem = atv.AdversarialTraining(atv.Samples(points, [0, 1, 1]), atv.TransportCost(1, power=3))
    assert atv.blame(problem.solve())["n_conflicts"].tolist() == [1, 1, 0]


@pytest.mark.parametrize("declare", [atv.AdversarialTraining, atv.discretize])
def test_what_is_not_exact_is_refused(declare):
    three = atv.Samples([[0, 0], [1, 0], [0, 1]], [0, 1, 2])
    for cost in (atv.TransportCost(1, power=3), atv.TransportCost(1, norm="l1")):
        with pytest.raises(ValueError, match="three or more classes"):
            declare(three, cost)
    with pytest.raises(ValueError, match="power of at least 1"):
        declare(atv.Samples([0, 1], [0, 1]), atv.TransportCost(1, power=0.5))


@pytest.mark.parametrize(("weights", "optimum"), [([1, 0, 1], 1 / 4), ([1, 0, 0], 0)])
def test_a_class_of_weight_0_does_not_count(weights, optimum):
    data = atv.Samples([0, 0.5, 1], [0, 1, 2], weights)
    solution = atv.AdversarialTraining(data, atv.TransportCost(2, power=1)).solve()
    assert solution.certified and solution.lower <= optimum <= solution.upper


def test_the_estimator_refuses_a_power_without_tau():
    with pytest.raises(ValueError, match="Give tau"):
        atv.RobustClassifier(power=1).fit([[0], [1]], [0, 1])
