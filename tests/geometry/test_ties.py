"""A tie is what rounding explains, whatever the dtype says by the time that the data arrives."""

import io
import json
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from scipy.spatial.distance import cdist
from scipy.stats import norm
from sklearn.datasets import load_digits, load_iris, load_wine

import advtv_cvx as atv
from advtv_cvx import AdversarialTraining, Ball, CustomCost, Grid, MetricSpace, Samples
from advtv_cvx.frontends.cli import main

IRIS, SPECIES = load_iris(return_X_y=True)
TENTHS = np.rint(IRIS * 10)


def risk(data, adversary, **options):
    solution = AdversarialTraining(data, adversary, **options).solve()
    assert solution.certified
    return pytest.approx(solution.upper, abs=2e-6)


def centred(X):
    return X - X.mean(axis=0)


def through_text(X, **options):
    text = pd.DataFrame(X).to_csv(index=False, **options)
    return pd.read_csv(io.StringIO(text)).to_numpy()


def f4(X):
    return np.asarray(X, dtype=np.float32)


def widened(X, dtype=np.float32):
    return np.asarray(X, dtype=dtype).astype(float)


def with_foreign(X, value):
    """The first flower, which is in no conflict, is replaced."""
    return np.vstack([np.full(4, value), X[1:]])


# Each history gives the data, and what became of a centimetre.
HISTORIES = {
    "widened": (widened(IRIS), 1),
    "widened and centred": (centred(widened(IRIS)), 1),
    "widened and divided": (widened(IRIS) / 2.54, 1 / 2.54),
    "widened and multiplied": (widened(IRIS) * 10, 10),
    "shifted and centred": (centred(IRIS + 273.15), 1),
    "shifted far and centred": (centred(IRIS + 1e8), 1),
    "centred in float32": (centred(f4(IRIS)), 1),
    "shifted and centred in float32": (centred(f4(IRIS) + np.float32(100)), 1),
    "float32 as text": (through_text(f4(TENTHS) / 255), 10 / 255),
    "float32 as nine digits": (through_text(f4(IRIS), float_format="%.9g"), 1),
    "six decimal places": (through_text(TENTHS / 255, float_format="%.6f"), 10 / 255),
    "widened, with a sentinel, and divided": (with_foreign(widened(IRIS), 999) / 2.54, 1 / 2.54),
    "widened, with an imputed row": (with_foreign(widened(IRIS), np.pi), 1),
    "whole numbers in float16": (TENTHS.astype(np.float16), 10),
}


@pytest.mark.parametrize("history", HISTORIES)
@pytest.mark.parametrize(("eps", "closed", "errors"), [(0.2, True, 12), (0.2, False, 7)])
def test_iris_keeps_its_ties_whatever_was_done_to_it(history, eps, closed, errors):
    X, unit = HISTORIES[history]
    assert errors / 150 == risk(Samples(X, SPECIES), Ball(eps * unit, norm="linf", closed=closed))


@pytest.mark.parametrize(
    ("points", "eps"),
    [
        ([0, 0.7], np.array(0.35, dtype=np.float32)),
        ([0, 0.7], float(np.float32(0.35))),
        ([0, 1], 1000.3 - 999.8 - 1e-13),
        (widened([0.1, 0.4]), 0.15),
        ([0.06666667, 0.12941177], 8 / 255),
        (f4([2000.1, 2001.1]), 0.5),
    ],
)
def test_two_points_that_tie(points, eps):
    assert risk(Samples(points, [0, 1]), Ball(eps)) == 0.5
    assert risk(Samples(points, [0, 1]), Ball(eps, closed=False)) == 0


@pytest.mark.parametrize("gap", [1e-3, 1e-6, 1e-7, 1e-8, 1e-10, 2.0**-20, 2.0**-26, 2.0**-30])
def test_a_near_miss_is_no_tie(gap):
    assert risk(Samples([0, 1 + gap], [0, 1]), Ball(0.5)) == 0
    assert risk(Samples([0, 1], [0, 1]), Ball(0.5 - gap)) == 0
    assert risk(MetricSpace([[0, 1 + gap], [1 + gap, 0]], np.eye(2)), Ball(1)) == 0


def test_noise_breaks_ties():
    X = IRIS + 1e-8 * np.random.default_rng(0).normal(size=IRIS.shape)
    exact = Samples(np.rint(X * 1e12).astype(int), SPECIES)
    errors = AdversarialTraining(exact, Ball(0.2e12, norm="linf")).solve().upper
    assert 7.5 < 150 * errors < 11.5
    assert errors == risk(Samples(X, SPECIES), Ball(0.2, norm="linf"))


