"""robust_error, against trying every move."""

import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import ensemble
from sklearn.compose import make_column_transformer
from sklearn.datasets import make_moons
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, OneHotEncoder, PolynomialFeatures, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import advtv_cvx as atv
from advtv_cvx.studies.robustness import ensembles

TOP = 6
# Trees cut whole numbers at whole or half ones, so eighths reach every cell within reach.
STEPS = np.array(list(itertools.product(np.arange(-TOP, TOP + 0.1, 0.125), repeat=2)))
WITHIN = {"bounds": (0, TOP)}
BOXES = {
    "linf": (atv.Ball(1, norm="linf", **WITHIN), lambda s, _: abs(s).max(axis=1) <= 1),
    "half": (atv.Ball(0.5, norm="linf", **WITHIN), lambda s, _: abs(s).max(axis=1) <= 0.5),
    "one way": (
        atv.Box({0: (-2, 0), 1: (0, 1)}, attackers=[1], **WITHIN),
        lambda s, k: ((s >= [-2 * (k == 1), 0]) & (s <= [0, k == 1])).all(axis=1),
    ),
    "any": (atv.Box({1: "any"}, **WITHIN), lambda s, _: s[:, 0] == 0),
}
OTHERS = {
    "l1": (atv.Ball(1.25, norm="l1", **WITHIN), lambda s, _: abs(s).sum(axis=1) <= 1.25),
    "hamming": (atv.Ball(1, norm="hamming", **WITHIN), lambda s, _: (s != 0).sum(axis=1) <= 1),
}
SMALL = {"n_estimators": 4, "random_state": 0}
ENSEMBLES = {
    "pure forest": ensemble.RandomForestClassifier(**SMALL),
    "forest": ensemble.RandomForestClassifier(max_depth=3, **SMALL),
    "boosting": ensemble.GradientBoostingClassifier(learning_rate=1, **SMALL),
    "histograms": ensemble.HistGradientBoostingClassifier(max_iter=5, min_samples_leaf=2),
    "adaboost": ensemble.AdaBoostClassifier(**SMALL),
    "bagging": ensemble.BaggingClassifier(max_features=1, **SMALL),
}


