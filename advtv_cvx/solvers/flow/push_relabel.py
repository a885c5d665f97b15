"""Minimum cuts by push-relabel, on arcs of unlimited capacity that are never listed.

The problem is to give each vertex a level t, never falling along an arc, where a vertex has the
supply ``excess - slope * t``. One cut says which vertices lie above a given level. With slopes,
each side of the cut is then cut again at the level where its supplies balance.

Only arcs that carry flow are stored, in a linked list at their head. Invariant: a label is at most
the vertex's distance to a deficit, along arcs and backwards along flow.
"""

from typing import Any, NamedTuple

from numba import njit

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled
from advtv_cvx.solvers.flow.finders import ABSENT, BACKWARD, FORWARD, UNSEEN, find, moved

# Entries of Network.counters.
FREE, N_GROUPS, QUEUE_START, QUEUE_END, WORK, TOP_LABEL, RETIRED, BAND = range(8)

# Nothing here allocates, and counting references to so many arrays would double the time.
kernel = compiled(_nrt=False)
inlined = njit(_nrt=False, forceinline=True)


class Network(NamedTuple):
    # For each vertex.
    layer: Ints
    excess: Floats  # negative for a deficit
    slope: Floats
    dust: Floats  # an amount that rounding can explain
    level: Floats
    labels: Ints
    partner: Ints  # the neighbour that it last found, or -1
    cursor: Ints  # where that search stopped
    first_in: Ints  # its list of flows
    current_in: Ints  # no flow before this one can go back at the present label
    first_out: Ints  # rebuilt for each search
    # For each flow. The unused ones form a list too.
    tail: Ints
    head: Ints
    amount: Floats
    next_in: Ints
    next_out: Ints
    # The groups still to be cut are segments of ``order``.
    order: Ints
    groups: Ints
    queue: Ints
    census: Ints  # labels x layers: how many vertices
    counters: Ints


@inlined
def _set_label(net: Network, finder: Any, vertex: int, label: int) -> None:
    old = net.labels[vertex]
    if old != label:
        if old >= 0:
            net.census[old, net.layer[vertex]] -= 1
        if label >= 0:
            net.census[label, net.layer[vertex]] += 1
        net.labels[vertex] = label
        moved(finder, net.labels, vertex, old)
    net.cursor[vertex], net.current_in[vertex] = 0, net.first_in[vertex]


@inlined
def _enqueue(net: Network, vertex: int) -> None:
    end = net.counters[QUEUE_END]
    net.queue[end] = vertex
    net.counters[QUEUE_END] = end + 1 if end + 1 < len(net.queue) else 0


@inlined
def _dequeue(net: Network) -> int:
    start = net.counters[QUEUE_START]
    net.counters[QUEUE_START] = start + 1 if start + 1 < len(net.queue) else 0
    return net.queue[start]


@inlined
def _receive(net: Network, vertex: int, amount: float) -> None:
    if net.excess[vertex] <= net.dust[vertex] < net.excess[vertex] + amount:
        _enqueue(net, vertex)
    net.excess[vertex] += amount


@inlined
def _record(net: Network, tail: int, head: int, amount: float) -> None:
    flow = net.first_in[head]
    if flow < 0 or net.tail[flow] != tail:
        flow = net.counters[FREE]
        net.counters[FREE] = net.next_in[flow]
        net.tail[flow], net.head[flow], net.amount[flow] = tail, head, 0.0
        net.next_in[flow], net.first_in[head] = net.first_in[head], flow
    net.amount[flow] += amount
    net.excess[tail] -= amount


@inlined
def _send_back(net: Network, vertex: int, amount: float) -> float:
    """Return up to ``amount`` of the vertex's inflow to tails one label lower; say what is left."""
    flow, wanted = net.current_in[vertex], net.labels[vertex] - 1
    while flow >= 0 and amount > 0 and wanted >= 0:
        tail = net.tail[flow]
        if net.labels[tail] == wanted and net.amount[flow] > 0:
            part = min(amount, net.amount[flow])
            amount -= part
            net.amount[flow] -= part
            _receive(net, tail, part)
            if net.amount[flow] > min(net.dust[tail], net.dust[vertex]):
                break
            net.amount[flow] = 0.0
        flow = net.next_in[flow]
    net.current_in[vertex] = flow
    return amount


