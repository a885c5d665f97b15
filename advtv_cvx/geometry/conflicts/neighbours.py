"""The sources that can join one root, and the distances between them. Upper bounds rest on this."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import Record, inlined, record
from advtv_cvx.geometry.conflicts.graph import ConflictGraph

APART = -1.0  # in place of a distance, or its square, between two sources that cannot meet
STRANGER = 0  # the place in a line that is written for all other sources, and never read
KEPT_ENTRIES = 2**23  # of the table, beside one line for each depth
SHELL_RATIO = 3  # between one stride of the sort and the next

_new_sizes = record(count=np.int64, table_used=np.int64)


class Neighbours(NamedTuple):
    """A root's neighbours that rank before it and have a score, numbered by falling key."""

    edge: Ints  # for each neighbour, its edge from the root
    key: Floats
    source: Ints
    score: Floats
    label: Ints
    slot: Ints  # for each source of the graph, its place in a line: 1 + its number, or STRANGER
    # A line of the table holds one source's squared distances to the neighbours. Line t is scratch
    # for depth t. Later lines are kept for the root's whole search, while there is room.
    table: Floats
    line: Ints  # for each depth, where the line of the path's member starts
    kept_line: Ints  # for each neighbour, where its kept line starts, or -1
    sizes: Record

    @classmethod
    def empty(cls, n_sources: int, n_classes: int, room: int) -> "Neighbours":
        return cls(
            edge=np.empty(room, dtype=np.int64),
            key=np.empty(room),
            source=np.empty(room, dtype=np.int64),
            score=np.empty(room),
            label=np.empty(room, dtype=np.int64),
            slot=np.full(n_sources, STRANGER, dtype=np.uint32),
            table=np.empty(n_classes * (room + 1) + min(KEPT_ENTRIES, room * (room + 1))),
            line=np.zeros(n_classes, dtype=np.int64),
            kept_line=np.empty(room, dtype=np.int64),
            sizes=_new_sizes(),
        )


@inlined
def square_to(near: Neighbours, depth: int, neighbour: int) -> float:
    """The squared distance from the path's member at this depth to a neighbour, or APART."""
    return near.table[np.uint64(near.line[depth] + 1 + neighbour)]


@inlined
def sort_by_falling_key(edges: Ints, keys: Floats, count: int) -> None:
    """Shell sort, which unlike np.argsort costs next to nothing to compile."""
    stride = 1
    while stride < count // SHELL_RATIO:
        stride = SHELL_RATIO * stride + 1
    while stride:
        for place in range(stride, count):
            edge, key = edges[place], keys[place]
            while place >= stride and keys[place - stride] < key:
                edges[place], keys[place] = edges[place - stride], keys[place - stride]
                place -= stride
            edges[place], keys[place] = edge, key
        stride //= SHELL_RATIO


@inlined
def number_neighbours(graph: ConflictGraph, near: Neighbours, scores: Floats, count: int) -> None:
    """Let the ends of ``near.edge[:count]`` replace the last root's neighbours."""
    for neighbour in range(near.sizes.count):
        near.slot[near.source[neighbour]] = STRANGER
    for neighbour in range(count):
        edge = near.edge[neighbour]
        source = graph.columns[edge]
        near.source[neighbour], near.slot[source] = source, 1 + neighbour
        near.score[neighbour], near.label[neighbour] = scores[source], graph.label[source]
        near.table[1 + neighbour] = graph.distances[edge] * graph.distances[edge]  # the root's line
        near.kept_line[neighbour] = -1
    near.sizes.count = count
    near.sizes.table_used = len(near.line) * (count + 1)


@inlined
def load_line(graph: ConflictGraph, near: Neighbours, depth: int, neighbour: int) -> None:
    """Make ``square_to`` answer for this neighbour at this depth. Lesser depths are untouched."""
    if near.kept_line[neighbour] >= 0:
        near.line[depth] = near.kept_line[neighbour]
        return
    length = near.sizes.count + 1
    line = depth * length
    if near.sizes.table_used + length <= len(near.table):
        line = near.kept_line[neighbour] = near.sizes.table_used
        near.sizes.table_used += length
    near.line[depth] = line
    source = near.source[neighbour]
    start, stop = graph.starts[source], graph.starts[source + 1]
    _write_line(
        near.table[line : line + length],
        near.slot,
        graph.columns[start:stop],
        graph.distances[start:stop],
    )


@inlined
def _write_line(line: Floats, slot: Ints, ends: Ints, distances: Floats) -> None:
    """Most of the search's time is spent here. A test for strangers would triple it."""
    for place in range(len(line)):
        line[place] = APART
    for edge in range(len(ends)):
        line[slot[np.uint32(ends[edge])]] = distances[edge] * distances[edge]
