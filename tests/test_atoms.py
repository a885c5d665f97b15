"""The atoms inside plain CVXPY problems. This file needs only the base dependencies."""

import copy
import pickle

import cvxpy as cp
import numpy as np
import pytest

import advtv_cvx as atv
from tests import brute_force
from tests.instances import seeded, with_tv

SOLVERS = ["CLARABEL", "SCS", "HIGHS"]
LINE = atv.Grid([[3, 2, 1, 2, 0, 0], [0, 1, 2, 1, 2, 4]])


def solved(objective, constraints=(), solver="CLARABEL", **options):
    if solver == "SCS":
        options |= {"eps_abs": 1e-8, "eps_rel": 1e-8}
    return cp.Problem(cp.Minimize(objective), list(constraints)).solve(solver, **options)


def written_out(u, model, eps):
    """The TV of a vector or a matrix, with one cp.max a source."""
    columns = [1 - u, u] if u.ndim == 1 else [u[:, k] for k in range(model.n_classes)]
    return (
        sum(
            float(s.mass) * cp.max(columns[s.label][s.home] - columns[s.label][list(s.arcs)])
            for s in model.sources
        )
        / eps
    )


def line_tv(u, reach):
    """``written_out`` on LINE, with a radius of ``reach`` cells."""
    price, cells = brute_force.Ball(reach**2), [(i,) for i in range(6)]
    rows = (list(range(6)) * 2, [0] * 6 + [1] * 6, LINE.masses.ravel(), 2)
    return written_out(u, brute_force.on_points(cells, "l2", price, *rows), reach)


@pytest.fixture(scope="module")
def space():
    return atv.discretize(LINE, atv.Ball(1))


@pytest.mark.parametrize("seed", range(15))
def test_values_on_arrays_and_variables(seed):
    instance, space = with_tv(seed)
    signal = np.array(instance.signal)
    expected = float(brute_force.variation(instance.model, signal)) / instance.eps
    u = cp.Variable(signal.shape)
    assert atv.nonlocal_tv(u, space).value is None
    u.value = signal
    for argument in (signal, signal.tolist(), u):
        assert atv.nonlocal_tv(argument, space).value == pytest.approx(expected, abs=1e-13)
    f = np.column_stack([1 - signal, signal]) if signal.ndim == 1 else signal
    clean = sum(float(s.mass) * (1 - f[s.home, s.label]) for s in instance.model.sources)
    assert atv.clean_risk(u, space).value == pytest.approx(clean)
    assert atv.adversarial_risk(u, space).value == pytest.approx(clean + instance.eps * expected)


@pytest.mark.parametrize("seed", range(10))
def test_the_c_transform_with_costs(seed):
    kind = ["cost", "matrix", "function"][seed % 3]
    instance = seeded(seed, space=["grid", "metric"][seed % 2], adversary=kind, loss="zero_one")
    space = atv.discretize(instance.data(), instance.attacker())
    f = np.random.default_rng(seed).random((space.n_nodes, space.n_classes))
    sources = sorted(instance.model.sources, key=lambda s: (s.label, s.home))
    expected = [min(f[z, s.label] + cost for z, cost in s.arcs.items()) for s in sources]
    assert atv.c_transform(f, space).value == pytest.approx(expected)
    u = cp.Variable(f.shape)
    assert -solved(-cp.sum(atv.c_transform(u, space)), [u <= f]) == pytest.approx(
        sum(expected), abs=1e-6
    )


@pytest.mark.parametrize("solver", SOLVERS)
@pytest.mark.parametrize("seed", range(6))
def test_the_atom_against_cp_max_written_out(seed, solver):
    instance, space = with_tv(seed)
    signal = np.array(instance.signal)
    u = cp.Variable(signal.shape)
    misfit = 0.05 / instance.eps * cp.sum(cp.abs(u - signal))
    expected = solved(misfit + written_out(u, instance.model, instance.eps))
    assert solved(misfit + atv.nonlocal_tv(u, space), (), solver) == pytest.approx(
        expected, abs=1e-5
    )


