"""The limits that the two papers prove, each with its order of convergence."""

from collections.abc import Sequence

import numpy as np
import pytest
from scipy.stats import norm

import advtv_cvx as atv
from problems import gaussians, laplacian, lipschitz_costs, local_tv, touching_balls


def orders(steps: Sequence[float], errors: Sequence[float]) -> np.ndarray:
    """The p in error = C step^p, between each step and the next."""
    return np.diff(np.log(errors)) / np.diff(np.log(steps))


@pytest.mark.parametrize(
    ("eps", "expected"), [(0.499, (0, 0)), (0.5, (0, 0.5)), (0.501, (0.5, 0.5))]
)
def test_open_and_closed_balls_differ_at_one_radius(eps: float, expected: tuple[float]) -> None:
    risks = [touching_balls.problem(eps, closed=closed).solve().upper for closed in (False, True)]
    assert risks == pytest.approx(expected, abs=1e-6)


def test_lipschitz_costs_tend_to_the_ball_at_second_order() -> None:
    slopes = np.array([1, 2, 4, 8])
    risks = np.array([lipschitz_costs.problem(n).solve(tol=1e-8).upper for n in slopes])
    assert orders(1 / slopes, risks - gaussians.risk()) == pytest.approx(2, abs=0.1)
    # The mean of Phi(eps - 1 + t) over |t| <= 1 / 2n, from an antiderivative of Phi.
    ends = gaussians.EPS - 1 + np.array([[-0.5], [0.5]]) / slopes
    in_continuum = slopes * np.diff(ends * norm.cdf(ends) + norm.pdf(ends), axis=0)[0]
    assert risks == pytest.approx(in_continuum, abs=2e-5)


@pytest.mark.parametrize("ball", ["l1", "l2", "linf"])
def test_tv_tends_to_the_weighted_local_tv_at_first_order(ball: str) -> None:
    radii = [1 / 4, 1 / 8, 1 / 16]
    errors = [abs(local_tv.value(eps, ball) / local_tv.limit(ball) - 1) for eps in radii]
    assert orders(radii, errors) == pytest.approx(1, abs=0.2)
    assert errors[-1] < 0.06


def test_divergence_of_gradient_tends_to_the_weighted_laplacian_at_second_order() -> None:
    grids = [(5, 25), (10, 100), (20, 400), (40, 1600)]
    errors = [laplacian.error(*grid) for grid in grids]
    assert orders([(r + 0.5) / n for r, n in grids], errors) == pytest.approx(2, abs=0.15)
    assert errors[-1] < 1e-3


def test_the_laplacians_constant_in_the_plane() -> None:
    assert laplacian.error(8, 80, dimension=2) < 0.03


def test_grid_optimum_tends_to_the_closed_form_at_second_order() -> None:
    spacings = [0.1, 0.05, 0.025]
    risks = np.array([gaussians.problem(gaussians.grid(h)).solve(tol=1e-9).upper for h in spacings])
    assert orders(spacings, risks - gaussians.risk()) == pytest.approx(2, abs=0.02)


def widths(grids: list[atv.Grid], eps: float) -> np.ndarray:
    """The widths of the continuum brackets, each of which must hold the closed form."""
    brackets = [gaussians.problem(grid, eps).continuum_bounds() for grid in grids]
    assert all(lower <= gaussians.risk(eps) <= upper for lower, upper in brackets), brackets
    return np.diff(brackets).ravel()


def test_continuum_bracket_narrows_at_first_order() -> None:
    spacings = [0.1, 0.05, 0.025]  # eps is a whole number of cells, so rounding it adds no jitter
    found = widths([gaussians.grid(h) for h in spacings], gaussians.EPS)
    assert orders(spacings, found) == pytest.approx(1, abs=0.02)


@pytest.mark.parametrize("eps", [0.37, 0.8])
@pytest.mark.parametrize("degrees", [None, 0, 17, 45, 110])
def test_continuum_bracket_on_a_line_and_in_the_plane(degrees: float | None, eps: float) -> None:
    if degrees is None:
        grids = [gaussians.binned(n) for n in (41, 163, 650)]
    else:
        grids = [gaussians.binned(n, np.radians(degrees)) for n in (15, 40, 96)]
    found = widths(grids, eps)
    assert (np.diff(found) < 0).all()
    # Each side errs in eps by about a cell's diagonal, and the risk's slope is at most pdf(0).
    diagonals = np.array([np.linalg.norm(grid.spacing) for grid in grids])
    assert (found <= 2 * norm.pdf(0) * diagonals).all()


@pytest.mark.parametrize("eps", [0, 0.01, 1, 1.5])
def test_continuum_bracket_at_extreme_radii(eps: float) -> None:
    widths([gaussians.binned(n) for n in (7, 40, 41)], eps)
