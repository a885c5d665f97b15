"""Proposition 3.17: the nonlocal divergence of the nonlocal gradient tends to div(rho grad u)."""

import matplotlib.pyplot as plt

from examples._output import convergence, save
from problems import laplacian

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4))
# The cells must shrink faster than eps does, or the sum over a ball never becomes an integral.
grids = [(5, 25), (10, 100), (20, 400), (40, 1600)]
radii = [(radius + 0.5) / cells for radius, cells in grids]
for grid, eps in zip(grids[:2], radii, strict=False):
    x, operator, _ = laplacian.both_sides(*grid)
    left.plot(x, operator, ".", label=f"eps = {eps:.3g}")
x, _, limit = laplacian.both_sides(*grids[-1])
left.plot(x, limit, "k", lw=1, label="the limit")
left.set(xlabel="x", ylabel="div(rho grad u)")
left.legend()
convergence(right, "relative error", radii, [laplacian.error(*grid) for grid in grids])
right.set_xlabel("eps")
save(figure, "laplacian")
