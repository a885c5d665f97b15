"""advtv_cvx.solve against CVXPY's plain solve of the same problem."""

import cvxpy as cp
import numpy as np
import pytest
from cvxpy.transforms import indicator
from cvxpy.transforms.partial_optimize import partial_optimize

import advtv_cvx as atv
from tests import brute_force
from tests.instances import pick, with_tv

pytestmark = pytest.mark.usefixtures("large_path")
GRID = atv.Grid(np.random.default_rng(0).random((2, 4, 4)) ** 3)
SIGNAL = np.random.default_rng(1).normal(size=16)


@pytest.fixture
def space():
    return atv.discretize(GRID, atv.Ball(1.5))


def composed(seed):
    """A random problem: atoms of affine arguments, in the objective and in constraints."""
    rng, (instance, space) = np.random.default_rng(seed), with_tv(seed)
    signal = np.array(instance.signal)
    other = atv.discretize(instance.data(), atv.Ball(2 * instance.eps))
    x = cp.Variable(signal.shape)
    mixing, weight = rng.normal(size=(len(signal),) * 2), cp.Parameter(nonneg=True, value=0.7)

    def atom():
        u, where = pick(rng, x, x, 2 * x - signal, mixing @ x), pick(rng, space, other)
        return pick(
            rng,
            atv.nonlocal_tv(u, where),
            atv.nonlocal_tv(u, where),
            cp.square(atv.nonlocal_tv(u, where)),
            atv.adversarial_risk(u, where),
            cp.max(-atv.c_transform(u, where)),
        )

    misfit = pick(rng, cp.sum_squares(x - signal), cp.sum(cp.abs(x - signal))) / signal.size
    objective = misfit + weight * atom() + pick(rng, 0, atom())
    constraints = pick(rng, [cp.abs(x) <= 3], [x >= 0, x <= 1])
    for _ in range(rng.integers(3)):
        x.value = np.full(signal.shape, 0.5)  # which keeps the problem strictly feasible
        bounded = atom()
        constraints.append(bounded <= bounded.value + 0.02)
    return cp.Problem(pick(rng, cp.Minimize(objective), cp.Maximize(-objective)), constraints)


@pytest.mark.parametrize("seed", range(40))
def test_composed_problems(seed):
    expected, problem = composed(seed).solve("CLARABEL"), composed(seed)
    solution = atv.solve(problem, "SCS" if seed % 5 == 0 else "CLARABEL")
    assert solution.certified and all(atom.verified for atom in solution.atoms)
    assert solution.status == problem.status == cp.OPTIMAL
    for value in (solution.value, problem.value, problem.objective.value):
        assert value == pytest.approx(expected, abs=1e-5, rel=1e-5)
    assert max(np.max(constraint.violation()) for constraint in problem.constraints) < 1e-5


@pytest.mark.parametrize("seed", range(8))
def test_the_subgradient_is_the_one_that_balances_the_rest(seed):
    instance, space = with_tv(seed)
    signal = np.array(instance.signal)
    u = cp.Variable(signal.shape)
    objective = cp.sum_squares(u - signal) / 2 + instance.tv_weight * atv.nonlocal_tv(u, space)
    (atom,) = atv.solve(cp.Problem(cp.Minimize(objective)), tol=1e-8).atoms
    minimiser = brute_force.denoising(instance.model, signal, instance.exact_ratio)[2]
    assert u.value == pytest.approx(minimiser, abs=1e-3)
    assert atom.multiplier == pytest.approx(instance.tv_weight, rel=1e-4)
    assert atom.multiplier * atom.subgradient == pytest.approx(signal - minimiser, abs=1e-3)
    assert not atom.walk.costs.any()