@inlined
def _prune(net: Network, vertex: int) -> int:
    """Free the vertex's empty flows, and return the lowest label among the tails of the rest."""
    lowest, previous, flow = len(net.census), -1, net.first_in[vertex]
    while flow >= 0:
        following = net.next_in[flow]
        if net.amount[flow] > 0:
            if net.labels[net.tail[flow]] >= 0:
                lowest = min(lowest, net.labels[net.tail[flow]])
            previous = flow
        else:
            if previous < 0:
                net.first_in[vertex] = following
            else:
                net.next_in[previous] = following
            net.next_in[flow], net.counters[FREE] = net.counters[FREE], flow
        flow = following
    return lowest


@inlined
def _count(net: Network, label: int, first_layer: int) -> int:
    total = 0
    for layer in range(first_layer, net.census.shape[1]):
        total += net.census[label, layer]
    return total


@kernel
def _relabel(net: Network, finder: Any, vertex: int) -> None:
    old, lowest = net.labels[vertex], _prune(net, vertex)
    # Without arcs of its own a vertex can only send flow back. Others must try each label.
    label = lowest + 1 if net.layer[vertex] == net.census.shape[1] - 1 else old + 1
    if label >= len(net.census) or label > net.counters[TOP_LABEL]:
        label = ABSENT
    _set_label(net, finder, vertex, label)
    if _count(net, old, 0) == 0:  # a gap: nothing above it can reach a deficit
        net.counters[TOP_LABEL] = min(net.counters[TOP_LABEL], old)


@kernel
def _discharge(net: Network, finder: Any, vertex: int) -> None:
    """Move a vertex's excess on, until it has none, or a search fails, or flows run out."""
    layer, last_layer = net.layer[vertex], net.census.shape[1] - 1
    before = net.counters[WORK]
    while 0 <= net.labels[vertex] <= net.counters[TOP_LABEL] and net.counters[FREE] >= 0:
        net.excess[vertex] = _send_back(net, vertex, net.excess[vertex])
        if net.excess[vertex] <= net.dust[vertex]:
            return
        other, wanted = -1, net.labels[vertex] - 1
        if wanted >= 0 and _count(net, wanted, layer + 1):
            net.counters[WORK] += 1
            other, net.cursor[vertex] = find(
                finder, net.labels, vertex, layer, FORWARD, wanted, net.cursor[vertex]
            )
        if other < 0:
            _relabel(net, finder, vertex)
            if net.counters[WORK] > before:  # let the others have a turn
                _enqueue(net, vertex)
                return
            continue
        net.partner[vertex], offered = other, net.excess[vertex]
        if net.layer[other] < last_layer:
            _record(net, vertex, other, offered)
            _receive(net, other, offered)
            return
        # The last layer takes only what it can use or pass back at once.
        if net.excess[other] < -net.dust[other]:
            taken = min(offered, -net.excess[other])
            net.excess[other] += taken
            is_full = net.excess[other] >= -net.dust[other]
        else:
            taken = offered - _send_back(net, other, offered)
            is_full = net.current_in[other] < 0 or wanted == 0
        if taken > 0:
            _record(net, vertex, other, taken)
        if is_full:
            _relabel(net, finder, other)
        if net.excess[vertex] <= net.dust[vertex]:
            return


@inlined
def _has_deficit(net: Network, vertex: int) -> bool:
    return net.excess[vertex] < -net.dust[vertex]


@kernel
def _measure_labels(net: Network, finder: Any, start: int, stop: int) -> None:
    """Set exact labels by a breadth-first search from the deficits. The rest stay UNSEEN.

    Most vertices still have the deficit that they last found, so the first step is taken from the
    other end, and costs them no search.
    """
    net.counters[QUEUE_START] = net.counters[QUEUE_END] = 0
    for place in range(start, stop):
        vertex = net.order[place]
        net.first_out[vertex] = -1
        if _has_deficit(net, vertex):
            _set_label(net, finder, vertex, 0)
        elif net.labels[vertex] <= 0:
            _set_label(net, finder, vertex, UNSEEN)
    for place in range(start, stop):
        vertex = net.order[place]
        if net.labels[vertex] == 0:
            continue
        layer, partner = net.layer[vertex], net.partner[vertex]
        is_next = _prune(net, vertex) == 0 or (partner >= 0 and net.labels[partner] == 0)
        if not is_next and net.labels[vertex] <= 1 and _count(net, 0, layer + 1):
            net.counters[WORK] += 1
            net.partner[vertex] = find(finder, net.labels, vertex, layer, FORWARD, 0, 0)[0]
            is_next = net.partner[vertex] >= 0
        _set_label(net, finder, vertex, 1 if is_next else UNSEEN)
        if is_next:
            _enqueue(net, vertex)
            continue
        flow = net.first_in[vertex]
        while flow >= 0:
            net.next_out[flow], net.first_out[net.tail[flow]] = net.first_out[net.tail[flow]], flow
            flow = net.next_in[flow]
    while net.counters[QUEUE_START] != net.counters[QUEUE_END]:
        vertex = _dequeue(net)
        label, layer, flow = net.labels[vertex] + 1, net.layer[vertex], net.first_out[vertex]
        while flow >= 0:
            if net.labels[net.head[flow]] == UNSEEN:
                _set_label(net, finder, net.head[flow], label)
                _enqueue(net, net.head[flow])
            flow = net.next_out[flow]
        cursor = 0
        net.counters[WORK] += layer > 0
        while layer > 0:
            other, cursor = find(finder, net.labels, vertex, layer, BACKWARD, UNSEEN, cursor)
            if other < 0:
                break
            _set_label(net, finder, other, label)
            _enqueue(net, other)


