"""Moving excess toward the deficits. Invariant: it only ever moves one label down."""

from advtv_cvx._jit import inlined
from advtv_cvx.solvers.flow import state
from advtv_cvx.solvers.flow.finders.interface import FORWARD, NOBODY, Finder
from advtv_cvx.solvers.flow.labels import find_neighbour, is_in_use, relabel
from advtv_cvx.solvers.flow.state import END, FREE, TOP_LABEL, WORK, Network


@inlined
def discharge(net: Network, finder: Finder, vertex: int) -> None:
    """Move a vertex's excess on, until it has none, or a search fails, or flows run out."""
    work_before = net.counters[WORK]
    while 0 <= net.labels[vertex] <= net.counters[TOP_LABEL] and net.counters[FREE] != END:
        net.excess[vertex] = _send_back(net, vertex, net.excess[vertex])
        if not state.has_excess(net, vertex):
            return
        other = _find_lower(net, finder, vertex)
        if other == NOBODY:
            relabel(net, finder, vertex)
            if net.counters[WORK] > work_before:  # let the others have a turn
                state.enqueue(net, vertex)
                return
            continue
        net.partner[vertex] = other
        if not state.is_in_last_layer(net, other):
            _receive(net, other, net.excess[vertex])
            state.add_flow(net, vertex, other, net.excess[vertex])
        elif _offer_fills(net, vertex, other):
            relabel(net, finder, other)
        if not state.has_excess(net, vertex):
            return


@inlined
def _find_lower(net: Network, finder: Finder, vertex: int) -> int:
    """The head of an arc from the vertex that lies one label lower, or NOBODY."""
    wanted = net.labels[vertex] - 1
    if wanted < 0 or not is_in_use(net, wanted, net.layer[vertex] + 1):
        return NOBODY
    net.counters[WORK] += 1
    other, cursor = find_neighbour(net, finder, vertex, FORWARD, wanted, net.cursor[vertex])
    net.cursor[vertex] = cursor
    return other


@inlined
def _offer_fills(net: Network, vertex: int, other: int) -> bool:
    """Offer the excess to a vertex of the last layer, and say whether that one is now full.

    It takes only what it can use or pass back at once.
    """
    offered = net.excess[vertex]
    if state.has_deficit(net, other):
        taken = min(offered, -net.excess[other])
        net.excess[other] += taken
        is_full = not state.has_deficit(net, other)
    else:
        taken = offered - _send_back(net, other, offered)
        is_full = net.current_in[other] == END or net.labels[other] == 0
    if taken > 0:
        state.add_flow(net, vertex, other, taken)
    return is_full


@inlined
def _send_back(net: Network, vertex: int, amount: float) -> float:
    """Return up to ``amount`` of the vertex's inflow to tails one label lower; say what is left."""
    flow, wanted = net.current_in[vertex], net.labels[vertex] - 1
    while flow != END and amount > 0 and wanted >= 0:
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
def _receive(net: Network, vertex: int, amount: float) -> None:
    """Add to a vertex's excess, and queue it if it had none."""
    if net.excess[vertex] <= net.dust[vertex] < net.excess[vertex] + amount:
        state.enqueue(net, vertex)
    net.excess[vertex] += amount
