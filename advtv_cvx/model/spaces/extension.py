"""The classifier on all of R^d that keeps given scores."""

from dataclasses import dataclass, replace

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.geometry.charts.base import Chart
from advtv_cvx.geometry.reach.base import Reach
from advtv_cvx.geometry.vicinities.base import Vicinity

KEPT_SCORE = 1e-3  # a source with less is not worth being near


@dataclass(frozen=True)
class Extension:
    """f_k(x) = max(0, max of scores[i] - cost(x_i, x) over the sources i of class k), and the rest.

    What is left of 1 goes first to the sources that all but reach x, and then to the class of the
    nearest source with a score. Where f is known at some points, it follows the nearest of those.
    """

    rows: Floats  # of the data, in the user's columns
    source_row: Ints
    points: Floats  # of the sources
    label: Ints
    n_classes: int
    reach: Reach
    chart: Chart

    def at(self, queries: Floats, scores: Floats, known: tuple[Floats, Floats] | None) -> Floats:
        """The queries and the known places are in the user's columns."""
        points = self.chart.points(queries)
        f = self._offers(points, scores)
        f /= np.maximum(f.sum(axis=1), 1)[:, None]  # only within rounding of the rim of a ball
        if wider := self.reach.widened:
            short = np.flatnonzero(f.sum(axis=1) < 1)
            f[short] = _topped_up(
                f[short], replace(self, reach=wider)._offers(points[short], scores)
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
        of_other = np.where(self.label == favoured, 0.0, scores)
        other = self._offers(self.chart.points(queries), of_other)[:, 1 - favoured]
        return np.column_stack([other, 1 - other] if favoured == 1 else [1 - other, other])

    def _offers(self, queries: Floats, scores: Floats) -> Floats:
        """Queries x classes: the most that a source of each class keeps, net of the cost."""
        offers = np.zeros((len(queries), self.n_classes))
        offering = np.flatnonzero(scores > 0)
        kinds = self.reach.kinds(offering)
        for kind in np.unique(kinds).tolist() if len(queries) else ():
            sources, origins = offering[kinds == kind], self.reach.moves(kind).reversed
            suits_trees = origins.suits_trees(len(queries) * len(sources), queries.shape[1])
            if suits_trees and self.reach.is_free:
                self._offer_by_trees(offers, queries, scores, sources, origins)
            else:
                self._offer_by_pairs(offers, queries, scores, sources, origins)
        return offers

    def _offer_by_trees(
        self, offers: Floats, queries: Floats, scores: Floats, sources: Ints, origins: Vicinity
    ) -> None:
        label = self.label[sources]
        for k in np.unique(label):
            own = sources[label == k]
            arcs = origins.arcs(queries, self.points[own])
            offers[:, k] = np.maximum(-arcs.minimum(-scores[own]), 0)

    def _offer_by_pairs(
        self, offers: Floats, queries: Floats, scores: Floats, sources: Ints, origins: Vicinity
    ) -> None:
        for query, source, distance in origins.pairs_in_parts(queries, self.points, sources):
            kept = scores[source] - self.reach.price(distance)
            np.maximum.at(offers, (query, self.label[source]), kept)

    def _nearest_class(self, queries: Floats, scores: Floats) -> Floats:
        kept = np.flatnonzero(kept_sources(scores))
        nearest = kept[self.chart.nearest(queries, self.rows, self.source_row[kept])]
        return np.asarray(self.label[nearest, None] == np.arange(self.n_classes), dtype=float)

    def _lacking(self, queries: Floats, offers: Floats, places: Floats, values: Floats) -> Floats:
        """At a known point no offer exceeds its values, so these shares fill f up to just those."""
        wanted = values[self.chart.nearest(queries, places, np.arange(len(places)))]
        lacking = np.maximum(wanted - offers, 0)
        total = lacking.sum(axis=1, keepdims=True)
        return np.divide(lacking, total, out=wanted, where=total > 0)


def kept_sources(scores: Floats) -> Bools:
    """Those of which the nearest gets what no source claims."""
    return scores >= min(KEPT_SCORE, scores.max())


def _topped_up(f: Floats, wanted: Floats) -> Floats:
    """Raise the class that lacks most, within a sum of 1. Only one, so a hard f stays hard."""
    lacking, raised = wanted - f, f.copy()
    room = np.clip(lacking.max(axis=1), 0, 1 - f.sum(axis=1))
    raised[np.arange(len(f)), lacking.argmax(axis=1)] += room
    return raised
