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


# Two samples whose balls meet, and one far away: three points and a witness.
SAMPLES = atv.discretize(atv.Samples([0.0, 1.0, 5.0], [0, 1, 1]), atv.Ball(0.6))
ATTACKED = [atv.nonlocal_tv, atv.c_transform, atv.adversarial_risk]
EXACT_WAYS = r"free cp\.Variable.*Grid\.from_samples.*linear_robust_error"

FORMULAS = {
    "linear": lambda x: x @ cp.Variable(1),
    "slope and intercept": lambda x: x[:, 0] * cp.Variable() + cp.Variable(),
    "intercept alone": lambda x: x[:, 0] + cp.Variable(),
    "a column a class": lambda x: x @ cp.Variable((1, 2)),
    "transposed": lambda x: (cp.Variable((2, 1)) @ x.T).T,
    "identity features": lambda x: np.eye(4) @ cp.Variable(4),
    "kernel": lambda x: np.exp(-((x - x.T) ** 2)) @ cp.Variable(4),
    "summed products": lambda x: cp.sum(cp.multiply(x, cp.Variable((1, 2))), axis=1),
    "bins": lambda x: cp.Variable(4)[[0, 0, 1, 2]],
    "repeated": lambda x: cp.hstack([cp.Variable(2)] * 2),
    "running sum": lambda x: cp.cumsum(cp.Variable(4)),
    "with slack": lambda x: x @ cp.Variable(1) + cp.Variable(4),
    "clipped": lambda x: cp.minimum(x @ cp.Variable((1, 2)), 1),
    "symmetric": lambda x: cp.vec(cp.Variable((2, 2), symmetric=True), order="F"),
    "parameter": lambda x: x @ cp.Parameter(1, value=[1.0]),
    "scalar parameter": lambda x: x[:, 0] * cp.Parameter(value=1.0),
    "constant": lambda x: cp.Constant(x[:, 0]),
    "array": lambda x: x @ np.array([1.0]),
    "array by dot": lambda x: np.dot(x, [1.0]),
    "array by einsum": lambda x: np.einsum("ij,j", x, [1.0]),
    "array by sum": lambda x: np.tanh(x.sum(axis=1) - x.mean()),
    "array by where": lambda x: np.where(x[:, 0] > 0.5, 1, 0),
    "array by norm": lambda x: np.linalg.norm(x, axis=1).clip(0, 1),
    "stacked arrays": lambda x: np.column_stack([1 - x, x]),
}
FREE = {
    "variable": lambda u, f: u,
    "complement": lambda u, f: 1 - u,
    "scaled and shifted": lambda u, f: 2 * u / 3 + np.arange(4),
    "parameters": lambda u, f: cp.Parameter(value=2.0) * u - cp.Parameter(4, value=np.ones(4)),
    "entrywise factors": lambda u, f: cp.multiply(np.arange(1, 5), u),
    "plus a level": lambda u, f: u + cp.Variable(),
    "plus a level a class": lambda u, f: f + cp.Variable((1, 2)),
    "sum of two": lambda u, f: u + f[:, 0],
    "permuted": lambda u, f: u[[2, 0, 3, 1]],
    "slice": lambda u, f: cp.Variable(9)[1::2],
    "reshaped": lambda u, f: cp.reshape(cp.Variable(8), (4, 2), order="F"),
    "transposed": lambda u, f: cp.Variable((2, 4)).T,
    "stacked": lambda u, f: cp.vstack([1 - u, u]).T,
    "scalars": lambda u, f: cp.hstack([cp.Variable() for _ in range(4)]),
    "last column": lambda u, f: cp.hstack([f[:, :1], 1 - cp.sum(f[:, :1], axis=1, keepdims=True)]),
    "classes mixed": lambda u, f: f @ np.array([[1, 1], [0, 1]]),
    "outer product": lambda u, f: cp.outer(u, np.array([-1, 1])) + np.array([[1, 0]]),
    "diagonal": lambda u, f: cp.diag(cp.Variable((4, 4))),
}


