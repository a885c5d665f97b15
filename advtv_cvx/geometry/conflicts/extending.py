"""Adding members to conflicts, which makes them better rows. No bound rests on this."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx._threads import n_workers, run_tasks
from advtv_cvx.geometry.conflicts.found import Found
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.path import Path
from advtv_cvx.geometry.conflicts.shapes import SHAPES, interface
from advtv_cvx.geometry.conflicts.shapes.interface import Shape

TIE = 1e-9  # scores that differ by less are tied
MEMBERS_A_THREAD = 2000
EDGES_A_BISECTION = 16  # so many are marked in the time of one


class Joiners(NamedTuple):
    """The sources that are close to all of the path."""

    source: Ints
    marks: Ints  # for each source of the graph, one that it is close to, or -1
    priority: Floats  # for each source of the graph


def extended(
    graph: ConflictGraph, n_classes: int, found: Found, scores: Floats, rng: np.random.Generator
) -> Found:
    """Add what neighbours still fit, highest score first. Even at 0, the row will stop a rise.

    Ties go to whoever is in the fewest of these conflicts. Or else all would take the same members.
    """
    priority = scores + TIE * rng.random(len(scores))
    most_neighbours = int(graph.degrees.max(initial=1))
    largest = min(n_classes, most_neighbours + 1)

    def extend_part(rows: Ints) -> Found:
        shape, part = SHAPES[graph.shape](graph, largest), found.only(rows)
        marks = np.full(len(scores), -1, dtype=np.int32)
        joiners = Joiners(np.empty(most_neighbours, dtype=np.uint32), marks, priority.copy())
        sizes, members = part.sizes, np.empty(len(rows) * largest, dtype=np.int32)
        count = _extend_each(graph, shape, Path.empty(largest), joiners, part, sizes, members)
        return Found.of_sizes(sizes, members[:count], part.costs)

    n_parts = min(n_workers(), len(found.members) // MEMBERS_A_THREAD + 1)
    parts = [(rows,) for rows in np.array_split(np.arange(found.n_conflicts), n_parts)]
    return Found.joined(list(run_tasks(extend_part, parts, shared_memory=True)))


@compiled(_nrt=False)
def _extend_each(
    graph: ConflictGraph,
    shape: Shape,
    path: Path,
    joiners: Joiners,
    found: Found,
    sizes: Ints,
    members: Ints,
) -> int:
    """Write the sizes, and the members end to end. Returns how many members there are."""
    count = 0
    for row in range(len(sizes)):
        conflict = found.members[found.starts[row] : found.starts[row + 1]]
        sizes[row] = _extend(graph, shape, path, joiners, conflict)
        for member in range(sizes[row]):
            members[count] = path.members[member]
            joiners.priority[members[count]] -= TIE
            count += 1
    return count


@inlined
def _extend(
    graph: ConflictGraph, shape: Shape, path: Path, joiners: Joiners, conflict: Ints
) -> int:
    """Make the extended conflict the path, and return its size."""
    size, refusals_left = len(conflict), interface.most_refusals(shape)
    for member in range(size):
        path.members[member] = conflict[member]
    count = _list_joiners(graph, joiners, conflict) if refusals_left else 0
    if count:
        _retrace(graph, shape, path, size)
    while count and refusals_left and size < len(path.members):
        path.members[size] = _take_highest(joiners, count)
        count -= 1
        _measure(graph, shape, path, size)
        if interface.may_meet(shape, path, size):
            count = _keep_close(graph, joiners, count, path.members[size])
            size += 1
        else:
            refusals_left -= 1
    return size


@inlined
def _list_joiners(graph: ConflictGraph, joiners: Joiners, conflict: Ints) -> int:
    """List those who are close to every member, and count them."""
    root = conflict[0]
    ends = graph.columns[graph.starts[root] : graph.starts[root + 1]]
    count = len(ends)
    for place in range(count):
        joiners.source[place] = ends[place]
    for member in range(len(conflict) - 1, 0, -1):
        count = _keep_close(graph, joiners, count, conflict[member])
    return count


@inlined
def _keep_close(graph: ConflictGraph, joiners: Joiners, count: int, member: int) -> int:
    """Keep those of the first ``count`` who are close to this member, and count them."""
    sources, marks, _ = joiners
    ends, kept = graph.columns[graph.starts[member] : graph.starts[member + 1]], 0
    if len(ends) < EDGES_A_BISECTION * count:
        for edge in range(len(ends)):
            marks[np.uint32(ends[edge])] = member
    else:
        for place in range(count):
            marks[ends[_place_of(ends, sources[place])]] = member
    for place in range(count):
        sources[kept] = sources[place]
        kept += int(marks[sources[place]] == member)  # a branch would be mispredicted
    return kept


@inlined
def _take_highest(joiners: Joiners, count: int) -> int:
    """Take the one with the highest priority out of the first ``count``."""
    sources, _, priority = joiners
    best, highest = 0, -np.inf
    for place in range(count):
        if priority[sources[place]] > highest:
            best, highest = place, priority[sources[place]]
    taken, sources[best] = sources[best], sources[count - 1]
    return taken


@inlined
def _retrace(graph: ConflictGraph, shape: Shape, path: Path, size: int) -> None:
    """Take the shape along the path's first members, since its next test may build on that."""
    for depth in range(1, size):
        _measure(graph, shape, path, depth)
        if interface.steps_to_test(shape, depth) == 0:
            interface.may_meet(shape, path, depth)


@inlined
def _measure(graph: ConflictGraph, shape: Shape, path: Path, depth: int) -> None:
    """Write the squares from the member at this depth to the earlier ones, if they are read."""
    if not interface.reads_squares(shape):
        return
    start, stop = graph.starts[path.members[depth]], graph.starts[path.members[depth] + 1]
    ends, distances = graph.columns[start:stop], graph.distances[start:stop]
    for member in range(depth):
        distance = distances[_place_of(ends, path.members[member])]
        path.squares[depth, member] = path.squares[member, depth] = distance * distance


@inlined
def _place_of(ends: Ints, source: int) -> int:
    """Where a source is among the sorted ends of some edges. If it is not, where another is."""
    low, length = 0, len(ends)
    while length > 1:
        half = length // 2
        low += half * int(ends[np.uint64(low + half)] <= source)  # again without a branch
        length -= half
    return low