@kernel
def _retire_unseen(net: Network, finder: Any, start: int, stop: int) -> int:
    """Move the vertices that can reach no deficit to the front, in order; return where they end."""
    kept, middle = 0, start
    for place in range(start, stop):
        vertex = net.order[place]
        if net.labels[vertex] == UNSEEN:
            _set_label(net, finder, vertex, ABSENT)
            net.order[middle] = vertex
            middle += 1
        else:
            net.queue[kept] = vertex
            kept += 1
    for place in range(kept):
        net.order[middle + place] = net.queue[place]
    return middle


@kernel
def _cut(net: Network, finder: Any, start: int, stop: int, budget: int) -> int:
    """Send all that can be sent within a group, and return where its upper side ends.

    Returns -1 if work or room for flows ran out first. Calling again goes on from there.
    """
    middle, is_done, band = start + net.counters[RETIRED], False, max(net.counters[BAND], 4)
    while not is_done and net.counters[WORK] < budget and net.counters[FREE] >= 0:
        before = net.counters[WORK]
        _measure_labels(net, finder, middle, stop)
        middle = _retire_unseen(net, finder, middle, stop)
        # Search again once pushing has cost about half of what the search did.
        due = (
            net.counters[WORK] + (net.counters[WORK] - before + (stop - middle) // 8) * 3 // 5 + 16
        )
        net.counters[QUEUE_START] = net.counters[QUEUE_END] = 0
        net.counters[TOP_LABEL] = stop - middle
        # Excess far from the deficits would only chase what nearer excess is about to fill.
        lowest = stop - middle
        for vertex in net.order[middle:stop]:
            if net.excess[vertex] > net.dust[vertex]:
                lowest = min(lowest, net.labels[vertex])
        for vertex in net.order[middle:stop]:
            if net.excess[vertex] > net.dust[vertex] and net.labels[vertex] <= lowest + band:
                _enqueue(net, vertex)
        is_done = net.counters[QUEUE_END] == 0
        while net.counters[QUEUE_START] != net.counters[QUEUE_END] and net.counters[WORK] < due:
            _discharge(net, finder, _dequeue(net))
        if net.counters[WORK] < due:
            band = min(2 * band, len(net.census))
    if not is_done:
        net.counters[RETIRED], net.counters[BAND] = middle - start, band
        return -1
    net.counters[RETIRED] = net.counters[BAND] = 0
    for place in range(middle, stop):
        _set_label(net, finder, net.order[place], ABSENT)
    return middle


@kernel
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


@kernel
def preload(net: Network, tails: Ints, heads: Ints, amounts: Floats) -> None:
    """Start with these flows, as far as they take an excess to a deficit and there is room."""
    for flow in range(len(tails)):
        tail, head = tails[flow], heads[flow]
        amount = min(amounts[flow], net.excess[tail], -net.excess[head])
        if amount > 0 and net.counters[FREE] >= 0:
            _record(net, tail, head, amount)
            net.excess[head] += amount
            net.partner[tail] = head


@kernel
def advance(net: Network, finder: Any, recursive: bool, budget: int) -> None:
    """Cut groups until none is left, or ``budget`` searches are done, or flows need more room.

    After a single cut, the level is 1 on its upper side and 0 on the other.
    """
    net.counters[WORK] = 0
    while net.counters[N_GROUPS]:
        group = net.counters[N_GROUPS] - 1
        start, stop = net.groups[group, 0], net.groups[group, 1]
        middle = _cut(net, finder, start, stop, budget)
        if middle < 0:
            return
        net.counters[N_GROUPS] = group
        if not recursive:
            for place in range(start, middle):
                net.level[net.order[place]] = 1.0
        elif start < middle < stop:
            _open_group(net, start, middle)
            _open_group(net, middle, stop)