@pytest.mark.parametrize("atom", ATTACKED)
@pytest.mark.parametrize("name", FORMULAS)
def test_a_formula_is_refused_on_samples_only(name, atom):
    u = FORMULAS[name](SAMPLES.nodes)
    with pytest.raises(ValueError, match=EXACT_WAYS):
        atom(u, SAMPLES)
    assert atv.clean_risk(u, SAMPLES).shape == ()
    assert atom(u, atv.discretize(atv.Grid(np.ones((2, 4))), atv.Ball(1))).ndim <= 1


def test_a_line_through_two_samples_whose_balls_do_not_meet():
    space = atv.discretize(atv.Samples([0, 1], [0, 1]), atv.Ball(0.4))
    line = space.nodes @ np.array([1.0])
    for refused in (
        lambda: atv.nonlocal_tv(space.nodes @ cp.Variable(1), space),
        lambda: atv.nonlocal_tv(line, space),
        lambda: atv.subgradient(line, space),
        lambda: atv.is_subgradient([0, 0], line, space),
    ):
        with pytest.raises(ValueError, match=EXACT_WAYS):
            refused()
    assert atv.nonlocal_tv([0, 1], space).value == 0  # of a step half way
    masses = np.zeros((2, 19))
    masses[0, 4] = masses[1, 14] = 1
    grid = atv.discretize(atv.Grid(masses, 0.1), atv.Ball(0.4))
    assert atv.nonlocal_tv(grid.nodes @ np.array([1.0]), grid).value == pytest.approx(1)


@pytest.mark.parametrize("name", FREE)
def test_a_free_expression_reaches_the_optimum_on_samples(name):
    u = FREE[name](cp.Variable(4), cp.Variable((4, 2)))
    simplex = [u >= 0, u <= 1] if u.ndim == 1 else [u >= 0, cp.sum(u, axis=1) == 1]
    risk = atv.clean_risk(u, SAMPLES) + 0.6 * atv.nonlocal_tv(u, SAMPLES)
    problem = cp.Problem(cp.Minimize(risk), simplex)
    assert problem.solve("CLARABEL") == pytest.approx(1 / 3)  # one of the two that meet is lost
    assert atv.adversarial_risk(u.value, SAMPLES).value == pytest.approx(1 / 3)


def test_free_values_may_be_parameters_or_partly_fixed():
    values = np.array([0, 1, 1, 0.25])
    scaled = cp.Parameter(value=2.0) * cp.Parameter(4, value=values / 2)
    for u in (values, values + np.zeros_like(SAMPLES.nodes[:, 0]), scaled):
        assert atv.adversarial_risk(u, SAMPLES).value == pytest.approx(1 / 3)
    fixed = cp.hstack([values[:3], cp.Variable(1)])
    assert solved(atv.nonlocal_tv(fixed, SAMPLES)) == pytest.approx(1 / 3 / 0.6)


def test_the_nodes_of_samples_are_an_ordinary_array():
    nodes, plain = SAMPLES.nodes, np.array([[0], [1], [5], [0.5]])
    assert repr(nodes) == repr(plain) and nodes.tolist() == plain.tolist()
    for reduce in (np.sum, np.max, np.std, np.median, np.ptp, np.argmax, np.any, np.linalg.norm):
        assert type(reduce(nodes)) is type(reduce(plain)) and reduce(nodes) == reduce(plain)
    assert type(nodes[:, 0] @ nodes[:, 0]) is type(nodes.mean()) is np.float64
    assert np.array_equal(pickle.loads(pickle.dumps(nodes)), plain)
    w = cp.Variable(1)
    assert solved(cp.sum_squares(nodes @ w - 2 * nodes[:, 0])) == pytest.approx(0, abs=1e-9)
    denoising = atv.Denoising(SAMPLES.data, SAMPLES.adversary, nodes[:, 0], 0.1)
    assert denoising.solve().upper == pytest.approx(denoising.primal().solve("CLARABEL"), abs=1e-6)
    assert np.array_equal(
        atv.nonlocal_gradient(nodes[:, 0], SAMPLES), atv.nonlocal_gradient(plain[:, 0], SAMPLES)
    )


@pytest.mark.parametrize("solver", SOLVERS)
def test_the_primal_and_the_dual_on_samples(solver):
    training = atv.AdversarialTraining(SAMPLES.data, SAMPLES.adversary)
    for problem in (training.primal(), training.dual()):
        assert problem.solve(solver) == pytest.approx(1 / 3, abs=1e-4)
