"""A statement's dual where only the scores matter, under the 0-1 loss or cross-entropy.

The members of a conflict then lose nothing by sending it equal masses. So a conflict needs just one
variable and no term of its own, where ``dual.py`` has a variable and a term for each member.
"""

import cvxpy as cp
import numpy as np
from scipy.sparse import eye_array, hstack

from advtv_cvx._arrays import Floats
from advtv_cvx.certificates.candidate import Claim
from advtv_cvx.model.losses.base import Terms
from advtv_cvx.model.statements.base import Statement
from advtv_cvx.solvers.conic.capped_dual import CappedDual
from advtv_cvx.solvers.conic.master import dual_value
from advtv_cvx.solvers.lazy.family import Point

ERROR, LOGARITHM = Terms(linear=1.0, logarithmic=0.0), Terms(linear=0.0, logarithmic=1.0)


class ConflictMaster(CappedDual):
    """Each source pays for its score through its conflicts, or alone, as no score is above 1."""

    @staticmethod
    def takes(statement: Statement) -> bool:
        return not statement.needs_nodes and statement.loss.terms in (ERROR, LOGARITHM)

    def solve(self, accuracy: float) -> Claim | None:
        statement, relaxation, scale = self.goal.statement, self.goal.relaxation, self.goal.scale
        members, limits, _ = relaxation.families[0].write()
        n_rows, n_sources = members.shape
        prices = cp.Variable(n_rows + n_sources)  # times scale, so that each is about 1
        paid = hstack([members.T, eye_array(n_sources)], format="csr") @ prices
        cost = (np.append(limits, np.ones(n_sources)) / scale) @ prices
        if statement.loss.terms == ERROR:
            scores = self._scores_of_errors(prices, paid, cost, accuracy)
        else:
            scores = self._scores_of_logarithms(prices, paid, cost, accuracy)
        if scores is None:
            return None
        relaxation.take(Point(scores, None), prices.value[:n_rows] / scale)
        return self.claim

    def _scores_of_errors(
        self, prices: cp.Variable, paid: cp.Expression, cost: cp.Expression, accuracy: float
    ) -> Floats | None:
        """A source pays at least its weight, and the price of that is its score."""
        statement, multipliers = self.goal.statement, None
        weights = statement.ratio * statement.space.sources.mass
        worth = weights.sum()
        if statement.caps:
            multipliers = cp.Variable(len(statement.caps), nonneg=True)
            robust = statement.cap_weights[1]
            weights = weights + robust.T @ multipliers
            worth = worth + (robust.sum(axis=1) - self.goal.caps.aims) @ multipliers
        pays = paid >= self.goal.scale * weights
        if not self.run(worth - cost, [prices >= 0, pays], multipliers, accuracy):
            return None
        return dual_value(pays)

    def _scores_of_logarithms(
        self, prices: cp.Variable, paid: cp.Expression, cost: cp.Expression, accuracy: float
    ) -> Floats | None:
        """The least of paid g - w log g is w (1 + log(paid / w)).

        That is at g = w / paid, but only a price is sure to meet the rows as accurately as asked.
        """
        statement, scale = self.goal.statement, self.goal.scale
        weights = scale * statement.ratio * statement.space.sources.mass
        credited = cp.Variable(len(weights))
        worth = (weights / scale) @ cp.log(credited) + weights @ (1 - np.log(weights)) / scale
        pays = paid >= credited
        if not self.run(worth - cost, [prices >= 0, pays], None, accuracy):
            return None
        return dual_value(pays)
