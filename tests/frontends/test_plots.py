"""The plots: what they draw, and that users' text stays text."""

import io
import sys
from types import SimpleNamespace

import matplotlib
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from matplotlib.quiver import Quiver

import advtv_cvx as atv
from advtv_cvx.frontends.plots.column_changes import draw_changes
from advtv_cvx.frontends.plots.column_errors import draw_errors
from advtv_cvx.studies.comparison import Comparison, Run
from advtv_cvx.studies.curve import RiskCurve

NASTY = [r"$\nonsense^$", "_hidden", r"a\$b$"]


@pytest.fixture
def ax():
    return Figure().subplots()


def solve(data, adversary, **options):
    return atv.AdversarialTraining(data, adversary, **options).solve()


def drawn(ax):
    """The figure as SVG, in which text that is not mathtext appears as it is."""
    svg = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none"}):
        ax.figure.savefig(svg, format="svg")
    return svg.getvalue().replace("\N{ZERO WIDTH SPACE}", "")


def lines(ax):
    return {line.get_label(): line.get_xydata() for line in ax.lines}


@pytest.mark.parametrize("dimension", [1, 2])
def test_arrows_end_at_the_witness(ax, dimension):
    X = np.array([[0, 0], [2, 0], [9, 5]])[:, :dimension]
    assert atv.plot_classifier(solve(atv.Samples(X, [0, 1, 1]), atv.Ball(1)), ax) is ax
    (arrows,) = [artist for artist in ax.collections if isinstance(artist, Quiver)]
    assert sorted(zip(arrows.X, arrows.X + arrows.U, strict=True)) == [(0, 1), (2, 1)]


def test_a_grid_is_drawn_with_its_first_axis_across(ax):
    masses = np.ones((2, 4, 3))
    masses[0, :2], masses[1, 2:] = 3, 3
    atv.plot_classifier(solve(atv.Grid(masses, [1, 2], [10, 0]), atv.Ball(0)), ax)
    assert list(ax.images[0].get_extent()) == [9.5, 13.5, -1, 5]
    pixels = ax.images[0].get_array()
    assert (pixels[..., 0] > pixels[..., 2]).tolist() == [[False, False, True, True]] * 3  # orange


@pytest.mark.parametrize(
    "data",
    [
        atv.Grid([[2, 1, 0], [0, 1, 2]]),
        atv.Grid([[[2, 1, 0]], [[0, 1, 2]]]),
        atv.Samples([[1, 1], [1, 1]], [0, 1]),
        atv.Samples([[1, 1]], [0]),
        atv.Samples(np.arange(14) * 3, np.arange(14)),
    ],
    ids=repr,
)
@pytest.mark.parametrize("adversary", [atv.Ball(1), atv.TransportCost(3)], ids=repr)
@pytest.mark.filterwarnings("error::UserWarning")
def test_degenerate_data_is_drawn(data, adversary):
    left, right = Figure().subplots(1, 2)
    solution = solve(data, adversary)
    atv.plot_classifier(solution, left)
    assert "<svg" in drawn(atv.plot_confusion(solution, right))


def test_confusion_on_paper(ax):
    # Three classes meet near 1, and the first two again near 10.
    data = atv.Samples([0, 1, 2, 10, 11], list("abcab"), [1, 1, 1, 3.5, 3.5])
    matrix = atv.plot_confusion(solve(data, atv.Ball(1)), ax).images[0].get_array().filled(0)
    np.testing.assert_allclose(matrix, [[0, 45, 10], [45, 0, 10], [10, 10, 0]], atol=1e-2)


@pytest.mark.parametrize("shape", [None, (1, 4)])
def test_images_stand_under_their_witness(ax, shape):
    X = np.array([[0, 0, 4, 4], [0, 2, 4, 2], [4, 4, 0, 0]])
    atv.plot_conflicts(solve(atv.Samples(X, [0, 1, 1]), atv.Ball(1, norm="linf")), ax, shape=shape)
    shown = [(4 * image.get_array()).ravel().tolist() for image in ax.images]
    assert shown == [[0, 1, 4, 3], [0, 0, 4, 4], [0, 2, 4, 2]]
    assert [text.get_text() for text in ax.texts] == ["witness", "0\nrow 0", "1\nrow 1"]


