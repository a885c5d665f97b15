"""Soft labels, the learning curve, the population's interval, and a model beside the floor."""

import re
from types import SimpleNamespace

import numpy as np
import pytest
from scipy.stats import binom, norm
from sklearn.datasets import make_moons
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

import advtv_cvx as atv
from problems import three_points


def gaussians(n, seed):
    """Unit normals at -1 and 1. Under a radius r, their floor is the tail beyond 1 - r."""
    rng = np.random.default_rng(seed)
    y = rng.integers(2, size=n)
    return atv.Samples(rng.normal(2 * y - 1), y)


def test_soft_labels_under_cross_entropy_are_the_shares_of_those_who_meet():
    data = atv.Samples([0, 1, 9, 0, 9], list("abaab"), [2, 1, 1, 1, 0])
    solution = atv.AdversarialTraining(data, atv.Ball(0.6), loss="cross_entropy").solve()
    expected = [[0.75, 0.25], [0.75, 0.25], [1, 0], [0.75, 0.25], [1, 0]]
    assert solution.soft_labels() == pytest.approx(np.array(expected), abs=1e-3)


@pytest.mark.parametrize(
    "problem",
    [
        three_points.problem(),
        atv.AdversarialTraining(
            atv.Samples(*make_moons(60, noise=0.3, random_state=0)), atv.Ball(0.2)
        ),
        atv.AdversarialTraining(atv.Samples([0.1, 0.3], [0, 1]), atv.Ball(0.1)),
        atv.AdversarialTraining(atv.Grid([[2, 1, 0, 0], [0, 0, 1, 1], [0, 1, 0, 1]]), atv.Ball(1)),
    ],
)
def test_the_own_class_of_the_soft_labels_adds_up_to_1_less_the_floor(problem):
    solution = problem.solve()
    labels, table = solution.soft_labels(), atv.blame(solution)
    own = labels[np.arange(len(labels)), np.searchsorted(problem.data.classes, table.label)]
    assert np.allclose(labels.sum(axis=1), 1)
    assert table.weight @ own == pytest.approx(1 - solution.upper, abs=1e-5)


@pytest.mark.parametrize("offset", [0, 1e6, 1e9])
def test_soft_labels_where_the_meeting_point_is_no_float(offset):
    data = atv.Samples(offset + np.array([[0, 0], [0.6, 0.8], [5, 5]]), [0, 1, 1], [1, 2, 1])
    solution = atv.AdversarialTraining(data, atv.Ball(0.5), loss="cross_entropy").solve()
    expected = [[1 / 3, 2 / 3], [1 / 3, 2 / 3], [0, 1]]
    assert solution.soft_labels() == pytest.approx(np.array(expected), abs=1e-3)


def test_subsets_with_fewer_rows_than_classes():
    """All meet, so just the largest class of a subset is kept: one row or two."""
    data = atv.Samples(np.linspace(0, 1, 600), np.arange(600) % 300)
    curve = atv.learning_curve(data, atv.Ball(1), [1, 4], repeats=2)
    assert curve.mean == pytest.approx([0, 3 / 4], abs=1e-5)


def test_the_learning_curve_has_the_floors_of_subsets_without_copies():
    """Only the rows of a pair meet, so the floor of a subset counts its whole pairs."""
    X, y = np.repeat(10.0 * np.arange(10), 2), np.arange(20) % 2
    attacker = atv.Ball(1, attackers=[1])
    curve = atv.learning_curve(atv.Samples(X, y), attacker, [1, 10, 20], repeats=40)
    assert curve.certified.all() and curve.lower.shape == (3, 40)
    assert curve.mean == pytest.approx([0, 9 / 19 / 2, 1 / 2], abs=0.04)
    assert len(set(curve.lower[1].round(3))) > 1
    assert curve.to_frame().groupby("size")["lower"].mean().tolist() == pytest.approx(curve.mean)
    (line,) = atv.plot_learning_curve(curve).lines
    assert line.get_xydata().tolist() == np.column_stack([[1, 10, 20], curve.mean]).tolist()
    assert atv.learning_curve(atv.Samples(X, y), attacker, [0.1, 1], 1).sizes.tolist() == [2, 20]


