"""Semi-supervised learning: a few labels spread along a nearest-neighbour graph of two spirals.

Every node has the same small mass in both classes. Without attack, that costs every classifier the
same; under attack, it costs the nonlocal TV. The labelled nodes add a larger mass in their own
class. So the optimal classifier fits the labels, and cuts the graph where it is thinnest.
"""

import argparse
import time

import matplotlib.pyplot as plt
import numpy as np
from sklearn.neighbors import KNeighborsClassifier, kneighbors_graph

import advtv_cvx as atv
from examples._output import save

N_LABELS, N_NEIGHBOURS = 40, 10
LABEL_MASS = 1000  # where an unlabelled node has 1 in each class
TURNS, NOISE = 2, 0.065  # the arms are half a unit apart

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--nodes", type=int, default=100_000)
n = parser.parse_args().nodes

rng = np.random.default_rng(0)
y = np.arange(n) % 2
radius = np.sqrt(rng.uniform(0.5**2, (0.5 + TURNS) ** 2, n))
angle = 2 * np.pi * radius + np.pi * y
X = radius[:, None] * np.column_stack([np.cos(angle), np.sin(angle)])
X += rng.normal(scale=NOISE, size=X.shape)
labelled, unlabelled = np.arange(N_LABELS), np.arange(N_LABELS, n)

masses = np.ones((2, n))
masses[y[labelled], labelled] += LABEL_MASS
edges = kneighbors_graph(X, N_NEIGHBOURS)  # each of length 1

start = time.process_time()
graph = atv.MetricSpace.from_graph(edges, masses)
solution = atv.AdversarialTraining(graph, atv.Ball(1)).solve()
print(solution.certificate)
print(f"From the edges to the certificate in {time.process_time() - start:.1f} CPU seconds.")

answers = {
    "the nearest label": KNeighborsClassifier(1).fit(X[labelled], y[labelled]).predict(X),
    "the graph": solution.classifier.predict(np.arange(n)),
}
figure, axes = plt.subplots(1, 2, figsize=(9, 4.7))
for ax, (name, answer) in zip(axes, answers.items(), strict=True):
    accuracy = np.mean(answer[unlabelled] == y[unlabelled])
    title = f"By {name}: {accuracy:.2%} of the unlabelled nodes"
    print(title)
    ax.scatter(*X.T, c=answer, s=1, linewidths=0, cmap="coolwarm")
    ax.scatter(*X[labelled].T, c=y[labelled], edgecolors="black", cmap="coolwarm")
    ax.set(title=title, xticks=[], yticks=[], aspect="equal")
save(figure, "semi_supervised")