@pytest.mark.parametrize(
    "amounts",
    [
        [101_234.56, 101_434.57, 115_000.01, 88_123.45, 91_000.99, 523.45],  # float32 as printed
        [150_000.02, 150_200.03, 1, 900, 5000, 9000],
        [16_000_001.0, 16_000_202.0, 12_345_677.0, 9_999_999.0, 1.0, 900.0],  # float32 in binary
    ],
)
def test_amounts_of_money_are_taken_as_written(amounts):
    assert risk(Samples(amounts, [0, 1, 0, 1, 0, 1]), Ball(100)) == 0


def test_timestamps_and_dates_are_exact():
    days = np.arange(200) + 9 * (np.arange(200) >= 100)
    midnights = Samples((19_000 + days) * 86_400.0, days >= 100)
    assert risk(midnights, Ball(5 * 86_400 - 60)) == 0
    assert risk(Samples([20_240_102.0, 20_240_106.0], [0, 1]), Ball(1)) == 0
    assert risk(Samples([139.69171, 139.69174], [0, 1]), Ball(1e-5)) == 0


@pytest.mark.parametrize("unit", [1, 1 / 255])
@pytest.mark.parametrize("miss", [5e-5, 1e-10])
def test_one_value_off_the_steps_of_the_others_is_no_rounding(miss, unit):
    points = unit * np.r_[np.repeat(np.arange(-12.0, 1), 2), 1 + miss, -20.00001]
    assert risk(Samples(points, points > 0), Ball(0.5 * unit)) == 0


@pytest.mark.parametrize("coordinates", [f4(IRIS + 100), IRIS + 1e6])
def test_distances_between_far_off_points_keep_their_ties(coordinates):
    masses = np.eye(3)[SPECIES].T
    exact = MetricSpace(cdist(TENTHS, TENTHS, "chebyshev").astype(int), masses)
    truth = AdversarialTraining(exact, Ball(3)).solve().upper
    assert (
        risk(MetricSpace(cdist(coordinates, coordinates, "chebyshev"), masses), Ball(0.3)) == truth
    )


@pytest.mark.parametrize("eps", [3 * 0.1, 0.7 - 0.4, np.float32(0.3)])
def test_a_cost_may_jump_at_a_computed_distance(eps):
    grid = Grid(np.eye(7)[[0, -1]], 0.1)
    assert risk(grid, CustomCost(lambda d: np.where(d <= eps, 0, np.inf))) == 0.5
    assert risk(grid, CustomCost(lambda d: np.where(d < eps, 0, np.inf))) == 0


def test_whole_pixels_in_float32_are_exact():
    X = np.full((2, 784), 255, dtype=np.float32)
    X[1, :36], X[1, 36] = 0, 254  # their squared distance is 1530^2 + 1
    assert risk(Samples(X, [0, 1]), Ball(765)) == 0


@pytest.mark.parametrize(
    ("far", "labels", "errors"),
    [
        ([2000], [1], 0),
        ([3e30], [0], 0),
        ([2000.1, 2000.3], [0, 1], 1),
        ([2000, 2001], [0, 1], 1),
        (np.linspace(3, 2000, 500), [1] * 500, 0),
        (2000 + np.linspace(0, 50, 5000), [0] * 5000, 0),
    ],
)
def test_far_rows_make_no_tie_near_the_origin(far, labels, errors):
    data = Samples(f4([0, 1.0008, *far]), [0, 1, *labels])
    assert errors / len(data.X) == risk(data, Ball(0.5))


def test_a_far_row_or_node_of_any_type_makes_no_tie():
    assert risk(Samples([0, 1 + 1e-8, 1e9], [0, 1, 1]), Ball(0.5)) == 0
    line = f4(np.abs(np.subtract.outer(*[[0, 1.0004, 2000]] * 2)))
    assert risk(MetricSpace(line, [[1, 0, 0], [0, 1, 1]]), Ball(1)) == 0


def test_a_column_that_only_a_far_row_uses_makes_no_tie():
    X = f4([[0, 0], [1.0008, 0], [0, 1e6 + 0.1], [0, 1e5 + 0.1]])
    assert risk(Samples(X, [0, 1, 1, 1]), Ball(0.5)) == 0


def test_centring_in_float32_leaves_small_values_as_coarse_as_they_were():
    X = centred(f4([0.1, 20.3, 50.1, 50.4, 80.7, 99.9]))
    for closed, errors in [(True, 1), (False, 0)]:
        assert risk(Samples(X, [0, 0, 0, 1, 1, 1]), Ball(0.15, closed=closed)) == errors / 6


def test_three_far_balls_tie_where_no_two_do():
    for shift in np.arange(100.1, 101, 0.1):
        triangle = Samples(f4(np.array([[0, 0], [6, 0], [3, 4]]) + shift), [0, 1, 2])
        assert risk(triangle, Ball(3.125)) == 2 / 3
        assert risk(triangle, Ball(3.125, closed=False)) == 1 / 2


