"""Samples in R^d, with the witnesses left implicit."""

import math
from functools import cached_property
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import Floats, Ints, frozen, row_chunks, sum_by
from advtv_cvx._scans import scan_runs
from advtv_cvx.geometry.conflicts.search import Conflicts
from advtv_cvx.geometry.conflicts.witnesses import Visits, Witnesses
from advtv_cvx.geometry.duplicates import first_equal_row, number_in_order
from advtv_cvx.geometry.neighbourhood import Neighbourhood
from advtv_cvx.geometry.pairs.found import Pairs
from advtv_cvx.geometry.reach.base import Reach
from advtv_cvx.geometry.rounding import Rounding, column_rounding
from advtv_cvx.geometry.row_blur import RoundedRows, Scope
from advtv_cvx.geometry.stacked import stacked
from advtv_cvx.geometry.ties import EARLIER_ARITHMETIC, TOO_COARSE, Blur, Ties, arithmetic_margin
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.adversaries.bounds import corners_around
from advtv_cvx.model.data.queries import Coded
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Sources, Space
from advtv_cvx.model.spaces.extension import Extension
from advtv_cvx.model.spaces.groups import group_mask
from advtv_cvx.model.spaces.linear_leads import LinearRule, greatest_leads

MOVE_ENTRIES = 2**15  # coordinates that are measured at once
PROBABILITIES_AT_ONCE = 2**23  # queries times classes