def table(seed, n_classes, n=40):
    rng = np.random.default_rng(seed)
    X = rng.integers(TOP + 1, size=(n, 2))
    y = np.clip((X.sum(axis=1) + rng.normal(size=n)) * n_classes // (2 * TOP), 0, n_classes - 1)
    return X, y.astype(int)


def assert_as_exhaustive(model, X, y, attacker, is_legal, ask=None):
    fooled, ask = [], ask or model.predict
    for row, (x, k) in enumerate(zip(X, y, strict=True)):
        points = x + STEPS[is_legal(STEPS, k)]
        if (ask(points[((points >= 0) & (points <= TOP)).all(axis=1)]) != k).any():
            fooled.append(row)
    found = atv.robust_error(model, atv.Samples(X, y), attacker)
    assert found.rows.tolist() == fooled and found.is_exact, found
    assert found.lower == found.upper == pytest.approx(len(fooled) / len(X))
    assert (ask(found.points) != y[fooled]).all()
    for step, k in zip(found.points - X[fooled], y[fooled], strict=True):
        assert is_legal(step[None] * (1 - 1e-9), k).all()
    assert ((found.points >= 0) & (found.points <= TOP)).all()


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("name", ENSEMBLES)
def test_ensembles_are_exact(name, n_classes):
    X, y = table(n_classes, n_classes)
    model = ENSEMBLES[name].fit(X, y)
    for attacker, is_legal in BOXES.values():
        assert_as_exhaustive(model, X, y, attacker, is_legal)


@pytest.mark.parametrize("name", ["pure forest", "forest", "histograms"])
def test_the_mixed_integer_problem_alone_is_exact_too(monkeypatch, name):
    monkeypatch.setattr(ensembles, "SURVEYS", ())
    X, y = table(0, 3, 25)
    assert_as_exhaustive(ENSEMBLES[name].fit(X, y), X, y, *BOXES["linf"])
    if name == "forest":
        assert (
            "HiGHS" in atv.robust_error(ENSEMBLES[name], atv.Samples(X, y), BOXES["linf"][0]).note
        )


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("name", [*BOXES, *OTHERS])
def test_trees_and_linear_models_are_exact(name, seed):
    X, y = table(seed, 2 + seed % 2)
    whole = LogisticRegression().fit(X, y)
    whole.coef_, whole.intercept_ = np.rint(2 * whole.coef_), np.rint(2 * whole.intercept_)  # ties
    scaled = make_pipeline(StandardScaler(), LogisticRegression())
    for model in (DecisionTreeClassifier(random_state=0).fit(X, y), whole, scaled.fit(X, y)):
        assert_as_exhaustive(model, X, y, *(BOXES | OTHERS)[name])


def test_a_tree_in_l2_is_fooled_at_a_corner_only_within_the_radius():
    X, y = np.array([[0, 0], [0, 2], [2, 0], [2, 2]]), np.array([0, 0, 0, 1])
    model, data = DecisionTreeClassifier().fit(X, y), atv.Samples(X[:1], y[:1])
    assert [atv.robust_error(model, data, atv.Ball(eps)).upper for eps in (1.41, 1.42)] == [0, 1]


@pytest.mark.parametrize("norm", ["l1", "l2", "linf", "angle"])
@pytest.mark.parametrize("closed", [True, False])
def test_a_linear_model_has_its_closed_form(norm, closed):
    X, y = make_moons(80, noise=0.3, random_state=0)
    model, data = LogisticRegression().fit(X, y), atv.Samples(X, y, np.arange(80))
    ball = atv.Ball(0.3, norm=norm, closed=closed)
    bare = SimpleNamespace(coef_=model.coef_, intercept_=model.intercept_)
    for found in (atv.robust_error(one, data, ball) for one in (model, bare)):
        assert (
            found.lower == found.upper == pytest.approx(atv.linear_robust_error(model, data, ball))
        )


@pytest.mark.parametrize(
    "attacker",
    [
        *(attacker for attacker, _ in (BOXES | OTHERS).values()),
        atv.Ball(0.8),
        atv.Ball({0: 0.5, 1: 1, 2: 0}),
        atv.Ball(1, fixed=[0], closed=False),
        atv.Ball(0.1, norm="angle"),
    ],
    ids=repr,
)
def test_our_best_hard_classifier_errs_just_as_its_solution_says(attacker):
    X, y = table(1, 3)
    data = atv.Samples(X[X.any(axis=1)], y[X.any(axis=1)])
    hard = atv.AdversarialTraining(data, attacker).solve_hard()
    found = atv.robust_error(hard.classifier, data, attacker)
    assert found.lower == found.upper == pytest.approx(hard.risk)


def loans():
    X, y = table(0, 2)
    job = np.array(["clerk", "cook", "nurse"])[np.arange(len(y)) % 3]
    return pd.DataFrame({"job": job, "months": X[:, 0], "debt": X[:, 1]}, 100 + np.arange(40)), y


@pytest.mark.parametrize(
    "final", [LogisticRegression(), DecisionTreeClassifier(), ENSEMBLES["forest"]]
)
def test_a_pipeline_may_scale_what_moves_and_encode_the_rest(final):
    frame, y = loans()
    columns = make_column_transformer(
        (OneHotEncoder(), ["job"]), (MinMaxScaler(), ["debt"]), remainder="passthrough"
    )
    model = make_pipeline(columns, final).fit(frame, y)
    moves = itertools.product(np.arange(-1.25, 0.1, 0.25), np.arange(0, 1.3, 0.25))
    wrong = [
        model.predict(frame.assign(months=frame.months + a, debt=frame.debt + b)) != y
        for a, b in moves
    ]
    data = atv.Samples(frame[["debt", "job", "months"]], y)
    found = atv.robust_error(model, data, atv.Box({"months": (-1.25, 0), "debt": (0, 1.25)}))
    assert found.is_exact and found.rows.tolist() == np.flatnonzero(np.any(wrong, axis=0)).tolist()
    fooling = found.to_frame()
    assert (fooling.job == frame.job[fooling.index]).all()
    assert (model.predict(fooling[frame.columns]) != found.labels).all()
    free = atv.robust_error(model, data, atv.Box({"job": "any"}))
    assert free.upper == 1 and "OneHotEncoder" in free.note


class Cautious(LogisticRegression):
    def predict(self, X):
        return (self.decision_function(X) > 1).astype(int)


@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        Cautious(),
        KNeighborsClassifier(3),
        ENSEMBLES["forest"],
        type("Mine", (DecisionTreeClassifier,), {})(),
        make_pipeline(PolynomialFeatures(), LogisticRegression()),
    ],
    ids=lambda model: type(model).__name__,
)
def test_of_other_models_only_a_lower_bound_is_claimed(model):
    X, y = make_moons(200, noise=0.2, random_state=0)
    found = atv.robust_error(model.fit(X, y), atv.Samples(X, y), atv.Ball(0.2))
    assert found.clean < found.lower < found.upper == 1 and "upper bound is 1" in repr(found)
    assert (np.linalg.norm(found.points - X[found.rows], axis=1) <= 0.2 + 1e-12).all()
    assert (model.predict(found.points) != y[found.rows]).all()


def test_examples_count_only_as_far_as_they_are_legal():
    def spiked(points):  # right everywhere but on two thin lines
        is_off = np.isclose(points[:, 1], 0.1) | np.isclose(points[:, 1], 5)
        return np.eye(2)[(points[:, 0] > 5).astype(int) ^ is_off]

    data, ball = atv.Samples([[0, 0], [1, 0], [10, 0], [11, 0]], list("aabb")), atv.Ball(0.1)
    assert atv.robust_error(spiked, data, ball).lower == 0
    examples = np.float32([[0, 0.1], [1, 5], [10, 0], [11, 0]])  # the first is 1e-9 too far
    with pytest.warns(UserWarning, match="1 point cannot be reached"):
        found = atv.robust_error(spiked, data, atv.Ball(0.2), examples=examples)
    assert found.rows.tolist() == [0]
    examples[1, 1] = 0
    assert atv.robust_error(spiked, data, ball, examples=[examples, examples]).lower == 0.25
    with pytest.raises(ValueError, match="a point for each row"):
        atv.robust_error(spiked, data, ball, examples=examples[:3])


