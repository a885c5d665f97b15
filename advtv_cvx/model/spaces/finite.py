"""Finite problems: every node is listed, and the arcs can be."""

import hashlib
import math
from abc import abstractmethod
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from advtv_cvx._arrays import Array, Floats, FrozenArrays, Ints, frozen
from advtv_cvx._limits import MAX_ARCS, MAX_NODE_COORDINATES, MAX_PAIRS, check_size
from advtv_cvx.geometry.conflicts.witnesses import Witnesses
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.stencil import Stencil, offset_distances
from advtv_cvx.geometry.ties import (
    EARLIER_ARITHMETIC,
    TOO_COARSE,
    Radius,
    Ties,
    arithmetic_margin,
    decide_ties,
)
from advtv_cvx.model.adversaries import Adversary, Ball, CustomCost
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.data.metric_space import MetricSpace
from advtv_cvx.model.data.samples import Samples
from advtv_cvx.model.formula import from_nodes
from advtv_cvx.model.node_blur import grid_blur, metric_blur, metric_precision
from advtv_cvx.model.spaces.base import Data, Sources, Space
from advtv_cvx.model.spaces.samples import SampleSpace

_TOO_MANY_ARCS = "solve() with lazy=True, and advtv_cvx.solve(), never list them all."


@dataclass(frozen=True, eq=False)
class Arcs(FrozenArrays):
    """Arc a lets the attacker move ``source[a]`` to ``node[a]``, at ``cost[a]``."""

    source: Ints
    node: Ints
    cost: Floats

    def __len__(self) -> int:
        return len(self.source)


class Discretization(Space):
    """A finite problem, to model on with the atoms.

    Attributes: ``n_nodes``, ``nodes`` (their coordinates), ``classes``, ``masses`` (classes x
    nodes), ``sources`` (``label``, ``mass``, ``home``), ``arcs`` (``source``, ``node``, ``cost``,
    grouped by source and listed only when asked for), ``n_arcs`` and ``eps``.
    """

    @property
    @abstractmethod
    def reach(self) -> Lists | Stencil: ...

    @cached_property
    def arcs(self) -> Arcs:
        check_size(self.arc_estimate, MAX_ARCS, "arcs", _TOO_MANY_ARCS)
        lists = self.reach.lists(self.reach_row)
        cost = np.zeros(len(lists.columns)) if lists.costs is None else lists.costs
        return Arcs(lists.rows.astype(np.int64), lists.columns.astype(np.int64), cost)

    @property
    def n_arcs(self) -> int:
        """The length of a field on the arcs."""
        return len(self.arcs)

    @property
    def arc_estimate(self) -> float:
        """About how many arcs there are, without listing them."""
        return self.reach.count(self.reach_row)

    @cached_property
    def digest(self) -> str:
        """Equal only for spaces with the same sources and arcs."""
        reach = self.reach
        arcs = (
            (reach.shape, reach.table)
            if isinstance(reach, Stencil)
            else (reach.starts, reach.columns, 0.0 if reach.costs is None else reach.costs)
        )
        digest = hashlib.sha256()
        for part in (*vars(self.sources).values(), *arcs, self.eps, self.n_nodes, self.n_classes):
            digest.update(repr(np.shape(part)).encode() + np.asarray(part).tobytes())
        return digest.hexdigest()

    def move_costs(self, source: Ints, target: Ints, witnesses: Witnesses | None = None) -> Floats:
        return self.reach.cost(self.reach_row[source], target)

    def __repr__(self) -> str:
        return f"Discretization({self.n_nodes:,} nodes, {self.data!r}, {self.adversary!r})"


