"""Free moves between limits in each coordinate. Boxes that meet in pairs share a point."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx.geometry.conflicts.graph import PAIRWISE
from advtv_cvx.geometry.conflicts.witnesses import Limits, box_offsets, find_witnesses
from advtv_cvx.geometry.reach.base import RIM, Reach, size_ratio
from advtv_cvx.geometry.vicinities.window import Window

STAYS, MOVES = 0, 1  # the kinds


@dataclass(frozen=True, eq=False)
class Boxes(Reach):
    """A source that moves may surely do so within ``inner``, and surely not beyond ``outer``.

    A limit of 0 has no margin. So rounding could pass a witness that lies just beyond one, but only
    if it has an offset. Then all who reach it have the same box, and the margin of its other side
    shows that they do meet.
    """

    given: Window  # without the slack
    inner: Window
    outer: Window
    kind: Ints

    def scaled(self, factor: float) -> Self:
        windows = (self.given, self.inner, self.outer)
        given, inner, outer = (Window(factor * w.low, factor * w.high) for w in windows)
        return replace(self, given=given, inner=inner, outer=outer)

    @property
    def widened(self) -> Self:
        return self.scaled(RIM)

    def moves(self, kind: int) -> Window:
        nowhere = np.zeros(len(self.outer.low))
        return self.outer if kind == MOVES else Window(nowhere, nowhere)

    def meeting(self, kind: int, other: int) -> Window:
        mine, theirs = self.moves(kind), self.moves(other)
        return Window(mine.low - theirs.high, mine.high - theirs.low)

    def move_costs(self, sources: Ints, steps: Floats) -> Floats:
        return np.where(self._allows(sources, self.inner, steps), 0.0, np.inf)

    def is_nearby(self, sources: Ints, offsets: Floats) -> Bools:
        widths = 2 * (self.inner.high - self.inner.low)
        return self._allows(sources, Window(-widths, widths), offsets) & np.isfinite(offsets).all(1)

    def witnesses(self, points: Floats, conflicts: Ints) -> tuple[Ints, Floats]:
        def offsets(members: Ints) -> Floats:
            legal, given = (Limits(w.low, w.high) for w in (self.inner, self.given))
            return box_offsets(points, members, legal, given)

        anchor, offset = find_witnesses(conflicts, points.shape[1], offsets, self.kind)
        offset[:, np.isinf(self.inner.low) & np.isinf(self.inner.high)] = 0.0
        return anchor, offset

    def search_shape(self, points: Floats) -> tuple[int, Floats]:
        return PAIRWISE, np.zeros(len(points))

    def coverage(self, needed: Reach) -> float:
        if not isinstance(needed, Boxes) or (self.kind < needed.kind).any():
            return 0.0
        ratio = size_ratio(self._limits, needed._limits)
        return np.inf if ratio == 1 and (self.kind > needed.kind).any() else ratio

    @property
    def _limits(self) -> Floats:
        return np.abs(np.append(self.outer.low, self.outer.high))

    def _allows(self, sources: Ints, window: Window, steps: Floats) -> Bools:
        return np.where(self.kind[sources] == MOVES, window.holds(steps), ~steps.any(axis=1))
