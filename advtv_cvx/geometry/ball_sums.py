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
SHORT_ROW = 32  # cells: below this, starting a pass along a row takes longer than its additions


@dataclass(frozen=True, eq=False)
class BallSums:
    """A *row* is the cells along ``axis``. The lines are in the order of their widths."""

    shape: tuple[int, ...]
    axis: int
    low: Ints
    high: Ints
    reaching: Ints  # rows x lines: the row whose balls have that line in this one

    @classmethod
    def of(cls, ball: Stencil) -> "BallSums":
        axis = _row_axis(ball.shape)
        offsets, low, high = ball.lines_along(axis)
        order = np.argsort(high - low, kind="stable")
        shape = ball.shape[:axis] + ball.shape[axis + 1 :]
        rows = np.indices(shape).reshape(len(shape), math.prod(shape)).T
        centres = rows[:, None] - offsets[order]
        is_on_grid = ((centres >= 0) & (centres < shape)).all(axis=2)
        reaching = np.where(is_on_grid, centres @ c_strides(shape), OFF_GRID)
        low, high = low[order].astype(np.int64), high[order].astype(np.int64)
        return cls(ball.shape, axis, low, high, reaching)

    @staticmethod
    def n_passes(ball: Stencil) -> int:
        """Over the grid, for one sum."""
        _, low, high = ball.lines_along(_row_axis(ball.shape))
        return len(low) + int((high - low).max())

    def __call__(self, values: Floats) -> Floats:
        """For each function on the cells, a row of ``values``, its sum over each cell's ball."""
        turned = np.moveaxis(values.reshape(len(values), *self.shape), 1 + self.axis, -1)
        grids = np.ascontiguousarray(turned).reshape(len(values), len(self.reaching), -1)
        sums = np.zeros_like(grids)
        _add_lines(grids, self.low, self.high, self.reaching, sums)
        return np.moveaxis(sums.reshape(turned.shape), -1, 1 + self.axis).reshape(values.shape)


def _row_axis(shape: tuple[int, ...]) -> int:
    """The last, which needs no copies, unless another makes far longer rows of short ones."""
    is_short = shape[-1] < SHORT_ROW and 2 * shape[-1] < max(shape)
    return int(np.argmax(shape)) if is_short else len(shape) - 1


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
