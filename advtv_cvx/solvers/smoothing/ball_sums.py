"""Sums over the balls of a grid, in one pass for each line of the ball and each step of its width.

Nothing is ever subtracted, as it would be from a running sum. So a ball's sum keeps its precision
beside cells that are hundreds of orders of magnitude larger.
"""

import math
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Ints, c_strides
from advtv_cvx._jit import inlined
from advtv_cvx.geometry.stencil import Stencil
from advtv_cvx.solvers.smoothing.arithmetic import Amount, Arithmetic, add

OFF_GRID = -1
SHORT_ROW = 32  # cells: below this, starting a pass along a row takes longer than its additions


class BallLines(NamedTuple):
    """A ball as intervals along the *rows* of ``cells_by_row``, in the order of their widths."""

    low: Ints
    high: Ints
    reaching: Ints  # rows x lines: the row whose balls have that line in this one

    @classmethod
    def of(cls, ball: Stencil) -> "BallLines":
        axis = _row_axis(ball.shape)
        offsets, low, high = ball.lines_along(axis)
        order = np.argsort(high - low, kind="stable")
        shape = ball.shape[:axis] + ball.shape[axis + 1 :]
        rows = np.indices(shape).reshape(len(shape), math.prod(shape)).T
        centres = rows[:, None] - offsets[order]
        is_on_grid = ((centres >= 0) & (centres < shape)).all(axis=2)
        reaching = np.where(is_on_grid, centres @ c_strides(shape), OFF_GRID)
        return cls(low[order].astype(np.int64), high[order].astype(np.int64), reaching)


def n_passes(ball: Stencil) -> int:
    """Over the grid, for one sum."""
    _, low, high = ball.lines_along(_row_axis(ball.shape))
    return len(low) + int((high - low).max())


def cells_by_row(shape: tuple[int, ...]) -> Ints:
    """The number of each cell, in an array of rows x their length."""
    axis = _row_axis(shape)
    cells = np.arange(math.prod(shape)).reshape(shape)
    return np.moveaxis(cells, axis, -1).reshape(-1, shape[axis])


def _row_axis(shape: tuple[int, ...]) -> int:
    """The last, unless another makes far longer rows of short ones."""
    is_short = shape[-1] < SHORT_ROW and 2 * shape[-1] < max(shape)
    return int(np.argmax(shape)) if is_short else len(shape) - 1


@inlined
def sum_balls(
    arithmetic: Arithmetic,
    ball: BallLines,
    cells: Array,
    sums: Array,
    window: Array,
    first: int,
    end: int,
) -> None:
    """Write the sum of ``cells`` over each ball of the rows from ``first`` up to ``end``.

    Invariant: ``window`` holds each cell's sum from ``left`` to ``right`` cells along its row.
    That only ever widens, since each line of a ball lies within the longer ones.
    """
    for row in range(first, end):
        fill(sums[row], arithmetic.nothing)
    for row in range(len(cells)):
        left, right, is_begun = 0, 0, False
        for line in range(len(ball.low)):
            centre = ball.reaching[row, line]
            if not first <= centre < end:
                continue
            if not is_begun:
                copy_into(window, cells[row])
                is_begun = True
            while left > ball.low[line]:
                left -= 1
                _add(arithmetic, window[-left:], cells[row][:left])
            while right < ball.high[line]:
                right += 1
                _add(arithmetic, window[:-right], cells[row][right:])
            _add(arithmetic, sums[centre], window)


@inlined
def _add(arithmetic: Arithmetic, total: Array, values: Array) -> None:
    for at in range(len(total)):
        total[at] = add(arithmetic, total[at], values[at])


@inlined
def fill(row: Array, value: Amount) -> None:
    """Unlike an assignment to a slice, these loops compile to vector instructions."""
    for at in range(len(row)):
        row[at] = value


@inlined
def copy_into(row: Array, values: Array) -> None:
    for at in range(len(row)):
        row[at] = values[at]
