"""Linear models against boxes, honest classes, several radii, fixed columns and bounds."""

from itertools import product
from types import SimpleNamespace

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest

import advtv_cvx as atv
from tests.studies.attackers import draw

FAR = 1e9  # stands for an infinite budget


def corners(case, row, bounds):
    low, high = np.clip(case.X[row] + [case.low[row], case.high[row]], *(bounds or (-FAR, FAR)))
    return np.array(list(product(*zip(low, high, strict=True))))


def margins(case, w, b, bounds):
    values = [corners(case, row, bounds) @ w + b for row in range(len(case.y))]
    leads = [
        (f[:, [k]] - np.delete(f, k, axis=1)).min() for f, k in zip(values, case.y, strict=True)
    ]
    return endless(np.array(leads))


def endless(values):
    return np.where(values < -np.sqrt(FAR), -np.inf, values)


def model_of(w, b):
    return SimpleNamespace(coef_=np.transpose(w), intercept_=b)


@pytest.mark.parametrize("bounds", [None, (0, 3)])
@pytest.mark.parametrize("seed", range(24))
def test_boxes_against_their_corners(seed, bounds):
    case, rng = draw(seed, bounds=bounds), np.random.default_rng(seed)
    space = atv.discretize(case.data, case.adversary)
    w, b = rng.normal(size=(case.X.shape[1], space.n_classes)), rng.normal(size=space.n_classes)
    rows, u = space.source_row, atv.Linear(w, b)
    least = endless(
        np.array([(corners(case, i, bounds) @ w + b)[:, case.y[i]].min() for i in rows])
    )
    assert atv.c_transform(u, space).value == pytest.approx(least)
    at_home = (case.X @ w + b)[rows, case.y[rows]]
    assert atv.nonlocal_tv(u, space).value == pytest.approx(space.sources.mass @ (at_home - least))
    expected = margins(case, w, b, bounds)
    assert atv.worst_margin(w, b, space).value == pytest.approx(expected[rows])
    error = atv.linear_robust_error(model_of(w, b), case.data, case.adversary)
    assert error == pytest.approx(np.mean(expected < 0))


@pytest.mark.parametrize("solve", [lambda p: p.solve("CLARABEL"), lambda p: atv.solve(p).upper])
@pytest.mark.parametrize(("budget", "hinge"), [((0, np.inf), 0), ((-np.inf, 0), 1), ("any", 1)])
def test_an_infinite_budget_constrains_the_sign(budget, hinge, solve):
    """Class 1 lies higher, so rising does not help it, and falling leaves only w = 0."""
    space = atv.discretize(atv.Samples([0, 1], [0, 1]), atv.Box([budget], attackers=[1]))
    w, b = cp.Variable(1), cp.Variable()
    loss = space.sources.mass @ cp.pos(1 - atv.worst_margin(w, b, space))
    assert solve(cp.Problem(cp.Minimize(loss))) == pytest.approx(hinge, abs=1e-6)


def test_an_svm_in_a_bounded_box_equals_one_on_the_corners():
    case = draw(4, n=12, n_classes=2, bounds=(0, 3))
    space = atv.discretize(case.data, case.adversary)
    w, b = cp.Variable(case.X.shape[1]), cp.Variable()
    signs = 2 * case.y - 1
    listed = cp.hstack([cp.min(signs[i] * (corners(case, i, (0, 3)) @ w + b)) for i in range(12)])
    losses = [
        cp.mean(cp.logistic(-listed)),
        space.sources.mass @ cp.logistic(-atv.worst_margin(w, b, space)),
    ]
    first, second = (cp.Problem(cp.Minimize(loss + cp.norm(w) / 99)).solve() for loss in losses)
    assert second == pytest.approx(first, abs=1e-6)


