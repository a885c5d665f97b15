"""Memory follows the size of the conflicts, and no class is read from a place in a row."""

import tracemalloc
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

import advtv_cvx as atv
from advtv_cvx.certificates.repair import _above_zero
from advtv_cvx.frontends.cli import main
from advtv_cvx.frontends.report.tables import class_table
from advtv_cvx.model.arrivals import Arrivals
from advtv_cvx.model.layers import Layers
from advtv_cvx.model.losses import find_loss

N_CLASSES = 300


def heaps(n_heaps, n_classes=N_CLASSES):
    """Far-apart heaps of 1, 2 and 3 close points of distinct classes. Each keeps one of its own."""
    heap = np.arange(n_heaps).repeat(np.arange(n_heaps) % 3 + 1)
    X = np.random.default_rng(0).random((len(heap), 3)) / 2
    X[:, 0] += 10 * heap
    return X, np.arange(len(heap)) % n_classes


@pytest.fixture(scope="module")
def solved():
    X, y = heaps(330)
    return X, y, atv.AdversarialTraining(atv.Samples(X, y), atv.Ball(1)).solve()


def test_the_floor_is_certified_saved_and_loaded(solved, tmp_path):
    solution = solved[2]
    solution.save(tmp_path / "saved")
    for one in (solution, atv.load(tmp_path / "saved")):
        assert one.certified and one.lower <= 1 / 2 <= one.upper
        assert one.error == pytest.approx(1 / 2, abs=1e-6)


def test_cross_entropy_is_that_of_a_guess_within_each_heap(solved):
    problem = atv.AdversarialTraining(atv.Samples(*solved[:2]), atv.Ball(1), loss="cross_entropy")
    solution = problem.solve()
    assert solution.certified
    assert solution.lower <= (2 * np.log(2) + 3 * np.log(3)) / 6 <= solution.upper


def test_no_score_stays_at_zero_however_many_classes_there_are():
    scores = _above_zero(np.array([0.0, 1.0]), 2.0**-36, n_classes=100_000)
    assert scores[0] > 0 and 1 - 1e-9 < scores[1] <= 1 - 99_999 * scores[0]


def test_the_report_and_the_command_stay_short(solved, tmp_path):
    X, y, solution = solved
    table = class_table(solution).rows
    assert len(table) == 30 and table[-1][0].startswith("the other 271")
    assert sum(float(row[1][:-1]) for row in table) == pytest.approx(100, abs=0.2)
    pd.DataFrame(X[:, :2], columns=["a", "b"]).assign(y=y).to_csv(tmp_path / "t.csv", index=False)
    options = ["--label", "y", "--eps", "1", "--report", str(tmp_path / "page.html")]
    classes = ["--classes", ",".join(map(str, range(N_CLASSES)))]  # each has so few rows
    result = CliRunner().invoke(main, ["solve", str(tmp_path / "t.csv"), *options, *classes])
    assert result.exit_code == 0 and "300 classes" in result.output
    assert len(result.output) < 3000
    assert (tmp_path / "page.html").read_text().count("<tr") < 120


