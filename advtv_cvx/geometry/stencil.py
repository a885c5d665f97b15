"""Neighbourhoods on a regular grid, which are the same at every cell and never listed."""

import math
from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import NamedTuple, Self

import numpy as np

from advtv_cvx._arrays import Array, Bools, Floats, FrozenArrays, Ints, c_strides, row_chunks
from advtv_cvx._limits import MAX_CELLS, check_size
from advtv_cvx.geometry.neighbourhood import Lists
from advtv_cvx.geometry.norms import Norm

SPARE_CELLS = 2  # beyond ``within``: one for ``stretch``, and one for rounding


def offset_distances(
    shape: tuple[int, ...], spacing: Floats, norm: Norm, within: float, stretch: float = 0.0
) -> Floats:
    """The length of each offset in a box that holds all offsets up to ``within`` long.

    ``stretch`` cells are added along every axis: 1/2 measures to a cell's farthest point, and -1
    between two cells' nearest points.
    """
    with np.errstate(over="ignore"):
        cells_within = np.floor(within / spacing)
    half = np.minimum(cells_within + SPARE_CELLS, np.array(shape) - 1).astype(int)
    way_out = "Use a coarser grid or a smaller eps."
    check_size(math.prod(2.0 * half + 1), MAX_CELLS, "stencil entries", way_out)
    steps = [
        np.maximum(np.abs(np.arange(-h, h + 1)) + stretch, 0) * step
        for h, step in zip(half, spacing, strict=True)
    ]
    # Unlike a sum of squares, hypot neither underflows nor overflows.
    combine = {"l1": np.add, "l2": np.hypot, "linf": np.maximum}[norm]
    return reduce(combine.outer, steps)


def _require_symmetric(table: Array) -> None:
    if not all(np.array_equal(table, np.flip(table, axis)) for axis in range(table.ndim)):
        raise ValueError("Moves on a grid must be the same both ways along each axis.")


class Lines(NamedTuple):
    """Intervals from ``low`` to ``high`` along the last axis, at ``offsets`` in the others."""

    offsets: Ints
    low: Ints
    high: Ints

    @property
    def reversed(self) -> "Lines":
        """The opposite moves, in C order again."""
        return Lines(-self.offsets[::-1], -self.high[::-1], -self.low[::-1])

    @property
    def half(self) -> Ints:
        """How far they extend from the centre along each axis."""
        along_last = max(-self.low.min(), self.high.max())
        return np.append(np.abs(self.offsets).max(axis=0, initial=0), along_last)


