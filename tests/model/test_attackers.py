"""Boxes, fixed columns, honest classes and bounds: what they mean, and what they refuse."""

import math

import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv

TABLE = pd.DataFrame(
    {"age": [30, 32, 30, 50], "debt": [1.5, 1.0, 1.5, 0.5], "job": ["a", "a", "b", "b"]}
)
LOANS = atv.Samples(TABLE, ["bad", "good", "good", "bad"])


def solve(data, adversary, **options):
    solution = atv.AdversarialTraining(data, adversary, **options).solve()
    assert solution.certified
    return solution


@pytest.mark.usefixtures("either_path")
@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("n_classes", [2, 3, 5])
@pytest.mark.parametrize(("unit", "dtype"), [(1, int), (0.1, float), (0.1, np.float32)])
def test_a_box_of_equal_radii_is_the_linf_ball(unit, dtype, n_classes, closed):
    rng = np.random.default_rng(n_classes)
    X = (unit * rng.integers(9, size=(40, 3))).astype(dtype)
    data = atv.Samples(X, np.arange(40) % n_classes)
    box = solve(data, atv.Box([unit] * 3, closed=closed))
    ball = solve(data, atv.Ball(unit, norm="linf", closed=closed))
    assert box.upper == pytest.approx(ball.upper, abs=2e-6)
    assert box.lower > 0


@pytest.mark.parametrize(
    ("adversary", "n_errors"),
    [
        (atv.Box({"age": (0, 2), "debt": (-0.5, 0)}, attackers=["bad"]), 1),
        (atv.Box({"age": (0, 2), "debt": (-0.5, 0)}, attackers=["good"]), 0),
        (atv.Box({"age": (0, 2), "debt": (-0.5, 0)}, attackers="bad", closed=False), 0),
        (atv.Box({"age": (-math.inf, 0), "debt": "any"}, attackers=["bad"]), 1),
        (atv.Box({"age": "any", "debt": "any"}), 2),
        (atv.Box({"job": "any"}, attackers=["good"]), 1),
        (atv.Box({}), 0),
        (atv.Ball({"bad": 2, "good": 0.5}, norm="l1", fixed=["job"]), 1),
        (atv.Ball({"bad": 2, "good": 0.5}, norm="l1", fixed=["job"], closed=False), 0),
        (atv.Ball(21, norm="l1", fixed="job", attackers=["good"]), 2),
    ],
    ids=repr,
)
def test_errors_that_can_be_counted_on_paper(adversary, n_errors):
    assert solve(LOANS, adversary).upper == pytest.approx(n_errors / 4, abs=1e-6)


@pytest.mark.parametrize(
    "adversary", [atv.Ball(0.5, fixed=["job"]), atv.Box({"age": 0.5, "debt": 0.1})], ids=repr
)
def test_fixed_categories_are_predicted_by_value_before_and_after_saving(adversary, tmp_path):
    solution = solve(LOANS, adversary)
    solution.save(tmp_path / "loans.advtv")
    loaded = atv.load(tmp_path / "loans.advtv", data=LOANS)
    assert loaded.certified
    queries = pd.DataFrame({"job": ["b", "a", "new", "other"], "age": [30.2, 30.2, 50, 32]})
    queries["debt"] = [1.5, 1.5, 0.5, 1.0]
    for classifier in (solution.classifier, loaded.classifier):
        assert list(classifier.predict(queries)) == ["good", "bad", "bad", "good"]
        assert classifier.predict_proba(queries).sum(axis=1) == pytest.approx(np.ones(4))
    pd.testing.assert_frame_equal(loaded.attack.to_frame(), solution.attack.to_frame())


