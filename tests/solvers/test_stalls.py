"""What keeps the first-order method from stalling, and what happens if it does."""

import numpy as np
import pytest
from scipy.sparse import csr_array, diags_array

import advtv_cvx as atv
from advtv_cvx.solvers.first_order import stalls
from advtv_cvx.solvers.first_order.engine import FirstOrderEngine
from advtv_cvx.solvers.flow.territories import Territories
from advtv_cvx.solvers.lazy.arcs import ClassifierArcs
from advtv_cvx.solvers.lazy.family import Point
from advtv_cvx.solvers.lazy.parallel_arcs import parallel_arcs
from advtv_cvx.solvers.settings import Settings


@pytest.fixture
def as_if_large(large_path, monkeypatch):
    monkeypatch.setattr("advtv_cvx.solvers.choice.COMPILED_FROM", 0)


def bumps(rng, n_classes, n):
    """Gaussians of any width, with noise and holes."""
    places = np.moveaxis(np.indices((n, n)), 0, -1)
    squares = ((places - rng.uniform(0, n, (n_classes, 1, 1, 2))) ** 2).sum(axis=-1)
    masses = np.exp(-squares / rng.uniform(2, 40)) + 0.02 * rng.random(squares.shape)
    return masses * (rng.random(masses.shape) < 0.9)


def weighted_blobs(n, caps):
    rng = np.random.default_rng(0)
    y = rng.integers(3, size=n)
    data = atv.Samples(rng.normal(size=(n, 2)) + np.eye(3, 2)[y], y, rng.lognormal(0, 3, n))
    return atv.AdversarialTraining(data, atv.Ball(0.1), constraints=caps)


@pytest.mark.parametrize("seed", range(12))
def test_settling_by_cuts_keeps_the_optimum(as_if_large, seed):
    rng = np.random.default_rng(seed)
    masses = bumps(rng, 3 + seed % 3, 9)
    domain = rng.random((9, 9)) < 0.85 if seed % 4 == 3 else None
    grid = atv.Grid(masses if domain is None else masses * domain, domain=domain)
    problem = atv.AdversarialTraining(grid, atv.Ball(1.5, norm=["l2", "l1"][seed % 2]))
    solution, expected = problem.solve(), problem.primal().solve("HIGHS")
    assert solution.certified and solution.solver.startswith("flow")
    assert solution.lower - 1e-9 <= expected <= solution.upper + 1e-9


def test_a_class_that_outweighs_each_rival_holds_its_nodes(as_if_large):
    """At the first place it does not outweigh the two together. At the last, all tie."""
    masses = np.zeros((3, 9))
    masses[:, 0], masses[:, 4], masses[:, 8] = [3, 2, 2], [0, 1, 4], [1, 0, 1]
    masses[1, 7] = 1
    problem = atv.AdversarialTraining(atv.Grid(masses), atv.Ball(1))
    settled = Territories.of(problem.statement, Settings.checked(1e-6))
    assert settled.owner[[0, 4]].tolist() == [0, 2]
    solution = problem.solve()
    assert solution.solver == "flow" and solution.upper == pytest.approx((4 + 1 + 2) / 15)


def test_in_noise_the_heaviest_class_takes_all(as_if_large):
    masses = np.random.default_rng(0).random((3, 16, 16)) * np.reshape([1, 1.1, 1], (3, 1, 1))
    solution = atv.AdversarialTraining(atv.Grid(masses), atv.Ball(4)).solve()
    assert solution.solver == "flow" and solution.certified
    assert solution.upper == pytest.approx(1 - masses[1].sum() / masses.sum())


def test_classes_with_arcs_of_their_own_are_not_settled(as_if_large):
    grid = atv.Grid(bumps(np.random.default_rng(0), 3, 8))
    problem = atv.AdversarialTraining(grid, atv.Ball(1, attackers=[0, 1]))
    solution = problem.solve()
    assert solution.solver == "primal_dual"
    assert solution.upper == pytest.approx(problem.primal().solve("HIGHS"), abs=2e-6)


