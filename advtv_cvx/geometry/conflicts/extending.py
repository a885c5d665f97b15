"""Adding members to conflicts, which makes them better rows. No bound rests on this."""

import numpy as np

from advtv_cvx._arrays import Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx._threads import n_workers, run_tasks
from advtv_cvx.geometry.conflicts.found import Found
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.neighbours import APART
from advtv_cvx.geometry.conflicts.path import Path
from advtv_cvx.geometry.conflicts.shapes import SHAPES, interface
from advtv_cvx.geometry.conflicts.shapes.interface import Shape

SCATTER = 7919  # a prime
CONFLICTS_A_THREAD = 500


def extended(graph: ConflictGraph, n_classes: int, found: Found) -> Found:
    """Add what neighbours still fit. Their scores are low now, but the row will stop a rise."""
    largest = min(n_classes, int(graph.degrees.max(initial=1)) + 1)

    def extend_part(rows: Ints) -> Found:
        shape, path, part = (
            SHAPES[graph.shape](graph, largest),
            Path.empty(largest),
            found.only(rows),
        )
        sizes, members = part.sizes, np.empty(len(rows) * largest, dtype=np.int32)
        marks = np.full(len(graph.label), -1, dtype=np.int32)
        count = _extend_each(graph, shape, path, part, marks, sizes, members)
        return Found.of_sizes(sizes, members[:count], part.costs)

    n_parts = min(n_workers(), found.n_conflicts // CONFLICTS_A_THREAD + 1)
    parts = [(rows,) for rows in np.array_split(np.arange(found.n_conflicts), n_parts)]
    return Found.joined(list(run_tasks(extend_part, parts, shared_memory=True)))


@compiled(_nrt=False)
def _extend_each(
    graph: ConflictGraph,
    shape: Shape,
    path: Path,
    found: Found,
    marks: Ints,
    sizes: Ints,
    members: Ints,
) -> int:
    """Write the sizes, and the members end to end. Returns how many members there are."""
    count = 0
    for row in range(len(sizes)):
        conflict = found.members[found.starts[row] : found.starts[row + 1]]
        sizes[row] = _extend(graph, shape, path, _retrace(graph, shape, path, conflict), marks)
        for member in range(sizes[row]):
            members[count] = path.members[member]
            count += 1
    return count


@inlined
def _retrace(graph: ConflictGraph, shape: Shape, path: Path, conflict: Ints) -> int:
    """Make a known conflict the path, and return its size."""
    for size in range(len(conflict)):
        _append(graph, path, size, conflict[size])
        if size > 0 and interface.steps_to_test(shape, size) == 0:
            interface.may_meet(shape, path, size)  # the next test may build on this one
    return len(conflict)


@inlined
def _extend(graph: ConflictGraph, shape: Shape, path: Path, size: int, marks: Ints) -> int:
    """Invariant: the path's first ``size`` members are a conflict."""
    root, last, refusals_left = (
        path.members[0],
        path.members[size - 1],
        interface.most_refusals(shape),
    )
    for edge in range(graph.starts[last], graph.starts[last + 1]):
        marks[graph.columns[edge]] = last  # a quick first test, which most fail
    start, stop = graph.starts[root], graph.starts[root + 1]
    edge = start + SCATTER * root % (stop - start)  # each root starts elsewhere, to spread rows out
    for _ in range(stop - start):
        if refusals_left == 0 or size == len(path.members):
            break
        edge = edge + 1 if edge + 1 < stop else start
        source = graph.columns[edge]
        if marks[source] != last or not _append(graph, path, size, source):
            continue
        if interface.may_meet(shape, path, size):
            size += 1
        else:
            refusals_left -= 1
    return size


@inlined
def _append(graph: ConflictGraph, path: Path, size: int, source: int) -> bool:
    """Put a source after the path's first ``size`` members, if it is close to them all."""
    for turn in range(1, size + 1):
        member = turn % size  # the root last, since it is close
        distance = _distance(graph, path.members[member], source)
        if distance == APART:
            return False
        path.squares[size, member] = path.squares[member, size] = distance * distance
    path.members[size] = source
    return True


@inlined
def _distance(graph: ConflictGraph, source: int, other: int) -> float:
    """The distance between two sources, or APART, by bisection of the first one's edges."""
    low, length = graph.starts[source], graph.starts[source + 1] - graph.starts[source]
    while length > 1:
        half = length // 2
        low += half * int(graph.columns[low + half] <= other)  # a branch would be mispredicted
        length -= half
    return graph.distances[low] if graph.columns[low] == other else APART
