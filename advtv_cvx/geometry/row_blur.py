"""The blur of samples, judged from the rows that could tie and not from a far one.

Floats are coarser far from the origin. A far row counts only for as much as its own ties need.
All lengths here are in units of eps.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints, row_chunks
from advtv_cvx.geometry.norms import Norm, lengths
from advtv_cvx.geometry.rounding import Rounding
from advtv_cvx.geometry.ties import EARLIER_ARITHMETIC, TOO_COARSE, Blur

NEAR = 8  # rows within so many eps of the origin count in full
WORK = 2**22  # coordinates to compare; the far rows that are left over count in full
ROWS_AT_ONCE = 32


class _Need(NamedTuple):
    """The slack that a row asks for, and the closest miss that its rounding does not explain."""

    slack: float
    row: int
    miss: float = np.inf


@dataclass(frozen=True)
class RoundedRows:
    """``extent`` is the largest magnitude in each column, and ``names`` what to call it."""

    points: Floats
    label: Ints
    extent: Floats
    rounding: Rounding
    names: list[str]

    def blur(self, eps: float, norm: Norm) -> Blur:
        at_origin = self._blurs(self.rounding.absolute, eps, norm)
        harmless = 2 * NEAR * self.rounding.relative.max() + at_origin
        harmless = float(np.clip(harmless, EARLIER_ARITHMETIC, TOO_COARSE))
        everywhere = float(self._blurs(self.extent, eps, norm))
        if everywhere <= harmless:
            return Blur(everywhere * eps, self._coarsest_column(self.extent))
        chunks = row_chunks(*self.points.shape)
        blurs = np.concatenate([self._blurs(self.points[chunk], eps, norm) for chunk in chunks])
        least = float(blurs.max(where=blurs <= harmless, initial=0))
        most, miss = _Need(least, int(blurs.argmax())), np.inf
        for need in self._needs(np.maximum(blurs, least), eps, norm):
            most, miss = max(most, need), min(miss, need.miss)
        cause = self._coarsest_column(self.points[most.row])
        return Blur(most.slack * eps, cause, is_ambiguous=miss <= most.slack)

    def _blurs(self, points: Floats, eps: float, norm: Norm) -> Floats:
        """Twice the length of the last places, which leaves room for a few operations."""
        with np.errstate(over="ignore"):
            return 2 * lengths(np.minimum(self.rounding.last_places(points) / eps, 1e140), norm)

    def _coarsest_column(self, point: Floats) -> str:
        return self.names[int(self.rounding.last_places(point).argmax())]

    def _needs(self, blurs: Floats, eps: float, norm: Norm) -> Iterator[_Need]:
        """Compare rows with those of a like blur, the coarsest first, while the work lasts."""
        order = np.argsort(-blurs)
        falling, label = blurs[order], self.label[order]
        # By the triangle inequality, rows that could meet differ in blur by no more than this.
        drift = 4 * self.rounding.relative.max() * (1 + falling)
        first = np.searchsorted(-falling, -falling - 2 * drift)
        last = np.searchsorted(-falling, -falling + 2 * drift, side="right")
        changes = np.cumsum(np.diff(label, prepend=label[0]) != 0)
        contested = np.flatnonzero(changes[first] != changes[last - 1])
        work = 0
        for start in range(0, len(contested), ROWS_AT_ONCE):
            places = contested[start : start + ROWS_AT_ONCE]
            rows, others = order[places], order[first[places].min() : last[places].max()]
            work += len(rows) * len(others) * (self.points.shape[1] + 4)
            if work > WORK:
                yield _Need(float(blurs[rows[0]]), int(rows[0]))
                return
            yield self._need(rows, others, blurs, eps, norm)

    def _need(self, rows: Ints, others: Ints, blurs: Floats, eps: float, norm: Norm) -> _Need:
        with np.errstate(over="ignore"):
            distance = lengths((self.points[rows, None] - self.points[others]) / eps, norm)
        own = np.maximum(blurs[rows, None], blurs[others])
        is_opponent = self.label[rows, None] != self.label[others]
        could_meet = is_opponent & (distance / 2 <= 1 + own)
        # Two balls can touch. So can a ball and a row, which matters only where balls meet.
        balls_off_by = np.where(is_opponent, abs(distance / 2 - 1), np.inf)
        row_off_by = np.where(could_meet.any(axis=1, keepdims=True), abs(distance - 1), np.inf)
        off_by = np.minimum(balls_off_by, row_off_by)
        is_tie = off_by <= own + EARLIER_ARITHMETIC
        needs = np.where(own > TOO_COARSE, own, off_by).max(axis=1, where=is_tie, initial=0)
        if norm != "linf" and self.points.shape[1] > 1:  # three balls can tie where no two do
            labels = np.broadcast_to(self.label[others], could_meet.shape)
            highest = labels.max(axis=1, where=could_meet, initial=-1)
            is_crowded = (could_meet & (labels != highest[:, None])).any(axis=1)
            needs[is_crowded] = np.maximum(needs, blurs[rows])[is_crowded]
        miss = float(off_by.min(where=~is_tie, initial=np.inf))
        return _Need(float(needs.max()), int(rows[needs.argmax()]), miss)
