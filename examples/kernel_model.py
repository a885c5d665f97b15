"""A kernel model on a grid, regularised by the atom: an ordinary CVXPY problem."""

import cvxpy as cp
import matplotlib.pyplot as plt
import numpy as np
from scipy.spatial.distance import cdist

import advtv_cvx as atv
from examples._output import save
from problems import moons_grid

CELLS, RADIUS = 20, 2
problem = moons_grid.problem(CELLS, RADIUS)
space = problem.space
features = np.exp(-cdist(space.nodes, moons_grid.grid(6).centres, "sqeuclidean") / (2 * 0.15**2))

# With u as a variable of its own, the dense features enter once, and not again for each arc.
theta, u = cp.Variable(features.shape[1]), cp.Variable(space.n_nodes)
weight = cp.Parameter(nonneg=True)
model = cp.Problem(
    cp.Minimize(atv.clean_risk(u, space) + weight * atv.nonlocal_tv(u, space)),
    [u == 0.5 + features @ theta, u >= 0, u <= 1],
)

print(f"No classifier of any form has a robust error below {problem.solve().lower:.4f}.")
figure, axes = plt.subplots(1, 3, figsize=(11, 3.7), layout="constrained")
for ax, share in zip(axes, [0, 0.3, 1], strict=True):
    weight.value = share * space.eps
    atv.solve(model, solver="CLARABEL")
    clean, robust = (risk(u, space).value for risk in (atv.clean_risk, atv.adversarial_risk))
    title = f"weight {share} eps: clean {clean:.3f}, robust {robust:.3f}"
    print(title)
    image = ax.imshow(
        u.value.reshape(CELLS, CELLS).T,
        "coolwarm",
        vmin=0,
        vmax=1,
        origin="lower",
        extent=(0, 1) * 2,
    )
    ax.set_title(title, size=10)
figure.colorbar(image, label="probability of class 1")
save(figure, "kernel_model")
