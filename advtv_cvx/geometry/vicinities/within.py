"""The points within a distance."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.pairs.direct import is_small
from advtv_cvx.geometry.pairs.found import Block, Pairs, count_pairs
from advtv_cvx.geometry.pairs.search import close_pairs, collect, suits_tree
from advtv_cvx.geometry.vicinities.base import Vicinity

GROUP_STEP = 4  # radii between the coordinates of two groups, of which two balls span 2
BATCH_ROWS = 128  # smaller groups are searched together


@dataclass(frozen=True)
class Within(Vicinity):
    norm: Norm
    radius: float

    @property
    def is_point(self) -> bool:
        return self.radius == 0

    def _search(self, a: Floats, b: Floats, blocks: list[Block]) -> Pairs:
        return close_pairs(a, b, self.radius, self.norm, blocks)

    def among(self, wider: Pairs, points: Floats) -> Pairs:
        return wider.within(self.radius)

    def suits_trees(self, n_pairs: float, dimension: int) -> bool:
        return not self.is_point and suits_tree(n_pairs, dimension)

    @classmethod
    def ruler(cls, links: list[Self]) -> Any:
        from advtv_cvx.geometry.pairs.rulers import NormRuler

        return NormRuler.of(links[0].norm, [link.radius for link in links])


class WithinGroup(Within):
    """The same, for points whose last coordinate sets their groups farther apart than the radius.

    A tree gains from that by itself. The other searches are given the groups in turn.
    """

    def suits_trees(self, n_pairs: float, dimension: int) -> bool:
        return super().suits_trees(n_pairs, dimension - 1)

    def _search(self, a: Floats, b: Floats, blocks: list[Block]) -> Pairs:
        n_pairs, dimension = count_pairs(blocks), a.shape[1]
        if is_small(n_pairs, dimension) or suits_tree(n_pairs, dimension) or _is_one_group(a, b):
            return super()._search(a, b, blocks)
        batches = (batch for block in blocks for batch in _by_group(a[:, -1], b[:, -1], block))
        return collect(self._search_batch(a, b, batch) for batch in batches)

    def _search_batch(self, a: Floats, b: Floats, batch: Block) -> Pairs:
        rows, columns = batch
        first, second, distance = close_pairs(a[rows], b[columns], self.radius, self.norm)
        return Pairs(rows[first], columns[second], distance)


def _is_one_group(a: Floats, b: Floats) -> bool:
    return not np.ptp(np.append(a[:, -1], b[:, -1]))


def _by_group(group_in_a: Floats, group_in_b: Floats, block: Block) -> Iterator[Block]:
    """Split a block into large groups and runs of small ones. Groups on one side only drop out."""
    rows, columns = block
    shared = np.intersect1d(group_in_a[rows], group_in_b[columns])
    rows, row_ends = _sorted_by_group(rows, group_in_a, shared)
    columns, column_ends = _sorted_by_group(columns, group_in_b, shared)
    ends = row_ends + column_ends
    is_last = np.diff(ends // BATCH_ROWS, append=-1) != 0
    is_last |= np.diff(ends, prepend=0) >= BATCH_ROWS
    cuts = np.flatnonzero(is_last)[:-1]
    return zip(np.split(rows, row_ends[cuts]), np.split(columns, column_ends[cuts]), strict=True)


def _sorted_by_group(rows: Ints, group: Floats, shared: Floats) -> tuple[Ints, Ints]:
    """The rows of the shared groups in order, and where each group ends among them."""
    rows = rows[np.isin(group[rows], shared)]
    rows = rows[np.argsort(group[rows], kind="stable")]
    return rows, np.searchsorted(group[rows], shared, side="right")
