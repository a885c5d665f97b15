"""Samples made finite: the distinct data points, and then one witness for every conflict."""

from functools import cached_property

import numpy as np

from advtv_cvx._arrays import Floats, Ints, frozen
from advtv_cvx._limits import MAX_NODE_COORDINATES, MAX_NODE_VALUES, check_size
from advtv_cvx.geometry.conflicts.witnesses import Visits, Witnesses, packed
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.ties import Ties
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.formula import from_nodes
from advtv_cvx.model.spaces.finite import TOO_MANY_ARCS, Discretization, require_same_moves
from advtv_cvx.model.spaces.samples import SampleSpace

NO_NODES = "AdversarialTraining(...).solve() with lazy=True needs no function on them."


class WitnessSpace(Discretization):
    """Witness j belongs to ``listed[j]``. Nothing is searched until the nodes are needed."""

    needs_free_u = True

    def __init__(self, samples: SampleSpace) -> None:
        self._stand_for(samples)

    def _stand_for(self, samples: SampleSpace) -> None:
        self._listed: Ints | None = None
        self._narrow, self._doubt = None, samples.ties.doubt
        if self._doubt:
            self._narrow, samples = samples.readings()
        self.samples, self.data = samples, samples.data
        self.adversary, self.ties = samples.adversary, samples.ties
        self.sources, self.merged = samples.sources, samples.merged
        self._used_classes = samples._used_classes

    def _face(self, adversary: Adversary, ties: Ties | None) -> None:
        self._stand_for(self.samples.against(adversary, ties))

    @property
    def listed(self) -> Ints:
        """The ``packed`` conflicts. This is no cache: a saved file sets their order."""
        if self._listed is None:
            self._listed = self._list_conflicts()
        return self._listed

    @listed.setter
    def listed(self, conflicts: Ints) -> None:
        self._listed = conflicts

    def _list_conflicts(self) -> Ints:
        if not self._doubt:
            return frozen(packed(self.samples.conflicts.list_all()))
        assert self._narrow is not None
        wide = WitnessSpace(self.samples)
        require_same_moves(WitnessSpace(self._narrow), wide, self._doubt)
        return wide.listed

    @cached_property
    def n_nodes(self) -> int:  # type: ignore[override]
        n_nodes = self.samples.n_nodes + len(self.listed)
        check_size(n_nodes * self.n_classes, MAX_NODE_VALUES, "nodes times classes", NO_NODES)
        return n_nodes

    @property
    def margin(self) -> float:
        return self.samples.margin

    @property
    def original(self) -> SampleSpace:
        return self.samples

    @cached_property
    def listed_witnesses(self) -> Witnesses:
        size = len(self.listed) * self.samples.data.dimension
        check_size(size, MAX_NODE_COORDINATES, "coordinates of witnesses", TOO_MANY_ARCS)
        return self.samples.witnesses(self.listed)

    @property
    def nodes(self) -> Floats:
        between = self.samples.locate(
            self.listed_witnesses, np.arange(len(self.listed)), self._visits
        )
        return from_nodes(np.concatenate([self.samples.nodes, between]))

    @property
    def _visits(self) -> Visits:
        conflict, column = np.nonzero(self.listed >= 0)
        return Visits(self.listed[conflict, column], conflict)

    @property
    def source_row(self) -> Ints:
        return self.samples.source_row

    @property
    def row_source(self) -> Ints:
        return self.samples.row_source

    @property
    def origin_of(self) -> Ints:
        return np.arange(len(self.sources))

    @property
    def n_origins(self) -> int:
        return len(self.sources)

    @cached_property
    def neighbourhood(self) -> Lists:
        homes = self.samples.neighbourhood.lists(self.samples.origin_of)
        visits = self._visits
        source = np.append(homes.rows, visits.source)
        node = np.append(homes.columns, self.samples.n_nodes + visits.witness)
        costs = None
        if self.has_costs:
            costs = self.samples.move_costs(source, node, self.listed_witnesses)
        return Lists.from_pairs(source, node, (len(self.sources), self.n_nodes), costs)

    @property
    def notes(self) -> list[str]:
        free = "u is free between the nodes, so its TV is the least of any with those values there."
        return [*super().notes, free]

    def evaluate(self, scores: Floats, values: Floats | None, X: object) -> Floats:
        at_points = None if values is None else values[: self.samples.n_nodes]
        return self.samples.evaluate(scores, at_points, X)

    def __repr__(self) -> str:
        if self._listed is None:
            return f"Discretization(nodes not yet listed, {self.data!r}, {self.adversary!r})"
        return super().__repr__()
