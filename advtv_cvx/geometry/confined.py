"""A neighbourhood within a domain."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from advtv_cvx._arrays import Bools, Floats, FrozenArrays, Ints
from advtv_cvx.geometry.neighbourhood import FiniteNeighbourhood, Lists


@dataclass(frozen=True, eq=False)
class Confined(FrozenArrays):
    """Those of ``arcs`` that start and end in ``domain``. Any other node reaches only itself."""

    arcs: FiniteNeighbourhood
    domain: Bools
    has_costs: bool

    @property
    def transposed(self) -> "Confined":
        return replace(self, arcs=self.arcs.transposed)  # type: ignore[arg-type]

    @property
    def contents(self) -> tuple[Any, ...]:
        return *self.arcs.contents, self.domain

    def minimum(self, keys: Floats) -> Floats:
        if self.has_costs:  # that search can stop early, and only argmin can be told when
            return self.argmin(keys)[0]
        return np.where(self.domain, self.arcs.minimum(self._offered(keys)), keys)

    def argmin(self, keys: Floats, below: Floats | None = None) -> tuple[Floats, Ints]:
        of_interest = np.where(self.domain, np.inf, -np.inf)
        least, column = self.arcs.argmin(self._offered(keys), below=of_interest)
        itself = np.arange(len(keys))
        return np.where(self.domain, least, keys), np.where(self.domain, column, itself)

    def count(self, rows: Ints) -> float:
        """At most about so many arcs: the domain's edge is not taken into account."""
        return self.arcs.count(rows)

    def lists(self, rows: Ints) -> Lists:
        free = self.arcs.lists(rows)
        kept = self._allows(rows[free.rows], free.columns)
        n_kept_before = np.append(0, np.cumsum(kept))
        costs = None if free.costs is None else free.costs[kept]
        return Lists(n_kept_before[free.starts], free.columns[kept], free.n_columns, costs)

    def cost(self, rows: Ints, columns: Ints) -> Floats:
        return np.where(self._allows(rows, columns), self.arcs.cost(rows, columns), np.inf)

    def _allows(self, rows: Ints, columns: Ints) -> Bools:
        return (self.domain[rows] & self.domain[columns]) | (rows == columns)

    def _offered(self, keys: Floats) -> Floats:
        return np.where(self.domain, keys, np.inf)
