"""A grid with a domain, against brute force and against a metric space on the domain's cells."""

import itertools

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import advtv_cvx as atv

METRICS = {"l1": "cityblock", "l2": "euclidean", "linf": "chebyshev"}
WAYS = [
    {"solver": "flow"},
    {"solver": "primal_dual"},
    {"solver": "CLARABEL"},
    {"solver": "CLARABEL", "form": "dual"},
    {"solver": "CLARABEL", "lazy": False},
    {"solver": "CLARABEL", "form": "dual", "lazy": False},
]


def holed(seed, shape=(6, 7), n_classes=2, share=0.55):
    rng = np.random.default_rng(seed)
    domain = rng.random(shape) < share
    densities = rng.random((n_classes, *shape)) * (rng.random((n_classes, *shape)) < 0.5)
    domain.flat[0], densities.flat[0] = True, 1.0
    return atv.Grid(densities * domain, domain=domain)


def distances(grid, norm="l2"):
    points = grid.centres[grid.domain.ravel()]
    return cdist(points, points, METRICS[norm])


def as_metric_space(grid, norm="l2"):
    return atv.MetricSpace(distances(grid, norm), grid.masses[:, grid.domain])


def gap_in_a_line():
    """Two classes that could meet only in the missing middle cell."""
    return atv.Grid([[1, 0, 0], [0, 0, 1]], domain=[True, False, True])


def best_hard_risk(grid, eps):
    reaches, masses = distances(grid) <= eps, grid.masses[:, grid.domain]
    sets = np.array(list(itertools.product([False, True], repeat=len(reaches))))
    return ((sets @ reaches) @ masses[0] + (~sets @ reaches) @ masses[1]).min()


@pytest.mark.parametrize("way", WAYS, ids=str)
@pytest.mark.parametrize("shape", [(14,), (4, 4), (2, 3, 3)])
def test_every_solver_matches_brute_force(way, shape):
    grid = holed(len(shape), shape)
    solution = atv.AdversarialTraining(grid, atv.Ball(1.2)).solve(**way)
    assert solution.certified
    assert solution.lower - 1e-12 <= best_hard_risk(grid, 1.2) <= solution.upper + 1e-12
    assert grid.domain.flat[solution.attack.target].all()


@pytest.mark.parametrize("options", [{}, {"tv_weight": 0.4}, {"loss": "cross_entropy"}], ids=str)
@pytest.mark.parametrize("norm", METRICS)
@pytest.mark.parametrize(("n_classes", "solver"), [(2, "flow"), (3, "CLARABEL")])
def test_training_matches_the_metric_space(options, norm, n_classes, solver):
    grid = holed(3, n_classes=n_classes)
    ours = atv.AdversarialTraining(grid, atv.Ball(1.5, norm=norm), **options).solve(solver)
    theirs = atv.AdversarialTraining(as_metric_space(grid, norm), atv.Ball(1.5), **options).solve()
    assert ours.certified
    assert ours.upper == pytest.approx(theirs.upper, abs=3e-6)


@pytest.mark.parametrize("solver", ["CLARABEL", "primal_dual"])
@pytest.mark.parametrize(
    "cost",
    [atv.TransportCost(6), atv.CustomCost(lambda d: d / 4)],
    ids=lambda adversary: type(adversary).__name__,
)
def test_costs_match_the_metric_space(solver, cost):
    grid = holed(4)
    ours = atv.AdversarialTraining(grid, cost).solve(solver)
    assert ours.certified
    assert ours.upper == pytest.approx(
        atv.AdversarialTraining(as_metric_space(grid), cost).solve().upper, abs=2e-6
    )


def test_a_cost_matrix_cannot_lead_out_of_the_domain():
    only_into_the_gap = np.array([[0, 0, np.inf], [np.inf, 0, np.inf], [np.inf, 0, 0]])
    problem = atv.AdversarialTraining(gap_in_a_line(), atv.CustomCost(only_into_the_gap))
    assert problem.solve().upper == pytest.approx(0, abs=1e-6)


def test_a_move_may_jump_over_a_hole():
    solution = atv.AdversarialTraining(gap_in_a_line(), atv.Ball(2)).solve()
    assert solution.lower == pytest.approx(0.5, abs=1e-6)


def test_a_move_out_of_the_domain_is_illegal():
    whole = atv.AdversarialTraining(atv.Grid(gap_in_a_line().masses), atv.Ball(1)).solve()
    problem = atv.AdversarialTraining(gap_in_a_line(), atv.Ball(1))
    certificate = problem.certify(whole.classifier, whole.attack)
    assert whole.lower == pytest.approx(0.5, abs=1e-6)
    assert "moves legal" in certificate.failed
    assert certificate.lower <= 0


def test_continuum_bounds_stay_in_the_domain():
    densities = np.zeros((2, 9))
    densities[0, 0] = densities[1, 8] = 1
    grid = atv.Grid(densities, domain=densities.any(axis=0))
    lower, upper = atv.AdversarialTraining(grid, atv.Ball(5)).continuum_bounds()
    assert (lower, upper) == pytest.approx((0, 0), abs=1e-6)


