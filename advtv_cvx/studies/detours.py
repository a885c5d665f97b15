"""Whom the sources near the edge of a grid's domain conflict with.

Two cells that could meet on the whole grid may have no cell of the domain to meet in.
"""

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints, c_strides, row_chunks
from advtv_cvx.geometry.stencil import Stencil
from advtv_cvx.model.spaces.base import Sources

ENTRIES_AT_ONCE = 2**21


class EdgeSearch:
    """``steps`` are the moves that cost less than ``budget``, as a pair of them must together."""

    def __init__(self, stencil: Stencil, domain: Bools, sources: Sources, budget: float) -> None:
        self.stencil, self.budget, self.label = stencil, budget, sources.label
        is_cheap = stencil.table < budget
        self.steps, self.prices = np.argwhere(is_cheap) - stencil.half, stencil.table[is_cheap]
        is_deep = Stencil.ball(stencil.shape, is_cheap).minimum(domain.ravel().astype(float)) == 1
        self.near_edge = np.flatnonzero(~is_deep[sources.home])
        # With a margin of empty cells, an offset is the same jump of the flat index everywhere.
        margin = np.minimum(2 * np.abs(self.steps).max(axis=0), np.array(domain.shape) - 1)
        padded = np.pad(domain, np.column_stack([margin, margin]))
        self.strides, self.can_land = c_strides(padded.shape), padded.ravel().astype(np.float32)
        cells = np.column_stack(np.unravel_index(sources.home, domain.shape))
        self.cell = (cells + margin) @ self.strides
        self.source_at = np.full((padded.size, sources.label.max() + 1), -1, dtype=np.int32)
        self.source_at[self.cell, sources.label] = np.arange(len(sources))

    def correct(self, offsets: Ints, total: Ints, nearest: Ints) -> None:
        """Count and list afresh. The ``offsets`` meet on the whole grid, and go nearest first."""
        total[self.near_edge], nearest[self.near_edge] = 0, -1
        for chunk in row_chunks(len(offsets), len(self.steps), ENTRIES_AT_ONCE):
            joins = self._joins(offsets[chunk])
            width = len(self.steps) + joins.shape[1] * self.source_at.shape[1]
            for part in row_chunks(len(self.near_edge), width, ENTRIES_AT_ONCE):
                sources = self.near_edge[part]
                _append(self._opponents(sources, offsets[chunk], joins), sources, total, nearest)

    def _joins(self, offsets: Ints) -> Floats:
        """Steps x offsets: 1 if the cell at the offset can afford to come to the step's end."""
        back, half = np.abs(offsets - self.steps[:, None]), self.stencil.half
        prices = self.stencil.table[tuple(np.moveaxis(half + np.minimum(back, half), -1, 0))]
        is_affordable = self.prices[:, None] + prices < self.budget
        return (is_affordable & (back <= half).all(axis=-1)).astype(np.float32)

    def _opponents(self, sources: Ints, offsets: Ints, joins: Floats) -> Ints:
        """A row for each source, with its opponent of each class at each offset, or -1."""
        cell = self.cell[sources, None]
        meets = self.can_land[cell + self.steps @ self.strides] @ joins > 0
        others = self.source_at[cell + offsets @ self.strides]
        others[~meets] = -1
        others[np.arange(len(sources)), :, self.label[sources]] = -1
        return others.reshape(len(sources), -1)


def _append(others: Ints, sources: Ints, total: Ints, nearest: Ints) -> None:
    is_opponent = others >= 0
    rank = total[sources, None] + is_opponent.cumsum(axis=1) - 1
    row, column = np.nonzero(is_opponent & (rank < nearest.shape[1]))
    nearest[sources[row], rank[row, column]] = others[row, column]
    total[sources] += is_opponent.sum(axis=1)
