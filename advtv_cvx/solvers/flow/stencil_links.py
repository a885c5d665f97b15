"""The arcs between the layers of a grid's network, as runs of cells."""

from collections.abc import Callable

import numpy as np

from advtv_cvx._arrays import Ints, c_strides
from advtv_cvx.geometry.stencil import Lines, Stencil

WORD = 64  # the longest run of cells that the stencil finder reads at once


def runs(lines: Lines, strides: Ints) -> tuple[Ints, Ints]:
    """The start and the length of each piece of each line."""
    lengths = lines.high - lines.low + 1
    pieces = (lengths - 1) // WORD + 1
    line = np.repeat(np.arange(len(lengths)), pieces)
    skipped = WORD * (np.arange(len(line)) - (np.cumsum(pieces) - pieces)[line])
    starts = lines.offsets @ strides[:-1] + lines.low
    return starts[line] + skipped, np.minimum(lengths[line] - skipped, WORD)


def in_two_steps(out: Stencil, back: Stencil) -> tuple[Lines, Callable[[Ints, Ints], Ints]]:
    """The offsets that a step of ``out`` and then one of ``back`` reach, and the cell between.

    Two lines that are the longest together also reach farthest both ways: a ball's lines are
    symmetric, and those of a box are all the same.
    """
    one, other, shape = out.lines, back.lines, out.shape
    # Two steps that do not oppose each other reach as far as any, and stay on the grid.
    first, second = np.nonzero((one.offsets[:, None] * other.offsets >= 0).all(axis=2))
    half = (out.half + back.half)[:-1]
    strides = c_strides(2 * half + 1)
    codes = (one.offsets @ strides)[first] + (other.offsets @ strides)[second] + half @ strides
    lengths = (one.high - one.low)[first] + (other.high - other.low)[second]
    order = np.lexsort((-lengths, codes))
    codes, leader = np.unique(codes[order], return_index=True)
    first, second = first[order[leader]], second[order[leader]]

    def shared_node(start: Ints, end: Ints) -> Ints:
        cell = np.array(np.unravel_index(start, shape))
        gap = np.array(np.unravel_index(end, shape)) - cell
        line = first[np.searchsorted(codes, (gap[:-1].T + half) @ strides)]
        cell[:-1] += one.offsets[line].T
        cell[-1] += np.clip(gap[-1], one.low[line], one.high[line])
        return np.ravel_multi_index(tuple(cell), shape)

    offsets = one.offsets[first] + other.offsets[second]
    low = np.maximum(one.low[first] + other.low[second], 1 - shape[-1])
    high = np.minimum(one.high[first] + other.high[second], shape[-1] - 1)
    fits = (np.abs(offsets) < shape[:-1]).all(axis=1)
    return Lines(offsets[fits], low[fits], high[fits]), shared_node
