"""From a user's own u to a classifier, attacked at points that are not nodes."""

import cvxpy as cp
import numpy as np
import pytest

import advtv_cvx as atv

PLANE = np.stack(np.meshgrid(*[np.linspace(-0.5, 1.5, 61)] * 2), axis=-1).reshape(-1, 2)
ORDERS = {"l1": 1, "l2": 2, "linf": np.inf}


def costs(data, adversary):
    """Of moving each row to each point of the plane."""
    distances = np.linalg.norm(data.X[:, None] - PLANE, ORDERS[adversary.norm], axis=2)
    if adversary.has_costs:
        return distances**2 / adversary.tau
    return np.where(distances <= adversary.eps, 0, np.inf)


@pytest.mark.parametrize("n_classes", [2, 3, 4])
@pytest.mark.parametrize(
    "adversary",
    [*(atv.Ball(0.25, norm=norm) for norm in ORDERS), atv.TransportCost(0.3, norm="l2")],
    ids=repr,
)
def test_any_u_keeps_its_scores_everywhere(adversary, n_classes):
    rng = np.random.default_rng(n_classes)
    data = atv.Samples(rng.random((9, 2)), np.arange(9) % n_classes, rng.random(9))
    space = atv.discretize(data, adversary)
    f = rng.dirichlet(np.full(n_classes, 3), space.n_nodes)
    u = f[:, 1] if n_classes == 2 else f
    classifier = atv.to_classifier(u, space)
    assert classifier.predict_proba(data.X) == pytest.approx(f[:9])
    assert classifier.risk_bound == pytest.approx(atv.adversarial_risk(u, space).value)
    kept = (classifier.predict_proba(PLANE).T[data.y] + costs(data, adversary)).min(axis=1)
    assert (kept >= atv.c_transform(u, space).value - 1e-9).all()


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
def test_a_cap_on_a_group_decides_who_is_kept(solver):
    data = atv.Samples([0, 1, 1, 5], ["a", "b", "b", "b"])
    space = atv.discretize(data, atv.Ball(0.6))
    u = cp.Variable(space.n_nodes)
    cap = space.group_weights([0]) @ (1 - atv.c_transform(u, space)) <= 0.2
    cp.Problem(cp.Minimize(atv.adversarial_risk(u, space)), [u >= 0, u <= 1, cap]).solve(solver)
    classifier = atv.to_classifier(u, space)
    assert classifier.risk_bound == pytest.approx((0.2 + 2 * 0.8) / 4, abs=1e-3)
    assert classifier.predict_proba([0.45])[0] == pytest.approx([0.8, 0.2], abs=1e-3)
    assert classifier.predict([-0.3, 5.5]).tolist() == ["a", "b"]


def test_the_checker_takes_it():
    training = atv.AdversarialTraining(atv.Samples([0, 1, 5], [0, 1, 1]), atv.Ball(0.6))
    classifier = atv.to_classifier([0, 1, 1, 0.25], training.space)
    certificate = training.certify(classifier, training.solve().attack)
    assert certificate.certified and certificate.upper == pytest.approx(1 / 3)


def test_on_a_grid_the_bound_is_the_risk():
    space = atv.discretize(atv.Grid([[[1, 0], [0, 0]], [[0, 0], [0, 3]]]), atv.Ball(1))
    classifier = atv.to_classifier([[0, 0.5], [0.75, 1]], space)
    assert classifier.risk_bound == pytest.approx((0.75 + 3 * 0.5) / 4)
    assert classifier.predict_proba(space.nodes)[:, 1].tolist() == [0, 0.5, 0.75, 1]


def test_a_class_of_weight_0_keeps_its_column():
    space = atv.discretize(atv.Samples([0, 1, 5], [0, 1, 2], [1, 0, 1]), atv.Ball(1))
    assert atv.to_classifier([0, 1], space).predict_proba([4.5]).tolist() == [[0, 0, 1]]


SPACE = atv.discretize(atv.Samples([0, 5], [0, 1]), atv.Ball(1))


@pytest.mark.parametrize(
    ("u", "message"),
    [
        (cp.Variable(2), "no value"),
        (None, "no value"),
        ([0, 1.1], "probabilities, unlike its row 1"),
        ([[0.5, 0.4], [0, 1]], "probabilities, unlike its row 0"),
        ([0, np.nan], "NaN"),
        ([0, 1, 1], "shape"),
        (SPACE.nodes[:, 0] / 5, "must be free"),
        (atv.Linear([1]), "no probabilities"),
    ],
)
def test_bad_input(u, message):
    with pytest.raises((TypeError, ValueError), match=message):
        atv.to_classifier(u, SPACE)


def test_only_the_domain_must_hold_probabilities():
    grid = atv.Grid([[1, 0, 0], [0, 0, 1]], domain=[True, False, True])
    space = atv.discretize(grid, atv.Ball(1))
    for u in [0.25, 7, 1], [[0.75, 0.25], [-3, -3], [0, 1]]:
        assert atv.to_classifier(u, space).risk_bound == pytest.approx(0.25 / 2)
    with pytest.raises(ValueError, match="unlike its row 2"):
        atv.to_classifier([0, 7, 7], space)
