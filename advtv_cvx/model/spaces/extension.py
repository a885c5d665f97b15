"""The classifier on all of R^d that keeps given scores."""

from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx._limits import MAX_PAIRS
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.pairs.nearest import nearest
from advtv_cvx.geometry.pairs.search import TREE_DIMENSIONS
from advtv_cvx.geometry.reach.base import Reach

KEPT_SCORE = 1e-3  # a source with less is not worth being near


@dataclass(frozen=True)
class Extension:
    """f_k(x) = max(0, max of scores[i] - cost(x_i, x) over the sources i of class k), and the rest.

    What is left of 1 goes to the class of the nearest source with a score. Where f is known at some
    points, it follows the nearest of those instead.
    """

    points: Floats
    label: Ints
    n_classes: int
    reach: Reach
    norm: Norm

    def at(self, queries: Floats, scores: Floats, known: tuple[Floats, Floats] | None) -> Floats:
        f = np.column_stack([self._offers(queries, scores, k) for k in range(self.n_classes)])
        total = f.sum(axis=1)
        f /= np.maximum(total, 1)[:, None]  # only within rounding of the rim of a ball
        short = np.flatnonzero(total < 1)
        if not len(short):
            return f
        if known is None:
            shares = self._nearest_class(queries[short], scores)
        else:
            shares = self._lacking(queries[short], f[short], *known)
        f[short] += (1 - total[short, None]) * shares
        return f

    def favouring(self, favoured: int, queries: Floats, scores: Floats) -> Floats:
        """For two classes: the least f for the other class, and all the rest for this one."""
        other = self._offers(queries, scores, 1 - favoured)
        return np.column_stack([other, 1 - other] if favoured == 1 else [1 - other, other])

    def _offers(self, queries: Floats, scores: Floats, k: int) -> Floats:
        members = np.flatnonzero((self.label == k) & (scores > 0))
        offers, centres = np.zeros(len(queries)), self.points[members]
        if not len(members):
            return offers
        by_tree = self.reach.suits_trees() and queries.shape[1] <= TREE_DIMENSIONS
        for chunk in row_chunks(len(queries), 1 if by_tree else len(members), MAX_PAIRS):
            offers[chunk] = -self.reach.arcs(queries[chunk], centres).minimum(-scores[members])
        return np.maximum(offers, 0)

    def _nearest_class(self, queries: Floats, scores: Floats) -> Floats:
        kept = np.flatnonzero(scores >= min(KEPT_SCORE, scores.max()))
        closest = kept[nearest(queries, self.points[kept], self.norm)]
        return np.eye(self.n_classes)[self.label[closest]]

    def _lacking(self, queries: Floats, offers: Floats, places: Floats, values: Floats) -> Floats:
        """At a known point no offer exceeds its values, so these shares fill f up to just those."""
        wanted = values[nearest(queries, places, self.norm)]
        lacking = np.maximum(wanted - offers, 0)
        total = lacking.sum(axis=1, keepdims=True)
        return np.divide(lacking, total, out=wanted, where=total > 0)
