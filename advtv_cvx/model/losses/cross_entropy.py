"""The negative logarithm of the true class's probability."""

from typing import TYPE_CHECKING

import numpy as np

from advtv_cvx._arrays import TINY, Bools, Floats, Ints, summing_matrix
from advtv_cvx.model.losses.base import Loss, Terms

if TYPE_CHECKING:
    import cvxpy as cp


class CrossEntropy(Loss):
    name, title = "cross_entropy", "cross-entropy"
    terms = Terms(linear=0.0, logarithmic=1.0)

    def of(self, scores: Floats) -> Floats:
        return -np.log(scores, out=np.full(np.shape(scores), -np.inf), where=scores > 0)

    def bayes(self, masses: Floats) -> Floats:
        totals = masses.sum(axis=1, keepdims=True)
        shares = np.divide(masses, totals, out=np.ones_like(masses), where=masses > 0)
        return -(masses * np.log(np.maximum(shares, TINY))).sum(axis=1)

    def expression(self, scores: "cp.Expression") -> "cp.Expression":
        import cvxpy as cp

        return -cp.log(scores)

    def bayes_expression(self, masses: "cp.Expression", node: Ints) -> "cp.Expression":
        """The entropy of the label, given the node."""
        import cvxpy as cp

        by_node = summing_matrix(node, node.max() + 1)
        return -cp.sum(cp.rel_entr(masses, (by_node.T @ by_node) @ masses))

    def probabilities(self, prices: Floats) -> Floats:
        return np.exp(-np.maximum(prices, 0))

    def supplies(self, is_second: Bools) -> tuple[Floats, float]:
        return np.where(is_second, 1.0, 0.0), 1.0

    def slope(self, scores: Floats) -> Floats:
        return 1 / scores
