"""Colour images, against the TV written out pixel by pixel, and against their grey channels."""

import cvxpy as cp
import numpy as np
import pytest
from scipy.spatial.distance import cdist

import advtv_cvx as atv

SHAPE, SPACING, EPS, WEIGHT = (4, 5), 0.5, 0.8, 0.3
BALL = atv.Ball(EPS)
HOLES = np.arange(20).reshape(SHAPE) % 3 > 0


def image(n_channels=3):
    return np.random.default_rng(n_channels).random((*SHAPE, n_channels))


def written_tv(pixels, grid):
    """On a uniform grid: the mean over the balls of max - min, over 2 eps. Pixels x channels."""
    inside = grid.domain.ravel()
    reaches = (cdist(grid.centres, grid.centres) <= EPS) & inside
    balls = [pixels[np.flatnonzero(row)] for row in reaches[inside]]
    ranges = [cp.sum(cp.max(ball, axis=0) - cp.min(ball, axis=0)) for ball in balls]
    return sum(ranges) / (2 * EPS * len(balls))


def written_denoising(signal, grid):
    pixels = cp.Variable((20, signal.shape[-1]))
    fidelity = SPACING**2 / 2 * cp.sum_squares(pixels - signal.reshape(pixels.shape))
    value = cp.Problem(cp.Minimize(fidelity + WEIGHT * written_tv(pixels, grid))).solve("CLARABEL")
    return value, pixels.value.reshape(signal.shape)


@pytest.mark.parametrize("domain", [None, HOLES], ids=["whole", "holes"])
@pytest.mark.parametrize(
    ("n_channels", "way"),
    [
        *[(count, {"solver": "flow"}) for count in (1, 2, 3, 5)],
        (3, {"solver": "primal_dual"}),
        (2, {"solver": "CLARABEL"}),
        (3, {"solver": "CLARABEL", "form": "dual"}),
        (3, {"solver": "CLARABEL", "lazy": False}),
    ],
    ids=str,
)
def test_denoising_has_one_true_bracket(domain, n_channels, way):
    grid, signal = atv.Grid.uniform(SHAPE, SPACING, domain=domain), image(n_channels)
    solution = atv.Denoising(grid, BALL, signal, WEIGHT).solve(**way)
    value, u = written_denoising(signal, grid)
    assert solution.certified
    assert solution.lower - 1e-7 <= value <= solution.upper + 1e-7
    assert solution.u == pytest.approx(u, abs=3e-3)
    assert SPACING**2 * (signal - u) == pytest.approx(WEIGHT * solution.subgradient, abs=1e-3)


def test_channels_far_apart_lose_no_digits():
    grid = atv.Grid.uniform(SHAPE, SPACING)
    solution = atv.Denoising(grid, BALL, image() + np.array([0, 1e6, -1e6]), WEIGHT).solve()
    assert solution.certified
    assert solution.upper == pytest.approx(written_denoising(image(), grid)[0], abs=1e-6)


