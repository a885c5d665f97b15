"""Points that all members of a conflict can reach."""

from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import Floats, FrozenArrays, Ints, row_chunks
from advtv_cvx.geometry.norms import Norm


@dataclass(frozen=True, eq=False)
class Witnesses(FrozenArrays):
    """Witness j lies at the point of source ``anchor[j]``, plus ``offset[j]``.

    Far from the origin, that sum may not be a float, so the checker never forms it.
    """

    anchor: Ints
    offset: Floats

    def __len__(self) -> int:
        return len(self.anchor)


def find_witnesses(
    points: Floats, conflicts: Ints, norm: Norm, radius: float | None
) -> tuple[Ints, Floats]:
    """The anchor and offset of each conflict's witness. Rows of members are padded with -1.

    With a ``radius`` this is a point within it of all members; without, it is their mean, which
    is where the squared l2 cost is least, and for a pair any convex cost of distance.
    """
    sizes = (conflicts >= 0).sum(axis=1)
    # Falling order puts the padding last.
    members = -np.sort(-conflicts.astype(np.int64), axis=1)[:, : sizes.max(initial=1)]
    offset = np.empty((len(members), points.shape[1]))
    has_formula = (sizes <= 2) | (radius is None) | (norm == "linf")
    for size in np.unique(sizes[has_formula]):
        rows = np.flatnonzero(sizes == size)
        for chunk in row_chunks(len(rows), size * points.shape[1]):
            group = members[rows[chunk]]
            gaps = points[group[:, 1:size]] - points[group[:, :1]]
            if radius is None or size <= 2:
                offset[rows[chunk]] = gaps.sum(axis=1) / size
            else:  # the middle of the box around them
                offset[rows[chunk]] = (gaps.max(1, initial=0) + gaps.min(1, initial=0)) / 2
    rows = np.flatnonzero(~has_formula)
    if radius is not None and len(rows):
        offset[rows] = _centres(points, members[rows], sizes[rows], norm, radius)
    return members[:, 0].copy(), offset


def _centres(points: Floats, members: Ints, sizes: Ints, norm: Norm, radius: float) -> Floats:
    from advtv_cvx.geometry.conflicts import enclosing_l1, enclosing_l2  # they import Numba

    if norm == "l2":
        return enclosing_l2.l2_centres(points, members, sizes)
    return enclosing_l1.l1_centres(points, members, sizes, radius)
