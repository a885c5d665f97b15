"""Linear functions in the atoms, against attacks that are carried out point by point."""

import itertools
import pickle

import cvxpy as cp
import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize

import advtv_cvx as atv
from advtv_cvx.geometry.conflicts.search import Conflicts
from advtv_cvx.model.adversaries.base import Adversary

EPS = 0.3
ANGLES = np.linspace(0, 2 * np.pi, 20_000)
EXTREME_MOVES = {  # of the unit ball in the plane; a concave function is least at one of them
    "l1": np.vstack([np.eye(2), -np.eye(2)]),
    "l2": np.column_stack([np.cos(ANGLES), np.sin(ANGLES)]),
    "linf": np.array(list(itertools.product([-1, 1], repeat=2))),
}
ATOMS = [atv.clean_risk, atv.adversarial_risk, atv.nonlocal_tv, atv.c_transform]
LOSSES = {
    "hinge": (lambda m: cp.pos(1 - m), lambda m: np.maximum(1 - m, 0)),
    "logistic": (lambda m: cp.logistic(-m), lambda m: np.logaddexp(0, -m)),
}


def blobs(n_classes, n_rows=12):
    rng = np.random.default_rng(n_classes)
    y = np.arange(n_rows) % n_classes
    X = rng.normal(size=(n_rows, 2)) + 2 * rng.normal(size=(n_classes, 2))[y]
    return atv.Samples(X, y, rng.random(n_rows))


def random_model(columns):
    rng = np.random.default_rng(7)
    return rng.normal(size=(2, *columns)), rng.normal(size=columns)


def attacked(data, norm):
    """Rows x moves x coordinates."""
    return data.X[:, None] + EPS * EXTREME_MOVES[norm]


def own_class(values, y):
    """From rows x moves, or rows x moves x classes, the value of each row's class."""
    if values.ndim == 2:
        return np.where(y[:, None] == 1, values, 1 - values)
    return values[np.arange(len(y)), :, y]


def margins(values, y):
    if values.ndim == 2:
        return np.where(y[:, None] == 1, values, -values)
    is_own = y[:, None, None] == np.arange(values.shape[2])
    return own_class(values, y) - np.where(is_own, -np.inf, values).max(axis=2)


@pytest.mark.parametrize("norm", EXTREME_MOVES)
@pytest.mark.parametrize(("n_classes", "columns"), [(2, ()), (2, (2,)), (3, (3,)), (5, (5,))])
def test_values_against_explicit_attacks(n_classes, columns, norm):
    data, (w, b) = blobs(n_classes), random_model(columns)
    space, u = atv.discretize(data, atv.Ball(EPS, norm=norm)), atv.Linear(w, b)
    values = attacked(data, norm) @ w + b
    clean = own_class(data.X[:, None] @ w + b, data.y)[:, 0]
    worst = own_class(values, data.y).min(axis=1)
    risks = [data.weights @ (1 - clean), data.weights @ (1 - worst)]
    expected = [*risks, data.weights @ (clean - worst) / EPS, worst]
    for atom, value in zip(ATOMS, expected, strict=True):
        assert atom(u, space).value == pytest.approx(value, abs=1e-7)
    least = margins(values, data.y).min(axis=1)
    assert atv.worst_margin(w, b, space).value == pytest.approx(least, abs=1e-7)


@pytest.mark.parametrize("loss", LOSSES)
@pytest.mark.parametrize("norm", EXTREME_MOVES)
@pytest.mark.parametrize(("n_classes", "columns"), [(2, ()), (3, (3,))])
def test_training_minimises_the_loss_under_the_worst_attack(n_classes, columns, norm, loss):
    data, (convex, numeric) = blobs(n_classes), LOSSES[loss]
    space = atv.discretize(data, atv.Ball(EPS, norm=norm))
    w, b = cp.Variable((2, *columns)), cp.Variable(columns)
    risk = space.sources.mass @ convex(atv.worst_margin(w, b, space))
    optimum = cp.Problem(cp.Minimize(risk + 0.01 * cp.sum_squares(w))).solve("CLARABEL")

    def objective(w, b):
        losses = numeric(margins(attacked(data, norm) @ w + b, data.y)).max(axis=1)
        return data.weights @ losses + 0.01 * np.sum(w**2)

    assert objective(w.value, b.value) == pytest.approx(optimum, abs=1e-6)
    for step in 0.01 * np.random.default_rng(0).normal(size=(5, 3, *columns)):
        assert objective(w.value + step[:2], b.value + step[2]) > optimum - 1e-6


