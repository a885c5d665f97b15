"""Lemma 3.7: as the Lipschitz costs c_n rise to the ball's, the optimum falls to the ball's."""

import matplotlib.pyplot as plt

from examples._output import convergence, save
from problems import gaussians, lipschitz_costs

figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4))
slopes, excess = [1, 2, 4, 8], []
for n in slopes:
    problem = lipschitz_costs.problem(n)
    solution = problem.solve(tol=1e-8)
    print(
        f"n = {n}: error {solution.error:.6f}, of which {solution.transport_cost:.6f} is paid for"
    )
    left.plot(problem.data.centres, solution.classifier.values[:, 1], label=f"n = {n}")
    excess.append(solution.upper - gaussians.risk())
left.set(xlim=(-1, 1), xlabel="x", ylabel="probability of class 1", title="The best classifier")
left.legend()
convergence(right, "optimum less the ball's", [1 / n for n in slopes], excess)
right.set_xlabel("1 / n")
save(figure, "lipschitz_costs")
