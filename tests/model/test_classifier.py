"""The classifier keeps its word at points that the solver never saw."""

import numpy as np
import pytest
from sklearn.datasets import load_breast_cancer

import advtv_cvx as atv
from tests.instances import NORMS, seeded

ORDER = {"l1": 1, "l2": 2, "linf": np.inf}


def cloud(n_classes, dimension=2, n=30):
    rng = np.random.default_rng(n_classes)
    y = np.arange(n) % n_classes
    return rng.normal(size=(n, dimension)) + y[:, None] / 2, y


def random_moves(X, eps, norm):
    """For each point: staying, moves towards the others, and random moves, most to the rim."""
    rng = np.random.default_rng(0)
    moves = np.concatenate([X - X[:, None], rng.normal(size=(len(X), 60, X.shape[1]))], axis=1)
    sizes = np.maximum(np.linalg.norm(moves, ORDER[norm], axis=2, keepdims=True), 1e-300)
    rim = eps * moves / sizes
    return np.concatenate([rim, rim * rng.random(sizes.shape), moves * (sizes <= eps)], axis=1)


def probabilities(classifier, X, y, moves):
    f = classifier.predict_proba((X[:, None] + moves).reshape(-1, X.shape[1]))
    assert f.min() >= 0 and np.abs(f.sum(axis=1) - 1).max() < 1e-12
    return f.reshape(len(X), -1, f.shape[1])[np.arange(len(X)), :, y]


@pytest.mark.parametrize("norm", NORMS)
@pytest.mark.parametrize(
    ("n_classes", "dimension", "options"),
    [
        (2, 2, {}),
        (4, 3, {}),
        (2, 2, {"tv_weight": 0.2}),
        (3, 2, {"tv_weight": 1.5}),
        (3, 2, {"loss": "cross_entropy"}),
        (2, 2, {"constraints": [atv.MaxCleanError(0.1)]}),
    ],
)
def test_no_random_attack_takes_a_point_below_its_score(
    either_path, norm, n_classes, dimension, options
):
    (X, y), eps = cloud(n_classes, dimension), 0.6
    problem = atv.AdversarialTraining(atv.Samples(X, y), atv.Ball(eps, norm=norm), **options)
    solution = problem.solve()
    worst = probabilities(solution.classifier, X, y, random_moves(X, eps, norm)).min(axis=1)
    assert (worst >= solution.potentials - 1e-12).all()
    walk = solution.attack
    there = solution.classifier.predict_proba(walk.points)[np.arange(len(walk.rows)), walk.labels]
    np.minimum.at(worst, walk.rows, there)
    clean = solution.classifier.predict_proba(X)[np.arange(len(X)), y]
    ratio = options.get("tv_weight", eps) / eps
    losses = -np.log(worst) if "loss" in options else 1 - clean + ratio * (clean - worst)
    assert solution.lower - 1e-12 <= losses.mean() <= solution.upper + 1e-12


@pytest.mark.parametrize("n_classes", [2, 3])
def test_no_move_is_worth_more_than_it_costs(n_classes):
    (X, y), tau = cloud(n_classes), 1.5
    solution = atv.AdversarialTraining(atv.Samples(X, y), atv.TransportCost(tau)).solve()
    moves = random_moves(X, 1.3, "l2")
    net = probabilities(solution.classifier, X, y, moves) + np.sum(moves**2, axis=2) / tau
    assert (net.min(axis=1) >= solution.potentials - 1e-12).all()
    assert 1 - solution.potentials.mean() <= solution.upper


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", "primal_dual", "flow"])
def test_with_two_classes_and_balls_the_classifier_is_hard(solver):
    for seed in range(12):
        instance = seeded(seed, adversary="ball", loss="zero_one", n_classes=2, caps=False)
        solution = instance.problem().solve(solver)
        f = solution.classifier.predict_proba(solution.attack.points)
        assert solution.classifier.is_hard and np.isin(f, [0, 1]).all()
        assert solution.upper == pytest.approx(float(instance.optimum()[0]), abs=1e-10)


