"""``risk_`` and the caps hold for what ``predict`` does, by attacks that use nothing else."""

import itertools
import pickle

import numpy as np
import pytest
from sklearn.datasets import load_wine, make_blobs, make_moons

import advtv_cvx as atv
from advtv_cvx import MaxClassError, MaxCleanError, RobustClassifier

MOONS = make_moons(200, noise=0.3, random_state=0)
BLOBS = make_blobs(90, centers=3, cluster_std=1.5, random_state=0)
TRIANGLE = np.array([[0, 0], [6, 0], [3, 4]]), np.arange(3)


@pytest.fixture(params=["with the mixed-integer solver", "rounding alone"])
def either_effort(request, monkeypatch):
    if request.param == "rounding alone":
        monkeypatch.setattr("advtv_cvx.formulations.hard.QUICK_PAIRS", 0)


def margins(model, X, y, radius):
    """For each row, the shortest move on a polar grid that makes ``predict`` wrong, or inf."""
    lengths = np.repeat(np.linspace(0, radius, 16), 24)
    angles = np.tile(np.linspace(0, 2 * np.pi, 24, endpoint=False), 16)
    moves = lengths[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    wrong = model.predict((X[:, None] + moves).reshape(-1, 2)).reshape(len(X), -1) != y[:, None]
    return np.where(wrong, lengths, np.inf).min(axis=1)


def assert_caps_hold(caps, y, clean, attacked):
    for cap in caps:
        errors = attacked[y == cap.label] if isinstance(cap, MaxClassError) else clean
        assert errors.mean() <= cap.limit + 1e-12


@pytest.mark.parametrize(
    ("data", "options"),
    [
        (MOONS, {"eps": 0.15, "constraints": [MaxClassError(1, 0.035)]}),
        (MOONS, {"eps": 0.15, "constraints": [MaxCleanError(0.033)]}),
        (BLOBS, {"eps": 0.9}),
        (BLOBS, {"eps": 0.6, "tv_weight": 0.3}),
        (BLOBS, {"eps": 0.6, "tv_weight": 1.5}),
        (BLOBS, {"eps": 0.6, "constraints": [MaxClassError(0, 0.15), MaxCleanError(0.2)]}),
        (TRIANGLE, {"eps": 3.1}),
    ],
)
def test_within_balls(either_effort, data, options):
    (X, y), eps = data, options["eps"]
    model = RobustClassifier(**options).fit(X, y)
    clean, attacked = model.predict(X) != y, np.isfinite(margins(model, X, y, eps))
    ratio = options.get("tv_weight", eps) / eps
    risk = (1 - ratio) * clean.mean() + ratio * attacked.mean()
    assert model.solution_.certified and risk <= model.risk_ == model.hard_solution_.risk
    assert np.isin(model.predict_proba(X + 0.1), [0, 1]).all()
    assert_caps_hold(options.get("constraints", ()), y, clean, attacked)


@pytest.mark.parametrize("seed", range(8))
def test_small_cases_reach_the_best_hard_classifier(seed):
    rng = np.random.default_rng(seed)
    X, y, weights = rng.normal(size=(11, 5)), np.arange(11) % 4, rng.integers(2, 4, 11)
    clash = (np.linalg.norm(X - X[:, None], axis=2) <= 2.8) & (y != y[:, None])
    subsets = np.array(list(itertools.product([0, 1], repeat=11)))
    best = (subsets[~((subsets @ clash) * subsets).any(axis=1)] @ weights).max()
    model = RobustClassifier(1.4).fit(X, y, weights)
    assert model.risk_ == pytest.approx(1 - best / weights.sum())


def test_wine(either_effort):
    X, y = load_wine(return_X_y=True)
    model = RobustClassifier(2).fit((X - X.mean(axis=0)) / X.std(axis=0), y)
    assert 178 * model.solution_.upper == pytest.approx(66.5, abs=1e-3)
    assert 178 * model.risk_ == pytest.approx(67)


def test_large_problems_take_the_same_care(large_path):
    (X, y), caps = MOONS, [MaxClassError(1, 0.035)]
    model = RobustClassifier(0.15, constraints=caps).fit(X, y)
    attacked = np.isfinite(margins(model, X, y, 0.15))
    assert attacked.mean() <= model.risk_ and attacked[y == 1].mean() <= 0.035


def test_caps_that_only_a_soft_classifier_meets():
    caps = [MaxClassError(0, 0.5), MaxClassError(1, 0.5)]
    with pytest.raises(atv.InfeasibleError, match="no hard classifier"):
        RobustClassifier(1, constraints=caps).fit([[0], [1]], [0, 1])
    with pytest.raises(ValueError, match="No hard classifier"):
        RobustClassifier(tau=100, constraints=caps).fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(
    ("data", "tau", "caps"),
    [
        (MOONS, 0.1, []),
        (MOONS, 0.1, [MaxClassError(1, 0.1)]),
        (MOONS, 0.1, [MaxClassError(0, 0)]),
        (MOONS, 0.1, [MaxCleanError(0)]),
        (BLOBS, 1, []),
        (BLOBS, 1, [MaxClassError(2, 0.2), MaxCleanError(0.25)]),
    ],
)
def test_against_a_cost(data, tau, caps):
    X, y = data
    model = pickle.loads(pickle.dumps(RobustClassifier(tau=tau, constraints=caps).fit(X, y)))
    gains = np.maximum(1 - margins(model, X, y, tau**0.5) ** 2 / tau, 0)
    assert model.risk_ - 0.05 <= gains.mean() <= model.risk_
    assert_caps_hold(caps, y, model.predict(X) != y, gains)


@pytest.mark.parametrize(("gap", "risk"), [(0, 0.5), (0.5, 0.5), (1.2, 0.48), (2, 0), (3, 0)])
def test_two_points_against_a_cost(gap, risk):
    # The margins add up to the gap at most, and the best is to give one point all that it can use.
    model = RobustClassifier(tau=1).fit([[0], [gap]], [0, 1])
    assert model.risk_ == pytest.approx(risk, abs=1e-12)


def test_cross_entropy_stays_soft():
    model = RobustClassifier(3.1, loss="cross_entropy").fit(*TRIANGLE)
    assert model.risk_ == pytest.approx(np.log(2), abs=1e-5) and model.hard_solution_ is None


def best_on_a_line(x, y, tau):
    """The least risk of any hard classifier with its boundaries on a fine grid."""
    cuts = np.concatenate([[-99], np.linspace(x.min() - 1, x.max() + 1, 600), [99]])
    kept = np.zeros(len(cuts))  # by the best classifier of all that lies before each cut
    for end in range(1, len(cuts)):
        scores = np.clip(np.minimum(x - cuts[:end, None], cuts[end] - x), 0, tau**0.5) ** 2 / tau
        kept[end] = max((kept[:end] + scores[:, y == k].sum(axis=1)).max() for k in set(y))
    return 1 - kept[-1] / len(x)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("tau", [0.1, 0.5, 1])
def test_against_a_cost_the_search_comes_close_to_the_best(n_classes, tau):
    y = np.arange(24) % n_classes
    x = np.random.default_rng(0).normal(size=24) + 1.5 * y
    risk = RobustClassifier(tau=tau).fit(x[:, None], y).risk_
    assert -0.005 <= risk - best_on_a_line(x, y, tau) <= 0.04


def test_a_search_cut_short_does_not_call_the_caps_infeasible(monkeypatch):
    monkeypatch.setattr("advtv_cvx.formulations.hard.QUICK_ROUNDS", 0)
    model = RobustClassifier(1, constraints=[MaxClassError(0, 0.5), MaxClassError(1, 0.5)])
    with pytest.raises(ValueError, match="in the effort allowed"):
        model.fit([[0], [1]], [0, 1])


@pytest.mark.parametrize(("eps", "risk"), [(1, 0), (3.1, 2 / 3)])
def test_the_hard_solution_can_be_saved(tmp_path, eps, risk):
    RobustClassifier(eps).fit(*TRIANGLE).hard_solution_.save(tmp_path / "hard.advtv")
    assert atv.load(tmp_path / "hard.advtv").risk == pytest.approx(risk)
