"""Who reaches what: the common interface, and explicit lists."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from advtv_cvx._arrays import Bools, Floats, FrozenArrays, Ints, ragged_range
from advtv_cvx._jit import may_compile
from advtv_cvx.geometry import grouping

THREADS_FROM = 2**19  # pairs. SciPy groups fewer in less time than it takes to load a kernel.


class Neighbourhood(Protocol):
    """Each row reaches some columns, each at a cost that is zero inside a ball."""

    def minimum(self, keys: Floats) -> Floats:
        """For each row, the least ``keys[column] + cost``; inf if it reaches nothing."""

    def argmin(self, keys: Floats, below: Floats | None = None) -> tuple[Floats, Ints]:
        """``minimum``, and a column that attains it wherever it is finite.

        A row whose minimum is not under its entry of ``below`` may return that entry instead.
        """

    def lists(self, rows: Ints) -> "Lists":
        """Everything that these rows reach, written out."""

    @property
    def transposed(self) -> "Neighbourhood":
        """The same arcs, from columns to rows."""


class FiniteNeighbourhood(Neighbourhood, Protocol):
    """One that can count and look up its arcs."""

    @property
    def has_costs(self) -> bool:
        """Whether the arcs were given costs, even if those are 0."""

    def count(self, rows: Ints) -> float:
        """About how many arcs these rows have."""

    def cost(self, rows: Ints, columns: Ints) -> Floats:
        """The cost of each given move; inf where it is no arc."""

    @property
    def contents(self) -> tuple[Any, ...]:
        """Arrays that are equal only for the same arcs."""


class PowerCost(Protocol):
    """A move costs distance^power / tau."""

    @property
    def tau(self) -> float: ...

    @property
    def power(self) -> float: ...

    def price(self, distances: Floats) -> Floats: ...


@dataclass(frozen=True, eq=False)
class Lists(FrozenArrays):
    """Row r reaches ``columns[starts[r]:starts[r + 1]]``. ``costs`` is None inside balls."""

    starts: Ints
    columns: Ints
    n_columns: int
    costs: Floats | None = None

    @property
    def has_costs(self) -> bool:
        return self.costs is not None

    @classmethod
    def from_pairs(
        cls, rows: Ints, columns: Ints, shape: tuple[int, int], costs: Floats | None = None
    ) -> "Lists":
        """Group distinct pairs by row, with each row's columns in order."""
        from scipy.sparse import coo_array

        data = np.ones(len(rows), dtype=np.int8) if costs is None else costs
        matrix = coo_array((data, (rows, columns)), shape=shape).tocsr()
        return cls(
            matrix.indptr.astype(np.int64),
            matrix.indices.astype(np.int32, copy=False),
            shape[1],
            None if costs is None else matrix.data,
        )

    @classmethod
    def both_ways(cls, first: Ints, second: Ints, costs: Floats, n_rows: int) -> "Lists":
        """``from_pairs``, with each pair under both of its ends."""
        if len(first) < THREADS_FROM or not may_compile():
            rows, columns = np.append(first, second), np.append(second, first)
            return cls.from_pairs(rows, columns, (n_rows, n_rows), np.tile(costs, 2))
        grouped = grouping.both_ways(first, second, costs, n_rows)
        return cls(grouped.starts, grouped.columns, n_rows, grouped.costs)

    @property
    def n_rows(self) -> int:
        return len(self.starts) - 1

    @property
    def rows(self) -> Ints:
        """The row of each entry of ``columns``."""
        return np.repeat(np.arange(self.n_rows, dtype=np.int32), np.diff(self.starts))

    @property
    def contents(self) -> tuple[Any, ...]:
        return self.starts, self.columns, 0.0 if self.costs is None else self.costs

    @property
    def listed_costs(self) -> Floats:
        """The cost of each entry of ``columns``, inside balls too."""
        return np.zeros(len(self.columns)) if self.costs is None else self.costs

    @property
    def least_costs(self) -> Floats:
        """For each row; inf if it reaches nothing."""
        return self._row_minima(self.listed_costs)

    def only(self, kept: Bools) -> "Lists":
        """The same rows, with just these entries."""
        starts = np.searchsorted(np.flatnonzero(kept), self.starts)
        costs = None if self.costs is None else self.costs[kept]
        return Lists(starts, self.columns[kept], self.n_columns, costs)

    def placed_at(self, rows: Ints, n_rows: int) -> "Lists":
        """These rows as the given, sorted ones among ``n_rows``. The others reach nothing."""
        counts = np.zeros(n_rows + 1, dtype=np.int64)
        counts[rows + 1] = np.diff(self.starts)
        return Lists(np.cumsum(counts), self.columns, self.n_columns, self.costs)

    def minimum(self, keys: Floats) -> Floats:
        return self._row_minima(self._entries(keys))

    def argmin(self, keys: Floats, below: Floats | None = None) -> tuple[Floats, Ints]:
        entries = self._entries(keys)
        least = self._row_minima(entries)
        counts = np.diff(self.starts)
        hits = np.flatnonzero(entries == np.repeat(least, counts))
        column = np.zeros(self.n_rows, dtype=np.int64)
        column[counts > 0] = self.columns[hits[np.searchsorted(hits, self.starts[:-1][counts > 0])]]
        return least, column

    def count(self, rows: Ints) -> float:
        """How many arcs these rows have."""
        return float(np.diff(self.starts)[rows].sum())

    def lists(self, rows: Ints) -> "Lists":
        counts = np.diff(self.starts)[rows]
        picked = ragged_range(self.starts[rows], counts)
        costs = None if self.costs is None else self.costs[picked]
        return Lists(np.append(0, np.cumsum(counts)), self.columns[picked], self.n_columns, costs)

    @cached_property
    def transposed(self) -> "Lists":
        return Lists.from_pairs(self.columns, self.rows, (self.n_columns, self.n_rows), self.costs)

    def cost(self, rows: Ints, columns: Ints) -> Floats:
        """The cost of each given move; inf where it is no arc."""
        wanted = rows.astype(np.int64) * self.n_columns + columns
        at = np.minimum(np.searchsorted(self._codes, wanted), len(self._codes) - 1)
        price = 0.0 if self.costs is None else self.costs[at]
        return np.where(self._codes[at] == wanted, price, np.inf)

    @cached_property
    def _codes(self) -> Ints:
        return self.rows.astype(np.int64) * self.n_columns + self.columns

    def _entries(self, keys: Floats) -> Floats:
        entries = keys[self.columns]
        return entries if self.costs is None else entries + self.costs

    def _row_minima(self, entries: Floats) -> Floats:
        least = np.full(self.n_rows, np.inf)
        filled = np.diff(self.starts) > 0  # reduceat returns a wrong entry for an empty row
        least[filled] = np.minimum.reduceat(entries, self.starts[:-1][filled])
        return least
