"""Hard classifiers, caps, losses and foreign certificates under one-sided and honest attackers."""

from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv
from advtv_cvx.formulations.hard import harden
from tests.studies.attackers import draw


def worst_scores(case, classifier):
    points = case.lattice()
    own = classifier.predict_proba(points)[:, case.y].T
    return np.where(case.reaches(points), own, 1).min(axis=1)


@pytest.mark.parametrize("seed", range(12))
def test_the_best_hard_classifier(seed):
    case = draw(seed, n_classes=4)
    problem, best = atv.AdversarialTraining(case.data, case.adversary), case.hard_scores()
    for hard in problem.solve_hard(), harden(problem.solve(), time_limit=60):
        assert hard.upper == pytest.approx(1 - best.mean(axis=1).max(), abs=1e-6)
        assert 1 - worst_scores(case, hard.classifier).mean() == pytest.approx(hard.upper, abs=1e-6)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize(
    ("loss", "formula"),
    [("cross_entropy", lambda g: -cp.log(g)), (atv.PowerLoss(0.5), lambda g: 2 - 2 * cp.sqrt(g))],
    ids=["cross_entropy", "power"],
)
def test_losses(seed, loss, formula):
    case, g = draw(seed), cp.Variable(9)
    expected = cp.Problem(cp.Minimize(cp.mean(formula(g))), [case.conflicts() @ g <= 1]).solve()
    solution = atv.AdversarialTraining(case.data, case.adversary, loss=loss).solve()
    assert solution.certified
    assert solution.upper == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(12))
def test_caps_and_tv_weights(seed):
    case, ratio = draw(seed), [0.5, 1, 2][seed % 3]
    points = np.vstack([case.X, case.lattice()])
    reaches, place = np.unique(
        np.vstack([case.reaches(points), case.reaches(points, scale=0)]),
        axis=1,
        return_inverse=True,
    )
    f, g = cp.Variable((reaches.shape[1], case.y.max() + 1), nonneg=True), cp.Variable(9)
    row, at = np.nonzero(reaches[:9])
    clean = f[place.ravel()[:9], case.y]
    legal = [cp.sum(f, axis=1) == 1, g[row] <= f[at, case.y[row]], cp.mean(g[case.y == 0]) >= 0.8]
    expected = cp.Problem(cp.Minimize(cp.mean(1 - clean + ratio * (clean - g))), legal).solve()
    caps = [atv.MaxClassError(0, 0.2)]
    problem = atv.AdversarialTraining(case.data, case.adversary, tv_weight=ratio, constraints=caps)
    solution = problem.solve()
    assert solution.certified
    assert solution.upper == pytest.approx(expected, abs=1e-5)


@pytest.mark.parametrize("seed", range(8))
def test_a_users_own_u_becomes_a_classifier(seed):
    case = draw(seed)
    space = atv.discretize(case.data, case.adversary)
    u = np.random.default_rng(seed).dirichlet(np.ones(space.n_classes), space.n_nodes)
    promised = atv.c_transform(u, space).value[space.row_source]
    assert (worst_scores(case, atv.to_classifier(u, space)) >= promised - 1e-9).all()


OTHERS = [
    atv.Box([(0, 1), 0], attackers=[0]),
    atv.Box([(0, 1), 0], attackers=[1]),
    atv.Box([(0, 1), 0]),
    atv.Box([(-1, 0), 0], attackers=[0]),
    atv.Box([(0, 2), "any"], attackers=[0]),
    atv.Box([1, 1], closed=False),
    atv.Ball(1, norm="linf", fixed=[1]),
    atv.Ball({0: 1, 1: 2}, norm="linf", attackers=[0]),
    atv.Ball({0: 1, 1: 2}, norm="linf"),
]


def test_a_pair_made_for_another_attacker_passes_only_if_it_holds():
    rng = np.random.default_rng(0)
    data = atv.Samples(rng.integers(0, 5, (8, 2)), np.arange(8) % 2)
    problems = [atv.AdversarialTraining(data, adversary) for adversary in OTHERS]
    solutions = [problem.solve() for problem in problems]
    for problem, own in zip(problems, solutions, strict=True):
        points, masses = own.attack.distribution()
        for other in solutions:
            certificate = problem.certify(other.classifier, own.attack)
            error = np.sum(masses * (1 - other.classifier.predict_proba(points)))
            assert not certificate.certified or error == pytest.approx(own.upper, abs=1e-5)
            assert certificate.certified or other is not own
            assert problem.certify(own.classifier, other.attack).lower <= own.upper


def test_the_population_bound_takes_any_attacker():
    data = atv.Samples([0, 1], [0, 1])
    solution = atv.AdversarialTraining(data, atv.Box([1], attackers=[0], bounds=(0, 1))).solve()
    assert atv.population_lower_bound(solution, 0.9) == pytest.approx(
        0.5 - np.sqrt(np.log(1 / 0.9) / 4), abs=1e-6
    )


def test_models_get_the_attack_as_the_data_came():
    images = np.array([0, 10], dtype=np.uint8).repeat(6).reshape(2, 2, 3)
    ball = atv.Ball(10, norm="linf", attackers=[1])
    solution = atv.AdversarialTraining(atv.Samples(images, [0, 1]), ball).solve()
    by_image = SimpleNamespace(predict=lambda x: (x[:, 1, 2] > 5).astype(int))
    by_row = SimpleNamespace(predict=lambda x: (x[:, 5] > 5).astype(int), n_features_in_=6)
    assert atv.attack_error(by_image, solution) == pytest.approx(0.5)
    assert atv.attack_error(by_row, solution) == pytest.approx(0.5)

    table = pd.DataFrame({"job": ["u", "v"], "owns": [True, False]})
    box = atv.Box({"job": "any", "owns": "any"}, attackers=[1])
    solution = atv.AdversarialTraining(atv.Samples(table, [0, 1]), box).solve()
    by_name = SimpleNamespace(predict=lambda x: ((x["job"] == "v") & ~x["owns"]).astype(int))
    assert atv.attack_error(by_name, solution) == pytest.approx(0.5)