@pytest.mark.parametrize("convert", [f4, widened, np.asarray])
def test_distances_between_float32_points_keep_their_ties(convert):
    masses = np.eye(3)[SPECIES].T
    exact = MetricSpace(cdist(TENTHS, TENTHS, "chebyshev").astype(int), masses)
    rounded = MetricSpace(convert(cdist(f4(IRIS), f4(IRIS), "chebyshev")), masses)
    for closed in (True, False):
        truth = AdversarialTraining(exact, Ball(3, closed=closed)).solve().upper
        assert truth == risk(rounded, Ball(0.3, closed=closed))


@pytest.mark.parametrize(("shift", "dtype"), [(0, float), (1e6, float), (0, np.float32)])
def test_a_spacing_that_is_a_difference_keeps_its_last_cell(shift, dtype):
    x = np.linspace(-10, 10, 401)
    axis = (x + shift).astype(dtype)
    grid = Grid([norm.pdf(x, -1), norm.pdf(x, 1)], axis[1] - axis[0])
    # The best threshold loses one class from three cells before the middle, the other from two.
    first = norm.pdf(x, -1) / norm.pdf(x, -1).sum()
    assert risk(grid, Ball(0.15)) == (first[197:].sum() + first[198:].sum()) / 2


@pytest.mark.parametrize("spacing", [0.1, np.float32(0.1), 0.3 - 0.2, 1 / 255, 0.7])
@pytest.mark.parametrize("cells", [1, 3, 6, 7])
def test_a_cost_that_jumps_is_the_ball_that_it_describes(spacing, cells):
    eps = cells / 255 if spacing == 1 / 255 else round(cells * float(spacing), 4)
    grid = Grid(np.eye(2 * cells + 1)[[0, -1]], spacing)
    assert risk(grid, CustomCost(lambda d: np.where(d <= eps, 0, np.inf))) == 0.5
    assert risk(grid, CustomCost(lambda d: 0 if d < eps else 5)) == 0


def test_a_cost_on_a_graph_jumps_at_the_sum_of_its_edges():
    path = MetricSpace.from_graph(np.diag([0.1, 0.2], 1), [[1, 0, 0], [0, 0, 1]])
    assert risk(path, CustomCost(lambda d: np.select([d == 0, d <= 0.3], [0, 0.5], 9))) == 0.25
    steps = MetricSpace([[0, 2], [2, 0]], np.eye(2))
    assert risk(steps, CustomCost(lambda d: {0: 0, 2: 0.5}[float(d)])) == 0.25


# Data that is too coarse to say


def uncertified(problem, cause):
    with pytest.warns(atv.NotCertifiedWarning, match=cause):
        solution = problem.solve()
    assert cause in str(solution.certificate)
    return solution


def test_where_the_readings_differ_the_bracket_covers_both_and_names_the_column(tmp_path):
    table = pd.DataFrame({"x": [0, 0], "time": f4([1e6 + 0.1, 1e6 + 1.1])})
    problem = AdversarialTraining(Samples(table, [0, 1]), Ball(0.5))
    uncertified(problem, "'time'").save(tmp_path / "file")
    for solution in (uncertified(problem, "'time'"), atv.load(tmp_path / "file")):
        assert (solution.lower, solution.upper) == pytest.approx((0, 0.5), abs=1e-6)
        assert not solution.certified
    with pytest.raises(ValueError, match=r"cannot resolve.*'time'"):
        problem.primal()


def test_a_tie_far_out_does_not_vouch_for_a_closer_miss_near_the_origin():
    data = Samples(f4([0, 1.00002, 2047.6, 2048.6]), [0, 1, 0, 1])
    solution = uncertified(AdversarialTraining(data, Ball(0.5)), "column 0")
    assert solution.lower <= 1 / 4 <= solution.upper


@pytest.mark.parametrize("convert", [np.float16, lambda X: widened(X, np.float16)])
def test_iris_in_float16_is_bracketed_by_its_open_and_its_closed_balls(convert):
    problem = AdversarialTraining(Samples(convert(IRIS), SPECIES), Ball(0.2, norm="linf"))
    solution = uncertified(problem, "of X")
    assert (150 * solution.lower, 150 * solution.upper) == pytest.approx((7, 12), abs=1e-3)


def test_float16_shows_in_two_classes_of_iris_and_blame_covers_both_readings():
    ball = Ball(0.2, norm="linf")
    data = Samples(f4(np.float16(IRIS[50:])), SPECIES[50:])
    lost = atv.blame(uncertified(AdversarialTraining(data, ball), "of X"))["lost"]
    for closed in (True, False):
        exact = Samples(TENTHS[50:], SPECIES[50:]), Ball(2, norm="linf", closed=closed)
        truth = atv.blame(AdversarialTraining(*exact).solve())["lost"]
        assert ((lost == truth) | (lost == "sometimes")).all()


