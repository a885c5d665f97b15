"""Denoising with the nonlocal TV as a PyTorch layer, whose weight is learnt. Needs cvxpylayers."""

import cvxpy as cp
import numpy as np
import torch
from cvxpylayers.torch import CvxpyLayer

import advtv_cvx as atv

CELLS, STEPS, NUDGE = 32, 25, 1e-4
space = atv.discretize(atv.Grid(np.ones((2, CELLS)), 1 / CELLS), atv.Ball(1 / CELLS))
u, signal, weight = cp.Variable(CELLS), cp.Parameter(CELLS), cp.Parameter(nonneg=True)
problem = cp.Problem(cp.Minimize(cp.sum_squares(u - signal) + weight * atv.nonlocal_tv(u, space)))
accurate = {"eps": 1e-10, "mode": "dense"}  # finite differences magnify the solver's error
layer = CvxpyLayer(problem, [signal, weight], [u], solver="DIFFCP", solver_args=accurate)

rng = np.random.default_rng(0)
clean = torch.tensor(np.repeat(rng.random((4, 4)), CELLS // 4, axis=1))  # a batch of four signals
noisy = clean + torch.tensor(rng.normal(scale=0.1, size=clean.shape))


def error(log_weight: torch.Tensor) -> torch.Tensor:
    """The RMS error of the denoised signals."""
    (denoised,) = layer(noisy, log_weight.exp())
    return (denoised - clean).square().mean().sqrt()


log_weight = torch.tensor(-4.0, dtype=torch.float64, requires_grad=True)
first = error(log_weight)
first.backward()
difference = (error(log_weight + NUDGE) - error(log_weight - NUDGE)) / (2 * NUDGE)
print(f"Gradient {log_weight.grad:.5f}; by finite differences {difference:.5f}.")

optimiser = torch.optim.Adam([log_weight], lr=0.2)
for _ in range(STEPS):
    optimiser.zero_grad()
    error(log_weight).backward()
    optimiser.step()
print(f"The RMS error falls from {first:.3f} to {error(log_weight):.3f}.")
print(f"The learnt weight is {log_weight.exp():.2f}.")
