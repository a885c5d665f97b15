"""As the cells shrink, the grid's optimum and the continuum bracket close on the closed form."""

import matplotlib.pyplot as plt
import numpy as np

from examples._output import convergence, save
from problems import gaussians

spacings, truth = [0.1, 0.05, 0.025, 0.0125], gaussians.risk()
problems = [gaussians.problem(gaussians.grid(spacing)) for spacing in spacings]
values = np.array([problem.solve(tol=1e-9).upper for problem in problems])
lower, upper = np.array([problem.continuum_bounds() for problem in problems]).T
print(f"Closed form {truth:.6f}; the finest grid proves {lower[-1]:.6f} to {upper[-1]:.6f}.")

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4))
left.fill_between(spacings, lower, upper, alpha=0.3, color="C1", label="continuum_bounds")
left.plot(spacings, values, "o", label="the grid's optimum")
left.axhline(truth, color="0.3", linewidth=1, label="closed form")
left.set(xlabel="spacing", ylabel="risk")
left.legend()
convergence(right, "error of the grid's optimum", spacings, values - truth)
convergence(right, "width of the bracket", spacings, upper - lower)
right.set_xlabel("spacing")
save(figure, "grid_refinement")
