"""Arguments that could be read in two ways, and answers that were made for another attacker."""

import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv


def solved(data, adversary):
    return atv.AdversarialTraining(data, adversary).solve()


def test_a_float_name_is_no_position():
    data = atv.Samples(pd.DataFrame([[0, 0, 0], [1, 0, 0]], columns=[1.0, 2.0, 3.0]), [0, 1])
    assert solved(data, atv.Box({1.0: 1})).lower == pytest.approx(0.5, abs=1e-6)
    assert solved(data, atv.Ball(1, fixed=[1.0])).upper == pytest.approx(0, abs=1e-6)
    with pytest.raises(ValueError, match="names the column 0"):
        solved(data, atv.Box({0: 1}))


@pytest.mark.parametrize(
    "options",
    [
        {"attackers": np.array([False, True])},
        {"attackers": [True]},
        {"attackers": [0, 1, 1]},
        {"attackers": {0: True, 1: False}},
        {"fixed": [0, 0, 1]},
        {"fixed": np.eye(2, dtype=bool)},
    ],
)
def test_a_mask_is_no_list_of_names(options):
    with pytest.raises(ValueError, match=next(iter(options))):
        solved(atv.Samples([[0, 0, 0], [0, 0, 1]], [0, 1]), atv.Ball(0.6, **options))


def test_a_boolean_label_can_attack():
    data = atv.Samples([0, 1], [False, True])
    assert solved(data, atv.Box([(-1, 0)], attackers=[True])).lower == pytest.approx(0.5, abs=1e-6)
    assert solved(data, atv.Box([(-1, 0)], attackers=False)).upper == pytest.approx(0, abs=1e-6)


def test_bounds_without_ends_and_budgets_in_the_shape_of_an_image():
    assert atv.Ball(1, bounds=(None, None)) == atv.Ball(1)
    with pytest.raises(ValueError, match="flatten"):
        atv.Box(np.ones((3, 3)))


@pytest.mark.parametrize("made_for", [atv.Ball(1, norm="hamming"), atv.Ball(0.2, norm="angle")])
def test_an_attack_in_other_units_is_refused(made_for):
    data = atv.Samples([[10, 0], [11, 3]], [0, 1])
    attack = solved(data, made_for).attack
    problem = atv.AdversarialTraining(data, atv.Ball({0: 3, 1: 0.2}, norm="linf"))
    with pytest.raises(ValueError, match="cannot be measured"):
        problem.certify(problem.solve().classifier, attack)


@pytest.mark.parametrize("other", [{"x": [0, 5], "c": ["b", "c"]}, {"x": [0, 5], "d": ["a", "b"]}])
def test_a_classifier_for_other_categories_is_refused(other):
    box = atv.Box({"x": "any"})
    solution = solved(atv.Samples(pd.DataFrame({"x": [0, 5], "c": ["a", "b"]}), [0, 1]), box)
    problem = atv.AdversarialTraining(atv.Samples(pd.DataFrame(other), [0, 1]), box)
    with pytest.raises(ValueError, match="other data"):
        problem.certify(solution.classifier, problem.solve().attack)


@pytest.mark.parametrize("attacker", [atv.Box([0.7]), atv.Ball({0: 0.6, 1: 0.8})])
def test_a_float32_scale_keeps_its_ties_and_can_be_saved(attacker, tmp_path):
    data = atv.Samples([0, 0.98], [0, 1])  # 0.7 times 1.4, and float32 rounds 0.7 down
    atv.risk_curve(data, np.float32([0.7]), adversary=attacker)[0].save(tmp_path / "file")
    loaded = atv.load(tmp_path / "file")
    assert loaded.certified and loaded.lower == pytest.approx(0.5, abs=1e-6)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize(
    "make", [lambda **who: atv.Box([(0, 0.3)], **who), lambda **who: atv.Ball(0.3, **who)]
)
def test_a_row_that_uses_its_whole_budget_keeps_its_class(make, dtype):
    origin = 100 if dtype is np.float32 else 10**6
    starts = (origin + 2.1 * np.arange(50)).astype(dtype)
    data = atv.Samples(np.append(starts, starts + dtype(0.36)), np.repeat([0, 1], 50))
    classifier = solved(data, make(attackers=[0])).classifier
    assert classifier.predict_proba(starts + dtype(0.3)).tolist() == [[1, 0]] * 50


@pytest.mark.parametrize(
    ("rows", "budget", "meeting"),
    [([0, 0.2, 0.3], (-0.2, np.inf), 0.2), ([0, 0.3], (-0.1, 0.2), 0.2)],
)
def test_no_slack_shows_in_the_attack(rows, budget, meeting):
    attack = solved(atv.Samples(rows, range(len(rows))), atv.Box([budget])).attack
    assert attack.to_frame()[0].tolist() == pytest.approx([meeting] * len(rows), abs=1e-15)


@pytest.mark.parametrize(
    "attacker", [atv.Box({"flag": "any"}), atv.Ball(1, norm="hamming", fixed="x")]
)
def test_a_boolean_column_stays_between_its_values(attacker):
    class Model:
        coef_, intercept_ = np.array([[1.0, 1.0]]), np.array([-5.0])

    data = atv.Samples(pd.DataFrame({"flag": [False, True], "x": [0, 10]}), [0, 1])
    assert atv.linear_robust_error(Model(), data, attacker) == 0
