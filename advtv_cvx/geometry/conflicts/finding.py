"""Keeping violated conflicts, and making them good rows for a solver. No bound rests on this."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import Record, inlined, record
from advtv_cvx.geometry.conflicts.graph import ConflictGraph
from advtv_cvx.geometry.conflicts.neighbours import APART
from advtv_cvx.geometry.conflicts.path import Path
from advtv_cvx.geometry.conflicts.scores import SCORE_STEPS
from advtv_cvx.geometry.conflicts.shapes import interface
from advtv_cvx.geometry.conflicts.shapes.interface import Shape

SCATTER = 7919  # a prime

_new_tally = record(count=np.int64, bar=np.float64, has_draft=np.bool_)


class Finds(NamedTuple):
    """The conflicts found are ``rows[:tally.count]``: a member for each class, or -1.

    Only a conflict that weighs more than ``tally.bar`` is of interest. Unless all are kept, the
    next row is a *draft*: the present root's heaviest conflict so far.
    """

    rows: Ints
    label: Ints  # of each source
    tolerance: float
    keeps_all: bool
    tally: Record

    @classmethod
    def empty(cls, rows: Ints, label: Ints, tolerance: float, keeps_all: bool) -> "Finds":
        return cls(rows, label, float(tolerance), keeps_all, _new_tally())


@inlined
def reset_bar(finds: Finds) -> None:
    finds.tally.bar, finds.tally.has_draft = 1 + finds.tolerance, False


@inlined
def is_full(finds: Finds) -> bool:
    return finds.tally.count == len(finds.rows)


@inlined
def note_conflict(finds: Finds, path: Path, depth: int) -> None:
    """Keep the path, or make it the draft and look only for heavier ones from now on."""
    row = finds.rows[finds.tally.count]
    row[:] = -1
    for member in range(depth + 1):
        row[finds.label[path.members[member]]] = path.members[member]
    if finds.keeps_all:
        finds.tally.count += 1
    else:
        finds.tally.bar, finds.tally.has_draft = path.weight[depth] + finds.tolerance, True


@inlined
def discount_members(finds: Finds, scores: Floats, discount: float) -> None:
    """Take this part of the draft's violation off its scores, so that later roots find others.

    Scores only fall, which leaves every ceiling true.
    """
    weight = finds.tally.bar - finds.tolerance
    kept = 1 - discount * (weight - 1) / weight
    for label in range(finds.rows.shape[1]):
        member = finds.rows[finds.tally.count, label]
        if member >= 0:
            scores[member] = np.floor(scores[member] * kept * SCORE_STEPS) / SCORE_STEPS


@inlined
def extend(graph: ConflictGraph, shape: Shape, path: Path, conflict: Ints, root: int) -> None:
    """Add what neighbours still fit. Their scores are low now, but the row will stop a rise.

    Invariant: the path's first ``size`` members are those of the conflict.
    """
    refusals_left = interface.most_refusals(shape)
    if refusals_left == 0:
        return
    size = _retrace(graph, shape, path, conflict)
    start, degree = graph.starts[root], graph.starts[root + 1] - graph.starts[root]
    for turn in range(len(conflict), len(conflict) + degree):
        # Each root starts at a different neighbour, to spread the rows out.
        source = graph.columns[start + (turn + SCATTER * root) % degree]
        if conflict[graph.label[source]] >= 0 or not _append(graph, path, size, source):
            continue
        if interface.may_meet(shape, path, size):
            conflict[graph.label[source]] = source
            size += 1
        else:
            refusals_left -= 1
            if refusals_left == 0:
                return


@inlined
def _retrace(graph: ConflictGraph, shape: Shape, path: Path, conflict: Ints) -> int:
    """Make a known conflict the path, and return its size."""
    size = 0
    for label in range(len(conflict)):
        if conflict[label] >= 0 and _append(graph, path, size, conflict[label]):
            if size > 0 and interface.steps_to_test(shape, size) == 0:
                interface.may_meet(shape, path, size)  # the next test may build on this one
            size += 1
    return size


@inlined
def _append(graph: ConflictGraph, path: Path, size: int, source: int) -> bool:
    """Put a source after the path's first ``size`` members, if it is close to them all."""
    for member in range(size):
        distance = _distance(graph, path.members[member], source)
        if distance == APART:
            return False
        path.squares[size, member] = path.squares[member, size] = distance * distance
    path.members[size] = source
    return True


@inlined
def _distance(graph: ConflictGraph, source: int, other: int) -> float:
    """The distance between two sources, or APART, by bisection of the first one's edges."""
    low, high = graph.starts[source], graph.starts[source + 1]
    while low < high:
        middle = (low + high) // 2
        if graph.columns[middle] == other:
            return graph.distances[middle]
        if graph.columns[middle] < other:
            low = middle + 1
        else:
            high = middle
    return APART
