"""Pairs of points that differ in few coordinates. The coordinates are whole, and at least 0."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Array, Floats, Ints, row_chunks
from advtv_cvx._threads import run_tasks
from advtv_cvx.geometry.pairs.found import Block, Pairs, count_pairs, join_pairs

WORD = 64  # bits
TASK_ROWS, TILE_COLUMNS = 256, 1024
NUMPY_WORK = 1e8  # operations on words; below it, NumPy is quicker than loading compiled code


class Bits(NamedTuple):
    """Points as planes x points. A *plane* holds one bit of each of a word's 64 coordinates.

    Word w has the planes from ``starts[w]`` to ``starts[w + 1]``.
    """

    planes: Array
    starts: Ints

    @classmethod
    def of(cls, points: Floats, n_bits: Ints) -> "Bits":
        """Axes that need like numbers of bits share a word."""
        order, planes, starts = np.argsort(n_bits), [], [0]
        for word in row_chunks(len(order), 1, WORD):
            axes = order[word]
            depth = int(n_bits[axes].max())
            codes = np.zeros((len(points), WORD), dtype=np.min_scalar_type(2**depth - 1))
            codes[:, : len(axes)] = points[:, axes]
            planes += [np.packbits(codes & (1 << bit)).view(np.uint64) for bit in range(depth)]
            starts.append(len(planes))
        return cls(np.array(planes, np.uint64).reshape(len(planes), len(points)), np.array(starts))

    def only(self, points: Ints) -> "Bits":
        return Bits(self.planes.take(points, axis=1), self.starts)


def differing_pairs(
    a: Floats, b: Floats, most: int, blocks: list[Block], *, has_groups: bool
) -> Iterator[Pairs]:
    """Those that differ in at most so many coordinates, and with groups not in the last one."""
    group_in_a, group_in_b = (x[:, -1] if has_groups else np.zeros(len(x)) for x in (a, b))
    of_a, of_b = _bits(a[:, :-1], b[:, :-1]) if has_groups else _bits(a, b)
    is_large = count_pairs(blocks) * len(of_a.planes) > NUMPY_WORK

    def search(rows: Ints, columns: Ints) -> Pairs:
        left, parts = of_a.only(rows), []
        for tile in row_chunks(len(columns), 1, TILE_COLUMNS):
            counts = _count(left, of_b.only(columns[tile]), is_large)
            i, j = np.divmod(np.flatnonzero(counts <= most), counts.shape[1])
            pairs = Pairs(rows[i], columns[tile][j], counts[i, j].astype(float))
            parts.append(pairs.only(group_in_a[pairs.first] == group_in_b[pairs.second]))
        return join_pairs(parts)

    tasks = [task for block in blocks for task in _tasks(block, group_in_a, group_in_b)]
    if is_large:
        return run_tasks(search, tasks, shared_memory=True)
    return (search(*task) for task in tasks)


def least_differing(queries: Floats, targets: Floats) -> Ints:
    """The first of the nearest targets of each query."""
    of_queries, of_targets = _bits(queries, targets)
    is_large = len(queries) * of_targets.planes.size > NUMPY_WORK
    nearest = np.empty(len(queries), dtype=np.int64)
    for chunk in row_chunks(len(queries), len(targets), TASK_ROWS * TILE_COLUMNS):
        left = of_queries.only(np.arange(chunk.start, chunk.stop))
        nearest[chunk] = _count(left, of_targets, is_large).argmin(axis=1)
    return nearest


def _bits(a: Floats, b: Floats) -> tuple[Bits, Bits]:
    n_bits = np.frexp(np.maximum(a.max(axis=0, initial=1), b.max(axis=0, initial=1)))[1]
    return Bits.of(a, n_bits), Bits.of(b, n_bits)


def _tasks(block: Block, group_in_a: Floats, group_in_b: Floats) -> Iterator[Block]:
    """Runs of rows in the order of their groups, each with the columns of those groups."""
    rows, columns = block
    rows = rows[np.argsort(group_in_a[rows], kind="stable")]
    columns = columns[np.argsort(group_in_b[columns], kind="stable")]
    groups = group_in_b[columns]
    for chunk in row_chunks(len(rows), 1, TASK_ROWS):
        lowest, highest = group_in_a[rows[chunk][[0, -1]]]
        start, stop = np.searchsorted(groups, lowest), np.searchsorted(groups, highest, "right")
        yield rows[chunk], columns[start:stop]


def _count(left: Bits, right: Bits, is_large: bool) -> Ints:
    """In how many coordinates each left point differs from each right one."""
    counts = np.zeros((left.planes.shape[1], right.planes.shape[1]), dtype=np.int32)
    if is_large:
        from advtv_cvx.geometry.pairs.bit_counts import add_differences

        add_differences(left.planes, right.planes, left.starts, counts)
        return counts
    for start, stop in zip(left.starts[:-1], left.starts[1:], strict=True):
        differing = np.zeros(counts.shape, dtype=np.uint64)
        for plane in range(start, stop):
            differing |= left.planes[plane, :, None] ^ right.planes[plane]
        counts += np.bitwise_count(differing)
    return counts