@pytest.mark.parametrize("sense", [cp.Minimize, lambda objective: cp.Maximize(-objective)])
def test_duals_are_left_as_cvxpy_leaves_them(space, sense):
    u = cp.Variable(16)
    constraints = [atv.nonlocal_tv(u, space) <= 0.2, cp.sum(u) == 1, u[3] >= 1]
    problem = cp.Problem(sense(cp.sum_squares(u - SIGNAL)), constraints)
    solution = atv.solve(problem, tol=1e-8)
    ours = [float(constraint.dual_value) for constraint in constraints]
    problem.solve("CLARABEL")
    assert ours == pytest.approx([float(c.dual_value) for c in constraints], rel=1e-3, abs=1e-4)
    assert solution.atoms[0].multiplier == pytest.approx(ours[0], rel=1e-3)


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", "HIGHS"])
def test_unbounded_only_until_the_arcs_are_known(space, solver):
    u = cp.Variable(16)
    p = atv.subgradient(SIGNAL, space).p
    for scale, status, value in [(0.5, cp.OPTIMAL, 0), (2, cp.UNBOUNDED, -np.inf)]:
        problem = cp.Problem(cp.Minimize(atv.nonlocal_tv(u, space) - scale * p @ u))
        solution = atv.solve(problem, solver)
        assert solution.status == problem.status == status
        assert solution.value == pytest.approx(value, abs=1e-5)
        assert solution.certified == (status == cp.OPTIMAL)


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", "HIGHS"])
@pytest.mark.parametrize("runs_off", [False, True])
def test_infeasible_only_once_the_arcs_are_known(space, solver, runs_off):
    u, free = cp.Variable(16), cp.Variable()
    constraints = [atv.nonlocal_tv(u, space) <= 1e-3, u[0] == 0, u[15] == 10]
    problem = cp.Problem(cp.Minimize(free if runs_off else 0), constraints)
    solution = atv.solve(problem, solver)
    if runs_off:  # a solver that finds a ray need not notice that there is no point
        assert solution.status == problem.status in cp.settings.INF_OR_UNB
    else:
        assert solution.status == problem.status == cp.INFEASIBLE
        assert solution.value == problem.value == np.inf
    assert u.value is None and not solution.certified


def test_a_parameter_can_change_between_solves(space):
    u, signal = cp.Variable(16), cp.Parameter(16)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(u - signal) + 9 * atv.nonlocal_tv(u, space)))
    with pytest.raises(ValueError, match="parameter"):
        atv.solve(problem)
    for signal.value in (SIGNAL, SIGNAL**2):
        assert atv.solve(problem).value == pytest.approx(problem.solve("CLARABEL"), rel=1e-5)


def test_boolean_variables(space):
    u = cp.Variable(16, boolean=True)
    objective = atv.clean_risk(u, space) + 0.2 * atv.nonlocal_tv(u, space)
    problem = cp.Problem(cp.Minimize(objective), [cp.sum(u) == 7])
    assert atv.solve(problem).value == pytest.approx(problem.solve("HIGHS"))


def test_cross_entropy_and_a_cost_written_with_the_c_transform():
    for adversary, loss, value in [
        (atv.Ball(1), lambda g: -cp.log(g), np.log(2)),
        (atv.TransportCost(4), lambda g: 1 - g, 1 / 4),
    ]:
        space, u = atv.discretize(atv.Grid(np.eye(3)[::2]), adversary), cp.Variable(3)
        objective = cp.sum(loss(atv.c_transform(u, space))) / 2
        solution = atv.solve(cp.Problem(cp.Minimize(objective), [u >= 0, u <= 1]))
        assert solution.certified and solution.value == pytest.approx(value, abs=1e-6)


def test_a_problem_with_no_atom_and_one_that_is_not_convex(space):
    u = cp.Variable(16)
    solution = atv.solve(cp.Problem(cp.Minimize(cp.sum(u)), [u >= 1]))
    assert solution.value == pytest.approx(16) and solution.atoms == ()
    with pytest.raises(ValueError, match="DCP"):
        atv.solve(cp.Problem(cp.Maximize(atv.nonlocal_tv(u, space))))


def test_a_solver_that_is_cut_short_gives_a_warning(space):
    u = cp.Variable(16)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(u - SIGNAL) + atv.nonlocal_tv(u, space)))
    with pytest.warns(atv.NotCertifiedWarning):
        assert not atv.solve(problem, "SCS", solver_options={"max_iters": 3}).certified


