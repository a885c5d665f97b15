"""The bracket of advtv_cvx.solve holds a reference that is written and solved without the atoms."""

import gc
import warnings
import weakref
from functools import cache

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import advtv_cvx as atv
from advtv_cvx.atoms.internals import ConicForm
from problems import moons_grid

pytestmark = pytest.mark.usefixtures("large_path")
SHAPE, N, EPS = (3, 4), 12, 1.5
NEAR = cdist(*[np.argwhere(np.ones(SHAPE))] * 2) <= EPS
EXACT = dict.fromkeys(["tol_gap_abs", "tol_gap_rel", "tol_feas"], 1e-10)
TERMS = {
    "l1": lambda u, s: cp.norm1(u - s),
    "largest": lambda u, s: cp.norm_inf(u - s),
    "squares": lambda u, s: cp.sum_squares(u - s),
    "huber": lambda u, s: cp.sum(cp.huber(u - s, 0.3)),
    "half known": lambda u, s: cp.sum_squares(u[::2] - s[::2]),
    "coupled": lambda u, s: cp.quad_form(u, np.eye(N) + np.outer(s, s)) - s @ u,
    "l2": lambda u, s: cp.norm(u - s),
    "logistic": lambda u, s: cp.sum(cp.logistic(u) - cp.multiply(1 / (1 + np.exp(s)), u)),
    "entropy": lambda u, s: -cp.sum(cp.entr(u)) + s @ u,
    "power": lambda u, s: cp.sum(cp.power(cp.abs(u - s), 1.7, approx=False)),
    "mean": lambda u, s: cp.norm1(u - s) - cp.geo_mean(u[:3], [1, 2, 3]),
    "nuclear": lambda u, s: cp.normNuc(cp.reshape(u - s, SHAPE, order="C")),
}
LINEAR_OR_QUADRATIC = ["l1", "largest", "squares", "huber", "half known"]


def by_hand(u, masses):
    balls = [u[np.flatnonzero(row)] for row in NEAR]
    rises = cp.hstack([cp.max(ball) for ball in balls]) - u
    falls = u - cp.hstack([cp.min(ball) for ball in balls])
    return (masses[0].ravel() @ rises + masses[1].ravel() @ falls) / masses.sum() / EPS


def with_atom(u, masses):
    return atv.nonlocal_tv(u, atv.discretize(atv.Grid(masses), atv.Ball(EPS)))


def declared(term, seed, tv=with_atom):
    rng = np.random.default_rng([seed, list(TERMS).index(term)])
    u, signal = cp.Variable(N), rng.normal(size=N)
    variation = tv(u, rng.random((2, *SHAPE)))
    objective = TERMS[term](u, signal) + rng.uniform(0.5, 8) * variation + rng.normal()
    options = [u >= 0.1, u <= 1, cp.sum(u) == 4, variation <= 0.05, cp.norm(u) <= 2]
    constraints = [
        c for c in options[: 4 if term in LINEAR_OR_QUADRATIC else 5] if rng.random() < 0.4
    ]
    return cp.Problem(cp.Maximize(-objective) if seed % 2 else cp.Minimize(objective), constraints)


@cache
def reference(term, seed):
    with warnings.catch_warnings(action="ignore"):
        return declared(term, seed, by_hand).solve("CLARABEL", **EXACT)


def holds(solution, value, error=2e-8):
    return (
        solution.lower - error * max(1, abs(value))
        <= value
        <= solution.upper + error * max(1, abs(value))
    )


def quietly(problem, *arguments, **options):
    with warnings.catch_warnings(action="ignore", category=atv.NotCertifiedWarning):
        return atv.solve(problem, *arguments, **options)


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize(
    ("seed", "solver"), [(0, "auto"), (1, "auto"), (2, "CLARABEL"), (3, "SCS")]
)
def test_a_certified_bracket_in_every_cone(term, seed, solver):
    tol = 1e-4 if solver == "SCS" else 1e-6
    solution = atv.solve(declared(term, seed), solver, tol=tol)
    assert solution.certified and holds(solution, reference(term, seed))
    assert 0 <= solution.gap <= tol * max(1, abs(solution.value))


@pytest.mark.parametrize("term", LINEAR_OR_QUADRATIC)
@pytest.mark.parametrize("seed", range(4))
def test_the_first_order_method_takes_linear_and_quadratic_problems(term, seed):
    problem = declared(term, seed)
    solution = atv.solve(problem, "primal_dual")
    assert solution.certified and holds(solution, reference(term, seed))
    assert solution.solver == "primal_dual" and problem.value == solution.value


