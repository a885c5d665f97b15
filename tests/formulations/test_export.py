"""An exported file, read back by HiGHS, has the certified optimum."""

import cvxpy as cp
import highspy
import numpy as np
import pytest
from scipy.sparse import diags_array
from sklearn.datasets import load_iris

import advtv_cvx as atv

RNG = np.random.default_rng(0)
TWO = atv.Samples(RNG.random((24, 2)), np.arange(24) % 2, RNG.random(24))
FOUR = atv.Samples(RNG.random((24, 2)), np.arange(24) % 4)
GRID, GRID_OF_THREE = atv.Grid(RNG.random((2, 5, 4)) ** 3), atv.Grid(RNG.random((3, 4, 4)) ** 3)
PATH = atv.MetricSpace.from_graph(diags_array([[1.0] * 8] * 2, offsets=[-1, 1]), RNG.random((3, 9)))
TAILS = atv.Grid(np.exp(-((np.linspace(-7, 7, 57) - [[-1], [1]]) ** 2)))
SIGNAL, COLOURS = RNG.random((3, 4)), RNG.random((2, 3, 3))
CAPS = [atv.MaxClassError(0, 0.1), atv.MaxCleanError(0.25)]


def training(data, adversary, **options):
    return lambda: atv.AdversarialTraining(data, adversary, **options)


PROBLEMS = {
    "two classes": training(TWO, atv.Ball(0.12)),
    "four classes": training(FOUR, atv.Ball(0.2, norm="linf")),
    "one class": training(atv.Samples([0, 1], [0, 0]), atv.Ball(1)),
    "no conflict": training(TWO, atv.Ball(0)),
    "one attacker": training(FOUR, atv.Ball(0.3, attackers=[1])),
    "light TV": training(TWO, atv.Ball(0.15), tv_weight=0.1),
    "heavy TV": training(FOUR, atv.Ball(0.15), tv_weight=0.3),
    "no TV": training(GRID, atv.Ball(1), tv_weight=0),
    "class cap": training(FOUR, atv.Ball(0.2), constraints=CAPS[:1]),
    "both caps": training(TWO, atv.Ball(0.15), constraints=CAPS),
    "no clean error": training(FOUR, atv.Ball(0.2), constraints=atv.MaxCleanError(0)),
    "cost": training(TWO, atv.TransportCost(0.1)),
    "cost and caps": training(FOUR, atv.TransportCost(0.02), constraints=CAPS),
    "grid": training(GRID, atv.Ball(1), tv_weight=0.3),
    "grid of three": training(GRID_OF_THREE, atv.Ball(1), constraints=CAPS[:1]),
    "grid with a cost": training(GRID_OF_THREE, atv.TransportCost(3)),
    "graph": training(PATH, atv.Ball(1), tv_weight=0.4),
    "light tails": training(TAILS, atv.Ball(1), constraints=atv.MaxClassError(0, 0.01)),
    "cap of 0": training(GRID, atv.Ball(1), constraints=atv.MaxClassError(0, 0)),
    "denoising": lambda: atv.Denoising(atv.Grid.uniform((3, 4)), atv.Ball(1), 3 + SIGNAL, 1.0),
    "colours": lambda: atv.Denoising(atv.Grid.uniform((2, 3)), atv.Ball(1), COLOURS, 0.3),
}


@pytest.fixture(params=["mps", "lp"])
def path(request, tmp_path):
    return tmp_path / f"problem.{request.param}"


def read(path):
    highs = highspy.Highs()
    highs.setOptionValue("output_flag", False)
    assert highs.readModel(str(path)) != highspy.HighsStatus.kError
    highs.run()
    return highs


def optimum(path):
    highs = read(path)
    assert highs.getModelStatus() == highspy.HighsModelStatus.kOptimal
    return highs.getObjectiveValue()


def columns(path):
    highs = read(path)
    return dict(zip(highs.getLp().col_names_, highs.getSolution().col_value, strict=True))