@pytest.mark.parametrize(("norm", "size"), [("l1", 4), ("l2", 5), ("linf", 7)])
def test_radii_by_class_with_a_fixed_column_and_an_empty_class(norm, size):
    data = atv.Samples(np.zeros((4, 3)), ["a", "b", "c", "d"], weights=[0, 1, 1, 1])
    radii = {"a": 9, "b": 2, "c": 0.5, "d": 9}
    ball = atv.Ball(radii, norm=norm, fixed=[1], attackers=["a", "b", "c"], bounds=(-2, 2))
    u = atv.Linear(np.tile([[3], [100], [-4]], 3))
    scores = atv.c_transform(u, atv.discretize(data, ball)).value
    assert scores == pytest.approx([-2 * size, -0.5 * size, 0])


@pytest.mark.parametrize("norm", [1, 2])
@pytest.mark.parametrize("seed", range(6))
def test_the_error_in_a_ball_within_bounds_turns_where_a_solver_says(seed, norm):
    rng = np.random.default_rng(seed)
    x, w, radius = rng.choice([0, 0.1, 0.5, 0.8, 1], 6), rng.normal(size=6), rng.uniform(0.3, 2.5)
    w[seed], z = 0, cp.Variable(6)
    legal = [cp.norm(z - x, norm) <= radius, z >= 0, z <= 1, z[2] == x[2]]
    most = cp.Problem(cp.Maximize(w @ z), legal).solve("CLARABEL")
    data = atv.Samples([x, x], [0, 1], weights=[1, 0])
    ball = atv.Ball(radius, norm=norm, fixed=[2], bounds=(0, 1))
    errors = [atv.linear_robust_error(model_of(w, [h - most]), data, ball) for h in (-1e-6, 1e-6)]
    assert errors == [0, 1]


@pytest.mark.parametrize(
    ("adversary", "error"),
    [
        (atv.Box([(0, 0.2)]), 0.5),  # touches the boundary
        (atv.Box([(0, 0.2)], closed=False), 0),
        (atv.Box([(-0.2, 0.1)], attackers=[0]), 0),
        (atv.Box([(-0.2, 0)]), 0.5),
        (atv.Box(["any"], attackers=[1]), 0.5),
        (atv.Box([0.2], closed=False), 0),
        (atv.Ball({0: 0.2, 1: 0.1}), 0.5),
        (atv.Ball({0: 0.2, 1: 0.3}, closed=False), 0.5),
        (atv.Ball(9, fixed=[0]), 0),
    ],
)
def test_ties(adversary, error):
    data = atv.Samples([0.1, 0.5], [0, 1])
    assert atv.linear_robust_error(model_of([1], [-0.3]), data, adversary) == error


@pytest.mark.parametrize("norm", ["l1", "l2", "linf"])
@pytest.mark.parametrize("slope", [1, -1])
def test_at_a_bound_a_tie_goes_to_the_first_class(slope, norm):
    """The boundary lies on a bound, where the answer is 0. So only the row of class 1 is lost."""
    data, ball = atv.Samples([0.3, 0.4], [0, 1]), atv.Ball(5, norm=norm, bounds=(0.1, 0.9))
    model = model_of([slope], [-0.9 if slope > 0 else 0.1])
    assert atv.linear_robust_error(model, data, ball) == 0.5


def test_refusals_give_a_way_out():
    space = atv.discretize(atv.Samples(np.eye(2), [0, 1]), atv.Ball(1, bounds=(0, 1)))
    with pytest.raises(ValueError, match="bounds cut an l2 ball"):
        atv.worst_margin([1, 1], 0, space)
    data, box = (
        atv.Samples(pd.DataFrame({"x": [0, 1], "job": ["u", "v"]}), [0, 1]),
        atv.Box({"x": 1}),
    )
    with pytest.raises(ValueError, match="get_dummies"):
        atv.worst_margin([1, 1], 0, atv.discretize(data, box))
    with pytest.raises(ValueError, match="get_dummies"):
        atv.linear_robust_error(model_of([1, 1], [0]), data, box)