def test_a_float32_spacing_from_far_off_coordinates_keeps_its_last_cell():
    x = np.linspace(100, 120, 401, dtype=np.float32)
    assert risk(Grid(np.eye(7)[[0, -1]], x[1] - x[0]), Ball(0.15)) == 0.5


def test_where_the_readings_agree_coarse_data_is_certified():
    assert risk(Samples(np.float16(IRIS), SPECIES), Ball(0.225, norm="linf")) == 12 / 150
    X, y = load_wine(return_X_y=True)
    assert atv.RobustClassifier().fit(f4(X), y).solution_.certified
    assert atv.discretize(Grid(np.eye(3)[::2], np.float16(0.1)), Ball(0.15)).n_arcs == 4


def test_float16_images_get_a_true_bracket():
    X, y = load_digits(return_X_y=True)
    solution = uncertified(
        AdversarialTraining(Samples(np.float16(X / 17), y), Ball(16 / 17)), "of X"
    )
    assert solution.lower <= 506.5 / len(X) <= solution.upper < solution.lower + 0.04


@pytest.mark.parametrize(
    "data",
    [
        Grid(np.eye(3)[::2], np.float16(0.1)),
        MetricSpace(np.float16([[0, 0.1], [0.1, 0]]), np.eye(2)),
    ],
    ids=repr,
)
def test_finite_spaces_cover_both_readings_too(data):
    cause = "spacing" if isinstance(data, Grid) else "distances"
    solution = uncertified(AdversarialTraining(data, Ball(0.1)), cause)
    assert (solution.lower, solution.upper) == pytest.approx((0, 0.5), abs=1e-6)
    signal = np.arange(data.masses.shape[1])
    smoothed = uncertified(atv.Denoising(data, Ball(0.1), signal, 0.001), cause)
    assert smoothed.lower == 0 < smoothed.upper


def test_caps_that_only_the_wide_reading_breaks_are_not_called_infeasible():
    data = Samples(f4([1e6 + 0.1, 1e6 + 1.1]), [0, 1])
    caps = [atv.MaxClassError(0, 0), atv.MaxClassError(1, 0)]
    solution = uncertified(AdversarialTraining(data, Ball(0.5), constraints=caps), "column 0")
    assert (solution.lower, solution.upper) == (0, np.inf)


def test_the_certificate_says_where_the_attacker_can_land():
    def notes(data, eps):
        return str(AdversarialTraining(data, Ball(eps)).solve().certificate)

    assert "only on the 2 nodes" in notes(MetricSpace([[0, 1], [1, 0]], np.eye(2)), 0.6)
    assert "cannot move at all" in notes(Grid(np.eye(2)), 0.6)
    assert "cannot move along axis 1" in notes(Grid(np.ones((2, 2, 2)), (0.5, 1)), 0.6)
    assert "cannot move" not in notes(Grid(np.eye(2)), 1)


@pytest.mark.parametrize("scale", [[], ["--scale", "0.5"]])
def test_the_command_reads_float32_that_was_saved_as_text(scale, tmp_path):
    path, saved = str(tmp_path / "iris.csv"), str(tmp_path / "saved")
    pd.DataFrame(f4(TENTHS) / 255).add_prefix("x").assign(y=SPECIES).to_csv(path, index=False)
    options = ["--norm", "linf", "--eps", "4/255" if scale else "2/255", "--out", saved, *scale]
    solved = CliRunner().invoke(main, ["solve", path, "--label", "y", "--json", *options])
    assert 150 * json.loads(solved.stdout)["upper"] == pytest.approx(12, abs=1e-3)
    assert CliRunner().invoke(main, ["verify", saved, "--data", path]).exit_code == 0
    assert atv.load(saved).certified


def test_a_cost_matrix_may_have_rounding_on_its_diagonal():
    assert risk(Grid(np.eye(2)), CustomCost([[2e-16, 0.5], [0.5, -1e-16]])) == 0.25


def test_a_linear_model_whose_error_turns_on_coarse_ties_gets_no_number():
    model = SimpleNamespace(coef_=[1.0], intercept_=-(1e6 + 0.625))
    data = Samples(f4([1e6 + 0.1, 1e6 + 1.1]), [0, 1])
    assert atv.linear_robust_error(model, data, Ball(0.1)) == 0
    with pytest.raises(ValueError, match=r"from 0 to 1.*column 0"):
        atv.linear_robust_error(model, data, Ball(0.5))
