"""robust_error is about the user's own ``predict``, on data in the user's own form."""

import itertools
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.ensemble import (
    HistGradientBoostingClassifier,
    RandomForestClassifier,
    VotingClassifier,
)
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.multioutput import MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline, make_union
from sklearn.preprocessing import FunctionTransformer, OneHotEncoder, StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import advtv_cvx as atv
from advtv_cvx.studies.robustness.cells import Duel
from advtv_cvx.studies.robustness.forests import forest_of
from advtv_cvx.studies.robustness.mixed_integer import cells_by_solver

X, Y = np.array([[0.0, 0], [1, 0], [9, 0], [10, 0]]), np.array([0, 0, 1, 1])
LENIENT = OneHotEncoder(handle_unknown="ignore")
DATA, SQUARE = atv.Samples(X, Y), atv.Ball(1, norm="linf")


def overruled(points, answers):
    """Class 1 is refused a little above the data, where SQUARE can go. So half is lost."""
    return np.where(np.asarray(points)[:, 1] > 0.5, 0, answers)


class Overruled(LogisticRegression):
    def predict(self, X):
        return overruled(X, super().predict(X))


def patched(model):
    predict = model.fit(X, Y).predict
    model.predict = lambda points: overruled(points, predict(points))
    return model


@pytest.mark.parametrize(
    "make",
    [
        lambda: Overruled().fit(X, Y),
        lambda: patched(LogisticRegression()),
        lambda: patched(DecisionTreeClassifier()),
        lambda: patched(RandomForestClassifier(3, bootstrap=False)),
        lambda: patched(KNeighborsClassifier(1)),
        lambda: patched(make_pipeline(StandardScaler(), LogisticRegression())),
        lambda: patched(atv.RobustClassifier(1, norm="linf")),
    ],
)
def test_nothing_is_proved_of_a_predict_that_was_replaced(make):
    found = atv.robust_error(make(), DATA, SQUARE, examples=X + np.array([0, 1]))
    assert (found.lower, found.upper) == (0.5, 1)
    assert atv.robust_error(make(), DATA, SQUARE).upper == 1
    with pytest.raises(ValueError, match="Nothing can be certified"):
        atv.robust_scorer(SQUARE)(make(), X, Y)


def test_coefficients_are_certified_alone_or_with_scikit_learns_predict():
    inherits = type("Mine", (LogisticRegression,), {})().fit(X, Y)
    for model in (inherits, SimpleNamespace(coef_=[1, 0], intercept_=-5)):
        assert atv.robust_scorer(4.5)(model, X, Y) == 0.5


def test_coefficients_of_other_features_are_no_error():
    model = SimpleNamespace(coef_=[1, 2, 3], intercept_=0, predict=lambda at: 1 * (at[:, 0] > 5))
    found = atv.robust_error(model, DATA, atv.Ball(4.5))
    assert (found.lower, found.upper) == (0.5, 1)


def test_libsvm_gives_its_boundary_to_the_later_class():
    model = SVC(kernel="linear", C=1e3).fit([[0], [2]], [0, 1])
    assert model.predict([[1]]) == [1]
    found = atv.robust_error(model, atv.Samples([0, 2], [0, 1]), atv.Ball(1))
    assert (found.lower, found.upper, found.rows.tolist()) == (0.5, 0.5, [0])


def test_a_forest_that_knows_one_class_is_exact():
    found = atv.robust_error(RandomForestClassifier(2).fit(X, 0 * Y), DATA, SQUARE)
    assert found.lower == found.upper == 0.5


def test_an_unfitted_model_says_so():
    with pytest.raises(NotFittedError):
        atv.robust_error(make_pipeline(StandardScaler(), LogisticRegression()), DATA, SQUARE)


def test_scores_go_by_the_classes_of_the_model_that_gives_them():
    points, labels = np.arange(9.0)[:, None], np.repeat([1, 2, 3], 3)
    model = DecisionTreeClassifier().fit(points, labels)
    found = atv.robust_error(model.predict_proba, atv.Samples(points[:6], labels[:6]), SQUARE)
    assert found.clean == 0 and {2, 3} <= set(found.rows.tolist()) <= {2, 3, 5}


