"""Spaces whose nodes are the data's own, such as a grid or a metric space."""

from functools import cached_property

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints
from advtv_cvx._phrases import Argument, ArgumentError
from advtv_cvx.geometry.confined import Confined
from advtv_cvx.geometry.conflicts.witnesses import Witnesses
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood
from advtv_cvx.geometry.row_blur import Scope
from advtv_cvx.geometry.ties import Blur, Ties, arithmetic_margin
from advtv_cvx.model.adversaries.base import Adversary
from advtv_cvx.model.data.base import NodeData
from advtv_cvx.model.spaces.base import Sources
from advtv_cvx.model.spaces.finite import Discretization

TOTAL_ROUNDING = 1e-12


class NodeSpace(Discretization):
    data: NodeData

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
        self._face(adversary, ties)

    def _face(self, adversary: Adversary, ties: Ties | None) -> None:
        adversary.require_fit(self.data)
        self.adversary = adversary.fitted_to(self.data)
        self.ties = ties or adversary.ties(self)

    @property
    def margin(self) -> float:
        return arithmetic_margin(max(self.data.dimension, 1))

    @property
    def is_whole(self) -> bool:
        return not self.data.precision

    def blur(self, eps: float, scope: Scope | None = None) -> Blur:
        return self.data.blur(eps)

    @property
    def nodes(self) -> Array:
        return self.data.nodes

    @cached_property
    def neighbourhood(self) -> FiniteNeighbourhood:
        return self._data_arcs()

    def _data_arcs(self) -> FiniteNeighbourhood:
        arcs = self.adversary.on_nodes(self.data, self.ties, self.margin)
        self._require_sound(arcs)
        return self._within_domain(arcs)

    def _require_sound(self, arcs: FiniteNeighbourhood) -> None:
        """The bounds rest on both of these, and an adversary may come from outside the package."""
        name = type(self.adversary).__name__
        if arcs.has_costs and not self.has_costs:
            raise ValueError(f"{name} gives its moves costs, so its has_costs must be true.")
        homes = np.flatnonzero(self.data.masses.any(axis=0))
        if arcs.cost(homes, homes).any():
            raise ValueError(f"{name} must let every node stay where it is, at no cost.")

    def _within_domain(self, arcs: FiniteNeighbourhood) -> FiniteNeighbourhood:
        domain = self.data.node_domain
        return arcs if domain is None else Confined(arcs, domain, self.has_costs)

    def move_costs(self, source: Ints, target: Ints, witnesses: Witnesses | None = None) -> Floats:
        return self._surely_legal.cost(self.sources.home[source], target)

    @cached_property
    def _surely_legal(self) -> FiniteNeighbourhood:
        return (self.readings()[0] if self.ties.doubt else self).neighbourhood

    def evaluate(self, scores: Floats, values: Floats | None, X: object) -> Floats:
        assert values is not None
        return values[self.data.node_of(X)]

    @property
    def notes(self) -> list[str]:
        longest = self.adversary.longest_move(self.ties, self.margin)
        return [*super().notes, *self.data.landing_notes(longest)]


class RewiredSpace(NodeSpace):
    """The same nodes and sources, with other arcs."""

    def __init__(self, data: NodeData, adversary: Adversary, arcs: FiniteNeighbourhood) -> None:
        super().__init__(data, adversary, Ties())
        self._arcs = self._within_domain(arcs)

    @property
    def neighbourhood(self) -> FiniteNeighbourhood:
        return self._arcs