@pytest.mark.parametrize("solve", [lambda problem: problem.solve("CLARABEL"), atv.solve])
def test_the_hard_margin_of_two_points(solve):
    """Their balls leave a gap of 1, over which u must rise from 0 to 1."""
    space = atv.discretize(atv.Samples([0, 3], ["no", "yes"]), atv.Ball(1))
    w, b = cp.Variable(), cp.Variable()
    u = atv.Linear(w, b)
    solve(cp.Problem(cp.Minimize(atv.nonlocal_tv(u, space)), [atv.c_transform(u, space) >= 1]))
    assert (w.value, b.value) == pytest.approx((1, -1), abs=1e-5)


@pytest.mark.parametrize("columns", [(), (2,)])
def test_the_squared_cost_against_a_numerical_attack(columns):
    data, (w, b), tau = blobs(2, 4), random_model(columns), 7.0
    space = atv.discretize(data, atv.TransportCost(tau))

    def offer(move, row):
        values = (data.X[:, None] + move) @ w + b
        return own_class(values, data.y)[row, 0] + move @ move / tau

    expected = [minimize(offer, np.zeros(2), args=row).fun for row in range(4)]
    assert atv.c_transform(atv.Linear(w, b), space).value == pytest.approx(expected, abs=1e-6)
    with pytest.raises(ValueError, match="eps > 0"):
        atv.nonlocal_tv(atv.Linear(w, b), space)
    with pytest.raises(ValueError, match="needs a Ball"):
        atv.worst_margin(w, b, space)


@pytest.mark.parametrize("power", [1.3, 2, np.pi])
def test_the_gain_against_any_power(power):
    gain, lengths = atv.TransportCost(0.7, power=power).linear_gain(None), np.linspace(0, 5, 10**5)
    best = np.max(1.9 * lengths - lengths**power / 0.7)
    assert gain.factor * (gain.stretch * 1.9) ** gain.power == pytest.approx(best)


def test_adversaries_without_a_finite_closed_form_refuse():
    with pytest.raises(ValueError, match="power above 1"):
        atv.TransportCost(1, power=1).linear_gain(None)
    with pytest.raises(ValueError, match="no closed form"):
        Adversary.linear_gain(atv.Ball(1), None)


@pytest.mark.parametrize("columns", [(), (2,)])
def test_parameters_keep_a_problem_dpp(columns):
    space = atv.discretize(blobs(2), atv.Ball(EPS))
    w, b = cp.Parameter((2, *columns)), cp.Variable(columns)
    for scores in (atv.worst_margin(w, b, space), atv.c_transform(atv.Linear(w, b), space)):
        loss = cp.sum(cp.pos(1 - scores)) + atv.nonlocal_tv(atv.Linear(w, b), space)
        problem = cp.Problem(cp.Minimize(loss), [b == 0.5])
        for factor in (1, -2):
            w.value = factor * random_model(columns)[0]
            problem.solve("CLARABEL", enforce_dpp=True)
            assert problem.solution.opt_val == pytest.approx(loss.value)


def test_merged_rows_and_empty_classes():
    data = atv.Samples([1, 1, 4, 9, 1], [*"aacbc"], [1, 2, 4, 0, 1])
    space = atv.discretize(data, atv.Ball(0.5))
    assert atv.worst_margin(2, -5, space).value.tolist() == [2, 2, -4]
    assert atv.clean_risk(atv.Linear(2, -5), space).value == pytest.approx((-9 - 8 + 4) / 8)


@pytest.mark.parametrize(("n_classes", "columns"), [(2, ()), (3, (3,))])
def test_on_a_grid_the_attacker_lands_on_cells(n_classes, columns):
    grid = atv.Grid(np.random.default_rng(0).random((n_classes, 3, 4)))
    space, (w, b) = atv.discretize(grid, atv.Ball(1.2)), random_model(columns)
    values, y = space.nodes @ w + b, space.sources.label
    for atom in ATOMS:
        assert atom(atv.Linear(w, b), space).value == pytest.approx(atom(values, space).value)
    distances = np.linalg.norm(space.nodes[space.sources.home, None] - space.nodes, axis=2)
    everywhere = margins(np.array([values] * len(y)), y)
    least = everywhere.min(axis=1, where=distances <= 1.2, initial=np.inf)
    assert atv.worst_margin(w, b, space).value == pytest.approx(least)


@pytest.mark.parametrize("offset", [0, 1e5], ids=["sure ties", "doubtful ties"])
def test_nothing_is_searched(offset, monkeypatch):
    monkeypatch.delattr(Conflicts, "pairs")
    monkeypatch.delattr(Conflicts, "list_all")
    X = np.float32(np.random.default_rng(0).random((100_000, 2)) + offset)
    space = atv.discretize(atv.Samples(X, np.arange(len(X)) % 3), atv.Ball(2))
    w = np.array([[3, 0, 0], [4, 0, 0]])
    assert "not yet listed" in repr(pickle.loads(pickle.dumps(space)))
    assert atv.nonlocal_tv(atv.Linear(w), space).value == pytest.approx(5 * 33_334 / 100_000)
    for expression in (atv.c_transform(atv.Linear(w), space), atv.worst_margin(w, 0, space)):
        assert expression.value.shape == space.group_weights([0]).shape


