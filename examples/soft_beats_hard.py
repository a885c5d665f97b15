"""With three classes, a classifier that hedges can beat every one that commits."""

import matplotlib.pyplot as plt

import advtv_cvx as atv
from examples._output import save
from problems import three_points, wine

hard = three_points.problem().solve_hard()
print(f"Three points: risk {hard.soft.upper:.4f} if soft, and {hard.risk:.4f} if hard.")
wines = wine.problem()
on_wine, n = wines.solve_hard(), len(wines.data.X)
print(f"Wine: {n * on_wine.soft.upper:.2f} errors if soft, and {n * on_wine.risk:.2f} if hard.")

figure, axes = plt.subplots(1, 2, figsize=(10, 4))
for ax, name, solution in zip(axes, ["Soft", "Hard"], [hard.soft, hard], strict=True):
    atv.plot_classifier(solution, ax)
    for point in solution.statement.space.data.X:
        ax.add_patch(plt.Circle(point, 3.1, fill=False, color="0.3", linestyle=":"))
    ax.set_title(f"{name}: risk {solution.upper:.3f}")
save(figure, "soft_beats_hard")