class NodeSpace(Discretization):
    """A grid or a metric space: the data's own nodes are all that there is."""

    data: Grid | MetricSpace

    def __init__(
        self, data: Grid | MetricSpace, adversary: Adversary, ties: Ties | None = None
    ) -> None:
        if isinstance(data, MetricSpace) and adversary.norm is not None:
            raise ValueError("A MetricSpace has its own distances. Leave norm out.")
        self.data = data
        masses = data.masses.reshape(len(data.classes), -1)
        self.n_nodes = masses.shape[1]
        label, home = np.nonzero(masses)
        self.sources = Sources(label, masses[label, home], home)
        self._measure(adversary, ties)

    def _measure(self, adversary: Adversary, ties: Ties | None) -> None:
        self.adversary, self.ties = adversary, Ties()
        self.radius: Radius | None = None
        if isinstance(adversary, Ball):
            margin = arithmetic_margin(len(self.data.shape) if isinstance(self.data, Grid) else 1)
            self.ties = ties or self._decide_ties(adversary, margin)
            self.radius = Radius.of_ball(adversary.eps, self.ties, margin, closed=adversary.closed)
        elif isinstance(adversary, CustomCost):
            if callable(adversary.cost):
                self.adversary = adversary.tabulated(self._distances(math.inf), self._cost_slack)
            elif len(adversary.cost) != self.n_nodes:
                raise ValueError(
                    f"cost has shape {adversary.cost.shape}, but there are {self.n_nodes} nodes."
                )

    @property
    def nodes(self) -> Array:
        return self.data.centres if isinstance(self.data, Grid) else np.arange(self.n_nodes)

    @cached_property
    def reach(self) -> Lists | Stencil:
        adversary, data = self.adversary, self.data
        if isinstance(adversary, Ball):
            assert self.radius is not None
            inside = self._distances(self.radius.value) <= self.radius.value
            if isinstance(data, Grid):
                return Stencil.ball(data.shape, inside)
            return _matrix_lists(inside, None)
        if isinstance(adversary, CustomCost) and not callable(adversary.cost):
            return _matrix_lists(np.isfinite(adversary.cost), adversary.cost)
        costs = adversary.price(self._distances(math.inf))
        if isinstance(data, Grid):
            return Stencil(data.shape, costs, is_ball=False)
        return _matrix_lists(np.isfinite(costs), costs)

    def _distances(self, within: float) -> Floats:
        """All distances of a metric space; on a grid, the lengths of the offsets that matter."""
        if isinstance(self.data, MetricSpace):
            return self.data.distances
        norm = self.adversary.norm or "l2"
        return offset_distances(self.data.shape, self.data.spacing, norm, within)

    def against(self, ball: Ball, ties: Ties | None = None) -> Self:
        space = copy(self)
        space._measure(ball, ties)
        return space

    def move_costs(self, source: Ints, target: Ints, witnesses: Witnesses | None = None) -> Floats:
        surely_legal = self._narrow_reach if self.ties.doubt else self.reach
        return surely_legal.cost(self.reach_row[source], target)

    @cached_property
    def _narrow_reach(self) -> Lists | Stencil:
        return self.readings()[0].reach

    def _decide_ties(self, ball: Ball, margin: float) -> Ties:
        if not ball.eps:
            return Ties()
        data = self.data
        blur = grid_blur(data, ball.eps) if isinstance(data, Grid) else metric_blur(data, ball.eps)
        return decide_ties(ball.eps, blur, ball.blur, margin, is_whole=not data.precision)

    @property
    def _cost_slack(self) -> float:
        """The slack of a jump in a cost, relative to the distance."""
        data = self.data
        blur = grid_blur(data, 1.0).size if isinstance(data, Grid) else 64 * metric_precision(data)
        return min(blur, TOO_COARSE) + EARLIER_ARITHMETIC

    @property
    def notes(self) -> list[str]:
        if isinstance(self.data, MetricSpace):
            landing = (
                f"The attacker can land only on the {self.n_nodes:,} nodes of the metric space, "
                "and nowhere between them. For moves to any point of R^d, use Samples."
            )
            return [*super().notes, landing]
        notes = [
            *super().notes,
            "The attacker can land only on cell centres: the bounds are for the problem on the "
            "grid, not for the continuum.",
        ]
        if self.radius is not None and self.eps:
            is_stuck = (self.data.spacing > self.radius.value) & (np.array(self.data.shape) > 1)
            axes = ", ".join(map(str, np.flatnonzero(is_stuck)))
            if axes:
                where = "at all" if is_stuck.all() else f"along axis {axes}"
                notes.append(
                    f"eps does not reach the next cell, so the attacker cannot move {where}. "
                    "Use a finer grid, or continuum_bounds."
                )
        return notes


class RestencilledGrid(NodeSpace):
    """A grid whose balls are replaced by another stencil."""

    def __init__(self, data: Grid, ball: Ball, stencil: Stencil) -> None:
        super().__init__(data, ball, Ties())
        self._stencil = stencil

    @property
    def reach(self) -> Stencil:
        return self._stencil


