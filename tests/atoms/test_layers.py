"""The atoms in cvxpylayers, where that is installed."""

import cvxpy as cp
import numpy as np
import pytest

import advtv_cvx as atv

torch = pytest.importorskip("torch")
CvxpyLayer = pytest.importorskip("cvxpylayers.torch").CvxpyLayer
ACCURATE = {"solver": "DIFFCP", "solver_args": {"eps": 1e-11, "mode": "dense"}}


def leaf(value):
    return torch.tensor(value, dtype=torch.float64, requires_grad=True)


def test_denoising_has_the_gradient_of_finite_differences():
    space = atv.discretize(atv.Grid(np.ones((2, 6))), atv.Ball(1))
    u, signal, weight = cp.Variable(6), cp.Parameter(6), cp.Parameter(nonneg=True)
    objective = cp.sum_squares(u - signal) + weight * atv.nonlocal_tv(u, space)
    layer = CvxpyLayer(cp.Problem(cp.Minimize(objective)), [signal, weight], [u], **ACCURATE)
    inputs = leaf(np.random.default_rng(0).random(6)), leaf(1.3)
    assert torch.autograd.gradcheck(layer, inputs, eps=1e-4, atol=1e-4)


def test_a_robust_svm_has_the_gradient_of_its_closed_form():
    """Both margins are w / 2, so 1 - w / 2 + penalty w^2 is least at w = 1 / (4 penalty)."""
    space = atv.discretize(atv.Samples([-1, 1], [0, 1]), atv.Ball(0.5))
    w, penalty = cp.Variable(1), cp.Parameter(nonneg=True)
    hinge = space.sources.mass @ cp.pos(1 - atv.worst_margin(w, 0, space))
    problem = cp.Problem(cp.Minimize(hinge + penalty * cp.sum_squares(w)))
    half = leaf(0.5)
    (slope,) = CvxpyLayer(problem, [penalty], [w], **ACCURATE)(half)
    slope.sum().backward()
    assert (slope.item(), half.grad.item()) == pytest.approx((0.5, -1), abs=1e-5)
