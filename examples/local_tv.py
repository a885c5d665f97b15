"""As eps -> 0, the nonlocal TV tends to the local TV, weighted by the density of the data."""

import matplotlib.pyplot as plt

from examples._output import convergence, save
from problems import local_tv

figure, ax = plt.subplots()
radii = [1 / 4, 1 / 6, 1 / 8, 1 / 12, 1 / 16]
for norm in ("l1", "l2", "linf"):
    errors = [abs(local_tv.value(eps, norm) / local_tv.limit(norm) - 1) for eps in radii]
    convergence(ax, f"{norm} balls", radii, errors)
ax.set(xlabel="eps", ylabel="relative distance from the local TV")
save(figure, "local_tv")
