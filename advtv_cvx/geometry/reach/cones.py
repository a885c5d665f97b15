"""Free moves within an angle. On the unit sphere, such a cone is a cap."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints, frozen
from advtv_cvx.geometry.conflicts.graph import L2_BALLS, UNEQUAL_CAPS
from advtv_cvx.geometry.conflicts.witnesses import find_witnesses
from advtv_cvx.geometry.norms import lengths
from advtv_cvx.geometry.reach.base import RIM, Reach, size_ratio
from advtv_cvx.geometry.vicinities.within import Within, WithinGroup

BAND_MARGINS = 8


def band(angle: float, margin: float) -> float:
    """By how much arithmetic can misjudge an angle of this size, however small that is.

    A computed unit vector is off by less than the margin, and so a chord between two, or to a
    witness, by less than 5 margins. Whether caps meet is judged by their sine, which near pi / 2
    hardly grows with the angle: hence the cosine.
    """
    return BAND_MARGINS * margin / math.cos(angle)


class Opening(NamedTuple):
    """A computed angle up to ``inner`` is surely legal, and one beyond ``outer`` surely is not."""

    inner: float
    outer: float

    @classmethod
    def between(cls, least: float, most: float, margin: float) -> "Opening":
        """However narrow it is, it holds the rows that only arithmetic turns off its axis."""
        least, most = (max(angle, 2 * band(0.0, margin)) for angle in (least, most))
        return cls(least - band(least, margin), most + band(most, margin))


STAYS = Opening(0.0, 0.0)  # not even its length changes


@dataclass(frozen=True, eq=False)
class Cones(Reach):
    """Each kind has one of ``openings``. The first ``n_axes`` coordinates are a unit vector.

    With ``has_groups``, the last one is the group's. Distances of pairs are chords.
    """

    openings: tuple[Opening, ...]
    n_axes: int
    has_groups: bool
    margin: float
    kind: Ints | None = None

    def scaled(self, factor: float) -> Self:
        return self

    @property
    def widened(self) -> Self | None:
        if self.kind is None and not self.has_groups:
            return None
        wider = [one._replace(outer=RIM * one.outer) for one in self.openings]
        return replace(self, openings=tuple(wider))

    def moves(self, kind: int) -> Within:
        return self._within(self.openings[kind].outer)

    def meeting(self, kind: int, other: int) -> Within:
        return self._within(self.openings[kind].outer + self.openings[other].outer)

    def move_costs(self, sources: Ints, steps: Floats) -> Floats:
        chords = _chord(self._inner[self.kinds(sources)])
        is_legal = np.where(chords > 0, lengths(steps, "l2") <= chords, ~steps.any(axis=1))
        return np.where(is_legal, 0.0, np.inf)

    def is_nearby(self, sources: Ints, offsets: Floats) -> Bools:
        """The chart has put each witness on the sphere."""
        return np.ones(len(sources), dtype=bool)

    def witnesses(self, points: Floats, conflicts: Ints) -> tuple[Ints, Floats]:
        angles = self._inner[self.kinds(np.arange(len(points)))]

        def offsets(members: Ints) -> Floats:
            axes = points[members, : self.n_axes]
            find = _between_two if members.shape[1] == 2 else _among_many
            inside = find(axes, angles[members])
            found = np.zeros((len(members), points.shape[1]))
            found[:, : self.n_axes] = inside / lengths(inside, "l2")[:, None] - axes[:, 0]
            return found

        with np.errstate(invalid="ignore"):  # opposite rows have no witness
            return find_witnesses(conflicts, points.shape[1], offsets, angles)

    def search_shape(self, points: Floats) -> tuple[int, Floats]:
        """Caps of one angle meet when l2 balls of its sine do, though only pairs are that close.

        A clique with a member that stays is a conflict, and passes the test at any angle.
        """
        angles = np.maximum(self._outer, band(0.0, self.margin))[self.kinds(np.arange(len(points)))]
        if len(set(self._outer) - {0.0}) <= 1:
            return L2_BALLS, np.sin(angles)
        return UNEQUAL_CAPS, angles

    def coverage(self, needed: Reach) -> float:
        if not isinstance(needed, Cones):
            return 0.0
        return size_ratio(*np.broadcast_arrays(self._source_angles, needed._source_angles))

    @property
    def _source_angles(self) -> Floats:
        return self._outer if self.kind is None else self._outer[self.kind]

    @property
    def _inner(self) -> Floats:
        return np.array([opening.inner for opening in self.openings])

    @property
    def _outer(self) -> Floats:
        return np.array([opening.outer for opening in self.openings])

    def _within(self, angle: float) -> Within:
        return (WithinGroup if self.has_groups else Within)("l2", float(_chord(np.array(angle))))


def _chord(angles: Floats) -> Floats:
    return 2 * np.sin(angles / 2)


def _between_two(axes: Floats, angles: Floats) -> Floats:
    """A direction that splits the angle between two axes in proportion to their own angles."""
    first, second = axes[:, 0], axes[:, 1]
    apart = 2 * np.arctan2(lengths(second - first, "l2"), lengths(second + first, "l2"))
    shares = angles[:, ::-1] / angles.sum(axis=1, keepdims=True)
    weights = shares * np.sinc(
        shares * apart[:, None] / np.pi
    )  # sines, over an angle that may be 0
    return np.einsum("ij,ijk->ik", weights, axes)


def _among_many(axes: Floats, angles: Floats) -> Floats:
    """A point of the balls that the cones hold; see ``shapes/unequal_caps.py``."""
    from advtv_cvx.geometry.conflicts.enclosing_l2 import l2_centres

    centres = axes / np.cos(angles)[:, :, None]
    members = np.arange(angles.size).reshape(angles.shape)
    points = frozen(centres.reshape(angles.size, -1))
    return centres[:, 0] + l2_centres(points, members, np.tan(angles).ravel())
