"""Whom the sources near the edge of a grid's domain conflict with.

Two cells that could meet on the whole grid may have no cell of the domain to meet in.
"""

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints, c_strides, row_chunks
from advtv_cvx._limits import check_time
from advtv_cvx.geometry.stencil import Stencil
from advtv_cvx.model.spaces.base import Sources

ENTRIES_AT_ONCE = 2**21


class EdgeSearch:
    """``steps`` are the moves that cost less than ``budget``, as a pair of them must together.

    No two cells meet that are more than ``margin`` apart along an axis.
    """

    def __init__(
        self, stencil: Stencil, domain: Bools, sources: Sources, margin: Ints, budget: float
    ) -> None:
        self.budget, self.label = budget, sources.label
        is_cheap = stencil.table < budget
        self.steps, self.prices = np.argwhere(is_cheap) - stencil.half, stencil.table[is_cheap]
        cheap = Stencil.ball(stencil.shape, is_cheap) if stencil.has_costs else stencil
        self.is_deep = cheap.minimum(domain.ravel().astype(float))[sources.home] == 1
        # With a margin of empty cells, an offset is the same jump of the flat index everywhere.
        padded = np.pad(domain, np.column_stack([margin, margin]))
        self.strides, self.can_land = c_strides(padded.shape), padded.ravel().astype(np.float32)
        cells = np.column_stack(np.unravel_index(sources.home, domain.shape))
        self.cell = (cells + margin) @ self.strides
        self.source_at = np.full((padded.size, sources.label.max() + 1), -1, dtype=np.int32)
        self.source_at[self.cell, sources.label] = np.arange(len(sources))

    def correct(
        self,
        movers: Ints,
        stencils: list[Stencil],
        kind: Ints,
        offsets: Ints,
        total: Ints,
        nearest: Ints,
    ) -> None:
        """Count and list afresh for the ``movers``, against classes that have ``stencils[kind]``.

        The ``offsets`` hold all that meet on the whole grid, and go nearest first.
        """
        near_edge, n_classes = movers[~self.is_deep[movers]], self.source_at.shape[1]
        total[near_edge], nearest[near_edge] = 0, -1
        for chunk in row_chunks(len(offsets), len(self.steps) * len(stencils), ENTRIES_AT_ONCE):
            joins = np.stack([self._joins(other, offsets[chunk]) for other in stencils], axis=-1)
            width = len(self.steps) + joins.shape[1] * n_classes
            for part in row_chunks(len(near_edge), width, ENTRIES_AT_ONCE):
                check_time()
                sources = near_edge[part]
                others = self._opponents(sources, offsets[chunk], joins, kind[:n_classes])
                _append(others, sources, total, nearest)

    def _joins(self, other: Stencil, offsets: Ints) -> Floats:
        """Steps x offsets: 1 if the cell at the offset can afford to come to the step's end."""
        back, half = self.steps[:, None] - offsets, other.half
        prices = other.table[tuple(np.moveaxis(half + np.clip(back, -half, half), -1, 0))]
        is_affordable = self.prices[:, None] + prices < self.budget
        return (is_affordable & (np.abs(back) <= half).all(axis=-1)).astype(np.float32)

    def _opponents(self, sources: Ints, offsets: Ints, joins: Floats, kind: Ints) -> Ints:
        """A row for each source, with its opponent of each class at each offset, or -1."""
        cell = self.cell[sources, None]
        meets = np.tensordot(self.can_land[cell + self.steps @ self.strides], joins, axes=1) > 0
        others = self.source_at[cell + offsets @ self.strides]
        others[~meets[..., kind]] = -1
        others[np.arange(len(sources)), :, self.label[sources]] = -1
        return others.reshape(len(sources), -1)


def _append(others: Ints, sources: Ints, total: Ints, nearest: Ints) -> None:
    is_opponent = others >= 0
    rank = total[sources, None] + is_opponent.cumsum(axis=1) - 1
    row, column = np.nonzero(is_opponent & (rank < nearest.shape[1]))
    nearest[sources[row], rank[row, column]] = others[row, column]
    total[sources] += is_opponent.sum(axis=1)