PLANE = atv.discretize(blobs(3), atv.Ball(EPS))
PAIR = atv.discretize(atv.MetricSpace([[0, 1], [1, 0]], np.eye(2)), atv.Ball(1))
BAD = {
    r"must have shape \(2, 3\)": lambda: atv.clean_risk(atv.Linear([1, 2]), PLANE),
    r"w has shape \(3, 2\)": lambda: atv.worst_margin(np.ones((3, 2)), 0, PLANE),
    "features x classes": lambda: atv.Linear(np.ones((2, 2, 2))),
    r"b must be a number\.": lambda: atv.Linear([1, 2], [1, 2]),
    "each column of w": lambda: atv.Linear(np.ones((2, 3)), [1, 2]),
    "w has NaN": lambda: atv.Linear([1, np.nan]),
    "w must be real and affine": lambda: atv.Linear(cp.abs(cp.Variable(2))),
    "b must be real and affine": lambda: atv.Linear([1], cp.Variable(complex=True)),
    "MetricSpace has none": lambda: atv.c_transform(atv.Linear([1]), PAIR),
    "discretize": lambda: atv.clean_risk(atv.Linear([1]), PLANE.data),
    r"Linear\(w, b\)": lambda: atv.c_transform(PLANE.nodes @ cp.Variable((2, 3)), PLANE),
    "two classes": lambda: atv.worst_margin(
        [[1]], 0, atv.discretize(atv.Samples([0], [0]), atv.Ball(1))
    ),
}


@pytest.mark.parametrize("message", BAD)
def test_bad_input(message):
    with pytest.raises((TypeError, ValueError), match=message):
        BAD[message]()


@pytest.mark.parametrize(("unit", "power"), [(1, 3), (1, 20), (0.01, 6), (1e4, 4)])
def test_a_plain_solve_is_accurate_at_any_power_and_in_any_unit(unit, power):
    """At x = -1 and 1, u = 1/2 + w x scores 1/2 + w - gain(w). At the best w, the attacker pays
    for a move of length 1, so the best score is 1/2 plus the cost of that move."""
    data = atv.Samples([[-unit], [unit]], [0, 1])
    space = atv.discretize(data, atv.TransportCost(4 * unit**power, power=power))
    risk = atv.adversarial_risk(atv.Linear(cp.Variable(1), 0.5), space)
    assert cp.Problem(cp.Minimize(risk)).solve("CLARABEL") == pytest.approx(1 / 4, abs=1e-5)


def test_series_and_frames_are_read_by_name():
    data = atv.Samples(pd.DataFrame({"a": [-1.0, 2], "b": [5.0, 7]}), ["no", "yes"])
    space = atv.discretize(data, atv.Ball(0.5))
    for w in pd.Series({"b": 0.0, "a": 1.0}), pd.Series([1.0, 0.0]):
        assert atv.worst_margin(w, 0, space).value == pytest.approx([0.5, 1.5])
    w = pd.DataFrame({"yes": {"b": 0.0, "a": 1.0}, "no": {"b": 0.0, "a": 0.0}})
    b = pd.Series({"yes": 0.25, "no": 0.0})
    assert atv.worst_margin(w, b, space).value == pytest.approx([0.25, 1.75])
    assert atv.Linear(w, b).at_nodes(space).value == pytest.approx(
        np.array([[0, -0.75], [0, 2.25]])
    )
    for wrong, message in [
        ((w.rename(index={"a": "c"}), b), "w has the features"),
        ((w.rename(columns={"no": "maybe"}), b), "w has the classes"),
        ((w, b.rename({"no": "maybe"})), "b has the classes"),
    ]:
        with pytest.raises(ValueError, match=message):
            atv.worst_margin(*wrong, space)


@pytest.mark.parametrize(
    "parts", [[cp.Variable(), 1.0], [cp.Variable(2), cp.Variable(2)], [[cp.Variable(), 1], [0, 1]]]
)
def test_a_list_of_expressions_must_be_joined(parts):
    space = atv.discretize(blobs(2), atv.Ball(EPS))
    with pytest.raises(TypeError, match=r"cp\.hstack"):
        atv.worst_margin(parts, 0, space)
    for function in (*ATOMS, atv.nonlocal_gradient, atv.walk_field):
        with pytest.raises(TypeError, match=r"cp\.hstack"):
            function(parts, space)
