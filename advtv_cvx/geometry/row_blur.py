"""The blur of samples, judged from the rows that could tie and not from a far one.

Floats are coarser far from the origin. A far row counts only for as much as its own ties need.
All lengths here are in units of eps.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._scans import scan_rows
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


class Scope(NamedTuple):
    """Which distances are meant, where they are not all that there are."""

    columns: Ints  # over which they are measured
    limits: Floats  # rows that differ by more than its entry in any column do not meet
    radii: Floats | None = None  # of each class, if they are not all eps
    n_scopes: int = 1  # that share the work


@dataclass(frozen=True)
class RoundedRows:
    """``extent`` is the largest magnitude in each column, and ``names`` what to call it."""

    points: Floats
    label: Ints
    extent: Floats
    rounding: Rounding
    names: list[str]
    scope: Scope | None = None
    whole_rows: Floats | None = None  # with a scope: the points in every column

    def within(self, scope: Scope) -> "RoundedRows":
        columns = scope.columns
        return replace(
            self,
            points=self.points[:, columns],
            extent=self.extent[columns],
            rounding=Rounding(*(part[columns] for part in self.rounding)),
            names=[self.names[column] for column in columns],
            scope=scope,
            whole_rows=self.points,
        )

    def blur(self, eps: float, norm: Norm) -> Blur:
        at_origin = self._blurs(self.rounding.absolute, eps, norm)
        shortest = self._shortest_radius(eps)
        harmless = 2 * NEAR * shortest * self.rounding.relative.max() + at_origin
        harmless = float(np.clip(harmless, EARLIER_ARITHMETIC * shortest, TOO_COARSE * shortest))
        everywhere = float(self._blurs(self.extent, eps, norm))
        if everywhere <= harmless or len(self.points) > self._work:
            return Blur(everywhere * eps, self._coarsest_column(self.extent))
        parts = scan_rows(lambda rows: self._blurs(self.points[rows], eps, norm), self.points)
        blurs = np.concatenate(parts)
        least = float(blurs.max(where=blurs <= harmless, initial=0))
        most, miss = _Need(least, int(blurs.argmax())), np.inf
        for need in self._needs(np.maximum(blurs, least), eps, norm):
            most, miss = max(most, need), min(miss, need.miss)
        cause = self._coarsest_column(self.points[most.row])
        return Blur(most.slack * eps, cause, is_ambiguous=miss <= most.slack)

    @property
    def _work(self) -> int:
        return WORK // self.scope.n_scopes if self.scope else WORK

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
        work, width = 0, len(self.scope.limits) if self.scope else self.points.shape[1]
        for start in range(0, len(contested), ROWS_AT_ONCE):
            places = contested[start : start + ROWS_AT_ONCE]
            rows, others = order[places], order[first[places].min() : last[places].max()]
            work += len(rows) * len(others) * (width + 4)
            if work > self._work:
                yield _Need(float(blurs[rows[0]]), int(rows[0]))
                return
            yield self._need(rows, others, blurs, eps, norm)

    def _need(self, rows: Ints, others: Ints, blurs: Floats, eps: float, norm: Norm) -> _Need:
        with np.errstate(over="ignore"):
            distance = lengths((self.points[rows, None] - self.points[others]) / eps, norm)
        own = np.maximum(blurs[rows, None], blurs[others])
        is_opponent = self._are_opponents(rows, others)
        mine, theirs = self._radii(rows, eps)[:, None], self._radii(others, eps)
        could_meet = is_opponent & (distance <= mine + theirs + 2 * own)
        # Two balls can touch. So can a ball and a row, which matters only where balls meet.
        are_balls = is_opponent & (mine > 0) & (theirs > 0)
        balls_off_by = np.where(are_balls, abs(distance - (mine + theirs)) / 2, np.inf)
        row_off_by = np.minimum(_off_rim(distance, mine), _off_rim(distance, theirs))
        row_off_by[~could_meet.any(axis=1)] = np.inf
        off_by = np.minimum(balls_off_by, row_off_by)
        shortest = self._shortest_radius(eps)
        is_tie = off_by <= own + EARLIER_ARITHMETIC * shortest
        is_coarse = own > TOO_COARSE * shortest
        needs = np.where(is_coarse, own, off_by).max(axis=1, where=is_tie, initial=0)
        if norm != "linf" and self.points.shape[1] > 1:  # three balls can tie where no two do
            labels = np.broadcast_to(self.label[others], could_meet.shape)
            highest = labels.max(axis=1, where=could_meet, initial=-1)
            is_crowded = (could_meet & (labels != highest[:, None])).any(axis=1)
            needs[is_crowded] = np.maximum(needs, blurs[rows])[is_crowded]
        miss = float(off_by.min(where=~is_tie, initial=np.inf))
        return _Need(float(needs.max()), int(rows[needs.argmax()]), miss)

    def _are_opponents(self, rows: Ints, others: Ints) -> Bools:
        """Of distinct classes, and not kept apart by a column outside the scope."""
        found = self.label[rows, None] != self.label[others]
        if self.scope and self.whole_rows is not None:
            outside = np.delete(np.arange(len(self.scope.limits)), self.scope.columns)
            with np.errstate(over="ignore"):
                gaps = self.whole_rows[rows][:, None, outside] - self.whole_rows[others][:, outside]
            found &= (np.abs(gaps) <= self.scope.limits[outside]).all(axis=2)
        return found

    def _shortest_radius(self, eps: float) -> float:
        """All radii get the same slack, so what is near or coarse is judged by this one."""
        if self.scope is None or self.scope.radii is None:
            return 1.0
        return float(self.scope.radii[self.scope.radii > 0].min()) / eps

    def _radii(self, rows: Ints, eps: float) -> Floats:
        if self.scope is None or self.scope.radii is None:
            return np.ones(len(rows))
        return self.scope.radii[self.label[rows]] / eps


def _off_rim(distance: Floats, radius: Floats) -> Floats:
    """A row that stays where it is has no rim."""
    return np.where(radius > 0, abs(distance - radius), np.inf)
