"""Lists of conflicts of any sizes, in memory that follows those sizes."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints, ragged_range

PADDING = -1


class Found(NamedTuple):
    """Conflict i is ``members[starts[i]:starts[i + 1]]``, with its root first."""

    starts: Ints
    members: Ints
    costs: Floats  # of meeting, as the search reckoned them

    @classmethod
    def of_sizes(cls, sizes: Ints, members: Ints, costs: Floats) -> "Found":
        return cls(np.append(0, np.cumsum(sizes, dtype=np.int64)), members, costs)

    @classmethod
    def none(cls) -> "Found":
        return cls.of_pairs(np.empty((0, 2), dtype=np.int32), np.empty(0))

    @classmethod
    def of_pairs(cls, pairs: Ints, costs: Floats) -> "Found":
        return cls.of_sizes(np.full(len(pairs), 2), pairs.astype(np.int32).ravel(), costs)

    @classmethod
    def joined(cls, parts: Sequence["Found"]) -> "Found":
        columns = [(part.sizes, part.members, part.costs) for part in (cls.none(), *parts)]
        return cls.of_sizes(*map(np.concatenate, zip(*columns, strict=True)))

    @property
    def n_conflicts(self) -> int:
        return len(self.costs)

    @property
    def sizes(self) -> Ints:
        return np.diff(self.starts)

    @property
    def roots(self) -> Ints:
        return self.members[self.starts[:-1]]

    def sums(self, values: Array) -> Array:
        """For each conflict, the sum of its members' values."""
        return np.add.reduceat(values[self.members], self.starts[:-1])

    def weights(self, scores: Floats) -> Floats:
        return self.sums(scores) - self.costs

    def only(self, chosen: Ints) -> "Found":
        """The conflicts with these numbers, in this order."""
        firsts = self.starts[chosen]
        sizes = self.starts[chosen + 1] - firsts
        members = self.members[ragged_range(firsts, sizes)]
        return Found.of_sizes(sizes, members, self.costs[chosen])

    def by_root(self) -> "Found":
        return self.only(np.argsort(self.roots, kind="stable"))

    def heaviest_of_roots(self, scores: Floats, bar: float) -> "Found":
        """Each root's heaviest conflict, if it weighs more than the bar."""
        weights, roots, bars = self.weights(scores), self.roots, np.full(len(scores), bar)
        np.maximum.at(bars, roots, weights)
        chosen = np.full(len(scores), -1)
        heaviest = np.flatnonzero((weights > bar) & (weights == bars[roots]))
        chosen[roots[heaviest]] = heaviest
        return self.only(chosen[chosen >= 0])

    def padded(self) -> Ints:
        """A row for each conflict, as wide as the largest, with its members in falling order."""
        sizes = self.sizes
        rows = np.full((len(sizes), sizes.max(initial=2)), PADDING, dtype=np.int32)
        rows[np.arange(rows.shape[1]) < sizes[:, None]] = self.members
        return in_falling_order(rows)


def in_falling_order(rows: Ints) -> Ints:
    """The one way to write each conflict, with its padding last."""
    return -np.sort(-rows, axis=1)
