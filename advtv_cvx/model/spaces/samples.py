"""Samples in R^d, with the witnesses left implicit."""

import math
from copy import copy
from functools import cached_property
from typing import Self

import numpy as np

from advtv_cvx._arrays import Floats, Ints, frozen, row_chunks, sum_by
from advtv_cvx.geometry.conflicts.search import Conflicts
from advtv_cvx.geometry.conflicts.witnesses import Witnesses, find_witnesses
from advtv_cvx.geometry.duplicates import first_equal_row, number_in_order
from advtv_cvx.geometry.neighbourhood import Lists, Neighbourhood
from advtv_cvx.geometry.norms import Norm, lengths, safe_scale
from advtv_cvx.geometry.pairs.found import Pairs
from advtv_cvx.geometry.pairs.search import close_pairs, within_radius
from advtv_cvx.geometry.rounding import Rounding, column_rounding
from advtv_cvx.geometry.row_blur import RoundedRows
from advtv_cvx.geometry.ties import Radius, Ties, arithmetic_margin, decide_ties
from advtv_cvx.model.adversaries import Adversary, Ball, TransportCost
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.spaces.base import Sources, Space


class SampleSpace(Space):
    """The nodes are the distinct data points, and ``conflicts`` stands for the rest of R^d.

    Geometry runs on coordinates times ``scale``, a power of two; ``radius`` and ``tau`` are in
    those units. ``row_source`` maps rows of the data to sources (-1 at weight 0), ``source_row``
    and ``node_row`` map back to a first row.
    """

    data: Samples

    def __init__(self, data: Samples, adversary: Adversary, ties: Ties | None = None) -> None:
        self.data = data
        self._merge_rows()
        self._measure(adversary, ties)

    def _measure(self, adversary: Adversary, ties: Ties | None) -> None:
        data, self.adversary = self.data, adversary
        self.norm: Norm = adversary.norm or "l2"
        self.tau: float | None = None
        margin = arithmetic_margin(data.X.shape[1] + len(data.classes))
        if isinstance(adversary, Ball):
            self.ties = ties or self._decide_ties(adversary, margin)
            radius = Radius.of_ball(adversary.eps, self.ties, margin, closed=adversary.closed)
            if adversary.eps == 0:  # all norms agree, and this one cannot underflow
                self.norm = "linf"
        elif isinstance(adversary, TransportCost) and (adversary.power, self.norm) == (2, "l2"):
            # No move that costs more than 1 is worth making.
            self.ties, reach = Ties(), math.sqrt(adversary.tau)
            radius = Radius(reach, reach, margin)
        else:
            raise ValueError(
                "Samples take a Ball, or a TransportCost with power=2 and the l2 norm. "
                "For other costs, use a Grid (see Grid.from_samples) or a MetricSpace."
            )
        self.scale = safe_scale(radius.value, float(data.extent.max()))
        if self.has_costs and not float(data.extent.max()) < 1e140 * radius.value:
            raise ValueError(
                f"{self._names[data.extent.argmax()]} reaches {data.extent.max():g}, too far "
                "beside sqrt(tau) for costs to be computed. Drop such rows, or rescale it."
            )
        self.radius = radius.scaled(self.scale)
        if isinstance(adversary, TransportCost):
            self.tau = adversary.tau * self.scale * self.scale

    def _decide_ties(self, ball: Ball, margin: float) -> Ties:
        if not ball.eps:
            return Ties()
        blur, is_whole = (
            self._rounded_rows.blur(ball.eps, self.norm),
            not self.data.precisions.any(),
        )
        return decide_ties(ball.eps, blur, ball.blur, margin, is_whole=is_whole)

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
        names = self.data.columns or range(len(self.data.extent))
        return [f"column {name!r} of X" for name in names]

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
        self.node_row, self.source_row = frozen(rows[node_rows]), frozen(rows[source_rows])
        self.row_source = np.full(len(data.X), -1)
        self.row_source[rows] = source
        frozen(self.row_source)
        mass = sum_by(source, data.weights[rows], len(source_rows))
        self.sources = Sources(data.label[self.source_row], mass, home[source_rows])

    @property
    def nodes(self) -> Floats:
        return _take(self.data.X, self.node_row)

    @cached_property
    def points(self) -> Floats:
        """The scaled point of each source."""
        points = _take(self.data.X, self.source_row)
        return frozen(points if self.scale == 1 else points * self.scale)

    @cached_property
    def conflicts(self) -> Conflicts:
        tau = self.tau and self.tau * (1 + 4 * self.radius.margin)
        label = frozen(np.array(self.sources.label))
        radius = self.radius.outer
        return Conflicts(
            self.points, label, self.n_classes, self.norm, radius, tau, self.wider_pairs
        )

    @cached_property
    def wider_pairs(self) -> Pairs | None:
        """The close pairs at a larger radius, if ``share_pairs`` gave us those."""
        return None

    def against(self, ball: Ball, ties: Ties | None = None) -> Self:
        space = copy(self)
        if ties is None:
            space._rounded_rows = self._rounded_rows
        space._measure(ball, ties)
        if space.scale == self.scale:
            space.points = self.points
        return space

    def readings(self) -> tuple[Self, Self]:
        narrow, wide = super().readings()
        wide.conflicts = self.conflicts  # they are the same, and so need to be found only once
        return narrow, wide

    def share_pairs(self, narrower: list["SampleSpace"]) -> None:
        """Search for close pairs once, and give the ``narrower`` spaces their part of them."""
        if not self.conflicts.lists_pairs:
            return
        for space in narrower:
            fits = space.radius.outer <= self.radius.outer and space.eps > 0
            if fits and space.scale == self.scale:
                space.wider_pairs = self.conflicts.pairs

    @cached_property
    def reach(self) -> Neighbourhood:
        """From data points to the data points in their balls, or within a cost of 1."""
        nodes = self.nodes * self.scale
        if self.tau is None:
            return within_radius(nodes, nodes, self.radius.outer, self.norm)
        first, second, distance = close_pairs(nodes, nodes, self.radius.outer, self.norm)
        return Lists.from_pairs(first, second, (self.n_nodes,) * 2, distance**2 / self.tau)

    def witnesses(self, conflicts: Ints) -> Witnesses:
        radius = None if self.has_costs else self.radius.inner
        anchor, offset = find_witnesses(self.points, conflicts, self.norm, radius)
        offset /= self.scale
        return Witnesses(anchor, offset)

    def move_costs(self, source: Ints, target: Ints, witnesses: Witnesses | None) -> Floats:
        distance = np.zeros(len(source))
        node_source = self.row_source[self.node_row]
        to_witness = target >= self.n_nodes
        to_node = ~to_witness & (target != self.sources.home[source])
        for moves in (np.flatnonzero(to_node), np.flatnonzero(to_witness)):
            for chunk in row_chunks(len(moves), self.points.shape[1], budget=2**15):
                at = moves[chunk]
                gaps = self.points[source[at]]
                if to_witness[at[0]]:
                    assert witnesses is not None
                    offset = witnesses.offset[target[at] - self.n_nodes] * self.scale
                    gaps -= self.points[witnesses.anchor[target[at] - self.n_nodes]]
                    # The margin covers the rounding of this only for an anchor nearby.
                    far = lengths(offset, self.norm) > 2 * self.radius.least
                    gaps -= offset
                    gaps[far] = np.inf
                else:
                    gaps -= self.points[node_source[target[at]]]
                distance[at] = lengths(gaps, self.norm)
        if self.tau is not None:
            return distance**2 / self.tau
        return np.where(distance <= self.radius.inner, 0.0, np.inf)


def _take(points: Floats, rows: Ints) -> Floats:
    """Rows given in increasing order, without a copy when they are all the rows."""
    return points if len(rows) == len(points) else points[rows]