def test_the_first_order_method_leaves_duals_on_bounds_and_rows():
    u, signal = cp.Variable(3), np.array([-1.0, 0.5, 3])
    floor, total = u >= 0, u[1] + u[2] == 2.5
    atv.solve(
        cp.Problem(cp.Minimize(cp.sum_squares(u - signal)), [floor, total]), "primal_dual", tol=1e-9
    )
    assert u.value == pytest.approx([0, 0, 2.5], abs=1e-4)
    assert floor.dual_value == pytest.approx([2, 0, 0], abs=1e-3)
    assert total.dual_value == pytest.approx(1, abs=1e-3)


@pytest.mark.parametrize(("term", "cause"), [("l2", "neither linear"), ("coupled", "quad_form")])
def test_the_first_order_method_refuses_the_rest(term, cause):
    problem = cp.Problem(declared(term, 0).objective)
    with pytest.raises(ValueError, match=cause):
        atv.solve(problem, "primal_dual")


@pytest.mark.parametrize("term", TERMS)
@pytest.mark.parametrize("iterations", [2, 6])
def test_a_solver_that_is_stopped_early(term, iterations):
    solution = quietly(declared(term, 1), "CLARABEL", solver_options={"max_iter": iterations})
    assert holds(solution, reference(term, 1))
    assert iterations > 2 or not solution.certified


LIES = {
    "zero": lambda v, rng: 0 * v,
    "halved": lambda v, rng: v / 2,
    "a little larger": lambda v, rng: v * 1.001,
    "negated": lambda v, rng: -v,
    "noisy": lambda v, rng: v + 1e-4 * rng.normal(size=len(v)),
    "one entry": lambda v, rng: v + 5 * (np.arange(len(v)) == rng.integers(len(v))),
    "shuffled": lambda v, rng: rng.permutation(v),
}


@pytest.fixture
def lying(monkeypatch):
    """Have Clarabel's status, x and y pass through a function."""
    honest = ConicForm.run_clarabel

    def install(change):
        def run(form, options):
            *result, stats = honest(form, options)
            return *change(*result), stats

        monkeypatch.setattr("advtv_cvx.solvers.lazy.loop.MAX_ROUNDS", 8)
        monkeypatch.setattr(ConicForm, "run_clarabel", run)

    return install


@pytest.mark.parametrize("lie", LIES)
@pytest.mark.parametrize("part", ["x", "y", "both"])
def test_no_corruption_gives_a_false_bracket(lying, part, lie):
    rng = np.random.default_rng([list(LIES).index(lie), ord(part[0])])

    def change(status, x, y):
        if status != cp.OPTIMAL:
            return status, x, y
        return (
            status,
            x if part == "y" else LIES[lie](x, rng),
            y if part == "x" else LIES[lie](y, rng),
        )

    lying(change)
    for term in rng.choice(list(TERMS), 3, replace=False):
        seed = int(rng.integers(4))
        assert holds(quietly(declared(term, seed), "CLARABEL"), reference(term, seed))


def test_a_point_outside_the_domain_of_a_function_is_no_upper_bound(lying):
    lying(lambda status, x, y: (status, -x, y))
    u = cp.Variable(2)
    problem = cp.Problem(cp.Minimize(cp.inv_pos(u[0] + u[1]) + cp.sum(u) + cp.square(u[0] - u[1])))
    assert holds(quietly(problem, "CLARABEL"), 2)


@pytest.mark.parametrize("claim", [cp.INFEASIBLE, cp.UNBOUNDED])
def test_a_false_claim_of_no_optimum_proves_nothing_and_auto_goes_on(lying, claim):
    lying(lambda status, x, y: (claim, x, y))
    with pytest.warns(atv.NotCertifiedWarning):
        named = atv.solve(declared("l1", 0), "CLARABEL")
    assert (named.lower, named.upper, named.ray) == (-np.inf, np.inf, None)
    automatic = atv.solve(declared("l1", 0))
    assert automatic.certified and holds(automatic, reference("l1", 0))
    assert automatic.solver == "CLARABEL+HIGHS"


