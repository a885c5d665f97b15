"""Free changes of a few coordinates, each to any value."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints, frozen, row_chunks
from advtv_cvx._limits import time_budget
from advtv_cvx.geometry.conflicts.graph import HAMMING_BALLS
from advtv_cvx.geometry.conflicts.string_witnesses import string_offsets
from advtv_cvx.geometry.conflicts.witnesses import find_witnesses
from advtv_cvx.geometry.reach.base import Reach, size_ratio
from advtv_cvx.geometry.vicinities.differing import Differing

CONFIRMED_AT_ONCE = 2**22  # coordinates


@dataclass(frozen=True, eq=False)
class HammingBalls(Reach):
    """Each kind changes at most its entry of ``radii``, and never the coordinate of its group.

    Coordinates are small whole numbers, so nothing is rounded and there are no margins.
    """

    radii: tuple[int, ...]
    kind: Ints | None = None
    has_groups: bool = False

    def scaled(self, factor: float) -> Self:
        return self

    def moves(self, kind: int) -> Differing:
        return Differing(self.radii[kind], self.has_groups)

    def meeting(self, kind: int, other: int) -> Differing:
        return Differing(self.radii[kind] + self.radii[other], self.has_groups)

    def move_costs(self, sources: Ints, steps: Floats) -> Floats:
        is_legal = np.count_nonzero(steps, axis=1) <= self._radii_of(sources)
        if self.has_groups:
            is_legal &= steps[:, -1] == 0
        return np.where(is_legal, 0.0, np.inf)

    def is_nearby(self, sources: Ints, offsets: Floats) -> Bools:
        return np.asarray(np.isfinite(offsets).all(axis=1))

    def witnesses(self, points: Floats, conflicts: Ints) -> tuple[Ints, Floats]:
        radii = frozen(self._radii_of(np.arange(len(points))))
        return find_witnesses(
            conflicts, points.shape[1], lambda sets: string_offsets(points, sets, radii), radii
        )

    def confirmed(self, points: Floats, sets: Ints) -> Ints:
        meets = np.ones(len(sets), dtype=bool)
        for chunk in row_chunks(len(sets), sets.shape[1] * points.shape[1], CONFIRMED_AT_ONCE):
            with time_budget(np.inf):  # a conflict must not be dropped for lack of time
                anchor, offset = self.witnesses(points, sets[chunk])
            row, place = np.nonzero(sets[chunk] >= 0)
            member = sets[chunk][row, place]
            costs = self.move_costs(member, (points[anchor] + offset)[row] - points[member])
            meets[chunk.start + row[costs > 0]] = False
        return sets[meets]

    def search_shape(self, points: Floats) -> tuple[int, Floats]:
        return HAMMING_BALLS, self._radii_of(np.arange(len(points)))

    def coverage(self, needed: Reach) -> float:
        if not isinstance(needed, HammingBalls):
            return 0.0
        return size_ratio(*np.broadcast_arrays(self._source_radii, needed._source_radii))

    @property
    def _source_radii(self) -> Floats:
        radii = np.array(self.radii, dtype=float)
        return radii if self.kind is None else radii[self.kind]

    def _radii_of(self, sources: Ints) -> Floats:
        return np.array(self.radii, dtype=float)[self.kinds(sources)]