def test_far_from_the_data_the_nearest_kept_point_decides():
    data = atv.Samples([0, 0.1, 0.2, 5, -0.5], ["a", "a", "a", "b", "b"])
    classifier = atv.AdversarialTraining(data, atv.Ball(0.4)).solve().classifier
    assert classifier.predict([-1e3, -0.6, 2, 3, 1e3]).tolist() == ["a", "a", "a", "b", "b"]


def test_on_grids_and_metric_spaces():
    grid = atv.Grid([[[1, 1, 0]], [[0, 0, 1]]], spacing=2, origin=10, classes=["low", "high"])
    classifier = atv.AdversarialTraining(grid, atv.Ball(1)).solve().classifier
    points = [[10, 12.9], [10, 13.1], [-50, 99]]
    assert classifier.predict(points).tolist() == ["low", "high", "high"]
    path = atv.MetricSpace.from_graph([[0, 1, 0], [1, 0, 5], [0, 5, 0]], [[2, 0, 0], [0, 1, 1]])
    classifier = atv.AdversarialTraining(path, atv.Ball(1)).solve().classifier
    assert classifier.predict([0, 1, 2]).tolist() == [0, 0, 1]
    with pytest.raises(ValueError, match="node indices"):
        classifier.predict([3])


def test_bad_queries():
    classifier = atv.AdversarialTraining(atv.Samples(*cloud(2)), atv.Ball(0.1)).solve().classifier
    with pytest.raises(ValueError, match="3 columns"):
        classifier.predict(np.zeros((1, 3)))
    with pytest.raises(ValueError, match=r"NaN.*row 1"):
        classifier.predict([[0, 0], [np.nan, 0]])
    assert classifier.predict_proba(np.zeros((0, 2))).shape == (0, 2)


def test_a_cap_on_the_clean_error_survives_a_nudge():
    X, y = load_breast_cancer(return_X_y=True)
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    caps = [atv.MaxCleanError(0)]
    solution = atv.AdversarialTraining(atv.Samples(X, y), atv.Ball(2.5), constraints=caps).solve()
    for nudge in (0, 1e-9, 1e-4):
        assert np.array_equal(solution.classifier.predict(X + nudge), y)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    ("adversary", "options"),
    [
        (atv.Ball(0.6), {"constraints": [atv.MaxCleanError(0.05)]}),
        (atv.Ball(0.6, norm="linf"), {"tv_weight": 0.2}),
        (atv.Ball(0.6, norm="l1"), {"tv_weight": 1.5}),
        (atv.TransportCost(1.5), {"constraints": [atv.MaxCleanError(0.05)]}),
    ],
)
def test_the_classifier_is_continuous_at_the_rows(n_classes, adversary, options):
    X, y = cloud(n_classes)
    classifier = atv.AdversarialTraining(atv.Samples(X, y), adversary, **options).solve().classifier
    assert np.array_equal(classifier.predict_proba(X), classifier.values)
    nudged = X + 1e-9 * np.random.default_rng(0).normal(size=X.shape)
    assert classifier.predict_proba(nudged) == pytest.approx(classifier.values, abs=1e-7)
    moves = random_moves(X, getattr(adversary, "eps", 1.3), adversary.norm or "l2")
    paid = np.sum(moves**2, axis=2) / getattr(adversary, "tau", np.inf)
    net = probabilities(classifier, X, y, moves) + paid
    assert (net.min(axis=1) >= classifier.scores - 1e-12).all()


@pytest.mark.parametrize(("closed", "kept"), [(True, [0, 0]), (False, [1, 0])])
def test_a_lost_row_on_the_rim_of_a_ball(closed, kept):
    data, ball = atv.Samples([0.1, 0.4], [0, 1], [2, 1]), atv.Ball(0.3, closed=closed)
    solution = atv.AdversarialTraining(data, ball, constraints=[atv.MaxCleanError(0)]).solve()
    assert solution.potentials == pytest.approx(kept, abs=1e-6)
    assert solution.classifier.predict([0.1, 0.4, 0.4 + 1e-9]).tolist() == [0, 1, 1]
    assert solution.classifier.predict([0.4 - 1e-9]).tolist() == [1 if closed else 0]
