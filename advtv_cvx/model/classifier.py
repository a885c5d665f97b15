"""Classifiers, on a finite space and on all of R^d."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from advtv_cvx._arrays import Array, Floats, FrozenArrays, Ints
from advtv_cvx.model.spaces.base import Space


@dataclass(frozen=True, eq=False, repr=False)
class Classifier(FrozenArrays):
    """A map f from points to probabilities of the classes.

    ``scores[i]`` is the probability that source i is sure to keep under attack, net of any cost.
    On a finite space, ``values`` is f at the nodes: nodes x classes. On samples,

        f_k(x) = max(0, max of scores[i] - cost(x_i, x) over the sources i of class k),

    and what is left of 1 goes to the class of the nearest point with a score. Where f at the
    distinct data points matters, ``values`` holds it, and what is left follows the nearest of
    those instead. Otherwise ``values`` is None.
    """

    space: Space
    scores: Floats
    values: Floats | None

    follows_nearest = True  # where no source claims a point

    @property
    def classes(self) -> Array:
        """The label of each column of ``predict_proba``."""
        return self.space.data.classes

    @property
    def is_hard(self) -> bool:
        """Whether every probability is 0 or 1."""
        if self.values is not None and (self.values % 1).any():
            return False
        # Between the nodes f is a score, less any cost.
        return self.space.is_finite or not (self.space.has_costs or (self.scores % 1).any())

    @property
    def risk_bound(self) -> float:
        """No attack makes ``predict_proba`` err more often on the data, net of any cost.

        On a finite space the best attack reaches it. On samples f may keep more than its scores.
        """
        return float(self.space.sources.mass @ (1 - self.scores))

    def predict(self, X: Any) -> Array:
        """The most probable label at each point. The bounds are about ``predict_proba``."""
        return self.classes[self._likeliest(X)]

    def _likeliest(self, X: Any) -> Ints:
        """The column of ``predict_proba`` that is largest at each point."""
        parts = self.space.query_parts(X)
        return np.concatenate([self.predict_proba(part).argmax(axis=1) for part in parts])

    def predict_proba(self, X: Any) -> Floats:
        """The probabilities at each row of ``X``; on a metric space, at each node index in it."""
        return self.space.with_every_class(self.space.evaluate(self.scores, self.values, X))

    def certified_radius(self, X: Any) -> Floats:
        """For each row of ``X``, a distance within which no move changes ``predict``.

        It is in the norm of the ball that was solved against, and holds for new points too.
        """
        from advtv_cvx.model.certified_radii import certified_radii

        return certified_radii(self, X)

    def __repr__(self) -> str:
        return f"Classifier({'hard' if self.is_hard else 'soft'}, on {self.space.data!r})"
