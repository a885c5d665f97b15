"""The points whose difference from a point lies between limits in each coordinate."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from advtv_cvx._arrays import ROUNDOFF, TINY, Bools, Floats, row_chunks
from advtv_cvx.geometry.duplicates import first_equal_row
from advtv_cvx.geometry.pairs.direct import is_small
from advtv_cvx.geometry.pairs.found import Block, Pairs, count_pairs
from advtv_cvx.geometry.pairs.search import TREE_DIMENSIONS, collect, pairs_in_range, suits_tree
from advtv_cvx.geometry.vicinities.base import Vicinity
from advtv_cvx.geometry.vicinities.within import GROUP_STEP, WithinGroup

CUBE_ROUNDINGS = 32  # of the largest coordinate; making the cubes takes fewer than half as many


@dataclass(frozen=True, eq=False)
class Window(Vicinity):
    """low <= y - x <= high, where low <= 0 <= high.

    Only differences are ever computed. Their signs are exact, and so a limit of 0 needs no margin.
    A pair's distance is the largest share of a finite limit that it uses.
    """

    low: Floats
    high: Floats

    @property
    def is_point(self) -> bool:
        return not (self.low.any() or self.high.any())

    @property
    def reversed(self) -> Self:
        return type(self)(-self.high, -self.low)

    def holds(self, steps: Floats) -> Bools:
        return np.all((self.low <= steps) & (steps <= self.high), axis=1)

    def _search(self, a: Floats, b: Floats, blocks: list[Block]) -> Pairs:
        n_pairs, dimension = count_pairs(blocks), a.shape[1]
        parts: Iterable[Pairs]
        if is_small(n_pairs, dimension):
            parts = self._compare_all(a, b, blocks)
        elif self._n_axes <= TREE_DIMENSIONS:
            parts = pairs_in_range(a, b, self.ruler([self]), blocks)
        else:
            parts = [WithinGroup("linf", 1.0).pairs(*self._as_cubes(a, b), blocks)]
        return collect(self._measured(part, a, b) for part in parts)

    def among(self, wider: Pairs, points: Floats) -> Pairs:
        return self._measured(wider, points, points)

    def suits_trees(self, n_pairs: float, dimension: int) -> bool:
        return not self.is_point and suits_tree(n_pairs, self._n_axes)

    @classmethod
    def ruler(cls, links: list[Self]) -> Any:
        from advtv_cvx.geometry.pairs.rulers import WindowRuler

        return WindowRuler.of([link.low for link in links], [link.high for link in links])

    @property
    def _n_axes(self) -> int:
        """Along how many it is neither flat nor without ends."""
        has_end = np.isfinite(self.low) | np.isfinite(self.high)
        return int(np.count_nonzero(has_end & (self.low < self.high)))

    def _as_cubes(self, a: Floats, b: Floats) -> tuple[Floats, Floats]:
        """Coordinates in which every close pair is within 1 in linf, and few others are.

        The last tells which rows agree along the flat axes.
        """
        both, is_flat = np.concatenate([a, b]), self.low == self.high
        group = np.zeros(len(both))
        if is_flat.any():
            group[:] = GROUP_STEP * first_equal_row(both[:, is_flat])
        largest = np.maximum(both.max(axis=0), -both.min(axis=0))
        with np.errstate(over="ignore", invalid="ignore"):
            span = np.ptp(both, axis=0)
            low, high = np.maximum(self.low, -span), np.minimum(self.high, span)
            half = (high - low) / 2 + CUBE_ROUNDINGS * ROUNDOFF * largest + TINY
        axes = np.flatnonzero(~is_flat & np.isfinite(half))
        cubes = np.column_stack([both[:, axes] / half[axes], group])
        cubes[: len(a), :-1] += (low[axes] + high[axes]) / 2 / half[axes]
        return cubes[: len(a)], cubes[len(a) :]

    def _compare_all(self, a: Floats, b: Floats, blocks: list[Block]) -> Iterator[Pairs]:
        for rows, columns in blocks:
            targets = b[columns].T.copy()
            for chunk in row_chunks(len(rows), len(columns)):
                starts = a[rows[chunk]]
                is_close = np.ones((len(starts), len(columns)), dtype=bool)
                for axis, (low, high) in enumerate(zip(self.low, self.high, strict=True)):
                    with np.errstate(over="ignore"):
                        steps = targets[axis] - starts[:, axis, None]
                    is_close &= (low <= steps) & (steps <= high)
                i, j = np.nonzero(is_close)
                yield Pairs(rows[chunk][i], columns[j], np.zeros(len(i)))

    def _measured(self, pairs: Pairs, a: Floats, b: Floats) -> Pairs:
        """Those that are close, with their distances."""
        first, second, _ = pairs
        distance, is_close = np.empty(len(first)), np.empty(len(first), dtype=bool)
        for chunk in row_chunks(len(first), a.shape[1]):
            with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
                steps = b[second[chunk]] - a[first[chunk]]
                shares = steps / np.where(steps > 0, self.high, self.low)
            distance[chunk] = np.fmax.reduce(shares, axis=1, initial=0.0)  # which skips 0 / 0
            is_close[chunk] = self.holds(steps)
        return Pairs(first, second, distance).only(is_close)
