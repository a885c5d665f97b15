"""The best classifier that is constant on given plateaus."""

import cvxpy as cp
import numpy as np
import pytest

import advtv_cvx as atv
from advtv_cvx.solvers.effort import Effort
from advtv_cvx.solvers.smoothing import plateaus, stages
from advtv_cvx.solvers.smoothing.plateaus import levelled

SIDE, BLOCK = 24, 8


def risk(space, values):
    """From the list of all arcs."""
    arcs, scores = space.arcs, np.ones(len(space.sources))
    np.minimum.at(scores, arcs.source, values[arcs.node, space.sources.label[arcs.source]])
    return 1 - space.sources.mass @ scores


@pytest.mark.parametrize("attacker", [atv.Ball(1.5), atv.Box([(-2, 0), (0, 1)])], ids=repr)
@pytest.mark.parametrize("has_holes", [False, True])
def test_each_block_of_a_chessboard_gets_its_best_height(attacker, has_holes):
    """Blocks of one colour have the same f at the start, but do not touch."""
    rng = np.random.default_rng(0)
    row, column = np.indices((SIDE, SIDE)) // BLOCK
    block = (3 * row + column).ravel()
    domain = rng.random((SIDE, SIDE)) < (0.9 if has_holes else 1)
    masses = rng.random((3, SIDE, SIDE)) * rng.lognormal(size=(3, 3, 3))[:, row, column] * domain
    space = atv.discretize(atv.Grid(masses, 1.0, domain=domain), attacker)
    start = np.array([[0.5, 0.25, 0.25], [0.25, 0.25, 0.5]])[block % 2]

    heights, scores = cp.Variable((9, 3), nonneg=True), cp.Variable(len(space.sources))
    reached = heights[block[space.arcs.node], space.sources.label[space.arcs.source]]
    rows = [scores[space.arcs.source] <= reached, cp.sum(heights, axis=1) == 1]
    best = cp.Problem(cp.Minimize(1 - space.sources.mass @ scores), rows).solve("HIGHS")
    assert best < 1 - space.masses.sum(axis=1).max() - 0.002  # so the blocks must differ
    assert risk(space, levelled(space, start, 1e-8, Effort())) == pytest.approx(best, abs=1e-7)


@pytest.mark.parametrize("beside", range(3))
def test_a_decided_plateau_stays_and_sways_its_neighbour(beside):
    """The classes weigh 3, 2 and 2 in the open half, and each 2 more at its edge.

    Of those at the edge, only the class that has the other half can still be right.
    """
    masses = np.zeros((3, 10))
    masses[:, 5], masses[:, 8] = 2, [3, 2, 2]
    space = atv.discretize(atv.Grid(masses, 1.0), atv.Ball(1))
    start = np.repeat([0.01 + 0.97 * np.eye(3)[beside], np.full(3, 1 / 3)], 5, axis=0)
    expected = np.eye(3)[[beside] * 10]
    assert levelled(space, start, 1e-8, Effort()) == pytest.approx(expected, abs=1e-5)


def test_a_classifier_that_is_decided_everywhere_is_only_rounded():
    space = atv.discretize(atv.Grid(np.ones((3, 9)), 1.0), atv.Ball(1))
    sure = np.eye(3)[np.arange(9) // 3]
    assert np.array_equal(levelled(space, 0.005 + 0.985 * sure, 1e-8, Effort()), sure)


def test_one_plateau_goes_to_the_heaviest_class():
    space = atv.discretize(atv.Grid(np.ones((3, 20)) * [[1], [1.01], [1]]), atv.Ball(2))
    values = levelled(space, np.full((20, 3), 1 / 3), 1e-8, Effort())
    assert values == pytest.approx(np.tile([0, 1, 0], (20, 1)), abs=1e-5)


@pytest.mark.parametrize("radius", [1, 6])
def test_a_classifier_with_no_plateaus_is_declined(radius, monkeypatch):
    monkeypatch.delattr(plateaus, "_program")
    space = atv.discretize(atv.Grid(np.ones((3, SIDE, SIDE)), 1.0), atv.Ball(radius))
    assert (
        levelled(space, np.random.default_rng(0).dirichlet(np.ones(3), SIDE**2), 1e-8, Effort())
        is None
    )


def test_smoothing_finishes_patchy_noise_only_with_levelling(monkeypatch):
    masses = 1.0 * (np.random.default_rng(0).random((3, 70, 70)) < 0.6)
    problem = atv.AdversarialTraining(atv.Grid(masses, 1.0), atv.Ball(1))
    solution = problem.solve()
    assert solution.certified and solution.solver == "flow+smoothing"
    monkeypatch.setattr(stages, "levelled", lambda *_: None)
    without = problem.solve()
    assert without.certified and without.solver == "flow+smoothing+primal_dual"
    assert without.lower <= solution.upper and solution.lower <= without.upper


def test_a_very_fine_gap_is_left_to_the_next_solver():
    """The last stage would stall near 1e-10 for thousands of steps."""
    masses = np.random.default_rng(33).poisson(1.0, (3, 48, 48))
    problem = atv.AdversarialTraining(atv.Grid(masses), atv.Box([(0, 1), (0, 1)]))
    loose, fine = (problem.solve(tol=tol) for tol in (1e-7, 1e-10))
    assert loose.certified and fine.certified
    assert fine.history[-1].iterations <= 2 * loose.history[-1].iterations