@dataclass(frozen=True, eq=False)
class Stencil(FrozenArrays):
    """Every cell reaches the cells at the same offsets, cut off at the border.

    ``table`` holds the cost of each offset, with the zero offset at its centre and inf out of
    reach. It is symmetric in every axis, except in a ``Rectangle``. In a ball every cost is 0, and
    each line of the table is one interval.
    """

    shape: tuple[int, ...]
    table: Floats
    is_ball: bool

    @classmethod
    def ball(cls, shape: tuple[int, ...], inside: Array) -> "Stencil":
        _require_symmetric(inside)
        outer_halves = (
            np.moveaxis(inside, axis, 0)[n // 2 :] for axis, n in enumerate(inside.shape)
        )
        if not inside.any() or any((half[1:] > half[:-1]).any() for half in outer_halves):
            raise ValueError(
                "Free moves on a grid must fill a ball, with no holes. Give the moves costs of 0."
            )
        box = tuple(slice(axis.min(), axis.max() + 1) for axis in np.nonzero(inside))
        return cls(shape, np.where(inside[box], 0.0, np.inf), is_ball=True)

    @classmethod
    def priced(cls, shape: tuple[int, ...], costs: Floats) -> "Stencil":
        _require_symmetric(costs)
        return cls(shape, costs, is_ball=False)

    def on(self, shape: tuple[int, ...]) -> Self:
        """The same moves on another grid, less those that are longer than it."""
        cut = np.maximum(self.half - np.array(shape) + 1, 0)
        kept = tuple(map(slice, cut, self.table.shape - cut))
        return replace(self, shape=shape, table=self.table[kept])

    @property
    def has_costs(self) -> bool:
        return not self.is_ball

    @property
    def half(self) -> Ints:
        """How far the table extends from its centre along each axis."""
        return np.array(self.table.shape) // 2

    @cached_property
    def offsets(self) -> Ints:
        """The offsets within reach, in C order."""
        return np.argwhere(np.isfinite(self.table)) - self.half

    @cached_property
    def lines(self) -> Lines:
        """A ball as intervals along the last axis."""
        return self.lines_along(-1)

    def lines_along(self, axis: int) -> Lines:
        """As if that axis were the last."""
        inside = np.moveaxis(np.isfinite(self.table), axis, -1)
        is_line = inside.any(axis=-1)
        offsets, lines = np.argwhere(is_line) - np.delete(self.half, axis), inside[is_line]
        low = lines.argmax(axis=1) - self.half[axis]
        return Lines(offsets, low, low + lines.sum(axis=1) - 1)

    @property
    def _prices(self) -> Floats:
        """The cost of each of ``offsets``."""
        return self.table[np.isfinite(self.table)]

    @property
    def transposed(self) -> "Stencil":
        return self

    @property
    def contents(self) -> tuple[tuple[int, ...], Floats]:
        return self.shape, self.table

    def minimum(self, keys: Floats) -> Floats:
        return self._erode(keys) if self.is_ball else self._scan(keys)[0]

    def argmin(self, keys: Floats, below: Floats | None = None) -> tuple[Floats, Ints]:
        if not self.is_ball:
            return self._scan(keys, below)
        # The least rank in a ball tells where its least key is.
        order = np.argsort(keys, kind="stable")
        ranks = np.empty(len(keys), dtype=np.int32)
        ranks[order] = np.arange(len(keys))
        column = order[self._erode(ranks)]
        return keys[column], column

    def count(self, rows: Ints) -> float:
        """About how many arcs these rows have."""
        share_on_grid = np.prod(1 - np.abs(self.offsets) / self.shape, axis=1)  # of each offset
        return float(len(rows) * share_on_grid.sum())

    def lists(self, rows: Ints) -> Lists:
        jumps = self.offsets @ c_strides(self.shape)
        prices = self._prices
        counts, columns, costs = [[0]], [], []
        for chunk in row_chunks(len(rows), len(jumps)):
            inside = self._stays_on_grid(rows[chunk])
            counts.append(inside.sum(axis=1))
            columns.append((rows[chunk, None] + jumps)[inside].astype(np.int32))
            if not self.is_ball:
                costs.append(np.broadcast_to(prices, inside.shape)[inside])
        return Lists(
            np.cumsum(np.concatenate(counts)),
            np.concatenate(columns),
            math.prod(self.shape),
            None if self.is_ball else np.concatenate(costs),
        )

    def cost(self, rows: Ints, columns: Ints) -> Floats:
        """The cost of each given move; inf where it is no arc."""
        entry = np.zeros(len(rows), dtype=np.int64)  # in the flat table, built up axis by axis
        inside = np.ones(len(rows), dtype=bool)
        starts, ends = np.unravel_index(rows, self.shape), np.unravel_index(columns, self.shape)
        for start, end, half in zip(starts, ends, self.half, strict=True):
            offset = end - start
            inside &= np.abs(offset) <= half
            entry = entry * (2 * half + 1) + half + np.clip(offset, -half, half)
        return np.where(inside, self.table.ravel()[entry], np.inf)

    def _stays_on_grid(self, rows: Ints) -> Bools:
        """For each of these cells and each offset, whether the move ends on the grid."""
        cells = np.unravel_index(rows, self.shape)
        inside = np.ones((len(rows), len(self.offsets)), dtype=bool)
        for cell, offset, size in zip(cells, self.offsets.T, self.shape, strict=True):
            moved = cell[:, None] + offset
            inside &= (moved >= 0) & (moved < size)
        return inside

    def _overlap(self, offset: Ints) -> tuple[tuple[slice, ...], tuple[slice, ...]]:
        """The cells that stay on the grid when moved by ``offset``, and where they land."""
        axes = list(zip(offset.tolist(), self.shape, strict=False))
        return (
            tuple(slice(max(0, -step), size - max(0, step)) for step, size in axes),
            tuple(slice(max(0, step), size - max(0, -step)) for step, size in axes),
        )

    def _erode(self, keys: Array) -> Array:
        """Minima over balls, in one pass for each line of the ball and not for each cell of it."""
        window = keys.reshape(self.shape).copy()  # minima over `width` cells to either side
        least = window.copy()
        width = 0
        offsets, _, widths = self.lines
        for line in np.argsort(widths, kind="stable"):
            while width < widths[line]:
                step = min(width + 1, widths[line] - width)  # a longer one would leave gaps
                _widen(window, step)
                width += step
            cells, targets = self._overlap(offsets[line])
            np.minimum(least[cells], window[targets], out=least[cells])
        return least.ravel()

    def _scan(self, keys: Floats, below: Floats | None = None) -> tuple[Floats, Ints]:
        """Minima with costs: cheap offsets first, until no dearer one can win."""
        grid, index = keys.reshape(self.shape), np.arange(len(keys)).reshape(self.shape)
        least, column, floor = grid.copy(), index.copy(), keys.min()
        if below is not None:
            np.minimum(least, below.reshape(self.shape), out=least)
        prices = self._prices
        for entry in np.argsort(prices, kind="stable"):
            if floor + prices[entry] >= least.max():
                break
            cells, targets = self._overlap(self.offsets[entry])
            offer = grid[targets] + prices[entry]
            better = offer < least[cells]
            np.copyto(least[cells], offer, where=better)
            np.copyto(column[cells], index[targets], where=better)
        return least.ravel(), column.ravel()


def _widen(window: Array, step: int) -> None:
    """Lower each entry to those that lie ``step`` cells to either side along the last axis."""
    narrower = window.copy()
    np.minimum(window[..., step:], narrower[..., :-step], out=window[..., step:])
    np.minimum(window[..., :-step], narrower[..., step:], out=window[..., :-step])
