"""A row of weight 0, or a class with no mass, is as if it were not there."""

import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

import advtv_cvx as atv

X = np.array([[0], [2], [2], [4], [9]])
Y, WEIGHTS = np.array(["a", "a", "c", "c", "b"]), np.array([10, 1, 1, 10, 0])
DATA = {
    "samples": atv.Samples(X, Y, WEIGHTS),
    "grid": atv.Grid([[10, 0, 1, 0, 0], [0] * 5, [0, 0, 1, 0, 10]], classes=["a", "b", "c"]),
}


def problem(data, **options):
    return atv.AdversarialTraining(data, atv.Ball(1), tv_weight=3, **options)


@pytest.mark.parametrize("solver", ["auto", "flow", "primal_dual", "HIGHS"])
@pytest.mark.parametrize("kind", DATA)
def test_the_empty_class_is_no_answer(kind, solver, tmp_path):
    # One light point is lost (1/22), and the other only under attack, which counts thrice.
    problem(DATA[kind]).solve(solver).save(tmp_path / "file")
    solution = atv.load(tmp_path / "file", data=DATA[kind])
    assert solution.certified and solution.upper == pytest.approx(2 / 11, abs=1e-6)
    assert solution.classifier.classes.tolist() == ["a", "b", "c"]
    assert solution.classifier.predict_proba([[0], [4]]).tolist() == [[1, 0, 0], [0, 0, 1]]
    assert solution.attack.distribution().masses.sum(axis=0) == pytest.approx([0.5, 0, 0.5])


@pytest.mark.parametrize("kind", DATA)
def test_the_complete_problems_agree_and_a_cap_on_it_is_met(kind):
    capped = problem(DATA[kind], constraints=[atv.MaxClassError("b", 0)])
    values = [capped.solve().upper, capped.primal().solve("HIGHS"), capped.dual().solve("HIGHS")]
    assert values == pytest.approx([2 / 11] * 3, abs=1e-6)


@pytest.mark.parametrize("options", [{"eps": 1, "tv_weight": 3}, {"tau": 4}])
def test_the_estimator_treats_weight_0_as_removal(options):
    weighted = atv.RobustClassifier(**options).fit(X, Y, WEIGHTS)
    removed = atv.RobustClassifier(**options).fit(X[:4], Y[:4], WEIGHTS[:4])
    assert weighted.risk_ == pytest.approx(removed.risk_)
    assert weighted.predict(X[[0, 3, 4]]).tolist() == ["a", "c", "c"]


def test_studies_and_the_report_keep_the_labels_apart(tmp_path):
    solution = atv.AdversarialTraining(DATA["samples"], atv.Ball(0.5)).solve()
    assert atv.blame(solution)["conflicts"].tolist() == [(), (2,), (1,), (), ()]
    model = LogisticRegression().fit([[0], [4.2]], ["a", "c"])
    assert atv.attack_error(model, solution) == pytest.approx(1 / 22)
    assert atv.linear_robust_error(model, DATA["samples"], atv.Ball(0.5)) == pytest.approx(2 / 22)
    atv.write_report(solution, tmp_path / "report.html")
    assert "<td>c</td>" in (tmp_path / "report.html").read_text()
