"""The parts for a user's own solver: the gradient's matrix and norm, and the walks."""

import cvxpy as cp
import numpy as np
import pytest

import advtv_cvx as atv
from tests import brute_force
from tests.instances import with_tv

LINE = atv.discretize(atv.Grid([[1, 0], [0, 1]]), atv.Ball(1))


def maximum(value, constraints):
    return cp.Problem(cp.Maximize(value), constraints).solve("HIGHS")


@pytest.mark.parametrize(("n_classes", "by_class"), [(2, False), (2, True), (3, True)])
@pytest.mark.parametrize("seed", range(5))
def test_theorem_4_as_the_docstrings_state_it(seed, n_classes, by_class):
    instance, space = with_tv(seed, n_classes)
    shape = (space.n_nodes, n_classes) if by_class else space.n_nodes
    u = np.random.default_rng(seed).normal(size=shape)
    tv = float(brute_force.variation(instance.model, u)) / instance.eps
    u_in_eps = u * space.eps  # keeps the solver's numbers near 1
    psi, constraints = atv.walk_variable(space)
    field = atv.walk_field(psi, space, by_class=by_class)
    by_gradient = field @ atv.nonlocal_gradient(u_in_eps, space)
    divergence = atv.nonlocal_divergence(field, space, by_class=by_class)
    by_divergence = -cp.sum(cp.multiply(u_in_eps, divergence))
    assert maximum(by_gradient, constraints) == pytest.approx(tv * space.eps)
    assert maximum(by_divergence, constraints) == pytest.approx(tv * space.eps)
    found = atv.walk_field(psi.value, space, by_class=by_class)
    p = -atv.nonlocal_divergence(found, space, by_class=by_class)
    assert brute_force.subgradient_distance(instance.model, p * instance.eps, u) < 1e-9


def test_a_step_between_the_classes_has_a_tv_of_one():
    psi, constraints = atv.walk_variable(LINE)
    value = atv.walk_field(psi, LINE) @ atv.nonlocal_gradient([0, 1], LINE)
    assert maximum(value, constraints) == pytest.approx(1)
    assert atv.walk_field(psi.value, LINE) == pytest.approx([0, 0.5, -0.5, 0])


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize("seed", range(5))
def test_the_matrix_takes_differences_along_arcs(seed, by_class):
    instance, space = with_tv(seed)
    f = np.random.default_rng(seed).normal(size=(space.n_nodes, space.n_classes))
    arcs, sources = space.arcs, space.sources
    column = sources.label[arcs.source] if by_class else 0
    expected = (f[arcs.node, column] - f[sources.home[arcs.source], column]) / instance.eps
    u = f if by_class else f[:, 0]
    matrix = atv.gradient_matrix(space, by_class=by_class)
    assert matrix @ u.ravel() == pytest.approx(expected)
    matrix.data[:] = 0  # it is the caller's own
    assert atv.nonlocal_gradient(np.asfortranarray(u), space) == pytest.approx(expected)


@pytest.mark.parametrize("by_class", [False, True])
@pytest.mark.parametrize("dense_columns", [0, 1000])
@pytest.mark.parametrize("seed", range(12))
def test_the_norm_against_singular_values(seed, dense_columns, by_class, monkeypatch):
    monkeypatch.setattr("advtv_cvx.model.gradient.DENSE_COLUMNS", dense_columns)
    rng, (_, space) = np.random.default_rng(seed), with_tv(seed)
    matrix, weights = atv.gradient_matrix(space, by_class=by_class).toarray(), {}
    if seed % 3:
        on_arcs = space.sources.mass[space.arcs.source] * 10.0 ** rng.integers(-200, 200)
        on_nodes = 10 ** rng.uniform(-3, 3, space.n_nodes)
        weights = {"arc_weights": on_arcs, "node_weights": on_nodes}
        on_columns = np.repeat(on_nodes, space.n_classes if by_class else 1)
        matrix = np.sqrt(on_arcs)[:, None] * matrix / np.sqrt(on_columns)
    norm, slack = np.linalg.norm(matrix, 2), 1 if dense_columns else np.sqrt(2)
    assert (
        norm <= atv.gradient_norm(space, by_class=by_class, **weights) <= norm * slack * 1.0000001
    )


@pytest.mark.parametrize("size", [1e-3, 1, 1e3])
@pytest.mark.parametrize("seed", range(6))
def test_the_projection_meets_the_conditions_for_the_nearest_walk(seed, size):
    _, space = with_tv(seed)
    psi = size * np.random.default_rng(seed).normal(size=space.n_arcs).round(1)
    psi.flags.writeable = False
    walk = atv.project_walk(psi, space)
    for source in range(len(space.sources)):
        own = space.arcs.source == source
        shares, pull = walk[own], (psi - walk)[own]
        assert shares.min() >= 0 and shares.sum() == pytest.approx(1, abs=1e-14)
        assert pull[shares > 0] == pytest.approx(pull.max())


def test_the_projection_of_huge_values():
    assert atv.project_walk([1e300, 1e300, -1e308, 1e308], LINE).tolist() == [0.5, 0.5, 0, 1]


def test_bad_input():
    three = atv.discretize(atv.Grid(np.eye(3)), atv.Ball(1))
    with pytest.raises(ValueError, match="by_class=True"):
        atv.walk_field(np.ones(three.n_arcs), three)
    for function in (atv.walk_field, atv.project_walk, atv.nonlocal_divergence):
        with pytest.raises(ValueError, match="has 4 arcs"):
            function(np.ones(3), LINE)
        with pytest.raises(ValueError, match="NaN"):
            function(np.full(4, np.nan), LINE)
    for function in (atv.walk_variable, atv.gradient_matrix, atv.gradient_norm):
        with pytest.raises(TypeError, match="discretize"):
            function(LINE.data)
    with pytest.raises(ValueError, match="eps > 0"):
        atv.gradient_matrix(atv.discretize(LINE.data, atv.Ball(0)))
    for name, weights in [("arc", [1]), ("arc", [1, 1, 1, -1]), ("node", [0, 1])]:
        with pytest.raises(ValueError, match=f"{name}_weights"):
            atv.gradient_norm(LINE, **{f"{name}_weights": weights})