@pytest.mark.parametrize("name", PROBLEMS)
def test_a_file_has_the_certified_optimum(name, tmp_path):
    problem = PROBLEMS[name]()
    solution = problem.solve(tol=1e-7)
    for path in (tmp_path / "problem.mps", tmp_path / "problem.lp"):
        problem.export(path)
        assert optimum(path) == pytest.approx(solution.upper, abs=1e-6)


def test_iris_is_scores_and_conflicts(path):
    problem = atv.AdversarialTraining(
        atv.Samples(*load_iris(return_X_y=True)), atv.Ball(0.2, norm="linf")
    )
    problem.export(str(path))
    assert optimum(path) == pytest.approx(12 / 150, abs=1e-9)
    assert set(columns(path)) == {f"g_{source}" for source in range(149)}  # two rows are equal
    assert all(name.startswith("conflict_") for name in read(path).getLp().row_names_)


def test_the_columns_of_denoising_are_its_answer(path):
    problem = PROBLEMS["denoising"]()
    problem.export(path)
    found = columns(path)
    u = [found[f"u_{node}"] for node in range(12)]
    assert u == pytest.approx(problem.solve(tol=1e-9).u.ravel(), abs=1e-4)


def own_problems():
    grid, samples = atv.discretize(GRID, atv.Ball(1)), atv.discretize(FOUR, atv.Ball(0.15))
    u, f = cp.Variable(20, bounds=[0, 1]), cp.Variable((samples.n_nodes, 4), nonneg=True)
    tv, weight = atv.nonlocal_tv(u, grid), cp.Parameter(nonneg=True, value=0.3)
    mixed = cp.quad_form(u[:2], np.array([[2.0, 1.0], [1.0, 2.0]]))
    return {
        "budget": cp.Problem(cp.Minimize(atv.clean_risk(u, grid)), [tv <= 0.1]),
        "maximum": cp.Problem(cp.Maximize(7 - atv.clean_risk(u, grid) - weight * tv)),
        "squares": cp.Problem(cp.Maximize(2 + u[0] + u[1] - mixed - tv - cp.sum_squares(u - 0.7))),
        "samples": cp.Problem(
            cp.Minimize(atv.adversarial_risk(f, samples)), [cp.sum(f, axis=1) == 1]
        ),
    }


@pytest.mark.parametrize("name", ["budget", "maximum", "squares", "samples"])
def test_a_users_problem(name, path):
    problem = own_problems()[name]
    atv.export(problem, path)
    assert problem.status is None and all(v.value is None for v in problem.variables())
    assert optimum(path) == pytest.approx(atv.solve(problem, tol=1e-7).value, abs=1e-6)


def test_integer_variables(path):
    space = atv.discretize(atv.Grid([[1, 0], [0, 1]]), atv.Ball(1))
    u, n = cp.Variable(2, boolean=True, name="u"), cp.Variable(2, integer=True, name="n")
    level = cp.Variable(name="level")
    limits = [2 * n[0] >= -7, n[1] + n[0] <= 5.5, cp.FiniteSet(level, [1, 4, 9]), level >= 2]
    objective = atv.nonlocal_tv(u, space) + cp.norm1(u - [0.4, 2]) + n[0] - n[1] + level
    atv.export(cp.Problem(cp.Minimize(objective), limits), path)
    assert optimum(path) == pytest.approx(1.6 - 3 - 8 + 4)
    found = columns(path)
    assert [found[name] for name in ("u_0", "u_1", "n_0", "n_1")] == pytest.approx([1, 1, -3, 8])


def test_awkward_names_stay_apart(path):
    names = ["x", "x", "a b[1]", "2", "inflow", "end", "free", "e1", "aux_0", "é", "RHS", "max"]
    variables = [cp.Variable(name=name) for name in names]
    table = cp.Variable((2, 3), name="table", nonneg=True)
    limits = [v >= number for number, v in enumerate(variables)] + [sum(variables) <= 100]
    limits.append(table >= np.arange(6).reshape(2, 3))
    atv.export(cp.Problem(cp.Minimize(sum(variables) + cp.sum(table)), limits), path)
    assert optimum(path) == pytest.approx(66 + 15)
    found = columns(path)
    assert len(found) == 18 and (found["x"], found["x2"], found["table_1_0"]) == (0, 1, 3)


