"""Where the rows of samples can go, in the user's own columns and before any bounds."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from advtv_cvx._arrays import TINY, Bools, Floats, Ints
from advtv_cvx.geometry.norms import ORDER, Norm, directions, lengths, lengths_at_any_scale
from advtv_cvx.geometry.ties import arithmetic_margin
from advtv_cvx.model.adversaries.gain import BallGain, BoxGain, ConeGain, LinearGain, SparseGain


class Region(ABC):
    """Each row comes with its ``label``, the index of its class."""

    gain: Any

    @abstractmethod
    def toward(self, label: Ints, rows: Floats, targets: Floats) -> Floats:
        """Each target if its row can go there, and else a point on the way where it must stop."""

    @abstractmethod
    def longest(self, norm: Norm, scales: Floats) -> Floats:
        """For each class, a bound on the length of a step whose columns are multiplied so."""


class StepRegion(Region):
    """The same steps are legal from every row of a class."""

    @abstractmethod
    def allows(self, label: Ints, steps: Floats, columns: Ints) -> Bools:
        """For steps in these columns, all of which move, and in no other."""


@dataclass
class BoxRegion(StepRegion):
    gain: BoxGain

    def toward(self, label: Ints, rows: Floats, targets: Floats) -> Floats:
        low, high = _landed(rows, -self.gain.fall[label]), _landed(rows, self.gain.rise[label])
        return np.clip(targets, low, high)

    def allows(self, label: Ints, steps: Floats, columns: Ints) -> Bools:
        fall, rise = self.gain.fall[:, columns][label], self.gain.rise[:, columns][label]
        return np.asarray(((-fall <= steps) & (steps <= rise)).all(axis=1))

    def longest(self, norm: Norm, scales: Floats) -> Floats:
        corners = np.where(scales > 0, np.maximum(self.gain.fall, self.gain.rise), 0) * scales
        return lengths_at_any_scale(corners, norm)


@dataclass
class BallRegion(StepRegion):
    gain: BallGain

    def toward(self, label: Ints, rows: Floats, targets: Floats) -> Floats:
        targets = np.where(self.gain.moves, targets, rows)
        steps, radii = targets - rows, self.gain.radii[label]
        length = lengths_at_any_scale(steps, self.gain.norm)
        share = (
            radii / np.maximum(length, radii + TINY) * (1 - 2 * arithmetic_margin(rows.shape[1]))
        )
        return np.where((length <= radii)[:, None], targets, _landed(rows, steps * share[:, None]))

    def allows(self, label: Ints, steps: Floats, columns: Ints) -> Bools:
        return lengths_at_any_scale(steps, self.gain.norm) <= self.gain.radii[label]

    def longest(self, norm: Norm, scales: Floats) -> Floats:
        spread = max(1 / ORDER[norm] - 1 / ORDER[self.gain.norm], 0)  # by Hölder's inequality
        return self.gain.radii * scales.max() * np.count_nonzero(scales) ** spread


@dataclass
class SparseRegion(StepRegion):
    gain: SparseGain

    def toward(self, label: Ints, rows: Floats, targets: Floats) -> Floats:
        """The largest changes are made."""
        sizes = np.abs(targets - rows) * self.gain.moves
        rank = np.argsort(np.argsort(-sizes, axis=1, kind="stable"), axis=1)
        return np.where((rank < self.gain.counts[label, None]) & self.gain.moves, targets, rows)

    def allows(self, label: Ints, steps: Floats, columns: Ints) -> Bools:
        return np.count_nonzero(steps, axis=1) <= self.gain.counts[label]

    def longest(self, norm: Norm, scales: Floats) -> Floats:
        return np.where(self.gain.counts, np.inf, 0.0)


@dataclass
class ConeRegion(Region):
    gain: ConeGain

    def toward(self, label: Ints, rows: Floats, targets: Floats) -> Floats:
        """At the target's length."""
        angles, attacks, moves = self.gain
        own, wanted = directions(rows * moves), directions(targets * moves)
        cosine = np.einsum("ij,ij->i", own, wanted)[:, None]
        aside = wanted - cosine * own
        angle = np.arctan2(lengths(aside, "l2")[:, None], cosine)
        aside = directions(aside)
        aside = directions(aside - np.einsum("ij,ij->i", own, aside)[:, None] * own)
        limit = np.maximum(angles[label, None] - 4 * arithmetic_margin(rows.shape[1]), 0)
        length = np.einsum("ij,ij->i", wanted, targets)[:, None]
        turned = length * (np.cos(limit) * own + np.sin(limit) * aside)
        can_go = moves & attacks[label, None] & (length > 0)
        return np.where(can_go, np.where(angle <= limit, targets, turned), rows)

    def longest(self, norm: Norm, scales: Floats) -> Floats:
        return np.where(self.gain.attacks, np.inf, 0.0)


REGIONS: dict[type, Any] = {
    BoxGain: BoxRegion,
    BallGain: BallRegion,
    SparseGain: SparseRegion,
    ConeGain: ConeRegion,
}


def region_of(gain: LinearGain) -> Region:
    return REGIONS[type(gain)](gain)


def _landed(rows: Floats, steps: Floats) -> Floats:
    """Rounded toward the row, so that no step grows."""
    points = rows + steps
    return np.where(np.abs(points - rows) > np.abs(steps), np.nextafter(points, rows), points)