class SampleSpace(Space):
    """The nodes are the distinct data points, and ``conflicts`` stands for the rest of R^d.

    Geometry runs on the coordinates of ``chart``, in which ``points`` and ``reach`` are given.
    ``node_row`` maps each node back to a first row of the data.
    """

    data: Samples

    def __init__(self, data: Samples, adversary: Adversary, ties: Ties | None = None) -> None:
        self.data = data
        self._merge_rows()
        self._face(adversary, ties)

    def _merge_rows(self) -> None:
        data = self.data
        rows = np.flatnonzero(data.weights)
        node_rows, home = number_in_order(first_equal_row(_take(data.X, rows)))
        source_rows, source = node_rows, home
        if len(node_rows) < len(rows):
            codes = home * len(data.classes) + data.label[rows]
            _, leader, group = np.unique(codes, return_index=True, return_inverse=True)
            source_rows, source = number_in_order(leader[group])
            self.merged = int(np.bincount(source).max())
        self.n_nodes = len(node_rows)
        self.node_row, self._source_row = frozen(rows[node_rows]), frozen(rows[source_rows])
        self._row_source = np.full(len(data.X), -1)
        self._row_source[rows] = source
        frozen(self._row_source)
        mass = sum_by(source, data.weights[rows], len(source_rows))
        self.sources = Sources(data.label[self.source_row], mass, home[source_rows])

    def _face(self, adversary: Adversary, ties: Ties | None) -> None:
        data, self.adversary = self.data, adversary
        adversary.require_fit(data)
        corners = adversary.corners(data)
        self.corners = corners and corners_around(corners, data.X, data.weights > 0, data)
        self.ties = ties or adversary.ties(self)
        label = data.label[self.source_row]
        self.chart, self.reach = adversary.on_samples(data, label, self.ties, self.margin)
        self.reach.require_classes(int(np.count_nonzero(np.bincount(label))))

    @property
    def source_row(self) -> Ints:
        return self._source_row

    @property
    def row_source(self) -> Ints:
        return self._row_source

    def _masses_in(self, rows: Any) -> Floats:
        weights = self.data.weights
        counted = group_mask(rows, weights.shape, "rows") & (weights > 0)
        return sum_by(self.row_source[counted], weights[counted], len(self.sources))

    @property
    def margin(self) -> float:
        return arithmetic_margin(self.data.dimension + len(self.data.classes))

    @property
    def is_whole(self) -> bool:
        return not self.data.precisions.any()

    def blur(self, eps: float, scope: Scope | None = None) -> Blur:
        rows = self._rounded_rows
        return (rows.within(scope) if scope else rows).blur(eps, self.adversary.length_norm)

    @cached_property
    def rival_distance(self) -> float:
        """That of the reach, short also of the ties that the data's rounding explains."""
        distance, scale = self.reach.rival_distance, self.chart.scale
        if math.isinf(distance):
            return distance
        radius = distance / scale / 2
        return distance * (
            1 - min(self.blur(radius).size / radius + EARLIER_ARITHMETIC, TOO_COARSE)
        )

    @cached_property
    def _rounded_rows(self) -> RoundedRows:
        data, rows = self.data, np.flatnonzero(self.data.weights)
        points = _take(data.X, rows)
        relative, absolute = column_rounding(points, data.precisions)
        # However coarse a constant column is, it drops out of every distance.
        suspects = np.flatnonzero((np.abs(points[0]) == data.extent) & (data.extent > 0))
        varies = np.ones(len(relative), dtype=bool)
        varies[suspects] = (points[:, suspects] != points[0, suspects]).any(axis=0)
        rounding = Rounding(relative * varies, absolute * varies)
        return RoundedRows(points, data.label[rows], data.extent, rounding, self._names)

    @property
    def _names(self) -> list[str]:
        return [f"column {name!r} of X" for name in self.data.columns or range(self.data.dimension)]

    @property
    def nodes(self) -> Floats:
        return _take(self.data.X, self.node_row)

    @cached_property
    def points(self) -> Floats:
        """The point of each source."""
        return frozen(self.chart.own_points(_take(self.data.X, self.source_row)))

    @property
    def node_points(self) -> Floats:
        return _take(self.points, self.row_source[self.node_row])

    @cached_property
    def conflicts(self) -> Conflicts:
        label = self.sources.label
        return Conflicts(self.points, label, self.n_classes, self.reach, self._wider_pairs)

    @cached_property
    def _wider_pairs(self) -> Pairs | None:
        """The close pairs of a wider reach, if ``share_searches`` gave us those."""
        return None

    @cached_property
    def neighbourhood(self) -> Neighbourhood:
        """It has a row for each source, kind by kind."""
        reach, nodes, by_kind = self.reach, self.node_points, self._sources_by_kind
        parts = [
            reach.arcs(reach.moves(reach.kind_of(sources)), _take(self.points, sources), nodes)
            for sources in by_kind
        ]
        return stacked(parts, [len(sources) for sources in by_kind])

    @cached_property
    def origin_of(self) -> Ints:
        return frozen(np.argsort(np.concatenate(self._sources_by_kind), kind="stable"))

    @property
    def n_origins(self) -> int:
        return len(self.sources)

    @property
    def _sources_by_kind(self) -> list[Ints]:
        kinds = self.reach.kinds(np.arange(len(self.sources)))
        return [np.flatnonzero(kinds == kind) for kind in np.unique(kinds)]

    def against(self, adversary: Adversary, ties: Ties | None = None) -> Self:
        space = self._copy()
        if ties is None:
            space._rounded_rows = self._rounded_rows
        space._face(adversary, ties)
        if space.chart == self.chart:
            space.points = self.points
        return space

    def readings(self) -> tuple[Self, Self]:
        narrow, wide = super().readings()
        wide.conflicts = self.conflicts  # they are the same, and so need to be found only once
        return narrow, wide

    def share_searches(self, others: list[Self]) -> None:
        if not self.conflicts.lists_pairs:
            return
        for space in others:
            if space.chart.scale == self.chart.scale and self._coverage(space) >= 1:
                space._wider_pairs = self.conflicts.pairs

    def witnesses(self, conflicts: Ints) -> Witnesses:
        anchor, offset = self.reach.witnesses(self.points, conflicts)
        return Witnesses(anchor, self.chart.offsets_of_rows(offset))

    def reads_witnesses_of(self, other: Space) -> bool:
        if not isinstance(other, SampleSpace):
            return False
        are_in_data_units = self.chart.keeps_units and other.chart.keeps_units
        return are_in_data_units or self.chart.has_columns_of(other.chart)

    def locate(self, witnesses: Witnesses, which: Ints, visits: Visits) -> Floats:
        """Each is within the bounds, and has a visitor's very value wherever it is meant to."""
        wanted, again = np.unique(which, return_inverse=True)
        offsets = witnesses.offset[wanted]
        rows = self.chart.moved(self.data.X[self.source_row[witnesses.anchor[wanted]]], offsets)
        for moves in self._in_chunks(np.flatnonzero(np.isin(visits.witness, wanted))):
            at = np.searchsorted(wanted, visits.witness[moves])
            starts = self.data.X[self.source_row[visits.source[moves]]]
            rounding = self.chart.landing_error(starts, offsets[at])
            move, column = np.nonzero((np.abs(rows[at] - starts) <= rounding) & (offsets[at] != 0))
            rows[at[move], column] = starts[move, column]
        return (np.clip(rows, *self.corners) if self.corners else rows)[again]

    def move_costs(self, source: Ints, target: Ints, witnesses: Witnesses | None = None) -> Floats:
        costs = np.zeros(len(source))
        to_witness = target >= self.n_nodes
        to_node = ~to_witness & (target != self.sources.home[source])
        node_source = self.row_source[self.node_row]
        for moves in self._in_chunks(np.flatnonzero(to_node)):
            steps = self.points[node_source[target[moves]]] - self.points[source[moves]]
            costs[moves] = self.reach.move_costs(source[moves], steps)

        def price(moves: Ints) -> None:
            assert witnesses is not None
            witness = target[moves] - self.n_nodes
            steps = self.points[witnesses.anchor[witness]]
            offsets = self.chart.offsets_from(steps, witnesses.offset[witness])
            steps -= self.points[source[moves]]
            steps += offsets
            found = self.reach.move_costs(source[moves], steps)
            costs[moves] = np.where(self.reach.is_nearby(source[moves], offsets), found, np.inf)

        beyond = np.flatnonzero(to_witness)
        scan_runs(price, self._in_chunks(beyond), len(beyond) * self.data.dimension)
        return costs

    def _in_chunks(self, moves: Ints) -> list[Ints]:
        return [moves[chunk] for chunk in row_chunks(len(moves), self.data.dimension, MOVE_ENTRIES)]

    def evaluate(
        self, scores: Floats, values: Floats | None, X: object, *, favoured: int | None = None
    ) -> Floats:
        """Between the nodes, a ``favoured`` class gets all that the others' scores leave."""
        points = self.data.query(X)
        sources = self.source_row, self.points, self.sources.label, self.n_classes
        extension = Extension(self.data.X, *sources, self.reach, self.chart)
        if favoured is None:
            f = extension.at(points, scores, None if values is None else (self.nodes, values))
        else:
            f = extension.favouring(favoured, points, scores)
        if values is not None:  # exactly, though very close points may be taken for each other
            node = first_equal_row(np.concatenate([self.nodes, points]))[self.n_nodes :]
            f[node < self.n_nodes] = values[node[node < self.n_nodes]]
        return f

    def query_parts(self, X: object) -> list[object]:
        points = self.data.query(X)
        chunks = row_chunks(len(points), len(self.data.classes), PROBABILITIES_AT_ONCE)
        return [Coded(points[chunk]) for chunk in chunks or [slice(0)]]

    def linear_scores(self, slopes: Floats, intercepts: Floats, meaning: Ints) -> Floats:
        gain = self.adversary.linear_gain(self.data, self.ties)
        scores = np.zeros(len(self.sources))
        for own in np.flatnonzero(meaning >= 0).tolist():
            members = self.members[meaning[own]]
            if len(members):
                rule = LinearRule(slopes, intercepts, own, meaning[own], self.corners)
                leads = greatest_leads(gain, rule, self.data.X[self.source_row[members]])
                scores[members] = leads.argmax(axis=1) == own
        return scores

    def uncovered_share(self, scores: Floats, needed: Space) -> float:
        if not isinstance(needed, SampleSpace):
            return 0.0
        coverage = self._coverage(needed)
        if coverage > 1:  # its wider balls must not overlap, or it would not keep its scores
            return float(min(1.0, self.conflicts.search(np.clip(scores, 0, 1)).excess))
        return 1 - coverage

    def _coverage(self, needed: "SampleSpace") -> float:
        if not self.chart.has_columns_of(needed.chart):
            return 0.0
        return self._unscaled_reach.coverage(needed._unscaled_reach)

    @property
    def _unscaled_reach(self) -> Reach:
        return self.reach.scaled(1 / self.chart.scale)


def _take(points: Floats, rows: Ints) -> Floats:
    """Rows given in increasing order, without a copy when they are all the rows."""
    return points if len(rows) == len(points) else points[rows]