@pytest.mark.parametrize("harmless", [1e3, 1e6])
def test_a_large_constant_in_one_constraint_does_not_loosen_another(space, harmless):
    u = cp.Variable(16)
    cap = atv.nonlocal_tv(u, space) <= 0.2
    problem = cp.Problem(cp.Minimize(cp.sum_squares(u - SIGNAL)), [cap, u <= harmless])
    solution = atv.solve(problem)
    assert cap.violation() <= 1e-6
    assert solution.value == pytest.approx(problem.solve("CLARABEL"), rel=1e-5)


def test_nested_atoms_and_other_cones(space):
    f, t, square = cp.Variable((16, 2)), cp.Variable(), cp.Variable((2, 2), symmetric=True)
    scores = atv.c_transform(f, space)  # the sources go class by class
    twice = atv.c_transform(cp.reshape(scores, (16, 2), order="F"), space)
    objective = t - space.sources.mass @ twice + cp.trace(square)
    constraints = [cp.SOC(t, f[:, 0] - SIGNAL), cp.sum(f, axis=1) == 1, square >> np.eye(2)]
    problem = cp.Problem(cp.Minimize(objective / 9 + atv.nonlocal_tv(f, space)), constraints)
    assert atv.solve(problem).value == pytest.approx(problem.solve("CLARABEL"), abs=1e-5)


def test_a_limit_on_the_tv_holds_in_any_unit_of_length():
    rng = np.random.default_rng(0)
    masses, signal, values = rng.random((2, 20, 20)), rng.random(400), []
    for unit in (1, 1e7):
        space, u = atv.discretize(atv.Grid(masses, unit), atv.Ball(2 * unit)), cp.Variable(400)
        tv = atv.nonlocal_tv(u, space)
        values.append(
            atv.solve(
                cp.Problem(cp.Minimize(cp.sum_squares(u - signal)), [tv <= 0.02 / unit])
            ).value
        )
        assert tv.value * unit == pytest.approx(0.02, rel=1e-4)
    assert values[1] == pytest.approx(values[0], rel=1e-4)


def test_a_constraint_listed_twice_keeps_its_dual():
    space, u = atv.discretize(atv.Grid(np.ones((2, 5))), atv.Ball(1)), cp.Variable(5)
    floor = u >= 1
    atv.solve(cp.Problem(cp.Minimize(cp.sum(u) + atv.nonlocal_tv(u, space)), [floor, floor]))
    assert floor.dual_value.sum() == pytest.approx(5 / 2, abs=1e-5)  # the two copies share it


@pytest.mark.parametrize("kind", ["linear", "squares", "cone", "unbounded at first"])
def test_rows_from_first_order_rounds_lead_to_the_same_optimum(kind, monkeypatch):
    monkeypatch.setattr("advtv_cvx.solvers.conic.solver.SEEDED_FROM", 0)
    rng = np.random.default_rng(0)
    space = atv.discretize(atv.Grid(rng.random((2, 16, 16))), atv.Ball(2))
    u, signal = cp.Variable(256), rng.random(256)
    tv, risk = atv.nonlocal_tv(u, space), atv.adversarial_risk(u, space)
    slope = atv.subgradient(signal, space).p / 2
    problem = {
        "linear": cp.Problem(cp.Minimize(risk + cp.norm1(u - signal) / 300), [tv <= 0.05]),
        "squares": cp.Problem(
            cp.Maximize(-cp.sum_squares(u - signal) - 200 * tv), [cp.sum(u) == 99]
        ),
        "cone": cp.Problem(cp.Minimize(cp.norm(u - signal) + 20 * tv)),
        "unbounded at first": cp.Problem(cp.Minimize(tv - slope @ u + cp.abs(u[0] - 1))),
    }[kind]
    expected = problem.solve("CLARABEL")
    result = atv.solve(problem, "CLARABEL")
    assert result.certified and result.value == pytest.approx(expected, rel=1e-5, abs=1e-5)
    assert result.solver == ("CLARABEL" if kind == "cone" else "primal_dual+CLARABEL")


