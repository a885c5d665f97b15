"""The classifier on all of R^d that keeps given scores."""

from dataclasses import dataclass, replace

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx._limits import MAX_PAIRS
from advtv_cvx.geometry.charts.base import Chart
from advtv_cvx.geometry.reach.base import Reach

KEPT_SCORE = 1e-3  # a source with less is not worth being near


@dataclass(frozen=True)
class Extension:
    """f_k(x) = max(0, max of scores[i] - cost(x_i, x) over the sources i of class k), and the rest.

    What is left of 1 goes first to the sources that all but reach x, and then to the class of the
    nearest source with a score. Where f is known at some points, it follows the nearest of those.
    """

    rows: Floats  # of the sources, in the user's columns
    points: Floats
    members: list[Ints]
    reach: Reach
    chart: Chart

    def at(self, queries: Floats, scores: Floats, known: tuple[Floats, Floats] | None) -> Floats:
        """The queries and the known places are in the user's columns."""
        points = self.chart.points(queries)
        f = self._all_offers(points, scores)
        f /= np.maximum(f.sum(axis=1), 1)[:, None]  # only within rounding of the rim of a ball
        if wider := self.reach.widened:
            short = np.flatnonzero(f.sum(axis=1) < 1)
            f[short] = _topped_up(
                f[short], replace(self, reach=wider)._all_offers(points[short], scores)
            )
        total = f.sum(axis=1)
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
        other = self._offers(self.chart.points(queries), scores, self.members[1 - favoured])
        return np.column_stack([other, 1 - other] if favoured == 1 else [1 - other, other])

    def _all_offers(self, queries: Floats, scores: Floats) -> Floats:
        return np.column_stack([self._offers(queries, scores, own) for own in self.members])

    def _offers(self, queries: Floats, scores: Floats, members: Ints) -> Floats:
        members = members[scores[members] > 0]
        offers, centres = np.zeros(len(queries)), self.points[members]
        if not len(members) or not len(queries):
            return offers
        origins = self.reach.moves(self.reach.kind_of(members)).reversed
        n_pairs, dimension = len(queries) * len(members), queries.shape[1]
        lists_few = origins.is_point or (
            self.reach.is_free and origins.suits_trees(n_pairs, dimension)
        )
        for chunk in row_chunks(len(queries), 1 if lists_few else len(members), MAX_PAIRS.chunk):
            arcs = self.reach.arcs(origins, queries[chunk], centres)
            offers[chunk] = -arcs.minimum(-scores[members])
        return np.maximum(offers, 0)

    def _nearest_class(self, queries: Floats, scores: Floats) -> Floats:
        kept = np.flatnonzero(scores >= min(KEPT_SCORE, scores.max()))
        label = np.empty(len(scores), dtype=int)
        for k, members in enumerate(self.members):
            label[members] = k
        nearest = kept[self.chart.nearest(queries, self.rows[kept])]
        return np.eye(len(self.members))[label[nearest]]

    def _lacking(self, queries: Floats, offers: Floats, places: Floats, values: Floats) -> Floats:
        """At a known point no offer exceeds its values, so these shares fill f up to just those."""
        wanted = values[self.chart.nearest(queries, places)]
        lacking = np.maximum(wanted - offers, 0)
        total = lacking.sum(axis=1, keepdims=True)
        return np.divide(lacking, total, out=wanted, where=total > 0)


def _topped_up(f: Floats, wanted: Floats) -> Floats:
    """Raise the class that lacks most, within a sum of 1. Only one, so a hard f stays hard."""
    lacking, raised = wanted - f, f.copy()
    room = np.clip(lacking.max(axis=1), 0, 1 - f.sum(axis=1))
    raised[np.arange(len(f)), lacking.argmax(axis=1)] += room
    return raised
