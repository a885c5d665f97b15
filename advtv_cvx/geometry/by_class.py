"""Arcs between the nodes of a finite space, where the classes do not all have the same."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays, Ints
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood
from advtv_cvx.geometry.stacked import Stacked


@dataclass(frozen=True, eq=False)
class ByClass(Stacked, FrozenArrays):
    """Class k of the data has the arcs ``parts[kind[k]]``. Each part has a row for every node."""

    parts: list[FiniteNeighbourhood]  # type: ignore[assignment]
    kind: Ints

    @classmethod
    def of_parts(cls, parts: list[FiniteNeighbourhood], kind: Ints, n_nodes: int) -> "ByClass":
        return cls(parts, n_nodes * np.arange(len(parts) + 1), kind)

    @classmethod
    def of(cls, arcs: FiniteNeighbourhood, n_classes: int, n_nodes: int) -> "ByClass":
        """Arcs that are not by class already are those of every class."""
        if isinstance(arcs, ByClass):
            return arcs
        return cls.of_parts([arcs], np.zeros(n_classes, dtype=int), n_nodes)

    def wrapped(
        self, wrap: Callable[[FiniteNeighbourhood], FiniteNeighbourhood], n_nodes: int
    ) -> "ByClass":
        """With each part changed into one on ``n_nodes``."""
        return self.of_parts([wrap(part) for part in self.parts], self.kind, n_nodes)

    @property
    def joined(self) -> FiniteNeighbourhood:
        """A lone part as it is, since unlike a stack it may have costs."""
        return self.parts[0] if len(self.parts) == 1 else self

    @property
    def has_costs(self) -> bool:
        return any(part.has_costs for part in self.parts)

    @property
    def contents(self) -> tuple[Any, ...]:
        return self.kind, *(entry for part in self.parts for entry in part.contents)

    def count(self, rows: Ints) -> float:
        return sum(self.parts[at].count(own) for at, _, own in self.rows_by_part(rows))

    def cost(self, rows: Ints, columns: Ints) -> Floats:
        costs = np.full(len(rows), np.inf)
        for at, places, own in self.rows_by_part(rows):
            costs[places] = self.parts[at].cost(own, columns[places])
        return costs