BAD_ARGUMENTS = {
    "down by 12": (lambda: atv.Box({"age": (12, 0)}), r"'age' \(12, 0\).*write \(-12, 0\)"),
    "both positive": (lambda: atv.Box({"age": (3, 5)}), r"down by 3 and up by 5, write \(-3, 5\)"),
    "both negative": (lambda: atv.Box({"age": (-5, -3)}), "low <= 0 <= high"),
    "negative radius": (lambda: atv.Box({"age": -1}), "a radius of at least 0"),
    "nan": (lambda: atv.Box({"age": (math.nan, 1)}), "a radius of at least 0"),
    "word": (lambda: atv.Box({"age": "all"}), "'all'.* or 'any'"),
    "boolean": (lambda: atv.Box({"age": True}), "True"),
    "triple": (lambda: atv.Box({"age": (-1, 0, 1)}), r"a pair \(low, high\)"),
    "huge": (lambda: atv.Box({"age": 1e305}), "For no limit, use inf"),
    "one number": (lambda: atv.Box(0.5), r"use Ball\(0.5, norm='linf'\)"),
    "text": (lambda: atv.Box("age"), "must map columns"),
    "no attackers": (lambda: atv.Box([1], attackers=[]), "attackers is empty"),
    "closed": (lambda: atv.Box([1], closed="no"), "True or False"),
    "crossed bounds": (lambda: atv.Ball(1, bounds=(1, 0)), "low <= high"),
    "one bound": (lambda: atv.Ball(1, bounds={"age": 3}), "low <= high"),
    "no radius above 0": (lambda: atv.Ball({"bad": 0, "good": 0}), r"Use Ball\(0\)"),
    "negative radii": (lambda: atv.Ball({"bad": -1, "good": 1}), "eps"),
    "unlike radii": (lambda: atv.Ball({"bad": 1e-200, "good": 1e200}), "differ by more than"),
}
MISFITS = [
    (atv.Ball(1), "'job' holds categories.*fixed.*'hamming'.*Box.*'any'"),
    (atv.Ball(1, fixed=["age"]), "'job' holds categories"),
    (atv.TransportCost(1), "'job' holds categories"),
    (atv.Box({"job": 1}), "'job' a size, but it holds categories"),
    (atv.Box({"job": (0, math.inf)}), "'job' a size, but it holds categories"),
    (atv.Box({"Age": 1}), "column 'Age', but the columns are 'age', 'debt' and 'job'"),
    (atv.Box({3: 1}), "column 3, but the columns are"),
    (atv.Box({"age": 1, 0: 2}), "names a column twice"),
    (atv.Box([1, 1]), "2 entries, but the data has 3 columns"),
    (atv.Ball(1, fixed=["work"]), "fixed names the column 'work'"),
    (atv.Ball(1, fixed=[True]), "fixed names the column True"),
    (atv.Box({"age": 1}, attackers=[1]), "class 1, but the labels are 'bad' and 'good'"),
    (atv.Ball({"bad": 1, "ugly": 1}, fixed="job"), "eps names the class 'ugly'"),
    (atv.Ball({"bad": 1}, fixed="job"), "no radius for 'good'. Give 0"),
    (atv.Box({"age": 1}, bounds=(0, 40)), r"'age' lies outside \[0, 40\] in row 3, where it is 50"),
    (atv.Box({"age": 1}, bounds={"debt": (1, None)}), "'debt' lies outside"),
    (atv.Box({"age": 1}, bounds={"job": (0, 1)}), "cannot limit the categories of 'job'"),
    (atv.Box({"age": 1}, bounds={"years": (0, 1)}), "bounds names the column 'years'"),
]


@pytest.mark.parametrize("name", BAD_ARGUMENTS)
def test_a_bad_argument_is_named(name):
    make, message = BAD_ARGUMENTS[name]
    with pytest.raises((ValueError, TypeError), match=message):
        make()


@pytest.mark.parametrize(("adversary", "message"), MISFITS, ids=[repr(a) for a, _ in MISFITS])
def test_an_attacker_that_does_not_fit_the_table_is_refused(adversary, message):
    with pytest.raises(ValueError, match=message):
        atv.AdversarialTraining(LOANS, adversary)