def test_auto_solves_a_model_with_nearly_dependent_features():
    space = moons_grid.problem(24, 2).space
    features = np.exp(-cdist(space.nodes, moons_grid.grid(8).centres, "sqeuclidean") / 0.08)
    u = cp.Variable(space.n_nodes)
    model = [u == 0.5 + features @ cp.Variable(64), u >= 0, u <= 1]
    problem = cp.Problem(cp.Minimize(atv.adversarial_risk(u, space)), model)
    solution = atv.solve(problem)
    # The same functions, in a basis that any solver can take.
    model[0] = u == 0.5 + np.linalg.qr(features)[0] @ cp.Variable(64)
    assert solution.certified
    assert holds(solution, cp.Problem(problem.objective, model).solve("CLARABEL", **EXACT), 1e-7)


@pytest.mark.parametrize(("term", "bounds"), [("squares", None), ("l1", [-3, 3])])
def test_with_curvature_or_bounds_the_bound_holds_at_any_size(term, bounds):
    u = cp.Variable(N, bounds=bounds)
    objective = TERMS[term](u, np.arange(N) % 3) + 5 * with_atom(u, np.ones((2, *SHAPE)))
    solution = atv.solve(cp.Problem(cp.Minimize(objective)))
    assert solution.size_covered == np.inf and "any size" in str(solution.certificate)


def test_a_direction_that_nothing_bounds_is_covered_up_to_a_stated_size():
    u = cp.Variable(N)
    solution = atv.solve(
        cp.Problem(cp.Minimize(with_atom(u, np.ones((2, *SHAPE)))), [u[0] - u[5] == 1])
    )
    assert 3 * np.abs(u.value).max() <= solution.size_covered < np.inf
    assert f"{solution.size_covered:.3g}" in str(solution.certificate)


def test_a_power_is_solved_with_its_own_exponent():
    x, p = cp.Variable(), 1.0004  # the nearest fraction that CVXPY would use is 1024 / 1023 or 1
    solution = atv.solve(cp.Problem(cp.Minimize(cp.power(x, p)), [x >= 50]))
    assert solution.certified and holds(solution, 50**p, error=0)


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", "HIGHS"])
def test_the_ray_of_an_infeasible_problem(solver):
    u = cp.Variable(2, bounds=[-9, 9])
    constraints = [u[0] + 2 * u[1] >= 3, 2 * u[0] + 4 * u[1] <= 1]
    solution = atv.solve(cp.Problem(cp.Maximize(u[0]), constraints), solver)
    assert solution.status == cp.INFEASIBLE and solution.lower == solution.upper == -np.inf
    assert solution.certificate.failed == ("has an optimum",) and solution.size_covered == np.inf
    first, second = (solution.ray[constraint] for constraint in constraints)
    # Within the bounds, the weighted sum of the two cannot hold.
    assert 3 * first - second > 27 * abs(first - 2 * second)


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS", "HIGHS"])
def test_the_ray_of_an_unbounded_problem(solver):
    u, masses = cp.Variable(N), np.ones((2, *SHAPE))
    solution = atv.solve(
        cp.Problem(cp.Minimize(with_atom(u, masses) - u[0] + u[1]), [u >= 1]), solver
    )
    assert solution.status == cp.UNBOUNDED and solution.lower == solution.upper == -np.inf
    assert solution.certificate.failed == ("has an optimum",) and u.value is None
    direction = solution.ray[u]
    assert direction.min() > -1e-6
    assert by_hand(cp.Constant(direction), masses).value < direction[0] - direction[1]


def test_with_integer_variables_the_claim_is_shown_but_not_certified():
    u = cp.Variable(integer=True)
    problem = cp.Problem(cp.Minimize(u), [u >= 1.5])
    solution = atv.solve(problem)  # a warning would be an error
    assert (problem.status, solution.value, solution.certified) == (cp.OPTIMAL, 2, False)
    assert "solver's word that 2 is optimal" in str(solution.certificate)


@pytest.mark.parametrize("solver", ["CLARABEL", "primal_dual"])
def test_a_second_solve_begins_with_the_rows_of_the_first(solver, monkeypatch):
    from advtv_cvx.solvers.declared.goal import OwnProblem

    rounds, examine = [], OwnProblem.examine
    monkeypatch.setattr(OwnProblem, "examine", lambda *given: rounds.append(1) or examine(*given))
    rng, u, weight = np.random.default_rng(0), cp.Variable(100), cp.Parameter(nonneg=True, value=50)
    space = atv.discretize(atv.Grid(np.ones((2, 10, 10))), atv.Ball(2))
    misfit = cp.sum_squares(u - rng.random(100))
    problem = cp.Problem(cp.Minimize(misfit + weight * atv.nonlocal_tv(u, space)))
    atv.solve(problem, solver)
    cold, weight.value = len(rounds), 51
    solution = atv.solve(problem, solver)
    assert len(rounds) - cold < cold
    assert holds(solution, problem.solve("CLARABEL", **EXACT))
    kept = weakref.ref(problem)
    del problem
    gc.collect()
    assert kept() is None