def test_the_atoms_ignore_what_lies_outside():
    grid = holed(5)
    space, inside = atv.discretize(grid, atv.Ball(1.5)), grid.domain.ravel()
    small = atv.discretize(as_metric_space(grid), atv.Ball(1.5))
    u = cp.Variable(space.n_nodes)
    u.value = np.random.default_rng(0).normal(size=space.n_nodes) * np.where(inside, 1, 100)
    expected = np.zeros(space.n_nodes)
    expected[inside] = atv.subgradient(u.value[inside], small).p
    tv = atv.nonlocal_tv(u, space)
    assert tv.value == pytest.approx(atv.nonlocal_tv(u.value[inside], small).value)
    assert tv.grad[u].toarray().ravel() == pytest.approx(expected)
    assert atv.is_subgradient(expected, u.value, space)
    assert space.n_arcs == small.n_arcs


def test_atoms_on_two_domains_are_not_merged():
    grids = [gap_in_a_line(), atv.Grid(gap_in_a_line().masses)]
    u = cp.Variable(3)
    risks = [atv.adversarial_risk(u, atv.discretize(grid, atv.Ball(1))) for grid in grids]
    problem = cp.Problem(cp.Minimize(sum(risks)), [u >= 0, u <= 1])
    assert problem.solve("CLARABEL") == pytest.approx(0 + 0.5, abs=1e-6)


@pytest.mark.parametrize("way", WAYS, ids=str)
def test_denoising_keeps_the_signal_outside(way):
    grid = holed(6)
    signal = np.where(grid.domain, np.random.default_rng(0).random(grid.shape), -1e30)
    ours = atv.Denoising(grid, atv.Ball(1.5), signal, 4.0).solve(**way)
    theirs = atv.Denoising(as_metric_space(grid), atv.Ball(1.5), signal[grid.domain], 4.0).solve()
    assert ours.certified
    assert ours.upper == pytest.approx(theirs.upper, abs=2e-6)
    assert ours.u[grid.domain] == pytest.approx(theirs.u, abs=3e-3)
    assert (ours.u[~grid.domain] == -1e30).all()


def test_a_query_outside_gets_the_nearest_cell_of_the_domain():
    densities = np.zeros((2, 6))
    densities[0, 0] = densities[1, 5] = 1
    grid = atv.Grid(densities, domain=densities.any(axis=0))
    classifier = atv.AdversarialTraining(grid, atv.Ball(3)).solve("flow").classifier
    assert classifier.predict(np.arange(-1.0, 7)[:, None]).tolist() == [0] * 4 + [1] * 4


@pytest.mark.parametrize("adversary", [atv.Ball(1.5), atv.Ball(9), atv.TransportCost(4.5)], ids=str)
@pytest.mark.parametrize(("n_classes", "share"), [(2, 0.5), (3, 0.9)])
def test_blame_matches_the_metric_space(adversary, n_classes, share):
    grid = holed(7, n_classes=n_classes, share=share)
    ours, theirs = (
        atv.blame(atv.AdversarialTraining(data, adversary).solve(), limit=3)
        for data in (grid, as_metric_space(grid))
    )
    points = grid.centres[ours["node"]]
    apart = cdist(points, points)
    for row, (listed, expected) in enumerate(zip(ours.conflicts, theirs.conflicts, strict=True)):
        assert apart[row, list(listed)] == pytest.approx(apart[row, list(expected)])
    for column in {"n_conflicts", "lost"} & set(theirs):
        assert ours[column].tolist() == theirs[column].tolist()


def test_the_default_curve_reaches_across_a_gap():
    densities = np.zeros((2, 21))
    densities[0, 0] = densities[1, 20] = 1
    curve = atv.risk_curve(atv.Grid(densities, domain=densities.any(axis=0)))
    for solution in curve.solutions:
        expected = 0.5 if solution.statement.space.eps >= 20 else 0
        assert solution.lower == pytest.approx(expected, abs=1e-6)
    assert curve.solutions[-1].statement.space.eps >= 20


def test_the_picture_is_blank_outside():
    figure = pytest.importorskip("matplotlib.figure").Figure()
    grid = holed(8)
    solution = atv.AdversarialTraining(grid, atv.Ball(1)).solve()
    pixels = atv.plot_classifier(solution, figure.subplots()).images[0].get_array()
    assert np.array_equal((pixels == 1).all(axis=2).T, ~grid.domain)


def test_a_file_keeps_the_domain(tmp_path):
    grid, path = gap_in_a_line(), tmp_path / "gap.advtv"
    atv.AdversarialTraining(grid, atv.Ball(1)).solve().save(path)
    loaded = atv.load(path, data=grid)
    assert loaded.certified
    assert loaded.upper == pytest.approx(0, abs=1e-6)
    assert atv.load(path, data=atv.Grid(grid.masses)).certificate.failed == ("same data",)


def test_a_data_file_may_hold_a_domain(tmp_path):
    from advtv_cvx.frontends.readers.datasets import read_dataset
    from advtv_cvx.frontends.readers.reading import Reading

    np.savez(tmp_path / "gap.npz", densities=gap_in_a_line().masses, domain=[True, False, True])
    assert read_dataset(tmp_path / "gap.npz", Reading()).data.domain.tolist() == [True, False, True]


@pytest.mark.parametrize(
    ("domain", "message"),
    [
        ([True, True, False], "must vanish outside domain, but do not in row 2"),
        ([True, True], "must have the grid's shape"),
        ([1, 0.5, 1], "True or False at each cell"),
        ([1, np.nan, 1], "True or False at each cell"),
        ([False] * 3, "False everywhere"),
    ],
)
def test_bad_domains_are_refused(domain, message):
    with pytest.raises(ValueError, match=message):
        atv.Grid([[1, 0, 0], [0, 0, 1]], domain=domain)
