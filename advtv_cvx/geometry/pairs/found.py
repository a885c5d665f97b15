"""What every search for close pairs takes and gives."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints

FEWER_PAIRS = "Use fewer points or a smaller eps."

Block = tuple[Ints, Ints]
"""Rows of one array of points, each to be compared with these rows of another."""


class Pairs(NamedTuple):
    first: Ints
    second: Ints
    distance: Floats

    def only(self, kept: Bools) -> "Pairs":
        return Pairs(self.first[kept], self.second[kept], self.distance[kept])

    def within(self, radius: float) -> "Pairs":
        return self.only(self.distance <= radius)


def count_pairs(blocks: list[Block]) -> int:
    return sum(len(rows) * len(columns) for rows, columns in blocks)


def blocks_across(classes: list[Ints]) -> Iterator[Block]:
    """Blocks that hold each row once with each row of a later class.

    The earlier half of the classes faces the later, and so on within each half. So nearly all pairs
    are in a few large blocks, however many classes there are, and all blocks share one array.
    """
    rows, starts = np.concatenate(classes), np.cumsum([0, *map(len, classes)])
    runs = [(0, len(classes))]
    while runs:
        first, stop = runs.pop()
        if stop - first > 1:
            middle = (first + stop) // 2
            yield rows[starts[first] : starts[middle]], rows[starts[middle] : starts[stop]]
            runs += [(middle, stop), (first, middle)]


def join_pairs(parts: list[Pairs]) -> Pairs:
    empty = Pairs(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
    first, second, distance = zip(empty, *parts, strict=True)
    return Pairs(
        np.concatenate(first, dtype=np.int32),
        np.concatenate(second, dtype=np.int32),
        np.concatenate(distance),
    )
