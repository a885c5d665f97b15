"""Each limit of a box, and each class's radius, has the ties that its own rounding explains."""

import math

import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv


def floor(X, adversary, weights=None):
    data = atv.Samples(X, np.arange(len(X)), weights)
    solution = atv.AdversarialTraining(data, adversary).solve()
    assert solution.certified
    return pytest.approx(solution.upper, abs=1e-6)


@pytest.mark.parametrize("closed", [True, False])
@pytest.mark.parametrize("rise", [0.3, math.inf])
@pytest.mark.parametrize("start", [20.3, 20.6, 30.1])
def test_a_fall_ties_while_another_column_rises_further(start, rise, closed):
    X = np.float32([[start, 20], [start - 0.1, 20.25]])
    assert floor(X, atv.Box([(-0.1, rise)] * 2, attackers=[0], closed=closed)) == closed / 2


@pytest.mark.parametrize(("gap", "expected"), [(2 * 10**12, 1 / 2), (2 * 10**12 + 1, 0)])
@pytest.mark.parametrize(
    "adversary", [atv.Box({"time": 10**12, "x": 0.1}), atv.Ball(10**12, fixed="x")], ids=repr
)
def test_whole_numbers_are_exact_beside_a_column_of_decimals(adversary, gap, expected):
    assert floor(pd.DataFrame({"time": [0, gap], "x": 0.3}), adversary) == expected


@pytest.mark.parametrize(("budget", "gap"), [(123456789, 246913579), (0.1, 0.2000000001)])
def test_a_float32_budget_blurs_no_other(budget, gap):
    X = pd.DataFrame({"a": [0, gap], "b": [0, 0.2]})
    assert floor(X, atv.Box({"a": budget, "b": np.float32(0.1)})) == 0
    X = pd.DataFrame({"a": [0, 2 * budget], "b": [0, 1.4]})
    assert floor(X, atv.Box({"a": budget, "b": np.float32(0.7)})) == 1 / 2


@pytest.mark.parametrize("norm", ["l1", "l2", "linf"])
@pytest.mark.parametrize(("second", "expected"), [(0.3, 1 / 3), (0.30004, 0)])
@pytest.mark.parametrize(("far", "radius"), [(400.3, 100), (9000.3, 2000)])
def test_a_far_row_with_a_long_radius_blurs_no_short_one(far, radius, second, expected, norm):
    ball = atv.Ball({0: 0.1, 1: 0.1, 2: radius}, norm=norm)
    assert floor(np.float32([0.1, second, far]), ball) == expected


@pytest.mark.parametrize("second", [0.304, 0.30004])
def test_a_long_radius_lends_a_short_one_no_room_for_earlier_arithmetic(second):
    assert floor([0.1, second, 5e9], atv.Ball({0: 0.1, 1: 0.1, 2: 1e9})) == 0


@pytest.mark.parametrize("fixed", [(), [0]])
def test_a_radius_whose_square_vanishes_beside_a_constant_column_is_refused(fixed):
    with pytest.raises(ValueError, match="cannot resolve a distance of 1e-300"):
        floor([[0, 1e100], [1e-290, 1e100]], atv.Ball(1e-300, fixed=fixed))
