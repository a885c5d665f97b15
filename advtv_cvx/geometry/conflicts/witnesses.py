"""Points that all members of a conflict can reach.

No bound rests on how they are found. Each ``*_offsets`` takes rows of equally many members, and
returns the offset of a witness from the first of each.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays, Ints, row_chunks
from advtv_cvx._scans import scan_runs
from advtv_cvx.geometry.conflicts.found import PADDING, in_falling_order
from advtv_cvx.geometry.norms import Norm


@dataclass(frozen=True, eq=False)
class Witnesses(FrozenArrays):
    """Witness j lies at the row of source ``anchor[j]``, plus ``offset[j]``.

    Far from the origin, that sum may not be a float, so the checker never forms it.
    """

    anchor: Ints
    offset: Floats

    def __len__(self) -> int:
        return len(self.anchor)


class Visits(NamedTuple):
    """Source ``source[j]`` moves to the witness ``witness[j]``."""

    source: Ints
    witness: Ints


class Limits(NamedTuple):
    """The least and the greatest move, by conflict, member and axis."""

    low: Floats
    high: Floats


def packed(conflicts: Ints) -> Ints:
    """Rows of members in one form: in falling order, with as little padding as can be at the end.

    They may come in any order, with -1 anywhere among them.
    """
    width = int((conflicts >= 0).sum(axis=1).max(initial=1))
    if not conflicts.size:
        return np.full((len(conflicts), width), PADDING, dtype=conflicts.dtype)
    return np.ascontiguousarray(in_falling_order(conflicts)[:, :width])


def rows_of_equal_size(counts: Ints, dimension: int) -> Iterator[tuple[Ints, int]]:
    """A few rows at a time that have the same count of members, and that count, from 2 up."""
    for count in np.unique(counts[counts > 1]).tolist():
        rows = np.flatnonzero(counts == count)
        for chunk in row_chunks(len(rows), count * dimension):
            yield rows[chunk], count


def find_witnesses(
    conflicts: Ints, dimension: int, offsets: Callable[[Ints], Floats], sizes: Floats | None = None
) -> tuple[Ints, Floats]:
    """The anchor and offset of each conflict's witness, whatever the order of its members.

    The anchor is a member whose reach has the least of ``sizes``. If that is 0, it is the witness.
    """
    members = packed(conflicts).astype(np.int64, copy=False)
    counts = (members >= 0).sum(axis=1)
    if sizes is not None:
        order = np.argsort(np.where(members >= 0, sizes[members], np.inf), axis=1, kind="stable")
        members = np.take_along_axis(members, order, axis=1)
        counts[sizes[members[:, 0]] == 0] = 1
    offset = np.zeros((len(members), dimension))

    def place(run: tuple[Ints, int]) -> None:
        rows, count = run
        offset[rows] = offsets(members[rows, :count])

    scan_runs(place, list(rows_of_equal_size(counts, dimension)), int(counts.sum()) * dimension)
    return members[:, 0].copy(), offset


def mean_offsets(points: Floats, members: Ints) -> Floats:
    """Where the squared l2 cost is least, and for a pair any convex cost of distance."""
    return (points[members[:, 1:]] - points[members[:, :1]]).sum(axis=1) / members.shape[1]


def box_offsets(points: Floats, members: Ints, legal: Limits, given: Limits) -> Floats:
    """The middle of what all can reach between the members; whole, if they are and that is legal.

    The ``given`` limits have no slack. Where their middle is legal, none of that shows in it.
    """
    gaps = points[members] - points[members[:, :1]]
    least, most = _shared_interval(gaps, legal)
    offsets = least / 2 + most / 2
    plain = np.mean(_shared_interval(gaps, given), axis=0)
    whole = np.where((gaps == np.rint(gaps)).all(axis=1), np.rint(plain), plain)
    for better in (plain, whole):
        offsets = np.where((least <= better) & (better <= most), better, offsets)
    return offsets


def _shared_interval(gaps: Floats, limits: Limits) -> tuple[Floats, Floats]:
    least = np.maximum((gaps + limits.low).max(axis=1), gaps.min(axis=1))
    return least, np.minimum((gaps + limits.high).min(axis=1), gaps.max(axis=1))


def ball_offsets(points: Floats, members: Ints, radii: Floats, norm: Norm) -> Floats:
    """For l1 and l2 balls, with a radius for each point."""
    if members.shape[1] == 2:
        first, second = members.T
        share = radii[first] / (radii[first] + radii[second])
        return (points[second] - points[first]) * share[:, None]
    from advtv_cvx.geometry.conflicts import enclosing_l1, enclosing_l2  # they import Numba

    find = enclosing_l2.l2_centres if norm == "l2" else enclosing_l1.l1_centres
    return find(points, np.ascontiguousarray(members), radii)