def test_small_entries_survive(path):
    x = cp.Variable(2, nonneg=True)
    atv.export(cp.Problem(cp.Maximize(x[0] / 3), [1e-11 * x[0] + x[1] <= 1e-3]), path)
    assert optimum(path) == pytest.approx(1e8 / 3, rel=1e-9)


def test_an_infeasible_problem_stays_so(path):
    atv.AdversarialTraining(
        TWO, atv.Ball(0.5), constraints=[atv.MaxClassError(0, 0), atv.MaxClassError(1, 0)]
    ).export(path)
    assert read(path).getModelStatus() == highspy.HighsModelStatus.kInfeasible


def refusals():
    x, space = cp.Variable(2), atv.discretize(TWO, atv.Ball(0.1))
    u, line = cp.Variable(space.n_nodes), atv.Grid.uniform((4,))
    tied = cp.Problem(cp.Minimize(atv.nonlocal_tv(u, space)), [u == space.nodes @ x])
    huge = atv.Grid(np.ones((2, 400, 400)))
    fine = atv.Grid.uniform((4,), spacing=1e-10)

    def own(objective, *constraints):
        return lambda path: atv.export(cp.Problem(cp.Minimize(objective), list(constraints)), path)

    return {
        "curved": atv.AdversarialTraining(TWO, atv.Ball(0.1), loss="cross_entropy").export,
        "arcs": atv.AdversarialTraining(huge, atv.Ball(100)).export,
        "Subtract its mean": atv.Denoising(line, atv.Ball(1), 1e7 + np.arange(4), 1).export,
        "would drop": atv.Denoising(fine, atv.Ball(1e-10), np.arange(4), 1e-20).export,
        "second order": own(cp.norm(x)),
        "exponential": own(cp.sum(cp.exp(x))),
        "DCP": own(-cp.norm1(x)),
        "Give a value": own(cp.Parameter(2) @ x),
        "other units": own(x[0], x[0] >= -1e25),
        "formula": lambda path: atv.export(tied, path),
    }


def test_a_refusal_leaves_the_old_file(tmp_path):
    path = tmp_path / "problem.mps"
    path.write_text("old")
    for cause, export in refusals().items():
        with pytest.raises(ValueError, match=cause):
            export(path)
        assert list(tmp_path.iterdir()) == [path] and path.read_text() == "old"


def test_a_file_that_is_cut_short_is_not_kept(path, monkeypatch):
    write = highspy.Highs.writeModel

    def write_half(highs, name):
        status = write(highs, name)
        with open(name, "r+b") as file:
            file.truncate(200)
        return status

    monkeypatch.setattr(highspy.Highs, "writeModel", write_half)
    with pytest.raises(OSError, match="in full"):
        PROBLEMS["grid"]().export(path)
    assert not list(path.parent.iterdir())


def test_bad_paths(tmp_path):
    problem = PROBLEMS["grid"]()
    with pytest.raises(ValueError, match=r"\.mps or \.lp"):
        problem.export(tmp_path / "problem.txt")
    with pytest.raises(FileNotFoundError, match="folder"):
        problem.export(tmp_path / "missing" / "problem.lp")
    with pytest.raises(TypeError, match="path"):
        problem.export(None)
    with pytest.raises(TypeError, match=r"cvxpy\.Problem"):
        atv.export("problem", tmp_path / "problem.lp")
    assert not list(tmp_path.iterdir())


def test_a_small_product_that_matters_is_not_dropped(tmp_path):
    v = cp.Variable(2)
    objective = cp.quad_form(v, np.array([[1e-9, 4e-10], [4e-10, 1e-9]]))
    with pytest.raises(ValueError, match="would drop"):
        atv.export(cp.Problem(cp.Minimize(objective), [v == 1e5]), tmp_path / "problem.mps")