def switches():
    """The label is the flag."""
    flag = np.arange(12) % 2 == 1
    return pd.DataFrame(
        {"flag": flag, "kind": np.arange(12) // 2 % 3, "x": np.arange(12.0)}
    ), 1 * flag


def encoding(encoder):
    columns = make_column_transformer((encoder, ["flag", "kind"]), remainder="passthrough")
    return make_pipeline(columns, LogisticRegression(C=100))


def as_text():
    return make_pipeline(
        FunctionTransformer(lambda part: part.astype(str)), OneHotEncoder(handle_unknown="ignore")
    )


@pytest.mark.parametrize(
    "model",
    [
        encoding(OneHotEncoder()),
        encoding(OneHotEncoder(handle_unknown="ignore")),
        encoding(as_text()),
        CalibratedClassifierCV(encoding(OneHotEncoder()), cv=2),
        CalibratedClassifierCV(encoding(LENIENT), cv=2),
        VotingClassifier([("one", GridSearchCV(encoding(LENIENT), {}, cv=2))]),
        encoding(make_union(LENIENT)),
        encoding(make_pipeline(FunctionTransformer(np.abs), LENIENT)),
    ],
    ids=["encoder", "lenient", "text", "hidden", "calibrated", "vote", "union", "later"],
)
@pytest.mark.parametrize(
    ("attacker", "error"),
    [
        (atv.Box({"flag": 0.9, "kind": 1.5}), 0),
        (atv.Box({"flag": (0, 1)}), 0.5),
        (atv.Ball(0.9), 0),
        (atv.Ball(1, norm="hamming", fixed=["x"]), 1),
    ],
    ids=repr,
)
def test_an_encoded_column_moves_only_to_its_own_values(model, attacker, error):
    frame, y = switches()
    data = atv.Samples(frame, y)
    found = atv.robust_error(model.fit(frame, y), data, attacker)
    assert (found.clean, found.lower, found.upper) == (0, pytest.approx(error), 1)
    if error:
        fooling = found.to_frame()
        assert fooling.flag.dtype == bool and (model.predict(fooling) != found.labels).all()


def test_examples_between_an_encoders_values_are_legal_but_not_asked():
    frame, y = switches()
    model, data = encoding(OneHotEncoder()).fit(frame, y), atv.Samples(frame, y)
    found = atv.robust_error(model, data, atv.Ball(0.6), examples=frame.assign(flag=0.5))
    assert found.lower == 0


def test_a_wrapped_encoder_leaves_other_columns_their_fractions():
    frame = pd.DataFrame({"flag": True, "kind": 0, "x": np.arange(12.0)})
    y = frame.x > 5.5
    model = VotingClassifier([("one", encoding(LENIENT))]).fit(frame, y)
    assert atv.robust_error(model, atv.Samples(frame, y), atv.Ball(0.9)).rows.tolist() == [5, 6]


def test_boosting_gets_no_fraction_in_a_column_that_it_reads_as_categories():
    kinds = np.arange(60)[:, None] % 3
    y = kinds[:, 0] == 1
    model = HistGradientBoostingClassifier(max_iter=9, categorical_features=[0]).fit(kinds, y)
    found = [atv.robust_error(model, atv.Samples(kinds, y), atv.Ball(eps)) for eps in (0.9, 1)]
    assert [one.lower for one in found] == [0, 1]


def test_an_array_of_whole_numbers_keeps_its_type_if_that_matters():
    frame, y = switches()
    points = frame[["flag", "kind"]].to_numpy(dtype=int)
    by_text = make_pipeline(as_text(), LogisticRegression(C=100)).fit(points, y)
    for model in (by_text.predict, lambda rows: np.array([0, 1])[rows[:, 0]]):
        found = atv.robust_error(model, atv.Samples(points, y), atv.Box({0: (0, 1.5)}))
        assert (found.clean, found.lower) == (0, pytest.approx(0.5)) and (
            model(found.points) == 1
        ).all()


@pytest.mark.parametrize("dtype", ["uint8", "bool"])
def test_attack_error_gives_floats_where_the_attacker_can_move(dtype):
    frame = pd.DataFrame({"a": [0, 1], "b": [1, 0]}, dtype=dtype)
    solution = atv.AdversarialTraining(atv.Samples(frame, [0, 1]), atv.Ball(0.1)).solve()
    model = SimpleNamespace(predict=lambda rows: 1 * (rows.a - rows.b > 0))
    assert atv.attack_error(model, solution) == 0


def test_columns_go_by_name_for_a_method_and_past_a_skipped_step():
    frame = pd.DataFrame(X, columns=["a", "b"])
    model = make_pipeline("passthrough", LogisticRegression()).fit(frame, Y)
    for asked in (model, model.predict_proba):
        found = atv.robust_error(asked, atv.Samples(frame[["b", "a"]], Y), atv.Box({"a": 4.5}))
        assert found.rows.tolist() == [1, 2]


JUDGES = [
    lambda model, data: atv.robust_error(model, data, SQUARE).lower,
    lambda model, data: atv.robust_error(model.predict, data, SQUARE).lower,
    lambda model, data: 1 - atv.robust_scorer(SQUARE)(model, data.X, data.y, data.weights),
    lambda model, data: atv.linear_robust_error(model, data, SQUARE),
    lambda model, data: atv.attack_error(model, atv.AdversarialTraining(data, SQUARE).solve()),
]


@pytest.mark.parametrize("judge", JUDGES)
@pytest.mark.parametrize("labels", [2 * Y - 1, Y + 1, Y + 2])
def test_labels_that_are_coded_otherwise_are_refused(judge, labels):
    with pytest.raises(ValueError, match=f"labels 0 and 1, but the classes are {labels[0]} and"):
        judge(LogisticRegression().fit(X, Y), atv.Samples(X, labels))


@pytest.mark.parametrize("judge", JUDGES)
@pytest.mark.parametrize(
    ("counts", "error"),
    [((3, 3, 0, 0), 0), ((3, 0, 0, 0), 0), ((1, 1, 1, 1), 0.25), ((10, 9, 0, 1), 0.05)],
    ids=["fewer", "one", "more", "rare"],
)
def test_a_model_may_know_more_or_fewer_classes(judge, counts, error):
    model = LogisticRegression(C=100).fit([[0], [10], [20]], list("abc"))
    data = atv.Samples(np.repeat([0, 10, 20, 30], counts), np.repeat(list("abcd"), counts))
    assert judge(model, data) == pytest.approx(error)


def test_columns_that_stay_keep_their_types():
    frame, y = switches()
    data, box = atv.Samples(frame, y), atv.Box({"x": 0.1})
    found = atv.robust_error(encoding(as_text()).fit(frame, y), data, box)
    assert found.lower == found.upper == 0
    assert atv.robust_error(lambda rows: 1 - ~rows.flag, data, box).lower == 0


def test_a_function_that_takes_only_float64_gets_that():
    def of_doubles(points):
        assert points.dtype == np.float64
        return 1 * (points[:, 0] > 5)

    assert atv.robust_error(of_doubles, atv.Samples(np.float32(X), Y), atv.Ball(4.5)).lower == 0.5


@pytest.mark.parametrize("form", ["array", "frame", "categories"])
def test_a_scaler_rounds_float32_as_it_does_for_the_user(form):
    """With more values than bins, the cuts lie on the data."""
    rng = np.random.default_rng(0)
    points, y = np.float32(rng.normal(size=(600, 2)).round(2)), rng.integers(2, size=600)
    given = points if form == "array" else pd.DataFrame(points, columns=["a", "b"])
    given = given.assign(job=rng.choice(["cook", "nurse"], 600)) if form == "categories" else given
    boosting = HistGradientBoostingClassifier(max_iter=5, max_bins=16, min_samples_leaf=3)
    model = make_pipeline(make_column_transformer((StandardScaler(), [0, 1])), boosting)
    model.fit(given, y)
    wrong = []
    for step in (-0.004, 0, 0.004):  # less than the values are apart, so a row passes one cut
        moved = given.copy()
        (moved if form == "array" else moved.iloc)[:, 0] = points[:, 0] + np.float32(step)
        wrong.append(model.predict(moved) != y)
    found = atv.robust_error(model, atv.Samples(given, y), atv.Box({0: 0.004}))
    assert found.clean == pytest.approx(wrong[1].mean())
    assert found.is_exact and found.rows.tolist() == np.flatnonzero(np.any(wrong, axis=0)).tolist()
    fooling = found.points if form == "array" else found.to_frame()
    assert (model.predict(fooling) != found.labels).all()


def test_rounding_to_the_datas_type_makes_no_move_illegal():
    data = atv.Samples(np.float16([[64], [80]]), [0, 1])  # whose next number is 64.0625
    found = atv.robust_error(
        lambda at: 1 * (at[:, 0] > 64.05), data, atv.Ball(0.04, attackers=[0], closed=False)
    )
    assert found.lower == 0


def test_set_params_does_not_change_the_attacker_that_was_fitted_for():
    model = atv.RobustClassifier(1).fit(X, Y).set_params(eps=5, norm="l1")
    assert (model.robust_score(X, Y), model.ball_norm) == (1, "l2")


@pytest.mark.parametrize(
    "attacker",
    [lambda last: atv.Box([0.1] * 29 + [last]), lambda last: atv.Ball(1, fixed=[*range(27), last])],
)
def test_a_result_is_not_drawn_for_an_attacker_that_differs_late_in_a_list(attacker, tmp_path):
    data = atv.Samples(np.tile(X, 15), Y)
    found = atv.robust_error(LogisticRegression().fit(data.X, Y), data, attacker(28))
    solution = atv.AdversarialTraining(data, attacker(29)).solve()
    with pytest.raises(ValueError, match="another attacker"):
        atv.write_report(solution, tmp_path / "report.html", model=found, population=None)


def test_an_error_is_not_drawn_over_a_curve_of_another_loss():
    found = atv.robust_error(LogisticRegression().fit(X, Y), DATA, atv.Ball(1))
    with pytest.raises(ValueError, match="cross-entropy curve"):
        atv.plot_risk_curve(atv.risk_curve(DATA, [1], loss="cross_entropy"), model=[found])


@pytest.mark.parametrize("seed", range(8))
def test_the_solver_finds_a_cell_that_only_ties_among_votes_of_every_size(seed):
    rng = np.random.default_rng(seed)
    model = RandomForestClassifier(20, max_depth=3, random_state=seed)
    forest = forest_of(model.fit(rng.integers(4, size=(80, 3)), rng.integers(2, size=80)))
    lead = rng.choice([-1, 1], len(forest.left)) * 10 ** rng.uniform(-9, 0, len(forest.left))
    points = np.array(list(itertools.product(range(4), repeat=3)))
    sums = forest._replace(value=lead[:, None]).sums(points).ravel()
    duel, best = Duel(lead, sums.max(), sums.max()), points[sums.argmax()]
    cells = cells_by_solver(forest, duel, np.zeros(3), np.full(3, 3.0))
    assert any(((low <= best) & (best <= high)).all() for low, high in cells)


USES = {
    "samples": lambda model: atv.robust_error(model, DATA, SQUARE),
    "grid": lambda model: atv.robust_error(model, atv.Grid(np.ones((2, 3, 3))), SQUARE),
    "scorer": lambda model: atv.robust_scorer(SQUARE)(model, X, Y),
    "attack": lambda model: atv.attack_error(model, atv.AdversarialTraining(DATA, SQUARE).solve()),
}


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_a_model_that_was_never_fitted_is_called_so(use):
    search = GridSearchCV(LogisticRegression(), {"C": [1, 2]}, cv=2)
    for model in (search, atv.RobustClassifier(1)):
        with pytest.raises(NotFittedError):
            use(model)
    search.set_params(refit=False)
    for model in (search, make_pipeline(StandardScaler(), search)):
        with pytest.raises(ValueError, match="GridSearchCV has refit=False"):
            use(model.fit(X, Y))


@pytest.mark.parametrize("model", [DecisionTreeClassifier(random_state=0), KNeighborsClassifier(1)])
def test_several_outputs_are_scores_only_if_they_are_one_hot(model):
    """The third column is never hot. The boundary is at 5, which only the row at 9 can pass."""
    found = atv.robust_error(model.fit(X, np.eye(3)[Y]), DATA, atv.Box({0: (-4.5, 0)}))
    assert (found.lower, found.upper) == (0.25, 1)
    with pytest.raises(ValueError, match="2 targets at once"):
        atv.robust_error(model.fit(X, np.column_stack([Y, Y + 1])), DATA, SQUARE)


def test_a_list_of_one_output_holds_the_labels():
    model = MultiOutputClassifier(DecisionTreeClassifier()).fit(X, Y[:, None] + 1)
    assert atv.robust_error(model, atv.Samples(X, Y + 1), atv.Box({0: (-4.5, 0)})).lower == 0.25