@pytest.mark.parametrize("term", ["l1", "huber", "half known"])
def test_each_solve_of_a_sweep_holds_its_own_optimum(term):
    rng, u = np.random.default_rng(0), cp.Variable(N)
    masses, signal = rng.random((2, *SHAPE)), cp.Parameter(N)
    weight, tilt = cp.Parameter(nonneg=True), cp.Parameter()
    ours, plain = (
        cp.Problem(
            cp.Minimize(TERMS[term](u, signal) + weight * tv(u, masses)), [u[0] + tilt * u[1] <= 1]
        )
        for tv in (with_atom, by_hand)
    )
    # A weight or a coefficient of 0 changes the shape of the first-order program.
    for weight.value, tilt.value, size in [(2, 1, 1), (3, 1, 100), (0, 1, 1), (2, 0, 1), (2, 1, 1)]:
        signal.value = size * rng.normal(size=N)
        solution = atv.solve(ours, "primal_dual")
        assert solution.certified and holds(solution, plain.solve("CLARABEL", **EXACT))


def chain(x):
    return cp.Problem(cp.Minimize(-x[4]), [x[0] <= 1, x[1:] <= 1000 * x[:-1]]), -1e12


BADLY_SCALED = {
    "a tiny coefficient": lambda x: (cp.Problem(cp.Minimize(cp.abs(1e-12 * x[0] - 1))), 0),
    "a tiny row": lambda x: (
        cp.Problem(cp.Minimize(cp.sum(x)), [1e-9 * cp.sum(x) >= 1e-9, x >= 0]),
        1,
    ),
    "a tiny ball": lambda x: (
        cp.Problem(cp.Minimize(1e5 * x[0]), [cp.sum_squares(x - 3e-5) <= 4e-10]),
        1,
    ),
    "a huge square": lambda x: (cp.Problem(cp.Minimize(cp.max(cp.square(x))), [x[0] >= 1e4]), 1e8),
    "a huge exponential": lambda x: (
        cp.Problem(cp.Minimize(cp.exp(x[0])), [x[0] >= 30]),
        np.exp(30),
    ),
    "a chain": chain,
    "just infeasible": lambda x: (
        cp.Problem(cp.Minimize(x[0]), [x[0] >= 1e7 + 1, x[0] + x[1] <= 1e7, x[1] >= 0]),
        np.inf,
    ),
}


@pytest.mark.parametrize("solver", ["CLARABEL", "SCS"])
@pytest.mark.parametrize("name", BADLY_SCALED)
def test_bad_scaling_may_cost_the_certificate_but_not_the_truth(name, solver, monkeypatch):
    monkeypatch.setattr("advtv_cvx.solvers.conic.options.MOST_ITERATIONS", 2000)
    problem, value = BADLY_SCALED[name](cp.Variable(5))
    solution = quietly(problem, solver)
    assert solution.upper == value if value == np.inf else holds(solution, value, 1e-6)


@pytest.mark.parametrize("unit", [1, 1e-4, 1e-8])
def test_a_classifier_that_needs_huge_weights_is_not_overlooked(unit):
    space = atv.discretize(
        atv.Samples(unit * np.array([0, 1, 3, 4]), [0, 0, 1, 1]), atv.Ball(unit / 2)
    )
    hinge = cp.sum(cp.pos(1 - atv.worst_margin(cp.Variable(1), cp.Variable(), space)))
    assert holds(quietly(cp.Problem(cp.Minimize(hinge - 1)), tol=1e-3, time_limit=2), -1)


def test_wide_bounds_cost_no_certificate():
    problem = declared("l1", 0)
    (u,) = problem.variables()
    solution = atv.solve(cp.Problem(problem.objective, [*problem.constraints, u <= 1e9, u >= -1e9]))
    assert solution.certified and holds(solution, reference("l1", 0))