def test_without_time_the_bracket_is_still_true():
    X, y = table(0, 2)
    arguments = ENSEMBLES["forest"].fit(X, y), atv.Samples(X, y), BOXES["linf"][0]
    exact, hurried = atv.robust_error(*arguments), atv.robust_error(*arguments, time_limit=0)
    assert hurried.lower < exact.lower < hurried.upper and "time_limit" in hurried.note


def test_on_a_grid_any_model_is_exact():
    grid = atv.Grid([[1, 2, 3, 0, 0, 0], [0, 0, 0, 4, 5, 5]])
    found = atv.robust_error(lambda x: (x[:, 0] > 2.5).astype(int), grid, atv.Ball(1))
    assert found.lower == found.upper == pytest.approx(7 / 20)
    assert (found.rows.tolist(), found.points.ravel().tolist()) == ([2, 3], [3, 2])


def test_a_module_is_asked_in_evaluation_mode_with_images_and_left_as_it_was():
    torch = pytest.importorskip("torch", reason="needs PyTorch")
    layers = torch.nn.Flatten(2), torch.nn.Flatten(), torch.nn.Dropout(0.9), torch.nn.Linear(4, 10)
    module = torch.nn.Sequential(*layers)
    with torch.no_grad():
        module[3].weight.zero_()[7] = 1
        module[3].bias.fill_(-9)[[3, 7]] = torch.tensor([2.0, 0.0])
    images = torch.tensor([0.0, 0.4, 0.6, 1.0]).reshape(4, 1, 1, 1).expand(4, 1, 2, 2)
    found = atv.robust_error(module, atv.Samples(images, [3, 3, 7, 7]), atv.Ball(0.2, norm="linf"))
    assert found.rows.tolist() == [1, 2] and found.clean == 0 and module[2].training


@pytest.mark.parametrize(
    ("model", "attacker", "error", "cause"),
    [
        (3, atv.Ball(1), TypeError, "predict method"),
        (lambda x: x[:, 0] / 7, atv.Ball(1), ValueError, "labels such as"),
        (lambda x: np.zeros(3), atv.Ball(1), ValueError, "one label a point"),
        (np.zeros_like, 0.5, TypeError, "Ball"),
        (np.zeros_like, atv.TransportCost(1), TypeError, "Ball"),
    ],
)
def test_what_is_no_model_or_no_attacker_is_named(model, attacker, error, cause):
    with pytest.raises(error, match=cause):
        atv.robust_error(model, atv.Samples(*table(0, 2)), attacker)


def test_a_model_that_works_in_place_changes_no_answer():
    X, y = table(0, 2)
    model = make_pipeline(StandardScaler(copy=False), LogisticRegression()).fit(X.astype(float), y)
    assert_as_exhaustive(model, X, y, *BOXES["linf"], ask=lambda at: model.predict(at.copy()))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("final", [ENSEMBLES["histograms"], DecisionTreeClassifier()])
def test_a_scaled_move_that_ends_on_a_cut_goes_as_in_predict(final, seed):
    rng = np.random.default_rng(seed)
    X, y = 2 * rng.integers(4, size=(16, 2)), rng.integers(2, size=16)
    model = make_pipeline(StandardScaler(), final).fit(X, y)
    assert_as_exhaustive(model, X, y, *BOXES["linf"])


@pytest.mark.parametrize("norm", ["l1", "l2", "linf"])
def test_a_move_that_ends_on_a_cut_at_0_does_not_pass_it(norm):
    tree, data = DecisionTreeClassifier().fit([[-1], [1]], [0, 1]), atv.Samples([-1, 1], [0, 1])
    found = atv.robust_error(tree, data, atv.Ball(1, norm=norm))
    assert (found.lower, found.upper, found.rows.tolist()) == (0.5, 0.5, [1])


def test_coefficients_that_are_not_the_models_rule_prove_nothing():
    X, y = make_moons(100, noise=0.2, random_state=0)
    inner = LogisticRegression().fit(X / 2, y)
    model = SimpleNamespace(predict=lambda at: inner.predict(at / 2), **vars(inner))
    assert atv.robust_error(model, atv.Samples(X, y), atv.Ball(0.2)).upper == 1


def test_an_extreme_classifier_is_judged_by_its_scores_and_has_no_radius():
    data = atv.Samples([0, 4, 5], [0, 1, 0])
    classifier = atv.AdversarialTraining(data, atv.Ball(1)).solve().maximal
    found = atv.robust_error(classifier, data, atv.Ball(1))
    assert found.lower == found.upper == pytest.approx(1 / 3)
    with pytest.raises(ValueError, match="no certified radius"):
        classifier.certified_radius([0])
