"""Minimum cuts by push-relabel, on arcs of unlimited capacity that are never listed.

The problem is to give each vertex a level t, never falling along an arc, where a vertex has the
supply ``excess - slope * t``. One cut says which vertices lie above a given level. With slopes,
each side of the cut is then cut again at the level where its supplies balance.
"""

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx.solvers.flow import state
from advtv_cvx.solvers.flow.finders.interface import ABSENT, UNSEEN, Finder
from advtv_cvx.solvers.flow.labels import measure_labels, set_label
from advtv_cvx.solvers.flow.pushes import discharge
from advtv_cvx.solvers.flow.state import (
    BAND,
    END,
    FREE,
    N_GROUPS,
    QUEUE_END,
    QUEUE_START,
    RETIRED,
    TOP_LABEL,
    WORK,
    Network,
)

PAUSED = -1
FIRST_BAND = 4  # labels
# Labels are measured again once pushing has cost a share of what measuring did.
PUSHING_PERCENT = 60
LEAST_PUSHING = 16  # searches
VISITS_A_SEARCH = 8  # to look at this many vertices costs as much as one search


@compiled(_nrt=False)
def preload(net: Network, tails: Ints, heads: Ints, amounts: Floats) -> None:
    """Start with these flows, as far as they take an excess to a deficit and there is room."""
    for flow in range(len(tails)):
        tail, head = tails[flow], heads[flow]
        amount = min(amounts[flow], net.excess[tail], -net.excess[head])
        if amount > 0 and net.counters[FREE] != END:
            state.add_flow(net, tail, head, amount)
            net.excess[head] += amount
            net.partner[tail] = head


@compiled(_nrt=False)
def advance(net: Network, finder: Finder, recursive: bool, budget: int) -> None:
    """Cut groups until none is left, or ``budget`` searches are done, or flows need more room.

    After a single cut, the level is 1 on its upper side and 0 on the other.
    """
    net.counters[WORK] = 0
    while net.counters[N_GROUPS]:
        group = net.counters[N_GROUPS] - 1
        start, stop = net.groups[group, 0], net.groups[group, 1]
        middle = _cut(net, finder, start, stop, budget)
        if middle == PAUSED:
            return
        net.counters[N_GROUPS] = group
        if not recursive:
            for place in range(start, middle):
                net.level[net.order[place]] = 1.0
        elif start < middle < stop:
            _open_group(net, start, middle)
            _open_group(net, middle, stop)


@inlined
def _cut(net: Network, finder: Finder, start: int, stop: int, budget: int) -> int:
    """Send all that can be sent within a group, and return where its upper side ends.

    Returns PAUSED if work or room for flows ran out first. Calling again goes on from there.
    Invariant: the vertices before ``middle`` can reach no deficit.
    """
    counters = net.counters
    middle, band = start + counters[RETIRED], max(counters[BAND], FIRST_BAND)
    while counters[WORK] < budget and counters[FREE] != END:
        work_before = counters[WORK]
        measure_labels(net, finder, middle, stop)
        middle = _retire_unseen(net, finder, middle, stop)
        counters[TOP_LABEL] = stop - middle
        measuring = counters[WORK] - work_before + (stop - middle) // VISITS_A_SEARCH
        due = counters[WORK] + measuring * PUSHING_PERCENT // 100 + LEAST_PUSHING
        if not _queue_nearest_excess(net, middle, stop, band):
            counters[RETIRED] = counters[BAND] = 0
            for place in range(middle, stop):
                set_label(net, finder, net.order[place], ABSENT)
            return middle
        while counters[QUEUE_START] != counters[QUEUE_END] and counters[WORK] < due:
            discharge(net, finder, state.dequeue(net))
        if counters[WORK] < due:
            band = min(2 * band, len(net.census))
    counters[RETIRED], counters[BAND] = middle - start, band
    return PAUSED


@inlined
def _retire_unseen(net: Network, finder: Finder, start: int, stop: int) -> int:
    """Move the vertices that can reach no deficit to the front, in order; return where they end."""
    kept, middle = 0, start
    for place in range(start, stop):
        vertex = net.order[place]
        if net.labels[vertex] == UNSEEN:
            set_label(net, finder, vertex, ABSENT)
            net.order[middle] = vertex
            middle += 1
        else:
            net.queue[kept] = vertex  # the queue is empty, and serves as scratch
            kept += 1
    for place in range(kept):
        net.order[middle + place] = net.queue[place]
    return middle


@inlined
def _queue_nearest_excess(net: Network, start: int, stop: int, band: int) -> bool:
    """Queue the excess within ``band`` labels of the lowest, and say whether there is any.

    Excess far from the deficits would only chase what nearer excess is about to fill.
    """
    net.counters[QUEUE_START] = net.counters[QUEUE_END] = 0
    lowest = stop - start
    for place in range(start, stop):
        if state.has_excess(net, net.order[place]):
            lowest = min(lowest, net.labels[net.order[place]])
    for place in range(start, stop):
        vertex = net.order[place]
        if state.has_excess(net, vertex) and net.labels[vertex] <= lowest + band:
            state.enqueue(net, vertex)
    return net.counters[QUEUE_END] > 0


@inlined
def _open_group(net: Network, start: int, stop: int) -> None:
    """Move a group to the level at which its supplies balance, and have it cut there."""
    supply = slope = 0.0
    for place in range(start, stop):
        supply += net.excess[net.order[place]]
        slope += net.slope[net.order[place]]
    if slope > 0:
        rise = supply / slope
        for place in range(start, stop):
            vertex = net.order[place]
            net.level[vertex] += rise
            net.excess[vertex] -= rise * net.slope[vertex]
        group = net.counters[N_GROUPS]
        net.groups[group, 0], net.groups[group, 1] = start, stop
        net.counters[N_GROUPS] += 1
