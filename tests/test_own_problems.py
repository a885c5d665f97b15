"""advtv_cvx.solve against CVXPY's plain solve of the same problem."""

import cvxpy as cp
import numpy as np
import pytest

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


def test_the_certificate_says_what_is_only_the_word_of_the_solver(space):
    u = cp.Variable(16)
    problem = cp.Problem(cp.Minimize(cp.sum_squares(u - SIGNAL) + atv.nonlocal_tv(u, space)))
    assert "solver's word" in str(atv.solve(problem).certificate)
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
    monkeypatch.setattr("advtv_cvx.solvers.atom_rows.SEEDED_FROM", 0)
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
    result = atv.solve(problem)
    assert result.certified and result.value == pytest.approx(expected, rel=1e-5, abs=1e-5)


def test_a_loose_first_round_is_not_the_answer():
    # The atom never binds, so no arc is missing, but the rest must still be solved in full.
    space = atv.discretize(atv.Grid(np.ones((2, 20, 20))), atv.Ball(2))
    u, t = cp.Variable(400), cp.Variable()
    constraints = [atv.nonlocal_tv(u, space) <= 50, u >= 0, u <= 1]
    result = atv.solve(cp.Problem(cp.Minimize(cp.exp(t) - 2 * t), constraints))
    assert result.value == pytest.approx(2 - 2 * np.log(2), abs=1e-7)
