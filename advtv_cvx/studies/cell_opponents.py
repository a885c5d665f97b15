"""Whom the sources of a grid conflict with, from the offsets at which two stencils meet."""

import numpy as np

from advtv_cvx._arrays import Bools, Ints, c_strides
from advtv_cvx._limits import check_time
from advtv_cvx.geometry.norms import lengths
from advtv_cvx.geometry.stencil import Stencil
from advtv_cvx.model.data.grid import Grid
from advtv_cvx.model.spaces.base import Space
from advtv_cvx.studies.detours import EdgeSearch


class CellSearch:
    """Class k moves by ``stencils[k]``. Two sources conflict if they meet for under ``budget``."""

    def __init__(self, grid: Grid, space: Space, stencils: list[Stencil], budget: float) -> None:
        self.grid, self.space, self.budget = grid, space, budget
        self.stencils = list(dict.fromkeys(stencils))
        self.kind = np.array([self.stencils.index(stencil) for stencil in stencils])
        cheap = [np.argwhere(stencil.table < budget) - stencil.half for stencil in self.stencils]
        longest = np.max([np.abs(steps).max(axis=0) for steps in cheap], axis=0)
        self.margin = np.minimum(2 * longest, np.array(grid.shape) - 1)
        source_at = np.full((space.n_classes, space.n_nodes), -1, dtype=np.int32)
        source_at[space.sources.label, space.sources.home] = np.arange(len(space.sources))
        self.source_at = source_at.reshape(-1, *grid.shape)

    def fill(self, total: Ints, nearest: Ints, wanted: Bools) -> None:
        """Count the ``wanted`` sources' opponents, and list as many as ``nearest`` has room for."""
        sources, domain = self.space.sources, self.space.node_domain
        for kind, own in enumerate(self.stencils):
            movers = np.flatnonzero(wanted & (self.kind[sources.label] == kind))
            meets = np.array([self._meeting_offsets(own, other) for other in self.stencils])
            offsets = self._shortest_first(meets)
            self._count(kind, meets, total)
            self._list(movers, meets, offsets, total, nearest)
            if domain is not None:
                landing = domain.reshape(self.grid.shape)
                search = EdgeSearch(own, landing, sources, self.margin, self.budget)
                search.correct(movers, self.stencils, self.kind, offsets, total, nearest)

    def _meeting_offsets(self, own: Stencil, other: Stencil) -> Bools:
        """At which offsets from a cell with the one stencil a cell with the other can meet it.

        That is the same at every cell: cells that can meet can do so between them, within the grid.
        """
        one_move = np.full(2 * self.margin + 1, np.inf)
        is_cheap = own.table < self.budget
        one_move[tuple((np.argwhere(is_cheap) - own.half + self.margin).T)] = own.table[is_cheap]
        two_moves = other.on(one_move.shape).minimum(one_move.ravel())
        return two_moves.reshape(one_move.shape) < self.budget

    def _shortest_first(self, meets: Bools) -> Ints:
        """The offsets at which any kind is met."""
        offsets = np.argwhere(meets.any(axis=0)) - self.margin
        distance = lengths(offsets * self.grid.spacing, self.space.adversary.length_norm)
        return offsets[np.argsort(distance, kind="stable")]

    def _count(self, kind: int, meets: Bools, total: Ints) -> None:
        from scipy.signal import fftconvolve

        def seen(occupants: Ints, of_kind: int) -> Ints:
            counts = fftconvolve(occupants, np.flip(meets[of_kind]).astype(float), mode="same")
            return np.rint(counts).astype(int).ravel()

        is_occupied = self.source_at >= 0
        of_all = sum(seen(is_occupied[self.kind == at].sum(axis=0), at) for at in range(len(meets)))
        for k in np.flatnonzero(self.kind == kind):
            members = self.space.members[k]
            of_others = of_all - seen(is_occupied[k].astype(int), kind)
            total[members] = of_others[self.space.sources.home[members]]

    def _list(self, movers: Ints, meets: Bools, offsets: Ints, total: Ints, nearest: Ints) -> None:
        """Try the offsets in turn, until each of the ``movers`` has as many as it wants."""
        sources, margin = self.space.sources, self.margin
        # With a margin of empty cells, an offset is the same jump of the flat index everywhere.
        padding = [(0, 0), *zip(margin, margin, strict=True)]
        padded = np.pad(self.source_at, padding, constant_values=-1)
        layers, strides = padded.reshape(len(padded), -1), c_strides(padded.shape[1:])
        cell = (np.array(np.unravel_index(sources.home, self.grid.shape)).T + margin) @ strides

        wanted = np.minimum(total, nearest.shape[1])
        filled, unfinished = np.zeros_like(wanted), movers[wanted[movers] > 0]
        for offset in offsets:
            check_time()
            for k in np.flatnonzero(meets[:, *(offset + margin)][self.kind]):
                other = layers[k][cell[unfinished] + offset @ strides]
                hit = (other >= 0) & (sources.label[unfinished] != k)
                source = unfinished[hit]
                nearest[source, filled[source]] = other[hit]
                filled[source] += 1
                unfinished = unfinished[filled[unfinished] < wanted[unfinished]]
            if not len(unfinished):
                break
