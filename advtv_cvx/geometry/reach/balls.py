"""Free moves within a ball."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.geometry.conflicts.graph import L1_BALLS, L2_BALLS, PAIRWISE, UNEQUAL_L2_BALLS
from advtv_cvx.geometry.conflicts.witnesses import Limits, ball_offsets, box_offsets, find_witnesses
from advtv_cvx.geometry.norms import Norm, lengths
from advtv_cvx.geometry.reach.base import RIM, Reach, size_ratio
from advtv_cvx.geometry.ties import Radius
from advtv_cvx.geometry.vicinities.within import Within, WithinGroup


@dataclass(frozen=True, eq=False)
class Balls(Reach):
    """Each kind has one of ``radii``. With ``has_groups``, the last coordinate is the group's."""

    norm: Norm
    radii: tuple[Radius, ...]
    kind: Ints | None = None
    has_groups: bool = False

    def scaled(self, factor: float) -> Self:
        return replace(self, radii=tuple(radius.scaled(factor) for radius in self.radii))

    @property
    def widened(self) -> Self | None:
        return self.scaled(RIM) if self.has_groups or self.kind is not None else None

    def moves(self, kind: int) -> Within:
        return self._within(self.radii[kind].outer)

    def meeting(self, kind: int, other: int) -> Within:
        return self._within(self.radii[kind].outer + self.radii[other].outer)

    def move_costs(self, sources: Ints, steps: Floats) -> Floats:
        return np.where(self._is_within(steps, self._inner[self.kinds(sources)]), 0.0, np.inf)

    def is_nearby(self, sources: Ints, offsets: Floats) -> Bools:
        return self._is_within(offsets, 2 * self._inner[self.kinds(sources)])

    def witnesses(self, points: Floats, conflicts: Ints) -> tuple[Ints, Floats]:
        radii = self._inner[self.kinds(np.arange(len(points)))]

        def offsets(members: Ints) -> Floats:
            if self.norm != "linf":
                return ball_offsets(points, members, radii, self.norm)
            sizes = radii[members][:, :, None]
            limits = Limits(-sizes, sizes)
            return box_offsets(points, members, limits, limits)

        return find_witnesses(conflicts, points.shape[1], offsets, radii)

    def search_shape(self, points: Floats) -> tuple[int, Floats]:
        outer = np.array([radius.outer for radius in self.radii])
        sizes = outer[self.kinds(np.arange(len(points)))]
        dimension = points.shape[1] - 1 if self.has_groups else points.shape[1]
        # Intervals and squares that meet in pairs share a point, and an l1 disc is a square.
        if self.norm == "l2" and dimension > 1:
            # A clique with a member that stays is a conflict, and passes the test at any radius.
            return (L2_BALLS if len(set(outer) - {0.0}) <= 1 else UNEQUAL_L2_BALLS), sizes
        if self.norm == "l1" and dimension > 2:
            return L1_BALLS, sizes
        return PAIRWISE, sizes

    def coverage(self, needed: Reach) -> float:
        if not isinstance(needed, Balls) or self.norm != needed.norm:
            return 0.0
        mine, theirs = np.broadcast_arrays(self._source_radii, needed._source_radii)
        return size_ratio(mine, theirs)

    @property
    def _source_radii(self) -> Floats:
        values = np.array([radius.value for radius in self.radii])
        return values if self.kind is None else values[self.kind]

    @property
    def _inner(self) -> Floats:
        return np.array([radius.inner for radius in self.radii])

    def _within(self, radius: float) -> Within:
        return (WithinGroup if self.has_groups else Within)(self.norm, radius)

    def _is_within(self, steps: Floats, radii: Floats) -> Bools:
        found = lengths(steps, self.norm) <= radii
        stays = np.flatnonzero(radii == 0)
        found[stays] = ~steps[stays].any(axis=1)  # a length may underflow
        return found