def test_a_light_score_that_is_too_high_costs_the_heavy_ones_next_to_nothing():
    space = atv.discretize(atv.Grid([[1, 0, 0], [0, 0, 1e-3]]), atv.Ball(1))
    arcs = ClassifierArcs(space, 1e-6, free=np.ones(3, dtype=bool))
    found = arcs.violated(Point(np.ones(2), np.full((3, 2), 0.5)), space.sources.mass, 0.0)
    assert found.losses == pytest.approx([0, 1], abs=1e-6)


@pytest.mark.parametrize("cap", [atv.MaxCleanError(0), atv.MaxClassError(0, 1e-4)], ids=repr)
def test_a_tight_cap_on_uneven_weights_takes_few_iterations(monkeypatch, cap):
    engines, solve = [], FirstOrderEngine.__call__
    monkeypatch.setattr(FirstOrderEngine, "__call__", lambda *a: engines.append(a[0]) or solve(*a))
    problem = weighted_blobs(1000, [cap])
    solution, expected = problem.solve("primal_dual"), problem.solve("HIGHS")
    assert solution.certified and solution.upper == pytest.approx(expected.upper, abs=2e-6)
    assert engines[-1].n_iterations < 15_000


def test_only_auto_hands_a_stall_to_clarabel(monkeypatch):
    monkeypatch.setattr(stalls, "ITERATIONS_A_ROUND", 0)
    monkeypatch.setattr(stalls, "ENTRIES_A_PRODUCT", 0)
    monkeypatch.setattr(stalls, "LOADING", 0)
    problem = weighted_blobs(1000, [atv.MaxClassError(0, 1e-3)])
    handed, named = problem.solve(), problem.solve("primal_dual")
    assert (handed.solver, named.solver) == ("primal_dual+CLARABEL", "primal_dual")
    assert handed.certified and handed.upper == pytest.approx(named.upper, abs=2e-6)


def test_a_stall_stays_where_factorising_would_take_longer(monkeypatch):
    monkeypatch.setattr(stalls, "ITERATIONS_A_ROUND", 0)
    monkeypatch.setattr(stalls, "LOADING", 0)
    monkeypatch.setattr(stalls, "cholesky_products", lambda _: 1e12)
    assert weighted_blobs(1000, [atv.MaxClassError(0, 1e-3)]).solve().solver == "primal_dual"


def test_the_work_of_factorising_follows_the_fill():
    order = np.random.default_rng(0).permutation(50)
    path = diags_array([1.0, 1.0, 1.0], offsets=[-1, 0, 1], shape=(50, 50)).toarray()
    assert stalls.cholesky_products(csr_array(path[order][:, order])) == 49
    assert stalls.cholesky_products(csr_array(np.ones((50, 50)))) == sum(k * k for k in range(50))


@pytest.mark.parametrize("seed", range(6))
def test_exchanging_arcs_keeps_the_optimum_where_the_reach_is_long(large_path, seed):
    rng = np.random.default_rng(seed)
    domain = rng.random((10, 10)) < 0.8 if seed % 2 else None
    masses = bumps(rng, 3 + seed % 2, 10) * (1 if domain is None else domain)
    attacker = atv.Box([(-3, 1), 2]) if seed % 3 == 2 else atv.Ball(2.5)
    problem = atv.AdversarialTraining(atv.Grid(masses, domain=domain), attacker)
    solution, expected = problem.solve("primal_dual"), problem.primal().solve("HIGHS")
    assert solution.certified
    assert solution.lower - 1e-9 <= expected <= solution.upper + 1e-9


def test_parallel_arcs_are_legal_and_violated_and_end_at_many_cells():
    space, rng = (
        atv.discretize(atv.Grid(np.ones((3, 20, 20))), atv.Ball(6)),
        np.random.default_rng(0),
    )
    values, scores = rng.random((400, 3)), np.ones(1200)
    worst = np.column_stack([np.arange(1200), space.best_targets(values)])
    source, node = parallel_arcs(space, worst, values, scores, rng).T
    label, home = space.sources.label[source], space.sources.home[source]
    assert (np.linalg.norm(space.nodes[node] - space.nodes[home], axis=1) <= 6).all()
    assert (1 - values[node, label] >= (1 - values[worst[:, 1], label]) / 4).all()
    assert len(set(node)) > 3 * len(set(worst[:, 1]))