def test_no_conflicts(ax):
    solution = solve(atv.Samples(np.eye(12)[:2], [0, 1]), atv.Ball(0.1))
    assert "No conflicts" in drawn(atv.plot_conflicts(solution, ax))


def test_risk_curve_with_models(ax):
    curve = atv.risk_curve(atv.Samples([0, 2, 10, 14], [0, 1, 1, 1]), [1.5, 0, 0.75])
    linear = SimpleNamespace(coef_=[[1]], intercept_=[-0.5])
    other = SimpleNamespace(predict=lambda x: np.zeros(len(x)))
    atv.plot_risk_curve(curve, ax, model={"a": linear, "b": other, "c": [0.9, 0.1, 0.2]})
    expected = {
        "optimum": [0, 0, 0.25],
        "a": [0, 0.25, 0.5],
        "b (at least)": [0.75] * 3,
        "c": [0.1, 0.2, 0.9],
    }
    for name, values in expected.items():
        np.testing.assert_allclose(lines(ax)[name].T, [[0, 0.75, 1.5], values], atol=1e-6)
    bracket = ax.collections[0].get_paths()[0]
    assert bracket.contains_points([(0.8, 0.24), (1.4, 0.01), (0.5, 0.1)]).tolist() == [1, 1, 0]
    with pytest.raises(ValueError, match="3 radii"):
        atv.plot_risk_curve(curve, ax, model=[0.1])


def comparison(*runs):
    return Comparison(tuple(Run(p, s, "primal", True, "", ok, total_s=t) for p, s, ok, t in runs))


def test_profile_counts_only_certified_runs(ax):
    runs = [("p", "A", True, 1), ("p", "B", True, 4), ("q", "A", False, 0.1), ("q", "B", True, 2)]
    runs += [("p", "C", False, np.nan), ("q", "C", False, 1)]
    steps = lines(atv.plot_profile(comparison(*runs), ax))
    assert steps["A"][:-1].tolist() == [[1, 0], [1, 0.5]]
    assert steps["B"][:-1].tolist() == [[1, 0], [1, 0.5], [4, 1]]
    assert not steps["C"][:, 1].any()


@pytest.mark.parametrize(
    ("plot", "width"),
    [("classifier", 1), ("classifier", 2), ("confusion", 2), ("conflicts", 4)],
)
def test_labels_stay_text(ax, plot, width):
    X = pd.DataFrame(np.eye(4)[:3, :width], columns=["$x^$", "$y^$", "c", "d"][:width])
    svg = drawn(getattr(atv, f"plot_{plot}")(solve(atv.Samples(X, NASTY), atv.Ball(2)), ax))
    for text in NASTY + (list(X.columns) if plot == "classifier" else []):
        assert f">{text}" in svg


def test_names_of_models_and_solvers_stay_text():
    curve = atv.risk_curve(atv.Samples([0, 1], [0, 1]), [1])
    for ax in (
        atv.plot_risk_curve(curve, Figure().subplots(), model={name: [1] for name in NASTY}),
        atv.plot_profile(comparison(*[("p", s, True, 1) for s in NASTY]), Figure().subplots()),
    ):
        svg = drawn(ax)
        assert all(f">{text}<" in svg for text in NASTY)


def test_own_axes_and_the_missing_extra(monkeypatch):
    matplotlib.use("agg")
    solution = solve(atv.Samples([0, 1], [0, 1]), atv.Ball(1))
    figure = atv.plot_confusion(solution).figure
    sys.modules["matplotlib.pyplot"].close(figure)
    monkeypatch.setitem(sys.modules, "matplotlib.pyplot", None)
    with pytest.raises(ImportError, match=r"pip install .*\[plot\]"):
        atv.plot_confusion(solution)