def test_a_loose_first_round_is_not_the_answer():
    # The atom never binds, so no arc is missing, but the rest must still be solved in full.
    space = atv.discretize(atv.Grid(np.ones((2, 20, 20))), atv.Ball(2))
    u, t = cp.Variable(400), cp.Variable()
    constraints = [atv.nonlocal_tv(u, space) <= 50, u >= 0, u <= 1]
    result = atv.solve(cp.Problem(cp.Minimize(cp.exp(t) - 2 * t), constraints))
    assert result.value == pytest.approx(2 - 2 * np.log(2), abs=1e-7)


def same_as_plain(build, n_atoms=1):
    """Solve one copy of a problem plainly and another by us, and compare."""
    plain, problem = build(), build()
    is_integer = plain.is_mixed_integer() or cp.FiniteSet in map(type, plain.constraints)
    expected = plain.solve("HIGHS" if is_integer else "CLARABEL")
    result = atv.solve(problem)
    assert result.status == problem.status == plain.status == cp.OPTIMAL
    assert result.certified != is_integer
    assert result.value == problem.value == pytest.approx(expected, rel=1e-5, abs=1e-5)
    assert len(result.atoms) == n_atoms
    assert all(variable.value is not None for variable in problem.variables())
    return result


ATTRIBUTES = [
    *({name: True} for name in ["nonneg", "nonpos", "pos", "neg", "boolean", "integer"]),
    *({name: True} for name in ["diag", "symmetric", "PSD", "NSD", "complex", "imag", "hermitian"]),
    {"sparsity": ([0, 1, 3], [2, 1, 0])},
    {"bounds": [-0.2, np.full((4, 4), 0.3)]},
    {"boolean": [(0, 1), (1, 1)]},
    {"integer": [(0, 1), (1, 1)]},
]


@pytest.mark.filterwarnings("ignore:.*sparse CVXPY expression")
@pytest.mark.parametrize("attributes", ATTRIBUTES, ids=lambda attributes: next(iter(attributes)))
def test_every_attribute_of_a_variable(space, attributes):
    def build():
        x = cp.Variable((4, 4), **attributes)
        u = cp.real(x) + cp.imag(x) if x.is_complex() else x
        misfit = cp.sum(cp.abs(u - SIGNAL.reshape(4, 4)))
        limits = [cp.abs(x) <= 1, x[1, 1] == 0] if x.is_complex() else [x <= 1]
        return cp.Problem(cp.Minimize(misfit + 9 * atv.nonlocal_tv(u, space)), limits)

    same_as_plain(build)


def square(u):
    return cp.reshape(u[:4], (2, 2), order="F")


CONSTRAINTS = {
    "NonNeg": lambda u: cp.NonNeg(u),
    "Zero": lambda u: cp.Zero(u[:3] - 1),
    "SOC": lambda u: cp.SOC(u[0], u[1:]),
    "SOC by column": lambda u: cp.SOC(u[4:6], square(u)),
    "SOC by row": lambda u: cp.SOC(u[4:6], square(u), axis=1),
    "PSD": lambda u: square(u) >> np.eye(2),
    "ExpCone": lambda u: cp.ExpCone(u[:2], u[2:4], u[4:6]),
    "PowCone3D": lambda u: cp.PowCone3D(u[:2], u[2:4], u[4:6], [0.3, 0.6]),
    "PowConeND": lambda u: cp.PowConeND(square(u), u[4:6], np.array([[0.2, 0.5], [0.8, 0.5]])),
    "RelEntrConeQuad": lambda u: cp.RelEntrConeQuad(u[:2], u[2:4], u[4:6], 3, 3),
    "FiniteSet": lambda u: cp.FiniteSet(u, [-1, 0.5, 2]),
    "FiniteSet by inequalities": lambda u: cp.FiniteSet(u[:5], [-1, 0.5, 2], ineq_form=True),
    "N-d": lambda u: cp.sum(cp.reshape(u, (2, 2, 4), order="C"), axis=(0, 2)) >= 1,
    "constant": lambda u: cp.Constant(1) <= 2,
    "True": lambda u: True,
    "infinite limit": lambda u: u <= np.where(SIGNAL > 0, 0.1, np.inf),
    "perspective at 0": lambda u: (
        cp.perspective(cp.sum(cp.abs(u)), s := cp.Variable(nonneg=True)) + 1e3 * s <= 1
    ),
    "suppfunc": lambda u: cp.suppfunc(x := cp.Variable(16), [cp.norm(x) <= 1])(u) <= 1,
}


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_every_class_of_constraint(space, name):
    def build():
        u = cp.Variable(16)
        objective = cp.sum(cp.abs(u - SIGNAL)) + 9 * atv.nonlocal_tv(u, space)
        return cp.Problem(cp.Minimize(objective), [CONSTRAINTS[name](u)])

    same_as_plain(build)