@pytest.mark.parametrize("sizes", [[0], [21], [2.5], [], [[3]]])
def test_sizes_that_cannot_be_drawn_are_refused(sizes):
    with pytest.raises(ValueError, match="sizes"):
        atv.learning_curve(gaussians(20, 0), atv.Ball(0.1), sizes)


def test_the_interval_holds_the_floor_of_two_gaussians():
    data, held_out = gaussians(900, 0), gaussians(2000, 1)
    solution = atv.AdversarialTraining(data, atv.Ball(0.25)).solve()
    model = atv.RobustClassifier(0.5).fit(data.X, data.y)
    lower, upper = atv.population_bounds(solution, held_out, model, delta=0.1)
    assert norm.sf(0.75) - 0.08 < lower < norm.sf(0.75) < upper < norm.sf(0.75) + 0.05
    n_wrong = round(2000 * (1 - atv.robust_scorer(0.25)(model, held_out.X, held_out.y)))
    assert binom.cdf(n_wrong, 2000, upper) == pytest.approx(0.05)
    assert lower == atv.population_lower_bound(solution, 0.05)
    assert atv.population_bounds(solution, held_out).upper > norm.sf(0.75)
    with pytest.raises(ValueError, match="Split the rows"):
        atv.population_bounds(solution, atv.Samples(data.X[:100], data.y[:100]))
    with pytest.raises(ValueError, match="no weights"):
        atv.population_bounds(solution, atv.Samples([0, 1], [0, 1], [1, 2]))


def test_held_out_rows_may_lack_a_class_that_the_attacker_names():
    data = atv.Samples([0, 10, 20], list("abc"))
    solution = atv.AdversarialTraining(data, atv.Ball({"a": 1, "b": 1, "c": 2})).solve()
    held_out = atv.Samples([0.5, 0.25, 10.5, 10.25], list("aabb"))
    assert atv.population_bounds(solution, held_out).upper == pytest.approx(1 - 0.025**0.25)


def test_rows_that_were_seen_are_refused():
    data, held_out = gaussians(400, 0), gaussians(400, 1)
    solution = atv.AdversarialTraining(data, atv.Ball(0.25)).solve()
    X, y = np.vstack([data.X, held_out.X]), np.append(data.y, held_out.y)
    with pytest.raises(ValueError, match=r"100% .* the model's training data"):
        atv.population_bounds(solution, held_out, atv.RobustClassifier(0.25).fit(X, y))
    with pytest.raises(ValueError, match=r"100% .* the solution's data"):
        atv.population_bounds(solution, atv.Samples(data.X.astype(np.float32), data.y))
    with pytest.raises(ValueError, match=r"13% .* the solution's data"):
        atv.population_bounds(solution, atv.Samples(X[340:], y[340:]))
    with pytest.raises(ValueError, match="hardly independent"):
        atv.population_bounds(solution, atv.Samples([-9, 9] * 200, [0, 1] * 200))


@pytest.mark.parametrize("final", [atv.RobustClassifier(0.25), KNeighborsClassifier(1)])
def test_rows_that_a_pipeline_has_seen_are_refused(final):
    data, held_out = gaussians(50, 0), gaussians(50, 1)
    solution = atv.AdversarialTraining(data, atv.Ball(0.25)).solve()
    model = make_pipeline(StandardScaler(), final)
    assert atv.population_bounds(solution, held_out, model.fit(data.X, data.y)).upper < 1
    with pytest.raises(ValueError, match=r"100% .* the model's training data"):
        atv.population_bounds(solution, held_out, model.fit(held_out.X, held_out.y))


@pytest.mark.parametrize(("copies", "offset", "unit"), [(2, 0, 1), (1, 1e9, 1), (1, 0, 1e60)])
def test_reuse_shows_in_oversampled_rows_and_in_those_that_float32_merges(copies, offset, unit):
    data, new = gaussians(100, 0), gaussians(100, 1)
    X, y = offset + unit * data.X, data.y
    given = atv.Samples(X.repeat(copies, axis=0), y.repeat(copies))
    solution = atv.AdversarialTraining(given, atv.Ball(0.25 * unit)).solve()
    assert atv.population_bounds(solution, atv.Samples(offset + unit * new.X, new.y)).upper < 1
    with pytest.raises(ValueError, match=r"100% .* the solution's data"):
        atv.population_bounds(solution, atv.Samples(X[:50], y[:50]))


