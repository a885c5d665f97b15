"""The moves of a box on a grid, which may go farther one way than the other."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints
from advtv_cvx._limits import MAX_CELLS, check_size
from advtv_cvx.geometry.stencil import Stencil


@dataclass(frozen=True, eq=False)
class Rectangle(Stencil):
    """Along each axis a cell moves by ``low`` to ``high`` cells, where low <= 0 <= high."""

    low: Ints
    high: Ints

    @classmethod
    def of_steps(cls, shape: tuple[int, ...], low: Ints, high: Ints) -> "Rectangle":
        half = np.maximum(-low, high)
        way_out = "Use a coarser grid or smaller budgets."
        check_size(math.prod(2.0 * half + 1), MAX_CELLS, "stencil entries", way_out)
        table = np.full(2 * half + 1, np.inf)
        table[tuple(map(slice, half + low, half + high + 1))] = 0.0
        return cls(shape, table, is_ball=True, low=low, high=high)

    @classmethod
    def within(
        cls, shape: tuple[int, ...], spacing: Floats, fall: Floats, rise: Floats
    ) -> "Rectangle":
        """The moves that lower each coordinate by up to ``fall``, or raise it by up to ``rise``."""
        steps = [np.arange(1, size) * step for size, step in zip(shape, spacing, strict=True)]
        limits = zip(steps, np.column_stack([fall, rise]), strict=True)
        down, up = np.array([np.searchsorted(own, ends, side="right") for own, ends in limits]).T
        return cls.of_steps(shape, -down, up)

    @cached_property
    def transposed(self) -> "Rectangle":
        return Rectangle(self.shape, np.flip(self.table), self.is_ball, -self.high, -self.low)

    def count(self, rows: Ints) -> float:
        """The axes do not affect each other."""
        cells, counts = np.unravel_index(rows, self.shape), np.ones(len(rows))
        for cell, size, low, high in zip(cells, self.shape, self.low, self.high, strict=True):
            counts *= np.minimum(cell + high, size - 1) - np.maximum(cell + low, 0) + 1
        return float(counts.sum())

    def _erode(self, keys: Array) -> Array:
        """One axis after the other, in a time that grows with the logarithm of its steps."""
        least = keys.reshape(self.shape).copy()
        for axis, (low, high) in enumerate(zip(self.low, self.high, strict=True)):
            along = np.moveaxis(least, axis, -1)
            _look_ahead(along, high)
            _look_ahead(along[..., ::-1], -low)
        return least.ravel()


def _look_ahead(values: Array, n_cells: int) -> None:
    """Lower each entry to the least of the next ``n_cells`` along the last axis, in place."""
    seen = 0
    while seen < n_cells:
        step = min(seen + 1, n_cells - seen)  # a longer one would leave gaps
        values[..., :-step] = np.minimum(values[..., :-step], values[..., step:])
        seen += step
