"""Power losses, against closed forms in long decimals and a brute force."""

import pickle
from decimal import Decimal, localcontext
from itertools import product

import numpy as np
import pytest
from scipy.optimize import minimize

import advtv_cvx as atv
from tests import brute_force

ALPHAS = [1e-12, 0.01, 0.5, 0.998, 1 - 1e-12, 1 + 1e-6, 1.002, 2, 7, 40]
PAIR = atv.Samples([0, 2, 9], [0, 1, 1], [1, 3, 4])  # masses 1/8 and 3/8 can meet
TRIANGLE = atv.Samples([[0, 0], [6, 0], [3, 4]], ["a", "b", "c"])  # at 3.1, meets in pairs only


def exact_loss(score, alpha):
    with localcontext(prec=400):
        exponent = 1 - Decimal(alpha)
        return (1 - Decimal(score) ** exponent) / exponent


def exact_bayes(masses, alpha):
    """The sum of the masses less their (1 / alpha)-norm, over 1 - alpha."""
    with localcontext(prec=400):
        masses, alpha = [Decimal(mass) for mass in masses if mass], Decimal(alpha)
        norm = max(masses) * sum((mass / max(masses)) ** (1 / alpha) for mass in masses) ** alpha
        return (sum(masses) - norm) / (1 - alpha)


def train(data, eps, alpha):
    return atv.AdversarialTraining(data, atv.Ball(eps), loss=atv.PowerLoss(alpha))


def assert_certifies(solution, optimum):
    assert solution.certified and solution.lower <= optimum <= solution.upper


@pytest.mark.parametrize("alpha", ALPHAS)
def test_the_loss_and_its_least_value_are_within_the_stated_rounding(alpha):
    loss = atv.PowerLoss(alpha)
    scores = np.array([1e-7, 0.3, 1 - 2.0**-50, 1])
    rows = [[1, 1, 1], [0.3, 0.3 + 1e-13, 0], [0.5, 1e-200, 1e-30], [1e-90, 3e-90, 0], [0, 0.2, 0]]
    found = [*loss.of(scores), *loss.bayes(np.array(rows))]
    exact = [exact_loss(score, alpha) for score in scores] + [exact_bayes(r, alpha) for r in rows]
    assert found == pytest.approx(list(map(float, exact)), rel=loss.rounding(3), abs=0)
    assert loss.bayes(np.zeros((1, 3))) == 0


@pytest.mark.parametrize("solver", ["auto", "flow", "interior_point"])
@pytest.mark.parametrize("alpha", ALPHAS)
def test_closed_form_for_two_classes(alpha, solver):
    optimum = exact_bayes([1 / 8, 3 / 8], alpha)
    for data in (PAIR, atv.Grid([[1, 0, 0, 0, 0, 0], [0, 0, 3, 0, 0, 4]])):
        solution = train(data, 1, alpha).solve(solver)
        assert_certifies(solution, optimum)
        assert solver in ("auto", solution.solver)


@pytest.mark.parametrize("options", [{}, {"form": "dual"}, {"lazy": False}], ids=str)
@pytest.mark.parametrize("alpha", [0.01, 0.5, 1 - 1e-9, 1 + 1e-9, 2, 5])
def test_closed_forms_for_three_classes(alpha, options):
    assert_certifies(train(TRIANGLE, 3.1, alpha).solve(**options), exact_loss(0.5, alpha))
    assert_certifies(train(TRIANGLE, 4, alpha).solve(**options), exact_loss(1 / 3, alpha))


@pytest.mark.parametrize("alpha", [1e-6, 1 / np.pi, 0.9999, 1 + 1e-9, np.e])
def test_the_primal_and_the_dual_have_the_optimum_as_their_value(alpha):
    problem, optimum = train(PAIR, 1, alpha), float(exact_bayes([1 / 8, 3 / 8], alpha))
    assert problem.primal().solve("CLARABEL") == pytest.approx(optimum, abs=2e-6)
    assert problem.dual().solve("CLARABEL") == pytest.approx(optimum, abs=2e-6)


def least_loss(model, alpha):
    """By SLSQP on every set of sources that can share a node."""
    n, groups = len(model.sources), set()
    for node in range(model.n_nodes):
        by_class = {}
        for i, source in enumerate(model.sources):
            if node in source.arcs:
                by_class.setdefault(source.label, []).append(i)
        groups.update(product(*by_class.values()))
    meets = np.array([[float(i in group) for i in range(n)] for group in sorted(groups)])
    mass = np.array([float(source.mass) for source in model.sources])
    return minimize(
        lambda g: mass @ (1 - g ** (1 - alpha)) / (1 - alpha),
        np.full(n, 1 / model.n_classes),
        jac=lambda g: -mass * g**-alpha,
        bounds=[(1e-12, 1)] * n,
        constraints={"type": "ineq", "fun": lambda g: 1 - meets @ g, "jac": lambda g: -meets},
        method="SLSQP",
        options={"ftol": 1e-13, "maxiter": 1000},
    ).fun