def test_held_out_labels_that_are_coded_otherwise_are_refused():
    solution = atv.AdversarialTraining(atv.Samples([0, 9], [0, 1]), atv.Ball(1)).solve()
    with pytest.raises(ValueError, match="held_out has the labels -1 and 1"):
        atv.population_bounds(solution, atv.Samples([1, 8], [-1, 1]))


def test_small_discrete_samples_are_not_refused_for_their_luck():
    rng = np.random.default_rng(0)
    for X, X_new in zip(
        rng.integers(50, size=(20, 10)), rng.integers(50, size=(20, 300)), strict=True
    ):
        solution = atv.AdversarialTraining(atv.Samples(X, X > 24), atv.Ball(0.1)).solve()
        model = SimpleNamespace(coef_=[1], intercept_=-24.5)
        found = atv.population_bounds(solution, atv.Samples(X_new, X_new > 24), model)
        assert found.upper == pytest.approx(1 - 0.025 ** (1 / 300))


@pytest.mark.parametrize("n_values", [5, 300, 20_000])
def test_rows_that_repeat_by_chance_are_taken(n_values):
    rng = np.random.default_rng(0)
    X, X_new = rng.integers(n_values, size=(2, 300))
    solution = atv.AdversarialTraining(atv.Samples(X, n_values / 2 <= X), atv.Ball(0.1)).solve()
    lower, upper = atv.population_bounds(solution, atv.Samples(X_new, X_new >= n_values / 2))
    assert lower == 0 and upper < 0.05


@pytest.mark.parametrize(
    ("adversary", "remedy"),
    [(atv.Box([0.1]), "Pass a model"), (atv.TransportCost(1), "use population_lower_bound")],
)
def test_where_there_is_no_upper_end_the_way_on_is_named(adversary, remedy):
    solution = atv.AdversarialTraining(gaussians(20, 0), adversary).solve()
    with pytest.raises(ValueError, match=remedy):
        atv.population_bounds(solution, gaussians(20, 1))


def test_the_plot_and_the_report_show_a_models_bracket(tmp_path):
    """A tree that has learnt the rows by heart does well on the optimal attack, and only there."""
    X, y = make_moons(150, noise=0.35, random_state=0)
    data = atv.Samples(X, y)
    models = {"tree": DecisionTreeClassifier(random_state=0).fit(X, y), "<svc>": SVC().fit(X, y)}
    curve = atv.risk_curve(data, [0.15], "linf")
    steps = np.mgrid[-0.15:0.15:61j, -0.15:0.15:61j].reshape(2, -1).T
    answers = models["tree"].predict((X[:, None] + steps).reshape(-1, 2)).reshape(150, -1)
    searched = (answers != y[:, None]).any(axis=1).mean()
    ax = atv.plot_risk_curve(curve, model=models)
    drawn = {line.get_label(): line.get_ydata()[0] for line in ax.lines}
    assert (
        atv.attack_error(models["tree"], curve[0]) + 0.1
        < searched
        <= drawn["tree"]
        < searched + 0.02
    )
    (bar,) = ax.collections[-1].get_segments()
    assert bar[:, 1].tolist() == [drawn["<svc> (at least)"], 1] and bar[0, 1] >= curve.lower[0]
    atv.write_report(curve[0], tmp_path / "page.html", model=models)
    page = (tmp_path / "page.html").read_text()
    assert f"{drawn['tree']:.1%}" in page and re.search(r"&lt;svc&gt;.*% to 100", page)
    with pytest.raises(ValueError, match="another attacker"):
        other = atv.robust_error(models["tree"], data, atv.Ball(0.15))
        atv.write_report(curve[0], tmp_path / "page.html", model=other)
    with pytest.raises(ValueError, match="another attacker"):
        atv.plot_risk_curve(curve, model=[other])
