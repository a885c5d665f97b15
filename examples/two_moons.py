"""The best classifier for two moons, and the attack that proves it best: docs/picture.png."""

import matplotlib.pyplot as plt

import advtv_cvx as atv
from examples._output import save
from problems import moons_samples

# A maximum flow pairs the points off, which is easier to see than an attack that splits them.
solution = moons_samples.problem(300, eps=0.15).solve("flow")
print(solution)

figure, ax = plt.subplots(figsize=(8, 4.8))
atv.plot_classifier(solution, ax)
ax.set_title(f"With moves of up to 0.15, the least error of any classifier is {solution.upper:.1%}")
save(figure, "two_moons")