def test_free_variables_have_a_ray_of_infeasibility_too():
    x = cp.Variable(3)
    solution = atv.solve(
        cp.Problem(cp.Minimize(cp.norm(x)), [x[0] + x[1] >= 1, 3 * x[0] + 3 * x[1] <= 1])
    )
    assert solution.lower == np.inf and solution.size_covered > 1e6


def test_an_infeasible_solve_leaves_nothing_to_the_next():
    u, cap = cp.Variable(N, bounds=[0, 1]), cp.Parameter(value=-0.1)
    problem = cp.Problem(cp.Maximize(u[0] - u[7]), [with_atom(u, np.ones((2, *SHAPE))) <= cap])
    assert not quietly(problem, "primal_dual", time_limit=0.5).certified
    cap.value = 0.05
    assert holds(atv.solve(problem, "primal_dual"), problem.solve("HIGHS"))


@pytest.mark.parametrize("solver", ["CLARABEL", "primal_dual"])
def test_tiny_masses_beside_free_variables_cost_no_certificate(solver):
    x = np.linspace(-8, 8, 41)
    masses = np.exp(-((x - [[-1], [1]]) ** 2) / 2)
    u, space = cp.Variable(41), atv.discretize(atv.Grid(masses), atv.Ball(2))
    misfit = cp.norm1(u[::2] - np.sin(x[::2]))
    problem = cp.Problem(cp.Minimize(misfit + 100 * atv.nonlocal_tv(u, space)))
    assert holds(atv.solve(problem, solver), problem.solve("HIGHS"), 1e-7)


def two_gaussians():
    x = np.linspace(-4, 4, 21)
    grid = atv.Grid([np.exp(-((x + 1) ** 2) / 2), np.exp(-((x - 1) ** 2) / 2)], 0.4, -4)
    floor = atv.AdversarialTraining(grid, atv.Ball(0.8)).solve("flow").upper
    return atv.discretize(grid, atv.Ball(0.8)), floor


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("vector", [[3, 2], [1, 3], [1, 3, 2], [1, 3, 3, 1], [2, 2, 3, 2]])
def test_the_value_of_an_atom_at_a_singular_matrix_is_not_believed(vector):
    (space, floor), a = two_gaussians(), np.array(vector, dtype=float)
    u, X = cp.Variable(space.n_nodes), cp.Variable((len(a), len(a)), PSD=True)
    objective = cp.Minimize(cp.matrix_frac(a, X) + atv.adversarial_risk(u, space))
    result = atv.solve(cp.Problem(objective, [u >= 0, u <= 1, cp.trace(X) <= 1]), "SCS")
    optimum = a @ a + floor  # at X = a a' / |a|^2
    assert result.lower - 1e-7 <= optimum <= result.upper + 2e-5
    assert not result.certified or result.value == pytest.approx(optimum, rel=1e-5)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("solver", ["auto", "primal_dual", "SCS"])
def test_an_uncentred_feature_has_the_optimum_of_the_centred_one(solver):
    x = np.linspace(0, 1, 601)
    grid = atv.Grid([1 + np.sin(25 * x), 1 - np.sin(25 * x)], 1 / 600)
    space, w, b = atv.discretize(grid, atv.Ball(2 / 600)), cp.Variable(), cp.Variable()
    centred, years = (
        cp.Problem(cp.Minimize(atv.adversarial_risk(u, space)), [u >= 0, u <= 1])
        for u in (w * x + b, w * (2000 + x) + b)
    )
    optimum = centred.solve("HIGHS")
    result = atv.solve(years, solver, tol=1e-3, time_limit=None if solver == "auto" else 1)
    assert result.lower <= optimum + 1e-7
    assert result.certified or solver != "auto"


@pytest.mark.parametrize("factors", [(1, 1e-6), (1e10, 1)])
def test_an_earlier_solve_in_other_units_does_not_spoil_the_next(factors):
    space, factor = two_gaussians()[0], cp.Parameter(nonneg=True)
    u = cp.Variable(space.n_nodes)
    objective = cp.Minimize(factor * atv.adversarial_risk(u, space))
    problem = cp.Problem(objective, [u >= 0, u <= 1, cp.sum(u) == (10 if factors[0] == 1 else 5)])
    for factor.value in factors:
        result = atv.solve(problem, "primal_dual")
    assert result.certified
    assert result.value == pytest.approx(problem.solve("HIGHS"), abs=1e-6)