def test_a_walk_between_channels_is_illegal():
    problem = atv.Denoising(atv.Grid.uniform(SHAPE, SPACING), BALL, image(), WEIGHT)
    solution = problem.solve()
    assert problem.certify(solution.u, solution.attack)
    to_red = atv.Attack.to_nodes(problem.space, problem.space.sources.home // 3 * 3)
    assert "moves legal" in problem.certify(solution.u, to_red).failed


def test_the_flow_treats_each_channel_as_a_grey_image():
    space = atv.discretize(atv.Grid.uniform(SHAPE, SPACING), BALL)
    greys = [atv.tv_flow(image()[..., c], space, 0.1, 2, solver="flow") for c in range(3)]
    assert atv.tv_flow(image(), space, 0.1, 2, solver="flow") == pytest.approx(np.stack(greys, -1))


@pytest.mark.parametrize("n_channels", [1, 2, 3])
def test_the_atoms_take_each_channel_as_a_grey_image(n_channels):
    grid, signal = atv.Grid.uniform(SHAPE, SPACING), image(n_channels)
    space, greys = atv.discretize(grid, BALL), np.moveaxis(signal, -1, 0)
    tv = written_tv(signal.reshape(20, -1), grid).value
    assert atv.nonlocal_tv(signal, space).value == pytest.approx(tv)
    for of_image in (
        lambda u: atv.c_transform(u, space).value,
        lambda u: atv.nonlocal_gradient(u, space),
        lambda u: atv.subgradient(u, space).p,
    ):
        assert of_image(signal) == pytest.approx(np.stack([of_image(u) for u in greys], -1))
    p = atv.subgradient(signal, space).p
    assert atv.is_subgradient(p, signal, space)
    assert not atv.is_subgradient(p[::-1], signal, space)


@pytest.mark.filterwarnings("ignore:The problem (has|includes) .*backend")
@pytest.mark.parametrize("solve", [atv.solve, lambda problem: problem.solve("CLARABEL")])
def test_a_users_own_colour_problem(solve):
    grid, u = atv.Grid.uniform(SHAPE, SPACING), cp.Variable((*SHAPE, 3))
    tv = atv.nonlocal_tv(u, atv.discretize(grid, BALL))
    solve(cp.Problem(cp.Minimize(SPACING**2 / 2 * cp.sum_squares(u - image()) + WEIGHT * tv)))
    assert u.value == pytest.approx(written_denoising(image(), grid)[1], abs=3e-3)


def test_the_grid_says_what_the_last_axis_is():
    step = np.zeros((1, 2, 3))
    step[0, 1, 0] = 1

    def tv(grid, u=step):
        return atv.nonlocal_tv(u, atv.discretize(grid, atv.Ball(1))).value

    assert tv(atv.Grid.uniform((1, 2))) == pytest.approx(1 / 2)  # both balls span 1
    assert tv(atv.Grid(np.ones((2, 1, 2)))) == pytest.approx(1 / 2)
    assert tv(atv.Grid(np.ones((3, 1, 2)))) == pytest.approx(1 / 6)  # one source of six loses 1
    assert tv(atv.Grid.uniform((1, 2, 3))) == pytest.approx(1 / 4)  # three balls of six span 1
    assert tv(atv.Grid.uniform((1, 2)), step[..., :2]) == pytest.approx(1 / 2)
    assert tv(atv.Grid(np.ones((2, 1, 2))), step[..., :2]) == pytest.approx(1 / 4)


@pytest.mark.parametrize("risk", [atv.clean_risk, atv.adversarial_risk, atv.to_classifier])
@pytest.mark.parametrize("shape", [(*SHAPE, 1), (*SHAPE, 2), (*SHAPE, 3), (4, 2)])
def test_an_image_has_no_risk(risk, shape):
    grid, signal = atv.Grid.uniform(shape[:-1]), np.full(shape, 0.5)
    own_space = atv.Denoising(grid, BALL, signal, WEIGHT).space
    grey_space = atv.discretize(grid, BALL)
    for u, space in (signal, grey_space), (signal, own_space), (signal.ravel(), own_space):
        with pytest.raises(ValueError, match="needs a classifier"):
            risk(u, space)


@pytest.mark.parametrize("n_channels", [1, 2, 3])
def test_the_tv_is_a_maximum_over_a_walk_for_each_channel(n_channels):
    grid, signal = atv.Grid.uniform(SHAPE, SPACING, domain=HOLES), image(n_channels)
    space, pixels = atv.discretize(grid, BALL), signal.reshape(20, -1)
    tv, gradient = written_tv(pixels, grid).value, atv.nonlocal_gradient(signal, space)
    psi, is_walk = atv.walk_variable(space, n_channels=n_channels)
    field = atv.walk_field(psi, space)
    divergence = atv.nonlocal_divergence(field, space)
    for products in cp.multiply(field, gradient), cp.multiply(divergence, -pixels):
        best = cp.Problem(cp.Maximize(cp.sum(products)), is_walk).solve("CLARABEL")
        assert best == pytest.approx(tv, abs=1e-6)
    steepest = atv.project_walk(1e12 * atv.walk_field(gradient, space), space)
    divergence = atv.nonlocal_divergence(atv.walk_field(steepest, space), space)
    assert -np.sum(divergence * pixels) == pytest.approx(tv)


def test_walks_have_channels_only_where_images_do():
    space = atv.discretize(atv.Grid(np.ones((2, *SHAPE))), BALL)
    for of_walk in atv.walk_field, atv.nonlocal_divergence, atv.project_walk:
        with pytest.raises(ValueError, match="takes no image"):
            of_walk(np.ones((space.n_arcs, 2)), space)  # here 2 counts classes
    for n_channels in 0, 2:
        with pytest.raises(ValueError, match="takes no image"):
            atv.walk_variable(space, n_channels=n_channels)
    for of_walk in atv.walk_field, atv.nonlocal_divergence:
        with pytest.raises(ValueError, match="an image has no classes"):
            of_walk(np.ones((space.n_arcs, 3)), space, by_class=True)


def test_a_group_holds_pixels_or_entries():
    signal = image()
    space = atv.Denoising(atv.Grid.uniform(SHAPE), BALL, signal, WEIGHT).space
    at_sources, is_dark = signal.ravel()[space.sources.home], signal < 0.3
    for rows in HOLES, HOLES.ravel():
        assert space.group_weights(rows) @ at_sources == pytest.approx(signal[HOLES].mean())
    for rows in is_dark, is_dark.ravel(), np.flatnonzero(is_dark):
        assert space.group_weights(rows) @ at_sources == pytest.approx(signal[is_dark].mean())


@pytest.mark.parametrize("n_channels", [2, 3])
def test_a_file_keeps_the_channels(tmp_path, n_channels):
    grid = atv.Grid.uniform(SHAPE, SPACING, domain=HOLES)
    solution = atv.Denoising(grid, BALL, image(n_channels), WEIGHT).solve()
    solution.save(tmp_path / "colour.advtv")
    loaded = atv.load(tmp_path / "colour.advtv", data=grid)
    assert loaded.certified
    assert loaded.upper == pytest.approx(written_denoising(image(n_channels), grid)[0], abs=1e-6)
    assert np.array_equal(loaded.u, solution.u)


def test_a_uniform_grid_has_two_equal_classes():
    grid = atv.Grid.uniform((2, 3), (0.5, 2))
    assert grid.masses == pytest.approx(np.full((2, 2, 3), 1 / 12))
    assert grid.spacing.tolist() == [0.5, 2]
    assert atv.Grid.uniform(5).shape == (5,)
    assert atv.Grid.uniform((8, 8, 3), (1, 1, 1)).dimension == 3
    assert atv.Grid.uniform((3, 8, 8), (1, 1, 1)).dimension == 3


@pytest.mark.parametrize(
    ("shape", "message"),
    [
        ((8, 8, 3), r"include an image's channels. Pass \(8, 8\)"),
        ((3, 8, 9), r"include an image's channels. Pass \(8, 9\)"),
        ((4, 0), "positive whole numbers"),
        ((), "positive whole numbers"),
        (np.ones((4, 4)), "positive whole numbers"),
        ((10**6, 10**6), "cells times classes"),
    ],
)
def test_bad_shapes_are_refused(shape, message):
    with pytest.raises(ValueError, match=message):
        atv.Grid.uniform(shape)
