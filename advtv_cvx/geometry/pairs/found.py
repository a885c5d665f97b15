"""What every search for close pairs takes and gives."""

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


def join_pairs(parts: list[Pairs]) -> Pairs:
    empty = Pairs(np.empty(0, np.int32), np.empty(0, np.int32), np.empty(0))
    first, second, distance = zip(empty, *parts, strict=True)
    return Pairs(
        np.concatenate(first, dtype=np.int32),
        np.concatenate(second, dtype=np.int32),
        np.concatenate(distance),
    )