def test_a_cone_whose_violation_cvxpy_cannot_measure():
    x, y, bound = cp.Variable(2), cp.Variable(2), cp.Variable(2)
    cone = cp.OpRelEntrConeQuad(cp.diag(x), cp.diag(y), cp.diag(bound), 3, 3)
    problem = cp.Problem(cp.Minimize(cp.sum(bound)), [cone, x == 2, y == 1])
    try:
        problem.get_problem_data("CLARABEL")
    except cp.SolverError:
        pytest.skip("This version of CVXPY cannot solve it either.")
    assert atv.solve(problem).value == pytest.approx(4 * np.log(2), abs=1e-4)


def envelope(u, space, sense=cp.Minimize):
    v, sign = cp.Variable(16), 1 if sense is cp.Minimize else -1
    inner = sense(sign * (cp.sum_squares(u - v) + 9 * atv.nonlocal_tv(v, space)))
    return partial_optimize(cp.Problem(inner, [v >= 0]), [v], solver="CLARABEL")


def nested_envelope(u, space):
    v = cp.Variable(16)
    inner = cp.Problem(cp.Minimize(cp.sum_squares(u - v) + envelope(v, space)))
    return partial_optimize(inner, dont_opt_vars=[u], solver="CLARABEL")


ENCLOSED = {
    "indicator": lambda u, s, space: indicator([atv.nonlocal_tv(u, space) <= 0.2, u <= 1]),
    "perspective": lambda u, s, space: cp.perspective(9 * atv.nonlocal_tv(u, space), s),
    "perspective, shifted": lambda u, s, space: cp.perspective(
        9 * cp.square(atv.nonlocal_tv(2 * u + SIGNAL[::-1], space)) + cp.sum_squares(u), s
    ),
    "perspective, risk": lambda u, s, space: cp.perspective(9 * atv.adversarial_risk(u, space), s),
}


@pytest.mark.parametrize("name", ENCLOSED)
def test_an_enclosed_atom_is_found_and_checked(space, name):
    def build():
        u, s = cp.Variable(16), cp.Variable(nonneg=True)
        objective = cp.sum_squares(u - SIGNAL) + cp.square(s - 3) + ENCLOSED[name](u, s, space)
        return cp.Problem(cp.Minimize(objective), [s >= 0.5])

    result = same_as_plain(build)
    assert result.atoms[0].multiplier > 0.1 and "Not checked" not in str(result.certificate)


@pytest.mark.parametrize("kind", ["minimum", "maximum", "nested"])
def test_a_partial_problem_equals_the_joint_one(space, kind):
    u, v = cp.Variable(16), cp.Variable(16)
    inner, n_squares = {
        "minimum": (envelope(u, space), 2),
        "maximum": (-envelope(u, space, cp.Maximize), 2),
        "nested": (nested_envelope(u, space), 3),
    }[kind]
    result = atv.solve(cp.Problem(cp.Minimize(cp.sum_squares(u - SIGNAL) + inner)))
    # A chain of n squares from the signal to v is shortest with equal steps.
    joint = cp.sum_squares(v - SIGNAL) / n_squares + 9 * atv.nonlocal_tv(v, space)
    expected = cp.Problem(cp.Minimize(joint), [v >= 0]).solve("CLARABEL")
    assert result.certified and result.value == pytest.approx(expected, rel=1e-5)
    assert [atom.multiplier for atom in result.atoms] == pytest.approx([9], rel=1e-3)


