"""At the edges of floating point, an answer is right or there is a clear refusal."""

import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx import AdversarialTraining, Ball, Denoising, Grid, Samples, TransportCost

TWO, G = np.eye(2), 10**9
HUGE_INTEGERS = np.array([2**60 + 100, 2**60])


@pytest.mark.parametrize(
    ("data", "adversary", "value"),
    [
        (Grid(TWO, 1e-200), Ball(0), 0),
        (Grid(TWO, 1e200), Ball(1e200), 0.5),
        (Grid(TWO[:, :, None], (1e-200, 1)), Ball(0.5e-200), 0),
        (Grid(TWO[:, :, None], (1e-200, 1)), TransportCost(1e-200, power=1), 0),
        (Grid(TWO[:, :, None], (1e200, 1e-100)), TransportCost(2e200, power=1), 0.25),
        (Samples([-1.7e308, 1.7e308], [0, 1]), Ball(1.7e308), 0.5),
        (Samples([-1.7e308, 1.7e308], [0, 1]), Ball(1.6e308), 0),
        (Samples([0, 1.5e-323], [0, 1]), Ball(5e-324), 0),
        (Samples([0, 1e-300], [0, 1]), Ball(0), 0),
        (Samples([0.0, -0.0], [0, 1]), Ball(0), 0.5),
        (Samples(np.int8([-128, 127]), [0, 1]), Ball(1), 0),
        (Samples([0, 1], [0, 1], [1e308, 1e308]), Ball(1), 0.5),
        (Samples(np.float32([0.1, 0.4]), [0, 1]), Ball(0.15), 0.5),
        (Samples([0, 0.2], [0, 1]), Ball(np.float32(0.1), closed=False), 0),
    ],
)
def test_the_answer_is_right(either_path, data, adversary, value):
    solution = AdversarialTraining(data, adversary).solve()
    assert solution.lower <= value <= solution.upper


@pytest.mark.parametrize("form", ["primal", "dual"])
@pytest.mark.parametrize("eps", [2.0**-1070, 2.0**-1000, 2.0**1000])
@pytest.mark.parametrize(("ratio", "value"), [(1, 0.5), (0.25, 0.25)])
def test_a_conic_solver_takes_any_unit_of_length(form, eps, ratio, value):
    problem = AdversarialTraining(Samples([0, eps / 2], [0, 1]), Ball(eps), tv_weight=ratio * eps)
    solution = problem.solve("CLARABEL", form=form)
    assert solution.certified and solution.lower <= value <= solution.upper


@pytest.mark.parametrize(
    ("make", "value", "cause"),
    [
        (lambda: AdversarialTraining(Samples(HUGE_INTEGERS, [0, 1]), Ball(0)), 0, "X"),
        (lambda: AdversarialTraining(Samples(HUGE_INTEGERS, [0, 1]), TransportCost(1)), 0, "X"),
        (
            lambda: AdversarialTraining(Grid(TWO, 1e-110), TransportCost(2.0**-1074, power=3)),
            0.5 - (1e-110 * 2.0**358) ** 3 / 2,
            "tau",
        ),
        (
            lambda: AdversarialTraining(
                Samples([0, 1e-200], [0, 1]), Ball(1e-200), tv_weight=1e200
            ),
            0.5,
            "tv_weight",
        ),
        (
            lambda: Denoising(Grid(np.ones((2, 2, 2)), 1e-200), Ball(1e-200), TWO, 1e-200),
            0,
            "cell volume",
        ),
        (
            lambda: Denoising(Grid(np.ones((2, 2, 2)), 1e200), Ball(1e200), TWO, 1e200),
            0.5,
            "cell volume",
        ),
        (lambda: Denoising(Grid(np.ones((2, 2))), Ball(1), [0, 1e200], 1), 0.5e200, "signal"),
    ],
)
def test_the_answer_is_right_or_refused_by_name(make, value, cause):
    try:
        solution = make().solve()
    except ValueError as error:
        assert cause in str(error)
    else:
        assert solution.lower <= value <= solution.upper


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", "HIGHS", "primal_dual", "auto"])
@pytest.mark.parametrize("tv_weight", [0, 0.5, 3])
def test_one_class_with_any_tv_weight(solver, tv_weight):
    problem = AdversarialTraining(Samples([0, 1, 5], ["a"] * 3), Ball(1), tv_weight=tv_weight)
    solution = problem.solve(solver)
    assert solution.lower <= 0 <= solution.upper
    assert solution.classifier.predict([9]).tolist() == ["a"]


def test_the_slack_is_printed_and_is_a_few_units_in_the_last_place():
    for dtype, most in [(np.int64, 1e-14), (np.float64, 1e-11), (np.float32, 5e-4)]:
        data = atv.Samples(np.array([1000, 1001], dtype), [0, 1])
        certificate = AdversarialTraining(data, Ball(0.5)).solve().certificate
        assert 0 < certificate.slack < most
        assert f"{certificate.slack:.2e}" in str(certificate)


@pytest.mark.parametrize(
    ("points", "eps"),
    [
        (
            [[1001, 1, 1001], [1001, 1001, 0], [1001, 1001, 0], [1001, 1000, 1000], [1000, 0, 0]],
            1000.5,
        ),
        ([[0, 1, 0], [1, 0, G + 1], [1, 0, 0], [G, 0, 1], [G + 1, G + 1, G]], 1.5 * G + 0.5),
    ],
)
def test_five_l1_balls_that_just_meet_around_nearly_equal_coordinates(points, eps):
    solution = AdversarialTraining(Samples(points, range(5)), Ball(eps, norm="l1")).solve()
    assert solution.certified and solution.lower <= 4 / 5 <= solution.upper


@pytest.mark.parametrize("bounds", [(0, 1), (63.4, 64.4), (1023.4, 1024.4)])
def test_a_grid_from_far_off_bounds_keeps_its_ties(bounds):
    # Cells 0, 4, 8 against 2, 6: with a reach of one cell, both of the second class are lost.
    densities = [lambda x, first=first: np.arange(10) % 4 == first for first in (0, 2)]
    grid = atv.Grid.from_functions(densities, [bounds], 10)
    solution = atv.AdversarialTraining(grid, atv.Ball(0.1)).solve()
    assert solution.certified and solution.lower <= 0.4 <= solution.upper


def test_coordinates_whose_sums_overflow_hide_no_pair():
    from advtv_cvx.geometry.pairs.search import close_pairs

    X = np.random.default_rng(0).random((3000, 30))
    X[1::2] = X[::2] + 1e-4
    X[[0, 3], 0] = np.finfo(float).max
    first, second, _ = close_pairs(X[::2].copy(), X[1::2].copy(), 0.01, "l2")
    assert sorted(first) == sorted(second) == list(range(2, 1500))
    with pytest.raises(ValueError, match="column 0"):
        atv.AdversarialTraining(atv.Samples(X, np.arange(3000) % 2), atv.TransportCost(0.01))


def test_a_speck_in_a_conflict_does_not_stall_the_first_order_method():
    data = atv.Samples([0, 1, 2], [0, 1, 2], [1, 3, 1e-12])
    solution = atv.AdversarialTraining(data, atv.Ball(1.5)).solve("primal_dual")
    assert solution.certified and solution.upper == pytest.approx(1 / 4, abs=1e-6)