@pytest.mark.parametrize("n_classes", [2, 3, 4])
@pytest.mark.parametrize("alpha", [0.3, 0.99, 1.5, 3])
def test_random_samples_against_brute_force(either_path, alpha, n_classes):
    rng = np.random.default_rng([n_classes, int(100 * alpha)])
    points, weights = rng.integers(7, size=(9, 2)).tolist(), rng.integers(1, 9, 9).tolist()
    labels = [row % n_classes for row in range(9)]
    ball = brute_force.Ball(squared_eps=4)
    model = brute_force.on_samples(points, "l2", ball, labels, weights, n_classes)
    optimum, problem = (
        least_loss(model, alpha),
        train(atv.Samples(points, labels, weights), 2, alpha),
    )
    for options in ({}, {"form": "dual"}, {"solver": "interior_point"}):
        solution = problem.solve(**options)
        assert solution.certified and solution.lower - 1e-8 <= optimum <= solution.upper + 1e-8


@pytest.mark.parametrize(("n_classes", "solver"), [(2, "flow"), (3, "interior_point")])
@pytest.mark.parametrize("alpha", [1e-9, 1.0005, 10])
def test_large_problems_are_certified_by_the_first_choice(alpha, n_classes, solver):
    rng = np.random.default_rng(0)
    data = atv.Samples(rng.normal(size=(1200, 2)), np.arange(1200) % n_classes, rng.random(1200))
    solution = train(data, 0.04, alpha).solve()
    assert solution.certified and solution.solver == solver


@pytest.mark.parametrize(("alpha", "name"), [(0, "zero_one"), (1, "cross_entropy")])
def test_0_and_1_are_the_named_losses(alpha, name):
    for solver in ("auto", "primal_dual"):
        named = atv.AdversarialTraining(TRIANGLE, atv.Ball(3.1), loss=name).solve(solver)
        found = train(TRIANGLE, 3.1, alpha).solve(solver)
        assert (found.lower, found.upper, found.solver) == (named.lower, named.upper, named.solver)


def test_a_power_loss_is_saved_pickled_and_reported(tmp_path):
    solution = pickle.loads(pickle.dumps(train(TRIANGLE, 3.1, 1 / 3).solve()))
    solution.save(tmp_path / "saved")
    loaded = atv.load(tmp_path / "saved")
    assert loaded.statement.loss == atv.PowerLoss(1 / 3)
    assert_certifies(loaded, exact_loss(0.5, 1 / 3))
    atv.write_report(loaded, tmp_path / "report.html")
    assert "power loss (alpha 0.333333333333)" in (tmp_path / "report.html").read_text()


def test_a_subclass_is_not_saved_as_its_parent(tmp_path):
    class Other(atv.PowerLoss):
        pass

    with pytest.raises((TypeError, ValueError), match="Other"):
        atv.AdversarialTraining(PAIR, atv.Ball(1), loss=Other(2)).solve().save(tmp_path / "saved")


def test_the_estimator_and_the_curve_take_it():
    model = atv.RobustClassifier(1, loss=atv.PowerLoss(2)).fit([[0], [2]], [0, 1], [1, 4])
    assert model.risk_ == pytest.approx(0.8, abs=1e-5)
    assert model.predict_proba([[1]])[0] == pytest.approx([1 / 3, 2 / 3], abs=1e-3)
    curve = atv.risk_curve(TRIANGLE, [1, 3.1, 4], loss="power:2")
    assert curve.upper == pytest.approx([0, 1, 2], abs=1e-5)


REFUSALS = {
    "alpha must be non-negative": lambda: atv.PowerLoss(-1),
    "alpha must be a finite": lambda: atv.PowerLoss(np.inf),
    "like 'power:0.5'": lambda: atv.AdversarialTraining(PAIR, atv.Ball(1), loss="power:x"),
    "too steep": lambda: train(PAIR, 1, 1e300),
    "takes a Ball": lambda: atv.AdversarialTraining(PAIR, atv.TransportCost(1), loss="power:2"),
    "cannot take the loss 'power:2.0'": lambda: train(PAIR, 1, 2).solve("primal_dual"),
    "cannot take the loss 'zero_one'": lambda: train(PAIR, 1, 0).solve("interior_point"),
    "HIGHS cannot take": lambda: train(PAIR, 1, 2).solve("HIGHS"),
    "takes two classes": lambda: train(TRIANGLE, 4, 2).solve("flow"),
    "needs the 0-1 loss": lambda: train(PAIR, 1, 0.5).solve_hard(),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_refusals(message):
    with pytest.raises(ValueError, match=message):
        REFUSALS[message]()