def test_the_most_confused_classes_are_drawn():
    from matplotlib.figure import Figure

    # Classes 2j and 2j + 1 share a point, where each has the weight j + 1.
    y = np.arange(40)
    data = atv.Samples(10 * (y // 2), y, weights=y // 2 + 1)
    ax = atv.plot_confusion(atv.AdversarialTraining(data, atv.Ball(0)).solve(), Figure().subplots())
    assert [label.get_text() for label in ax.get_xticklabels()] == list(map(str, y[10:]))
    expected = np.kron(np.diag(np.arange(6, 21)), [[0, 1], [1, 0]]) * 100 / 420
    assert ax.images[0].get_array().filled(0) == pytest.approx(expected, abs=1e-4)


def test_predict_in_parts_answers_as_the_probabilities_do(solved, monkeypatch):
    X, y, solution = solved
    monkeypatch.setattr("advtv_cvx.model.spaces.samples.PROBABILITIES_AT_ONCE", 20 * N_CLASSES)
    predicted = solution.classifier.predict(X[:48])
    assert np.array_equal(predicted, solution.classifier.predict_proba(X[:48]).argmax(axis=1))
    assert np.array_equal(predicted[::6], y[:48:6])  # which are alone in their heaps


def test_the_estimator_keeps_one_point_of_each_heap():
    X, y = heaps(60, n_classes=40)
    assert atv.RobustClassifier(1.0).fit(X, y).score(X, y) == 1 / 2
    paid = atv.RobustClassifier(tau=4.0).fit(X, y)
    assert paid.solution_.lower <= paid.risk_ <= 1 / 2 + 1e-9
    assert paid.score(X, y) >= 1 - paid.risk_ - 1e-9


def test_checking_and_reading_an_attack_takes_no_array_over_the_classes():
    """Each point of the 2,000 classes meets the next one. Sources x classes would be 320 MB."""
    n = 20_000
    y = np.arange(n) % 2000
    problem = atv.AdversarialTraining(atv.Samples(10.0 * (np.arange(n) // 2), y), atv.Ball(1))
    space = problem.statement.space
    witnesses = space.witnesses(np.arange(n).reshape(-1, 2))
    attack = atv.Attack(space, np.arange(n), n // 2 + np.arange(n) // 2, np.ones(n), witnesses)
    classifier = atv.Classifier(space, np.zeros(n), None)
    tracemalloc.start()
    try:
        certificate = problem.certify(classifier, attack)
        confusion, barycenter, table = attack.confusion(), attack.barycenter(), attack.to_frame()
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 30e6
    assert certificate.lower == pytest.approx(1 / 2) == barycenter.masses.sum()
    assert confusion == pytest.approx({(k, k + 1): 10 / n for k in range(0, 2000, 2)})
    assert table["meeting"].nunique() == n // 2


def test_a_models_error_on_the_attack(solved):
    _, y, solution = solved
    always_7 = SimpleNamespace(predict=lambda points: np.full(len(points), 7))
    assert atv.attack_error(always_7, solution) == pytest.approx(np.mean(y != 7))


@pytest.mark.parametrize("n_classes", [2, 5, 40])
@pytest.mark.parametrize("name", ["zero_one", "cross_entropy", "power:0.5"])
def test_listed_arrivals_have_the_bayes_loss_of_the_whole_table(n_classes, name):
    rng = np.random.default_rng(n_classes)
    target, label = rng.geometric(0.1, 400), rng.integers(n_classes, size=400)
    mass = rng.random(400) - (0.7 if name == "zero_one" else 0)  # as under a large tv_weight
    table = np.zeros((target.max() + 2, n_classes))
    np.add.at(table, (target, label), mass)
    arrivals, bayes = Arrivals.of_moves(target, label, mass, *table.shape), find_loss(name).bayes
    assert arrivals.sum_over_targets(bayes) == pytest.approx(bayes(table).sum(), rel=1e-12)
    assert np.array_equal(arrivals.table(np.arange(len(table))), table)


def test_layers_are_the_stacks_of_unit_masses():
    rng = np.random.default_rng(0)
    target, label, mass = (
        rng.integers(12, size=90),
        rng.integers(7, size=90),
        rng.integers(4, size=90),
    )
    expected = Counter()
    for at in range(12):
        moves = [np.flatnonzero((target == at) & (label == k)) for k in range(7)]
        stacks = [own.repeat(mass[own]).tolist() for own in moves]
        for level in range(max(map(len, stacks))):
            expected[at, *(stack[level] for stack in stacks if level < len(stack))] += 1
    layers = Layers.of_moves(np.arange(90), label, target, mass.astype(float))
    rows = layers.rows(np.arange(len(layers.size)), width=7)
    keys = [(at, *row[row >= 0]) for at, row in zip(layers.target, rows, strict=True)]
    assert dict(zip(keys, layers.mass, strict=True)) == expected


ADVERSARIES = [
    *(atv.Ball(1, norm=norm) for norm in ("l1", "l2", "linf")),
    atv.Ball(2, norm="hamming"),
    atv.Ball(0.3, norm="angle"),
    atv.Ball({0: 0.0, 1: 0.7, 2: 1.0, 3: 1.2, 4: 1.0}),
    atv.Box([1, (-1, 0.5), 1]),
    atv.TransportCost(3),
]


@pytest.mark.parametrize("adversary", ADVERSARIES, ids=repr)
def test_the_members_of_a_conflict_may_come_in_any_order_and_padding(adversary):
    rng = np.random.default_rng(0)
    data = atv.Samples(rng.integers(2, 8, (15, 3)) / 3, np.arange(15) % 5)
    finite = atv.discretize(data, adversary)
    space, listed = finite.samples, finite.listed
    assert (listed >= 0).sum(axis=1).max() > 2
    shuffled = rng.permuted(np.pad(listed, ((0, 0), (0, 3)), constant_values=-1), axis=1)
    witnesses, (row, place) = space.witnesses(shuffled), np.nonzero(shuffled >= 0)
    assert np.array_equal(witnesses.offset, finite.listed_witnesses.offset)
    costs = space.move_costs(shuffled[row, place], space.n_nodes + row, witnesses)
    promised = space.reach.meeting_costs(space.points, shuffled)
    assert promised[row, place] == pytest.approx(costs) and not promised[shuffled < 0].any()
    assert np.array_equal(space.reach.confirmed(space.points, shuffled), shuffled)
    assert not len(space.witnesses(np.empty((0, 0), dtype=np.int32)))
