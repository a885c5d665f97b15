"""Arcs as rows: g_i <= f_k(z) + cost."""

from functools import cached_property

import numpy as np

from advtv_cvx._arrays import TINY, Bools, Floats, Ints
from advtv_cvx.certificates.repair import to_simplex, unit_interval
from advtv_cvx.model.attack import Attack
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.solvers.lazy.family import Block, Family, Moves, Point, Violations
from advtv_cvx.solvers.lazy.parallel_arcs import parallel_arcs
from advtv_cvx.solvers.lazy.rows import Rows, significant

TIE = 1e-3  # of tol: nodes whose values differ by less are equally bad
TIE_NOISE = 0.1  # beside the preference for a node, which is at most 1
LAST_PLACE = 2.0**-52
YIELDING_POWER = 3  # a source of half the weight gives way eight times as far


class ArcRows(Family):
    """An entry is (source, node). Every source keeps the arc to its home."""

    copies_moves = False  # see parallel_arcs

    def __init__(self, space: Space, tol: float) -> None:
        super().__init__(space)
        self.tol, self.rows = tol, Rows(2, self._costs)
        homes = np.column_stack([np.arange(len(space.sources)), space.sources.home])
        self.rows.add(homes, lasting=True)

    def write(self) -> Block:
        from scipy.sparse import csr_array

        source, node = self.rows.entries.T
        count, shape = len(source), (len(source), len(self.space.sources))
        members = csr_array((np.ones(count), source.copy(), np.arange(count + 1)), shape)
        return Block(members, self.rows.costs, (self.space.sources.label[source], node))

    def excess(self, point: Point) -> Floats:
        """By how much each score is above what every arc would allow."""
        assert point.values is not None
        return np.maximum(point.scores - self.space.response(point.values), 0)

    def violated(self, point: Point, weights: Floats, allowance: float) -> Violations:
        """A violated arc of each source: its worst, unless moves are copied."""
        assert point.values is not None
        excess = self.excess(point)
        sources = significant(weights * excess, allowance)
        if not len(sources):
            return Violations(self.rows.entries[:0], excess, point)
        tie_break = self._preference + TIE_NOISE * self.rng.random(point.values.shape)
        nodes = self.space.best_targets(point.values + TIE * self.tol * point.spread * tie_break)
        arcs = np.column_stack([sources, nodes[sources]])
        if self.copies_moves:
            arcs = parallel_arcs(self.space, arcs, point.values, point.scores, self.rng)
        return Violations(arcs, excess, point)

    def moves(self) -> Moves:
        return Moves(np.arange(len(self.rows)), *self.rows.entries.T)

    def move_costs(self) -> Floats:
        return self.rows.costs

    def sizes(self, weights: Floats) -> Floats:
        return weights[self.rows.entries[:, 0]]

    def add_all(self, most: float) -> None:
        if (arcs := self.space.listed_arcs(most)) is not None:
            self.rows.add(np.column_stack([arcs.source, arcs.node]), lasting=True)
            self.is_complete = True

    def add_moves(self, attack: Attack) -> None:
        to_node = attack.target < self.space.n_nodes
        self.rows.add(np.column_stack([attack.source, attack.target])[to_node])

    def follow(self, walk: Attack) -> None:
        """Add the moves of a legal walk, with the masses that they carry as multipliers."""
        mass = walk.share * self.space.sources.mass[walk.source]
        self.rows.add_priced(np.column_stack([walk.source, walk.target]), mass)

    def pin_nodes(self, point: Point) -> None:
        """Add each node's tightest arc, so that f is not arbitrary there."""
        forcing = self.space.demands(point.scores - point.scores.min() + point.spread)[1]
        node, label = np.nonzero(forcing >= 0)
        self.rows.add(np.column_stack([forcing[node, label], node]))

    @cached_property
    def _preference(self) -> Floats:
        """Among equally bad nodes, a source prefers one that lies deep in another class."""
        masses = self.space.masses.T
        return masses / np.maximum(masses.sum(axis=1, keepdims=True), TINY)

    def _costs(self, arcs: Ints) -> Floats:
        if not self.space.has_costs:
            return np.zeros(len(arcs))
        return self.space.move_costs(arcs[:, 0], arcs[:, 1])


class ClassifierArcs(ArcRows):
    """The arcs of a classifier, which at the ``free`` nodes has no cost of its own.

    An answer's f is arbitrary wherever no row has reached yet. So there it is set from the scores.
    """

    def __init__(self, space: Space, tol: float, free: Bools) -> None:
        super().__init__(space, tol)
        self.free = free

    def violated(self, point: Point, weights: Floats, allowance: float) -> Violations:
        assert point.values is not None
        if not self.free.any():
            repaired = point._replace(values=to_simplex(point.values))
            return super().violated(repaired, weights, allowance)
        values, forcing = self._completed(point.values, point.scores, weights)
        found = super().violated(point._replace(values=values), weights, allowance)
        meeting = self._arcs_of_those_met(found.entries, forcing)
        return found._replace(entries=np.concatenate([found.entries, meeting]))

    def _completed(self, values: Floats, scores: Floats, weights: Floats) -> tuple[Floats, Ints]:
        """f, and the source of each class that forces it at each free node, or -1."""
        noise = self.rng.random(len(scores)) * LAST_PLACE  # spreads ties between sources
        needed, forcing = self.space.demands(unit_interval(scores) + noise)
        spare = 1 - needed.sum(axis=1, keepdims=True)
        filled = needed + np.maximum(spare, 0) * to_simplex(values)
        filled += np.minimum(spare, 0) * _yielding(np.where(forcing >= 0, weights[forcing], np.inf))
        completed = np.where(self.free[:, None], filled, values)
        return to_simplex(completed), np.where(self.free[:, None], forcing, -1)

    def _arcs_of_those_met(self, arcs: Ints, forcing: Ints) -> Ints:
        source, node = arcs.T
        others = forcing[node]
        others[np.arange(len(node)), self.space.sources.label[source]] = -1
        row, column = np.nonzero(others >= 0)
        return np.column_stack([others[row, column], node[row]])


def _yielding(weights: Floats) -> Floats:
    """Each class's part in making room at a node, given the weight of the source that forces it.

    A light source's score is the last to converge. If all classes gave way alike, one that is too
    high would cost every heavy source that reaches one of its nodes.
    """
    weights = np.clip(weights, TINY, 1 / TINY)
    parts = (weights.min(axis=1, keepdims=True) / weights) ** YIELDING_POWER
    return parts / parts.sum(axis=1, keepdims=True)
