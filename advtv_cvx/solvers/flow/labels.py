"""The labels of push-relabel.

Invariant: a label is at most the vertex's distance to a deficit, along arcs and back along flow.
"""

from advtv_cvx._jit import inlined
from advtv_cvx.solvers.flow import state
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
from advtv_cvx.solvers.flow.state import END, QUEUE_END, QUEUE_START, TOP_LABEL, WORK, Network


@inlined
def set_label(net: Network, finder: Finder, vertex: int, label: int) -> None:
    """Keep the census and the finder's index true, and start the vertex's searches afresh."""
    old = net.labels[vertex]
    if old != label:
        if old >= 0:
            net.census[old, net.layer[vertex]] -= 1
        if label >= 0:
            net.census[label, net.layer[vertex]] += 1
        net.labels[vertex] = label
        note_relabel(finder, net.labels, vertex, old)
    net.cursor[vertex], net.current_in[vertex] = FRESH, net.first_in[vertex]


@inlined
def is_in_use(net: Network, label: int, first_layer: int) -> bool:
    """Whether any vertex from this layer on has the label."""
    count = 0
    for layer in range(first_layer, net.census.shape[1]):
        count += net.census[label, layer]
    return count > 0


@inlined
def find_neighbour(
    net: Network, finder: Finder, vertex: int, way: int, label: int, cursor: int
) -> tuple[int, int]:
    """See ``find``."""
    query = Query(vertex, net.layer[vertex], way, label)
    return find(finder, net.labels, query, cursor)


@inlined
def relabel(net: Network, finder: Finder, vertex: int) -> None:
    """Raise the label of a vertex that has no way down."""
    old, lowest = net.labels[vertex], state.prune_inflows(net, vertex)
    # Arcs are never listed, so a vertex that has any must try each label.
    label = lowest + 1 if state.is_in_last_layer(net, vertex) else old + 1
    if label >= len(net.census) or label > net.counters[TOP_LABEL]:
        label = ABSENT
    set_label(net, finder, vertex, label)
    if not is_in_use(net, old, 0):  # a gap: nothing above it can reach a deficit
        net.counters[TOP_LABEL] = min(net.counters[TOP_LABEL], old)


@inlined
def measure_labels(net: Network, finder: Finder, start: int, stop: int) -> None:
    """Set exact labels by a breadth-first search from the deficits. The rest stay UNSEEN."""
    net.counters[QUEUE_START] = net.counters[QUEUE_END] = 0
    for place in range(start, stop):
        vertex = net.order[place]
        net.first_out[vertex] = END
        if state.has_deficit(net, vertex):
            set_label(net, finder, vertex, 0)
        elif net.labels[vertex] <= 0:
            set_label(net, finder, vertex, UNSEEN)
    for place in range(start, stop):
        vertex = net.order[place]
        if net.labels[vertex] == 0:
            continue
        is_next = _is_next_to_deficit(net, finder, vertex)
        set_label(net, finder, vertex, 1 if is_next else UNSEEN)
        if is_next:
            state.enqueue(net, vertex)
        else:
            _list_inflows_at_tails(net, vertex)
    while net.counters[QUEUE_START] != net.counters[QUEUE_END]:
        _label_those_behind(net, finder, state.dequeue(net))


@inlined
def _is_next_to_deficit(net: Network, finder: Finder, vertex: int) -> bool:
    """The search's first step, taken from the other end.

    Most vertices still have the deficit that they last found, so this costs them no search.
    """
    partner = net.partner[vertex]
    if state.prune_inflows(net, vertex) == 0 or (partner != NOBODY and net.labels[partner] == 0):
        return True
    if net.labels[vertex] > 1 or not is_in_use(net, 0, net.layer[vertex] + 1):
        return False
    net.counters[WORK] += 1
    net.partner[vertex], _ = find_neighbour(net, finder, vertex, FORWARD, 0, FRESH)
    return net.partner[vertex] != NOBODY


@inlined
def _list_inflows_at_tails(net: Network, vertex: int) -> None:
    flow = net.first_in[vertex]
    while flow != END:
        tail = net.tail[flow]
        net.next_out[flow], net.first_out[tail] = net.first_out[tail], flow
        flow = net.next_in[flow]


@inlined
def _label_those_behind(net: Network, finder: Finder, vertex: int) -> None:
    """Label and queue the unseen vertices that can send to this one, back along flow or by arc."""
    label, flow = net.labels[vertex] + 1, net.first_out[vertex]
    while flow != END:
        if net.labels[net.head[flow]] == UNSEEN:
            set_label(net, finder, net.head[flow], label)
            state.enqueue(net, net.head[flow])
        flow = net.next_out[flow]
    if net.layer[vertex] == 0:
        return
    net.counters[WORK] += 1
    cursor = FRESH
    while True:
        other, cursor = find_neighbour(net, finder, vertex, BACKWARD, UNSEEN, cursor)
        if other == NOBODY:
            return
        set_label(net, finder, other, label)
        state.enqueue(net, other)
