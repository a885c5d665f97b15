"""A search through a network, for all that follows from some vertices lying in a set or out of it.

No arc leaves the set: what an inside vertex leads to is inside, and what leads to an outside one is
outside.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx._limits import check_time
from advtv_cvx.solvers.flow.finders.interface import (
    ABSENT,
    BACKWARD,
    FORWARD,
    FRESH,
    NOBODY,
    UNSEEN,
    Finder,
    Query,
    find,
    note_relabel,
)
from advtv_cvx.solvers.flow.networks import Wiring
from advtv_cvx.solvers.flow.state import END

OUTSIDE, OPEN, INSIDE = -1, 0, 1


class Search(NamedTuple):
    """The vertices past those of the network have no arcs, and so no layer and no label."""

    side: Ints
    layer: Ints
    labels: Ints  # UNSEEN for the open vertices that take part
    queue: Ints
    ends: Ints  # tie t joins ends[2t] and ends[2t + 1]
    first_end: Ints  # of each vertex's list of ends
    next_end: Ints


def spread(wiring: Wiring, side: Ints, among: Bools, first: Ints, second: Ints) -> Ints:
    """The side of each vertex, by the arcs ``among`` these. ``first`` is tied to ``second``."""
    side = side.astype(np.int8)
    if not side.any():
        return side
    check_time()
    n = len(wiring.layer)
    ends = np.column_stack([first, second]).astype(np.int32).ravel()
    search = Search(
        side=side,
        layer=wiring.layer.astype(np.int8),
        labels=np.full(n, ABSENT, dtype=np.int32),
        queue=np.empty(len(side), dtype=np.int32),
        ends=ends,
        first_end=np.full(len(side), END, dtype=np.int32),
        next_end=np.empty_like(ends),
    )
    _spread(
        search, wiring.finder, np.flatnonzero(side), np.flatnonzero(among[:n] & (side[:n] == OPEN))
    )
    return side


@compiled(_nrt=False)
def _spread(search: Search, finder: Finder, seeds: Ints, unseen: Ints) -> None:
    """Each seed is followed to the end, which leaves the later ones little to search among.

    The finder's index is empty before and after.
    """
    for end, vertex in enumerate(search.ends):
        search.next_end[end], search.first_end[vertex] = search.first_end[vertex], end
    for vertex in unseen:
        _relabel(search, finder, vertex, UNSEEN)
    for seed in seeds:
        search.queue[0], done, size = seed, 0, 1
        while done < size:
            size = _follow_ties(search, finder, search.queue[done], size)
            if search.queue[done] < len(search.layer):
                size = _follow_arcs(search, finder, search.queue[done], size)
            done += 1
    for vertex in unseen:
        _relabel(search, finder, vertex, ABSENT)


@inlined
def _follow_ties(search: Search, finder: Finder, vertex: int, size: int) -> int:
    end = search.first_end[vertex]
    while end != END:
        other = search.ends[end ^ 1]
        if search.side[other] == OPEN:
            size = _join(search, finder, other, search.side[vertex], size)
        end = search.next_end[end]
    return size


@inlined
def _follow_arcs(search: Search, finder: Finder, vertex: int, size: int) -> int:
    way = FORWARD if search.side[vertex] == INSIDE else BACKWARD
    query, cursor = Query(vertex, search.layer[vertex], way, UNSEEN), FRESH
    while True:
        other, cursor = find(finder, search.labels, query, cursor)
        if other == NOBODY:
            return size
        size = _join(search, finder, other, search.side[vertex], size)


@inlined
def _join(search: Search, finder: Finder, vertex: int, side: int, size: int) -> int:
    """Put a vertex on a side and in the queue, whose new size is returned."""
    search.side[vertex], search.queue[size] = side, vertex
    if vertex < len(search.labels):
        _relabel(search, finder, vertex, ABSENT)
    return size + 1


@inlined
def _relabel(search: Search, finder: Finder, vertex: int, label: int) -> None:
    old = search.labels[vertex]
    if old != label:
        search.labels[vertex] = label
        note_relabel(finder, search.labels, vertex, old)