def test_a_partial_problem_in_a_constraint_keeps_its_dual(space):
    u = cp.Variable(16)
    cap = envelope(u, space) <= 2
    problem = cp.Problem(cp.Minimize(cp.norm(u - SIGNAL)), [cap])
    value, dual = atv.solve(problem, tol=1e-8).value, cap.dual_value
    assert value == pytest.approx(problem.solve("CLARABEL"), rel=1e-5)
    assert dual == pytest.approx(cap.dual_value, rel=1e-3)


def test_a_perspective_at_scale_0_has_the_value_of_its_limit(space):
    u, s = cp.Variable(16), cp.Variable(nonneg=True)
    misfit, tv = cp.sum_squares(u - SIGNAL), atv.nonlocal_tv(u, space)
    expected = cp.Problem(cp.Minimize(misfit + tv)).solve("CLARABEL")  # s TV(u / s) = TV(u)
    result = atv.solve(cp.Problem(cp.Minimize(misfit + cp.perspective(tv, s) + s)))
    assert result.certified and result.value == pytest.approx(expected, rel=1e-5)


@pytest.mark.parametrize("kind", ["costs", "suppfunc"])
def test_an_atom_that_stays_enclosed_is_not_said_to_be_checked(space, kind):
    def build():
        u, x, s = cp.Variable(16), cp.Variable(16), cp.Variable(nonneg=True)
        if kind == "costs":
            risk = atv.adversarial_risk(u, atv.discretize(GRID, atv.TransportCost(4)))
            term = cp.perspective(risk, s)
        else:
            term = cp.suppfunc(x, [atv.nonlocal_tv(x, space) <= 0.1, cp.abs(x) <= 0.5])(u)
        return cp.Problem(cp.Minimize(cp.sum_squares(u - SIGNAL) + term), [s == 2])

    assert "Not checked" in str(same_as_plain(build, n_atoms=0).certificate)


def test_problems_with_next_to_nothing_in_them(space):
    u, tv = cp.Variable(16), atv.nonlocal_tv(SIGNAL, space)
    same_as_plain(lambda: cp.Problem(cp.Minimize(3)), n_atoms=0)
    same_as_plain(lambda: cp.Problem(cp.Maximize(tv), [tv >= 0]), n_atoms=0)
    same_as_plain(lambda: cp.Problem(cp.Maximize(3), [atv.nonlocal_tv(u, space) <= 1, u[0] == 1]))
    same_as_plain(lambda: cp.Problem(cp.Minimize(square(u)[:1, :1]), [u >= 1]), n_atoms=0)
    assert atv.solve(cp.Problem(cp.Minimize(0), [tv <= 0])).status == cp.INFEASIBLE


def test_a_function_on_a_grid_of_three_axes():
    rng = np.random.default_rng(0)
    space = atv.discretize(atv.Grid(rng.random((2, 2, 3, 2))), atv.Ball(1))
    u, signal = cp.Variable((2, 3, 2, 2)), rng.random((2, 3, 2, 2))
    objective = cp.sum(cp.square(u - signal)) + atv.nonlocal_tv(u, space)
    same_as_plain(lambda: cp.Problem(cp.Minimize(objective), [cp.sum(u, axis=3) == 1]))