@pytest.mark.parametrize("solver", SOLVERS)
def test_in_a_constraint_with_its_dual_value(space, solver):
    u = cp.Variable(6)
    caps = [tv <= 0.05 for tv in (line_tv(u, 1), atv.nonlocal_tv(u, space))]
    values = [solved(atv.clean_risk(u, space), [cap, u >= 0, u <= 1], solver) for cap in caps]
    assert values[1] == pytest.approx(values[0], abs=1e-6)
    assert caps[1].dual_value == pytest.approx(caps[0].dual_value, abs=1e-4)
    assert caps[1].dual_value > 0.1


@pytest.mark.parametrize("solver", SOLVERS)
def test_with_no_other_inequality(space, solver):
    u = cp.Variable(6)
    assert solved(atv.nonlocal_tv(u, space), (), solver) == pytest.approx(0, abs=1e-6)
    ends = [u[0] == 0, u[5] == 1]
    expected = solved(line_tv(u, 1), ends)
    assert solved(atv.nonlocal_tv(u, space), ends, solver) == pytest.approx(expected, abs=1e-6)
    assert solved(atv.adversarial_risk(u, space), [u == 0.5], solver) == pytest.approx(0.5)


@pytest.mark.parametrize("solver", SOLVERS)
def test_inside_other_atoms(space, solver):
    u, target = cp.Variable(6), np.array([0, 0, 1, 0, 3, 1])
    misfit = cp.sum(cp.abs(u - target)) / 50
    expected = solved(misfit + cp.maximum(line_tv(u, 1), 0.1))
    inside = cp.maximum(atv.nonlocal_tv(u, space), 0.1)
    assert solved(misfit + inside, (), solver) == pytest.approx(expected, abs=1e-6)
    worst = cp.max(-atv.c_transform(u, space))  # class 1 reaches the 0, and class 0 the 3
    assert solved(worst, [u == target], solver) == pytest.approx(2, abs=1e-6)


def test_two_atoms_with_different_balls_on_one_variable(space):
    u, wide = cp.Variable(6), atv.discretize(LINE, atv.Ball(3))
    ends = [u[0] == 0, u[5] == 1]
    both = atv.nonlocal_tv(u, space) + atv.nonlocal_tv(u, wide)
    assert solved(both, ends) == pytest.approx(solved(line_tv(u, 1) + line_tv(u, 3), ends))
    scores = atv.c_transform(u, space) + atv.c_transform(u, wide)
    fixed = [u == np.linspace(0, 1, 6)]
    assert -solved(-cp.sum(scores), fixed) == pytest.approx(scores.value.sum())


def test_boolean_variables_reach_the_best_hard_classifier():
    data = atv.Samples([[0, 0], [6, 0], [3, 4]], [0, 1, 2])
    space = atv.discretize(data, atv.Ball(3.1))
    for attributes, value in [({"boolean": True}, 2 / 3), ({"nonneg": True}, 1 / 2)]:
        f = cp.Variable((space.n_nodes, 3), **attributes)
        risk = atv.clean_risk(f, space) + 3.1 * atv.nonlocal_tv(f, space)
        assert solved(risk, [cp.sum(f, axis=1) == 1], "HIGHS") == pytest.approx(value)


def test_curvature_and_sign(space):
    u, f = cp.Variable(6), cp.Variable((6, 2))
    tv = atv.nonlocal_tv(2 * u - 1, space)
    assert tv.is_convex() and not tv.is_concave() and tv.is_nonneg() and tv.shape == ()
    assert cp.square(tv).is_convex()
    assert not cp.Problem(cp.Maximize(tv)).is_dcp()
    assert atv.clean_risk(u, space).is_affine()
    assert atv.adversarial_risk(u, space).is_convex()
    for curved in (cp.square(u), cp.sqrt(u)):
        assert not atv.nonlocal_tv(curved, space).is_dcp()
        assert not atv.c_transform(curved, space).is_dcp()  # it rises in u and in 1 - u
    assert atv.c_transform(cp.sqrt(f), space).is_concave()
    assert not atv.c_transform(cp.Variable(6, nonneg=True), space).is_nonneg()


