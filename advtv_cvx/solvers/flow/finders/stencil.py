"""Finding a neighbour on a grid, a word of cells at a time."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Ints
from advtv_cvx._jit import inlined
from advtv_cvx._kernels.bits import trailing_zeros
from advtv_cvx.solvers.flow.finders.interface import (
    ABSENT,
    FORWARD,
    FRESH,
    NOBODY,
    Query,
    bucket_of,
)

WORD_BITS = 64
# Numba makes a float of a sum of signed and unsigned words.
_ONE, _WORD = np.uint64(1), np.uint64(WORD_BITS)


class StencilFinder(NamedTuple):
    """Each layer is a padded grid, and a ball is a few runs of consecutive cells.

    Ball 2l is where a vertex of the layer l leads, and ball 2l + 1 what leads to it.
    """

    layer_size: int
    first_runs: Ints  # of each ball, and then the end of the last
    run_starts: Ints  # relative to the ball's centre
    run_lengths: Ints  # at most WORD_BITS
    bits: Array  # for each bucket of labels, a bit a vertex

    def find(self, labels: Ints, query: Query, cursor: int) -> tuple[int, int]:
        """The cursor is the number of a run within its ball."""
        centre = query.vertex + (self.layer_size if query.way == FORWARD else -self.layer_size)
        bucket, ball = bucket_of(query.label), 2 * query.layer + query.way
        first_run = self.first_runs[ball]
        for run in range(first_run + cursor, self.first_runs[ball + 1]):
            first, surplus = centre + self.run_starts[run], WORD_BITS - self.run_lengths[run]
            hits = _word_from(self.bits, bucket, np.uint64(first)) << np.uint64(surplus)
            while hits:
                other = first + np.int64(trailing_zeros(hits)) - surplus
                if labels[other] == query.label:
                    return other, run - first_run
                hits &= hits - _ONE  # clears the lowest bit
        return NOBODY, FRESH

    def note_relabel(self, labels: Ints, vertex: int, old: int) -> None:
        word, bit = np.uint64(vertex) // _WORD, _ONE << (np.uint64(vertex) % _WORD)
        if old != ABSENT:
            self.bits[bucket_of(old), word] &= ~bit
        if labels[vertex] != ABSENT:
            self.bits[bucket_of(labels[vertex]), word] |= bit


@inlined
def _word_from(bits: Array, bucket: int, first: np.uint64) -> np.uint64:
    """The bits of the vertices from ``first`` on, which lie across two stored words."""
    word, shift = first // _WORD, first % _WORD
    low = bits[bucket, word] >> shift
    # In two steps, because a shift by a whole word is undefined.
    high = (bits[bucket, word + _ONE] << _ONE) << (_WORD - _ONE - shift)
    return low | high
