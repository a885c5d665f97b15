"""Spaces whose nodes are the data's own, such as a grid or a metric space."""

from functools import cached_property
from typing import Self

import numpy as np

from advtv_cvx._arrays import Array, Bools, Floats, Ints
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.geometry.by_class import ByClass
from advtv_cvx.geometry.confined import Confined
from advtv_cvx.geometry.conflicts.witnesses import Witnesses
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood
from advtv_cvx.geometry.row_blur import Scope
from advtv_cvx.geometry.ties import Blur, Ties, arithmetic_margin
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.adversaries.on_nodes import require_grid
from advtv_cvx.model.data.base import NodeData
from advtv_cvx.model.spaces.base import ClassArcs, Sources
from advtv_cvx.model.spaces.bounded import within_bounds
from advtv_cvx.model.spaces.finite import Discretization

TOTAL_ROUNDING = 1e-12


class NodeSpace(Discretization):
    """The arcs of a source are those of its class in the data, whatever its label has become."""

    data: NodeData
    data_label: Ints
    landing: NodeData
    """The data, with a domain that leaves out what the adversary's bounds rule out."""

    def __init__(self, data: NodeData, adversary: Adversary, ties: Ties | None = None) -> None:
        if not data.dimension and adversary.norm is not None:
            raise ArgumentError(
                f"A {type(data).__name__} has its own distances. Leave ", Argument("norm"), " out."
            )
        self.data, self.n_nodes = data, data.n_nodes
        masses = data.masses.reshape(len(data.classes), -1)
        if not (masses.min() >= 0 and abs(masses.sum() - 1) <= TOTAL_ROUNDING):
            raise ValueError(f"The masses of a {type(data).__name__} must be >= 0, and sum to 1.")
        label, home = np.nonzero(masses)
        self.sources = Sources(label, masses[label, home], home)
        self.data_label = self.sources.label
        self._face(adversary, ties)

    def _face(self, adversary: Adversary, ties: Ties | None) -> None:
        self.adversary = adversary.fitted_to(self.data)
        adversary.require_fit(self.data)
        self.landing = self.data
        if corners := adversary.corners(self.data):
            self.landing = within_bounds(require_grid(self.data, Argument("bounds")), corners)
        self.ties = ties or adversary.ties(self)

    @property
    def margin(self) -> float:
        return arithmetic_margin(max(self.data.dimension, 1))

    @property
    def is_whole(self) -> bool:
        return not self.data.precision

    def blur(self, eps: float, scope: Scope | None = None) -> Blur:
        return self.data.blur(eps) if scope is None else self.data.blur_along(eps, scope.columns)

    @property
    def nodes(self) -> Array:
        return self.data.nodes

    @property
    def node_domain(self) -> Bools | None:
        return self.landing.node_domain

    @cached_property
    def by_class(self) -> ByClass:
        return self._data_arcs()

    @property
    def neighbourhood(self) -> FiniteNeighbourhood:
        return self.by_class.joined

    @property
    def origin_of(self) -> Ints:
        arcs = self.by_class
        if len(arcs.parts) == 1:
            return self.sources.home
        return arcs.starts[arcs.kind][self.data_label] + self.sources.home

    @property
    def n_origins(self) -> int:
        return len(self.by_class.parts) * self.n_nodes

    def arcs_of(self, members: Ints) -> ClassArcs:
        kind = self.by_class.kind[self.data_label[members[0]]] if len(members) else 0
        return ClassArcs(self.by_class.parts[kind], self.sources.home[members], self.n_nodes)

    @property
    def has_common_arcs(self) -> bool:
        return len(self.by_class.parts) == 1

    def holding(self, sources: Sources, n_classes: int) -> Self:
        space = self._copy()
        space.sources, space.data_label, space.by_class = sources, sources.label, self.by_class
        space._used_classes = slice(n_classes)
        return space

    def _free_arcs(self) -> FiniteNeighbourhood:
        """As if there were no domain."""
        return self.adversary.on_nodes(self.data, self.ties, self.margin)

    def _data_arcs(self) -> ByClass:
        n_nodes, domain = self.data.n_nodes, self.node_domain
        arcs = ByClass.of(self._free_arcs(), len(self.data.classes), n_nodes)
        self._require_sound(arcs)
        if domain is None:
            return arcs
        return arcs.wrapped(lambda part: Confined(part, domain, self.has_costs), n_nodes)

    def _require_sound(self, arcs: ByClass) -> None:
        """The bounds rest on both of these, and an adversary may come from outside the package."""
        name = type(self.adversary).__name__
        if arcs.has_costs and not self.has_costs:
            raise ValueError(f"{name} gives its moves costs, so its has_costs must be true.")
        is_occupied = self.data.masses > 0
        for kind, part in enumerate(arcs.parts):
            homes = np.flatnonzero(is_occupied[arcs.kind == kind].any(axis=0))
            if part.cost(homes, homes).any():
                raise ValueError(f"{name} must let every node stay where it is, at no cost.")

    def move_costs(self, source: Ints, target: Ints, witnesses: Witnesses | None = None) -> Floats:
        sure = self._narrow_reading if self.ties.doubt else self
        return sure.neighbourhood.cost(sure.origin_of[source], target)

    @cached_property
    def _narrow_reading(self) -> "NodeSpace":
        return self.readings()[0]

    def evaluate(self, scores: Floats, values: Floats | None, X: object) -> Floats:
        assert values is not None
        return values[self.landing.node_of(X)]

    @property
    def notes(self) -> list[str]:
        notes = [*super().notes, *self.adversary.landing_notes(self.data, self.ties, self.margin)]
        if self.landing is not self.data and (domain := self.node_domain) is not None:
            notes.append(f"Within its bounds it can land on {domain.sum():,} of the cells.")
        return notes


class RewiredSpace(NodeSpace):
    """The same nodes and sources, with other arcs."""

    def __init__(
        self, data: NodeData, adversary: Adversary, ties: Ties, arcs: FiniteNeighbourhood
    ) -> None:
        super().__init__(data, adversary, ties)
        self._arcs = arcs

    def _free_arcs(self) -> FiniteNeighbourhood:
        return self._arcs
