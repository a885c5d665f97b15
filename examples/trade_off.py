"""The least robust error for each cap on the clean error, and what each cap costs at the margin."""

import matplotlib.pyplot as plt
import numpy as np

import advtv_cvx as atv
from examples._output import save
from problems import moons_grid

CELLS, RADIUS = 24, 3
bayes = moons_grid.problem(CELLS, 0).solve().upper
robust = moons_grid.problem(CELLS, RADIUS)
free = atv.clean_risk(robust.solve().classifier.values, robust.space).value

figure, ax = plt.subplots()
limits, risks = bayes + (free - bayes) * np.linspace(0.15, 1, 7) ** 2, []
for limit in limits:
    solution = moons_grid.problem(CELLS, RADIUS, [atv.MaxCleanError(limit)]).solve()
    risks.append(solution.upper)
    (price,) = solution.multipliers
    print(f"clean error <= {limit:.4f}: robust error {solution.upper:.4f}, multiplier {price:.3f}")
ax.plot(limits, risks, "o-", label="the frontier: no classifier lies below")
ax.axvline(bayes, color="0.5", linestyle=":", label="the least clean error")
ax.set(xlabel="clean error", ylabel="robust error", title=f"Two moons, eps = {RADIUS / CELLS}")
ax.legend()
save(figure, "trade_off")