SAMPLES = atv.discretize(atv.Samples([0.0, 1.0, 5.0], [0, 1, 1]), atv.Ball(0.6))
X = SAMPLES.nodes
TIES = {
    "equation": lambda u, v, w: [u == X @ w],
    "inequalities": lambda u, v, w: [u <= X @ w, u >= X @ w],
    "difference": lambda u, v, w: [cp.Zero(X @ w - u)],
    "intercept": lambda u, v, w: [u - X[:, 0] == cp.Variable()],
    "intercept by inequalities": lambda u, v, w: [u <= X[:, 0] + w, u >= X[:, 0] + w],
    "through another variable": lambda u, v, w: [v == X @ w, u == 1 - v],
    "node by node": lambda u, v, w: [u[i] == X[i] @ w for i in range(4)],
    "at the data only": lambda u, v, w: [u[:3] == X[:3] @ w],
    "in a norm": lambda u, v, w: [cp.norm(u - X @ w) <= 1e-3],
    "in a cone": lambda u, v, w: [cp.SOC(cp.Constant(1e-3), u - X @ w)],
    "in an indicator": lambda u, v, w: [indicator([u == X @ w]) <= 0],
    "bins": lambda u, v, w: [u == v[[0, 0, 1, 2]]],
    "through a matrix": lambda u, v, w: [np.eye(4) @ u == X @ w],
    "projection": lambda u, v, w: [u == X @ np.linalg.pinv(X) @ u],
}
NO_TIES = {
    "none": lambda u, v, w: [],
    "caps": lambda u, v, w: [atv.clean_risk(u, SAMPLES) <= 0.5, cp.sum(u) <= w, w <= 4],
    "a total": lambda u, v, w: [cp.sum(u) == 2.5],
    "scores": lambda u, v, w: [v[:3] <= atv.c_transform(u, SAMPLES), cp.sum(v[:3]) >= 1],
    "slack": lambda u, v, w: [cp.abs(u - 0.5) <= v, cp.sum(v) <= 2],
    "a named product": lambda u, v, w: [v == np.tri(4) @ u],
    "a level times ones": lambda u, v, w: [u <= w * np.ones(4)],
    "an indicator": lambda u, v, w: [u[0] + indicator([w >= 0]) <= 1],
    "a copy": lambda u, v, w: [v == 1 - u, v <= 1],
    "a level": lambda u, v, w: [cp.abs(u - np.arange(4)) <= w, u <= 2 * w, cp.pos(u - w) <= 1],
    "a level, node by node": lambda u, v, w: [u[i] <= w for i in range(4)],
    "fixed values": lambda u, v, w: [u[:3] == np.array([0, 1, 1])],
    "an unrelated model": lambda u, v, w: [v == X @ w],
}


def training_on_samples(constraints):
    u = cp.Variable(4)
    others = constraints(u, cp.Variable(4), cp.Variable(1))
    return cp.Problem(cp.Minimize(atv.adversarial_risk(u, SAMPLES)), [u >= 0, u <= 1, *others])


@pytest.mark.parametrize("name", TIES)
def test_on_samples_a_variable_tied_to_a_formula_is_refused(name):
    with pytest.raises(ValueError, match=r"must be free.*Grid\.from_samples"):
        atv.solve(training_on_samples(TIES[name]))


@pytest.mark.parametrize("name", NO_TIES)
def test_on_samples_caps_bounds_and_slack_leave_a_variable_free(name):
    result = atv.solve(training_on_samples(NO_TIES[name]))
    assert result.certified and result.value == pytest.approx(1 / 3, abs=1e-6)


def test_on_samples_a_penalty_ties_too_but_a_simplex_does_not():
    f, weights = cp.Variable((4, 2), nonneg=True), cp.Variable((1, 2))
    risk, simplex = atv.adversarial_risk(f, SAMPLES), [cp.sum(f, axis=1) == 1]
    assert atv.solve(cp.Problem(cp.Minimize(risk), simplex)).value == pytest.approx(1 / 3)
    with pytest.raises(ValueError, match="must be free"):
        atv.solve(cp.Problem(cp.Minimize(risk + cp.sum_squares(f - X @ weights)), simplex))


@pytest.mark.parametrize("w", [np.ones(1), cp.Parameter(1, value=[1.0])])
def test_equations_cannot_fix_u_to_a_formula_on_samples(w):
    space, u = atv.discretize(atv.Samples([0, 1], [0, 1]), atv.Ball(0.4)), cp.Variable(2)
    with pytest.raises(ValueError, match="must be free"):
        atv.solve(cp.Problem(cp.Minimize(atv.nonlocal_tv(u, space)), [u == space.nodes @ w]))
