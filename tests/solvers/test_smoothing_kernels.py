"""The compiled steps of smoothing, against NumPy on all pairs of cells."""

from contextlib import nullcontext

import numpy as np
import pytest
from numba import njit
from scipy.special import logsumexp

import advtv_cvx as atv
from advtv_cvx import _jit
from advtv_cvx.solvers.smoothing import elementary, kernels, smoothed
from advtv_cvx.solvers.smoothing.balls import Balls
from advtv_cvx.solvers.smoothing.smoothed import Smoothed


def both_ways(function):
    _jit._compiler.load()
    return function, njit(fastmath=kernels.FAST_MATH)(lambda x: function(x))


def test_exp_has_eleven_digits():
    numbers = np.append(np.linspace(-700, 700, 4001), np.log(2) * np.arange(-9.5, 10, 0.5))
    for exp in both_ways(elementary.exp):
        assert [*map(exp, numbers)] == pytest.approx(np.exp(numbers), rel=1e-11, abs=0)


def test_log_has_eleven_places():
    numbers = np.append(np.geomspace(1e-307, 1e308, 4001), 2 ** np.arange(-9.5, 10, 0.5))
    for log in both_ways(elementary.log):
        assert [*map(log, numbers)] == pytest.approx(np.log(numbers), rel=0, abs=1e-11)


def nearest_probabilities(claims):
    """By sorting, for classes x nodes."""
    falling, counts = -np.sort(-claims, axis=0), np.arange(1, len(claims) + 1)[:, None]
    return np.maximum(claims - ((falling.cumsum(axis=0) - 1) / counts).max(axis=0), 0)


@pytest.mark.parametrize("n_classes", [2, 3, 7])
def test_claims_are_shared_out_as_the_nearest_probabilities(n_classes):
    claims = np.random.default_rng(0).normal(size=(n_classes, 300)) * np.linspace(0.01, 2.5, 300)
    claims[0, :20] = claims[:, 20] = -2e4
    expected = nearest_probabilities(claims)
    kernels.share_out(claims[:, None], 0, np.empty((3, 300)))
    assert claims == pytest.approx(expected, abs=1e-12)


def space_of(shape):
    """With a domain, and a box that goes farther one way."""
    rng = np.random.default_rng(0)
    domain = rng.random(shape) < 0.85
    box = atv.Box([(-2, 1), (0, 1), (-1, 0)][: len(shape)])
    return atv.discretize(atv.Grid(rng.random((3, *shape)) * domain, 1.0, domain=domain), box)


@pytest.mark.parametrize("shape", [(30,), (7, 9), (12, 3), (3, 9, 2), (2, 2)], ids=str)
@pytest.mark.parametrize("sharpness", [40, smoothed.SHARPEST_PLAIN, 2048, smoothed.SHARPEST])
def test_a_step_is_one_of_sinkhorn(shape, sharpness):
    """Which is taken here in logarithms."""
    space = space_of(shape)
    f = np.random.default_rng(1).dirichlet(np.ones(3), space.n_nodes).T
    reaches = np.zeros((space.n_nodes, space.n_nodes))
    reaches[space.sources.home[space.arcs.source], space.arcs.node] = 1
    inside = space.masses.any(axis=0)
    reaches, appeal = reaches[inside][:, inside], -sharpness * f[:, inside]
    rates = np.log(space.masses[:, inside]) - logsumexp(appeal[:, None], axis=2, b=reaches)
    pressure = logsumexp(rates[:, None], axis=2, b=reaches.T)
    problem = Smoothed(Balls.of(space), space.masses)
    problem.start(f, sharpness)
    problem.advance(1, friction=0.3)
    arrivals = np.zeros_like(f)
    arrivals[:, inside] = np.exp(appeal + pressure)
    assert problem.arrivals == pytest.approx(arrivals, rel=1e-9, abs=1e-290)
    expected = nearest_probabilities(pressure / sharpness)
    assert problem.f[:, inside] == pytest.approx(expected, abs=1e-10)


@pytest.mark.parametrize("sharpness", [8, smoothed.SHARPEST_PLAIN, smoothed.SHARPEST])
def test_a_class_that_brings_nothing_gets_nothing(sharpness):
    """Even beside the faintest claim: that of a very light class whose f was 0."""
    space = atv.discretize(atv.Grid([[1e-29, 0, 0, 0, 0], [0, 0, 0, 0, 1]], 1.0), atv.Ball(1))
    problem = Smoothed(Balls.of(space), space.masses)
    problem.start(np.array([[0.0] * 5, [1.0] * 5]), sharpness)
    problem.advance(1, friction=0.3)
    assert problem.f[0] == pytest.approx([1, 1, 0.5, 0, 0], abs=1e-9)


def test_the_steps_are_the_same_on_any_number_of_threads(monkeypatch):
    def f_on(n_threads):
        monkeypatch.setattr(smoothed, "numba_threads", lambda _: nullcontext(n_threads))
        problem = Smoothed(Balls.of(space), space.masses)
        problem.start(problem.f, 64)
        problem.advance(50, friction=0.3)
        return problem.f

    space = space_of((11, 12))
    assert np.array_equal(f_on(1), f_on(2)) and np.array_equal(f_on(1), f_on(13))
