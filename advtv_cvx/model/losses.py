"""Losses: what a score costs the classifier, and the least that any classifier can pay."""

from typing import Protocol

import numpy as np

from advtv_cvx._arrays import Floats


class Loss(Protocol):
    name: str

    def of(self, scores: Floats) -> Floats:
        """The loss of giving the true class this probability."""

    def bayes(self, masses: Floats) -> Floats:
        """For each row of class masses a, the least sum_k a_k loss(f_k) over the simplex."""


class ZeroOne:
    name = "zero_one"

    def of(self, scores: Floats) -> Floats:
        return 1 - scores

    def bayes(self, masses: Floats) -> Floats:
        total, largest = np.zeros(len(masses)), masses[:, 0]
        for column in masses.T[1:]:  # all but the largest, without cancellation
            total += np.minimum(largest, column)
            largest = np.maximum(largest, column)
        return total


class CrossEntropy:
    name = "cross_entropy"

    def of(self, scores: Floats) -> Floats:
        return -np.log(scores, out=np.full(np.shape(scores), -np.inf), where=scores > 0)

    def bayes(self, masses: Floats) -> Floats:
        totals = masses.sum(axis=1, keepdims=True)
        shares = np.divide(masses, totals, out=np.ones_like(masses), where=masses > 0)
        return -(masses * np.log(np.maximum(shares, 1e-300))).sum(axis=1)


LOSSES: dict[str, Loss] = {"zero_one": ZeroOne(), "cross_entropy": CrossEntropy()}