def test_bad_input(ax):
    solution = solve(atv.Samples(np.eye(5)[:2], [0, 1]), atv.Ball(1))
    with pytest.raises(ValueError, match="1 or 2 dimensions"):
        atv.plot_classifier(solution, ax)
    with pytest.raises(ValueError, match="5 columns"):
        atv.plot_conflicts(solution, ax)
    for plot in (atv.plot_risk_curve, atv.plot_profile):
        with pytest.raises(TypeError, match="must come from"):
            plot(solution, ax)


@pytest.mark.parametrize("channels", [1, 3, 4])
@pytest.mark.parametrize("axis", [1, -1], ids=["first", "last"])
def test_images_are_drawn_in_the_shape_that_they_came_in(ax, channels, axis):
    images = np.random.default_rng(0).integers(0, 2, (2, 5, 6, channels))
    data = atv.Samples(np.moveaxis(images, -1, axis), [0, 1])
    atv.plot_conflicts(solve(data, atv.Ball(1, norm="linf")), ax)
    assert np.array_equal([image.get_array() for image in ax.images[1:]], images.squeeze())


@pytest.fixture(scope="module")
def cheating():
    """The first row imitates the second, and is the lighter."""
    X = pd.DataFrame({"$x^$": [10, 7, 40], "kind": NASTY, "still": [1.5, 1.5, 2.5]})
    data = atv.Samples(X, [NASTY[0], "honest", "honest"], [1, 2, 7])
    return solve(data, atv.Box({"$x^$": (-3, 0), "kind": "any"}, attackers=NASTY[:1]))


def test_each_histogram_holds_all_the_data_and_all_the_errors(cheating):
    draw_errors(cheating, figure := Figure(layout="constrained"))
    assert len(figure.axes) == 3
    for ax in figure.axes:
        percent = {bars.get_label(): sum(bars.datavalues) for bars in ax.containers}
        assert list(percent.values()) == pytest.approx([10, 90])
        assert [name.split()[-1] for name in percent] == ["lost", "kept"]
    assert all(f">{text}" in drawn(ax) for text in [*NASTY, "$x^$"])


def test_the_changes_are_in_the_users_columns(cheating):
    draw_changes(cheating, figure := Figure())
    (ax,) = figure.axes
    assert [bar.get_width() for bar in ax.patches] == pytest.approx([-10, 10])
    assert [text.get_text().strip() for text in ax.texts] == ["-3 on average", "changed"]
    svg = drawn(ax)
    assert ">$x^$" in svg and "honest" not in svg and "still" not in svg


def test_a_box_is_framed_by_its_budgets(ax):
    data = atv.Samples([[0, 0], [0.01, 100], [0.02, 200]], [0, 1, 0])
    atv.plot_classifier(solve(data, atv.Box([0.005, 50])), ax)
    assert list(ax.images[0].get_extent()) == pytest.approx([-0.006, 0.026, -60, 260])
    assert ax.get_aspect() == "auto"


def test_a_fixed_column_shows_what_its_rows_reach(ax):
    data = atv.Samples([[0, 0], [4, 0], [10, 1]], [0, 1, 1])
    atv.plot_classifier(solve(data, atv.Box([(0, 3), 0], attackers=[0])), ax)
    left, right, *_ = ax.images[0].get_extent()
    lowest = ax.images[0].get_array()[0]
    pixel = lowest[int((2.9 - left) / (right - left) * len(lowest))]
    assert pixel[2] > pixel[0]  # blue, though the other class is nearer


def test_a_scale_is_no_radius(ax):
    data = atv.Samples([0, 1], [0, 1])
    curve = RiskCurve(data, None, np.ones(1), (solve(data, atv.Box([2])),))
    assert atv.plot_risk_curve(curve, ax).get_xlabel().startswith("scale")


def test_an_honest_image_is_marked(ax):
    solution = solve(atv.Samples(np.eye(4)[:2], [0, 1]), atv.Ball(2, attackers=[0]))
    texts = [text.get_text() for text in atv.plot_conflicts(solution, ax).texts]
    assert texts == ["witness", "0\nrow 0", "1\nrow 1, stays"]
