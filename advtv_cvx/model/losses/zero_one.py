"""The probability of an error."""

from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.model.losses.base import Loss, Terms

if TYPE_CHECKING:
    import cvxpy as cp


class ZeroOne(Loss):
    name, title = "zero_one", "error"
    is_error_rate = True
    least_probability = 0.0
    terms = Terms(linear=1.0, logarithmic=0.0)
    fallbacks = ("HIGHS",)

    def of(self, scores: Floats) -> Floats:
        return 1 - scores

    def bayes(self, masses: Floats) -> Floats:
        total, largest = np.zeros(len(masses)), masses[:, 0]
        for column in masses.T[1:]:  # all but the largest, without cancellation
            total += np.minimum(largest, column)
            largest = np.maximum(largest, column)
        return total

    def expression(self, scores: "cp.Expression") -> "cp.Expression":
        return 1 - scores

    def bayes_expression(self, masses: "cp.Expression", node: Ints) -> "cp.Expression":
        import cvxpy as cp

        # The nodes with equally many entries go together, which needs no padding. A max along an
        # axis would say the same, but CVXPY's default backend compiles that in quadratic memory.
        order = np.argsort(node, kind="stable")
        counts = np.bincount(node)[node[order]]
        value = cp.sum(masses)
        for count in np.unique(counts).tolist():
            columns = [masses[column] for column in order[counts == count].reshape(-1, count).T]
            value -= cp.sum(cp.maximum(*columns) if count > 1 else columns[0])
        return value

    def probabilities(self, prices: Floats) -> Floats:
        return 1 - prices

    def supplies(self, is_second: Bools) -> tuple[Floats, float]:
        return np.where(is_second, 1.0, -1.0), 0.0

    def slope(self, scores: Floats) -> Floats:
        return np.ones(scores.shape)

    def best_guess(self, masses: Floats) -> Floats:
        return (np.arange(len(masses)) == masses.argmax()).astype(float)
