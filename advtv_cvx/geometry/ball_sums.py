"""Sums over the balls of a grid, in one pass for each line of the ball and each step of its width.

Nothing is ever subtracted, as it would be from a running sum. So a ball's sum keeps its precision
beside cells that are hundreds of orders of magnitude larger.
"""

import math
from dataclasses import dataclass

import numpy as np

from advtv_cvx._arrays import Floats, Ints, c_strides
from advtv_cvx._jit import compiled, inlined
from advtv_cvx.geometry.stencil import Stencil

OFF_GRID = -1


@dataclass(frozen=True, eq=False)
class BallSums:
    """A *row* is the cells along the last axis. The lines are in the order of their widths."""

    low: Ints
    high: Ints
    reaching: Ints  # rows x lines: the row whose balls have that line in this one

    @classmethod
    def of(cls, ball: Stencil) -> "BallSums":
        offsets, low, high = ball.lines
        order, shape = np.argsort(high - low, kind="stable"), ball.shape[:-1]
        rows = np.indices(shape).reshape(len(shape), math.prod(shape)).T
        centres = rows[:, None] - offsets[order]
        is_on_grid = ((centres >= 0) & (centres < shape)).all(axis=2)
        reaching = np.where(is_on_grid, centres @ c_strides(shape), OFF_GRID)
        return cls(low[order].astype(np.int64), high[order].astype(np.int64), reaching)

    @staticmethod
    def n_passes(ball: Stencil) -> int:
        """Over the grid, for one sum."""
        _, low, high = ball.lines
        return len(low) + int((high - low).max())

    def __call__(self, values: Floats) -> Floats:
        """For each function on the cells, a row of ``values``, its sum over each cell's ball."""
        grids = values.reshape(len(values), len(self.reaching), -1)
        sums = np.zeros_like(grids)
        _add_lines(grids, self.low, self.high, self.reaching, sums)
        return sums.reshape(values.shape)


@compiled(bulky_bytes=2**15)  # hundreds of calls follow
def _add_lines(grids: Floats, low: Ints, high: Ints, reaching: Ints, sums: Floats) -> None:
    """Invariant: ``window`` holds each cell's sum from ``left`` to ``right`` cells along its row.

    That only ever widens, since each line of a ball lies within the longer ones.
    """
    window = np.empty(grids.shape[2])
    for grid in range(len(grids)):
        for row in range(len(reaching)):
            cells, left, right = grids[grid, row], 0, 0
            window[:] = 0.0
            _add(window, cells)
            for line in range(len(low)):
                while left > low[line]:
                    left -= 1
                    _add(window[-left:], cells[:left])
                while right < high[line]:
                    right += 1
                    _add(window[:-right], cells[right:])
                if reaching[row, line] != OFF_GRID:
                    _add(sums[grid, reaching[row, line]], window)


@inlined
def _add(total: Floats, values: Floats) -> None:
    for at in range(len(total)):
        total[at] += values[at]
