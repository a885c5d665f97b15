"""Sums over the balls of a grid, against all pairs of cells."""

from itertools import pairwise

import numpy as np
import pytest

from advtv_cvx.geometry.rectangle import Rectangle
from advtv_cvx.geometry.stencil import Stencil, offset_distances
from advtv_cvx.solvers.smoothing.ball_sums import BallLines, cells_by_row, n_passes, sum_balls
from advtv_cvx.solvers.smoothing.plain import Plain

SHAPES = [(11,), (7, 9), (9, 2), (1, 6), (6, 1), (4, 3, 5), (3, 7, 2), (7, 3, 1)]


def steps_between_cells(shape):
    cells = np.argwhere(np.ones(shape))
    return cells - cells[:, None]


def wild_values(shape):
    """A running sum would lose the small ones."""
    return 10.0 ** np.random.default_rng(0).uniform(-200, 200, (2, np.prod(shape)))


def ball_sums(ball, values):
    """In two parts, as threads take them."""
    lines, cells, found = BallLines.of(ball), cells_by_row(ball.shape), np.empty_like(values)
    for function, of_function in zip(values, found, strict=True):
        sums, window = np.full(cells.shape, np.nan), np.empty(cells.shape[1])
        for first, end in pairwise([0, len(cells) // 3, len(cells)]):
            sum_balls(Plain(), lines, function.take(cells), sums, window, first, end)
        of_function[cells] = sums
    return found


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize(("norm", "order"), [("l1", 1), ("l2", 2), ("linf", np.inf)])
@pytest.mark.parametrize("radius", [0.5, 2.3, 20])
def test_each_sum_keeps_its_precision(shape, norm, order, radius):
    inside = offset_distances(shape, np.ones(len(shape)), norm, radius) <= radius
    reaches = np.linalg.norm(steps_between_cells(shape), order, axis=2) <= radius
    values = wild_values(shape)
    sums = ball_sums(Stencil.ball(shape, inside), values)
    assert sums == pytest.approx(values @ reaches.T, rel=1e-13, abs=0)


@pytest.mark.parametrize("shape", [(6, 7), (12, 5)], ids=str)
@pytest.mark.parametrize(("low", "high"), [([-2, 0], [1, 3]), ([0, -4], [0, 0])])
def test_a_box_that_goes_farther_one_way(shape, low, high):
    box = Rectangle.of_steps(shape, np.array(low), np.array(high))
    steps = steps_between_cells(shape)
    reaches, values = ((steps >= low) & (steps <= high)).all(axis=2), wild_values(shape)
    assert ball_sums(box, values) == pytest.approx(values @ reaches.T, rel=1e-13, abs=0)
    assert ball_sums(box.transposed, values) == pytest.approx(values @ reaches, rel=1e-13, abs=0)


def test_a_last_axis_of_one_cell_adds_no_rows_and_no_passes():
    shape = (50, 50, 1)
    square = Stencil.ball(shape, np.ones((9, 9, 1), dtype=bool))
    assert BallLines.of(square).reaching.shape == (50, 9)
    assert n_passes(square) == 9 + 8