class WitnessSpace(Discretization):
    """Samples made finite: the distinct data points, then one witness for every conflict."""

    def __init__(self, samples: SampleSpace) -> None:
        self.samples = samples
        self.data, self.adversary, self.ties = samples.data, samples.adversary, samples.ties
        self.sources, self.merged = samples.sources, samples.merged
        self._used_classes = samples._used_classes
        self.conflicts = frozen(samples.conflicts.list_all())
        self.n_nodes = samples.n_nodes + len(self.conflicts)

    @cached_property
    def witnesses(self) -> Witnesses:
        size = len(self.conflicts) * self.samples.points.shape[1]
        check_size(size, MAX_NODE_COORDINATES, "coordinates of witnesses", _TOO_MANY_ARCS)
        return self.samples.witnesses(self.conflicts)

    @property
    def nodes(self) -> Floats:
        anchors = self.samples.nodes[self.sources.home[self.witnesses.anchor]]
        return from_nodes(np.concatenate([self.samples.nodes, anchors + self.witnesses.offset]))

    @property
    def reach_row(self) -> Ints:
        return np.arange(len(self.sources))

    @property
    def _n_reach_rows(self) -> int:
        return len(self.sources)

    @cached_property
    def reach(self) -> Lists:
        homes = self.samples.reach.lists(self.sources.home)
        conflict, column = np.nonzero(self.conflicts >= 0)
        source = np.append(homes.rows, self.conflicts[conflict, column])
        node = np.append(homes.columns, self.samples.n_nodes + conflict)
        costs = None
        if self.has_costs:
            costs = self.samples.move_costs(source, node, self.witnesses)
        return Lists.from_pairs(source, node, (len(self.sources), self.n_nodes), costs)


def _matrix_lists(inside: Array, costs: Floats | None) -> Lists:
    check_size(int(inside.sum()), MAX_PAIRS, "arcs", "Use fewer nodes or a smaller eps.")
    starts = np.append(0, np.cumsum(inside.sum(axis=1)))
    columns = np.broadcast_to(np.arange(len(inside), dtype=np.int32), inside.shape)[inside]
    return Lists(starts, columns, len(inside), None if costs is None else costs[inside])


def make_space(
    data: Data, adversary: Adversary, ties: Ties | None = None, *, empty_classes: bool = False
) -> SampleSpace | NodeSpace:
    """The space on which a problem is solved and checked. It searches nothing until asked.

    A saved problem brings its own ``ties``, and may count the ``empty_classes`` of samples.
    """
    if not isinstance(data, Data):
        raise TypeError(
            f"data must be Samples, a Grid or a MetricSpace, not {type(data).__name__}. "
            "For arrays, pass Samples(X, y)."
        )
    if not isinstance(adversary, Adversary):
        raise TypeError(
            f"adversary must be a Ball, a TransportCost or a CustomCost, not {adversary!r}. "
            "For a radius, pass Ball(eps)."
        )
    if isinstance(data, Samples):
        space = SampleSpace(data, adversary, ties)
        return space if empty_classes else space.without_empty_classes()
    return NodeSpace(data, adversary, ties)


def with_listed_nodes(space: SampleSpace | Discretization) -> Discretization:
    """As ``as_finite``, but a space that has its own nodes may stay in doubt about its arcs."""
    return as_finite(space) if isinstance(space, SampleSpace) else space


def as_finite(space: SampleSpace | Discretization) -> Discretization:
    """The space with all its nodes listed. It has one set of arcs, so its ties must be sure."""
    if not space.ties.doubt:
        return WitnessSpace(space) if isinstance(space, SampleSpace) else space
    narrow, wide = map(as_finite, space.readings())
    if narrow.n_nodes != wide.n_nodes or narrow.arc_estimate != wide.arc_estimate:
        raise ValueError(
            f"The data cannot resolve eps = {space.eps:g}: the rounding of {space.ties.doubt} "
            "leaves it open which moves are legal. Centre or rescale it before it is rounded, or "
            "use another eps. AdversarialTraining(...).solve() gives bounds for both readings."
        )
    return wide


def discretize(data: Data, adversary: Adversary) -> Discretization:
    """The finite problem of this data and adversary.

    A grid's nodes are its cells in C order. For samples they are the distinct data points, in the
    order of their rows, and then a witness for every conflict. That is exact for a free u with
    values in [0, 1]; the atoms refuse a u that is tied to a formula.
    """
    return as_finite(make_space(data, adversary))


def require_discretization(space: object) -> Discretization:
    if not isinstance(space, Discretization):
        raise TypeError(
            f"space must come from discretize(data, adversary), not be a {type(space).__name__}."
        )
    return space
