"""The mass of each class at each target, for just the classes that get there."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import Floats, Ints, ragged_range, sum_by

FEW_CLASSES = 4  # up to here, an entry for every class takes less time than a sort


@dataclass(frozen=True, eq=False)
class Arrivals:
    """Entry e says that the class ``label[e]`` has ``mass[e]`` at ``target[e]``.

    Entries are distinct, and sorted by target and then by class. Move j is part of ``entry[j]``.
    """

    target: Ints
    label: Ints
    mass: Floats
    entry: Ints
    n_targets: int
    n_classes: int

    @classmethod
    def of_moves(
        cls, target: Ints, label: Ints, mass: Floats, n_targets: int, n_classes: int
    ) -> "Arrivals":
        codes = target.astype(np.int64, copy=False) * n_classes + label
        if n_classes <= FEW_CLASSES:
            at = np.arange(n_targets).repeat(n_classes)
            own, entry = np.tile(np.arange(n_classes), n_targets), codes
        else:
            codes, entry = np.unique(codes, return_inverse=True)
            at, own = np.divmod(codes, n_classes)
        return cls(at, own, sum_by(entry, mass, len(at)), entry, n_targets, n_classes)

    def totals(self, values: Floats) -> Floats:
        """For each target, the sum of its entries' ``values``."""
        return sum_by(self.target, values, self.n_targets)

    def largest(self) -> Floats:
        """For each target, the mass of its heaviest class."""
        largest = np.zeros(self.n_targets)
        np.maximum.at(largest, self.target, self.mass)
        return largest

    def support(self) -> Ints:
        """The targets that have mass."""
        return np.flatnonzero(self.totals(np.abs(self.mass)))

    def table(self, targets: Ints) -> Floats:
        """These rising targets x classes."""
        row = np.full(self.n_targets, -1)
        row[targets] = np.arange(len(targets))
        table, kept = np.zeros((len(targets), self.n_classes)), row[self.target] >= 0
        table[row[self.target[kept]], self.label[kept]] = self.mass[kept]
        return table

    def sum_over_targets(self, of_rows: Callable[[Floats], Floats]) -> float:
        """Add up a function of each target's masses that treats all classes alike."""
        return float(np.sum(np.concatenate([np.empty(0), *map(of_rows, self._rows())])))

    def _rows(self) -> Iterator[Floats]:
        """Arrays with a row of masses for each target that has entries, padded with 0.

        A row keeps a 0 for the absent classes, if there are any: where all masses are negative, the
        best answer is one of those. One 0 does as much as many.
        """
        if len(self.mass) == self.n_targets * self.n_classes:
            yield self.mass.reshape(self.n_targets, self.n_classes)
            return
        counts = np.bincount(self.target)
        starts = np.cumsum(counts) - counts
        bits = np.frexp(counts)[1]  # 2^bits is the next power of 2 above a count
        for size in np.unique(bits[counts > 0]).tolist():
            targets = np.flatnonzero(bits == size)
            rows = np.zeros((len(targets), min(2**size, self.n_classes)))
            is_filled = np.arange(rows.shape[1]) < counts[targets, None]
            rows[is_filled] = self.mass[ragged_range(starts[targets], counts[targets])]
            yield rows