@pytest.mark.parametrize("options", [{"enforce_dpp": True}, {"ignore_dpp": True}])
def test_parameters_in_the_weight_and_in_the_argument(space, options):
    u, weight, shift = cp.Variable(6), cp.Parameter(nonneg=True), cp.Parameter(6)
    misfit = cp.sum_squares(u - np.arange(6) % 3)
    objective = misfit + weight * atv.nonlocal_tv(u, space) + atv.nonlocal_tv(u - shift, space)
    problem = cp.Problem(cp.Minimize(objective))
    assert problem.is_dpp()
    for weight.value, shift.value in [(1.0, np.zeros(6)), (5.0, np.arange(6.0))]:
        expected = solved(misfit + weight.value * line_tv(u, 1) + line_tv(u - shift.value, 1))
        assert problem.solve("CLARABEL", **options) == pytest.approx(expected, abs=1e-6)


def test_an_atom_of_constants_or_parameters_only(space):
    x, step = cp.Variable(), np.array([0.0, 0, 0, 1, 1, 1])
    for argument in (step, cp.Parameter(6, value=step)):
        # Across the step, class 0 has mass 1 and class 1 has mass 1, of 18.
        assert solved(x, [x >= atv.nonlocal_tv(argument, space)]) == pytest.approx(2 / 18)


@pytest.mark.parametrize("shape", [(6,), (6, 2)])
@pytest.mark.parametrize("atom", [atv.nonlocal_tv, atv.adversarial_risk, atv.clean_risk])
def test_grad_against_finite_differences(space, atom, shape):
    rng, u = np.random.default_rng(0), cp.Variable(shape)
    u.value, direction = rng.random(shape), rng.normal(size=shape)
    expression = atom(3 * u, space)
    slope = (atom(3 * (u.value + 1e-7 * direction), space).value - expression.value) / 1e-7
    gradient = expression.grad[u].toarray().reshape(shape, order="F")
    assert np.sum(gradient * direction) == pytest.approx(slope, abs=1e-6)


def test_a_variable_may_have_the_shape_of_the_grid():
    rng = np.random.default_rng(0)
    space = atv.discretize(atv.Grid(rng.random((2, 3, 4))), atv.Ball(1))
    image, u = rng.random((3, 4)), cp.Variable((3, 4))
    expected = atv.nonlocal_tv(image.ravel(), space).value
    assert solved(atv.nonlocal_tv(u, space), [u == image]) == pytest.approx(expected)


@pytest.mark.parametrize("clone", [copy.deepcopy, lambda p: pickle.loads(pickle.dumps(p))])
def test_a_problem_can_be_copied(space, clone):
    u = cp.Variable(6)
    ends = [u[0] == 0, u[5] == 1]
    problem = clone(cp.Problem(cp.Minimize(atv.nonlocal_tv(u, space)), ends))
    assert problem.solve("CLARABEL") == pytest.approx(solved(line_tv(u, 1), ends))


def test_bad_arguments(space):
    with pytest.raises(ValueError, match=r"shape \(5,\).*6 nodes"):
        atv.nonlocal_tv(cp.Variable(5), space)
    with pytest.raises(ValueError, match="real"):
        atv.nonlocal_tv(cp.Variable(6, complex=True), space)
    with pytest.raises(TypeError, match="discretize"):
        atv.nonlocal_tv(cp.Variable(6), LINE)
    for adversary in (atv.Ball(0), atv.TransportCost(1)):
        with pytest.raises(ValueError, match="eps > 0"):
            atv.nonlocal_tv(cp.Variable(6), atv.discretize(LINE, adversary))
