"""The sieve for l2 on sketches of bytes. Their products are exact, and four times as fast."""

import math
from collections.abc import Iterator

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx._kernels.bits import count_bits, trailing_zeros
from advtv_cvx.geometry.norms import Norm
from advtv_cvx.geometry.pairs.sieves.base import Candidates
from advtv_cvx.geometry.pairs.sieves.floats import sift_floats
from advtv_cvx.geometry.pairs.sieves.vnni import PANEL_COLUMNS, STRIP_ROWS, has_vnni, mark_strip

HIGHEST_BYTE = 127
WIDEST = 2**14  # so that every score lies well between the next two
ALWAYS, NEVER = -(2**30), 2**30  # bars
UNSIGNED = 128  # is added to each coordinate of a column
SIGN_BITS = np.uint32(0x80808080).view(np.int32)  # and flipping these in a word does that
CACHE_LINE = 64  # bytes


def sift_bytes(left: Array, right: Array, reaches: Floats, norm: Norm) -> Iterator[Candidates]:
    """|x - y|^2 <= reach^2 reads x.y - |y|^2/2 >= (|x|^2 - reach^2)/2. Halves are rounded down."""
    if not has_vnni():  # a worker's CPU may differ from the one that chose this sieve
        yield from sift_floats(left, right, reaches, norm)
        return
    n_rows = STRIP_ROWS * math.ceil(len(left) / STRIP_ROWS)
    rows, bars = np.zeros((n_rows, left.shape[1]), np.int8), np.full(n_rows, NEVER, np.int32)
    rows[: len(left)] = left
    _find_bars(left, reaches, bars)
    marks = np.empty((math.ceil(len(right) / PANEL_COLUMNS), n_rows), dtype=np.uint64)
    room = _empty_panel(left.shape[1]), np.empty(PANEL_COLUMNS, np.int32)
    count = _mark(rows.view(np.int32), bars, right, right.view(np.int32), *room, marks)
    first, second = np.empty((2, count), dtype=np.int64)
    _list_marks(marks, first, second)
    yield first, second


def _empty_panel(width: int) -> Array:
    """It starts with a line of the cache, since loads across two take twice as long."""
    size = width * PANEL_COLUMNS
    memory = np.zeros(size + CACHE_LINE, dtype=np.int8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + size].view(np.int32).reshape(-1, PANEL_COLUMNS)


@inlined
def _square(sketch: Array) -> int:
    total = np.int32(0)
    for axis in range(len(sketch)):
        total = np.int32(total + sketch[axis] * sketch[axis])
    return int(total)


@compiled(_nrt=False)
def _find_bars(left: Array, reaches: Floats, bars: Ints) -> None:
    for i in range(len(left)):
        total = np.int32(0)
        for axis in range(left.shape[1]):
            total = np.int32(total + left[i, axis])
        bar = np.floor((_square(left[i]) - reaches[i] ** 2) / 2) + UNSIGNED * total
        bars[i] = max(bar, ALWAYS)


@compiled(_nrt=False)
def _mark(
    rows: Ints, bars: Ints, right: Array, words: Ints, panel: Ints, starts: Ints, marks: Array
) -> int:
    """Set bit j of ``marks[p, i]`` if row i passes with column j of panel p, and count the bits."""
    count = 0
    for p in range(len(marks)):
        first = p * PANEL_COLUMNS
        n_columns = min(PANEL_COLUMNS, len(right) - first)
        for j in range(n_columns):
            starts[j] = -(_square(right[first + j]) // 2)
            for word in range(len(panel)):
                panel[word, j] = words[first + j, word] ^ SIGN_BITS
        for i in range(0, len(rows), STRIP_ROWS):
            mark_strip(rows[i:], panel, starts, bars[i:], marks[p, i:])
        in_use = ~np.uint64(0) >> np.uint64(PANEL_COLUMNS - n_columns)
        for i in range(len(rows)):
            marks[p, i] &= in_use
            count += int(np.int64(count_bits(marks[p, i])))
    return count


@compiled(_nrt=False)
def _list_marks(marks: Array, first: Ints, second: Ints) -> None:
    count = 0
    for p in range(len(marks)):
        for i in range(marks.shape[1]):
            bits = marks[p, i]
            while bits:
                first[count], second[count] = i, p * PANEL_COLUMNS + np.int64(trailing_zeros(bits))
                bits &= bits - np.uint64(1)
                count += 1
