"""Open and closed balls give the same risk, except at the radii where balls just touch."""

import matplotlib.pyplot as plt
import numpy as np

import advtv_cvx as atv
from examples._output import save
from problems import iris, touching_balls

figure, ax = plt.subplots()
radii = np.arange(1, 15) / 40
for name, closed, style in [("closed", True, {"s": 15}), ("open", False, {"s": 90, "fc": "none"})]:
    print(
        f"Two points 1 apart, {name} balls of 1/2: {touching_balls.problem(closed=closed).solve()}"
    )
    balls = [atv.Ball(eps, norm="linf", closed=closed) for eps in radii]
    lost = [150 * iris.problem(ball).solve().upper for ball in balls]
    ax.scatter(radii, lost, ec="C0" if closed else "C1", label=f"{name} balls", **style)
ax.set(xlabel="eps (cm, linf)", ylabel="flowers lost, of 150")
ax.set_title("Iris is measured to 0.1 cm, so balls touch at multiples of 0.05")
ax.legend()
save(figure, "open_and_closed")
