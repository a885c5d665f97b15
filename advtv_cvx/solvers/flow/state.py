"""The state of push-relabel, and the small changes to its queue and its flows.

Only arcs that carry flow are stored, in a linked list at their head.
"""

from typing import NamedTuple

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import inlined

END = -1  # of a list of flows

# Entries of Network.counters.
FREE = 0  # the first unused flow
N_GROUPS = 1
QUEUE_START = 2
QUEUE_END = 3
WORK = 4  # how many searches the finder has made
TOP_LABEL = 5  # no vertex above it can reach a deficit
RETIRED = 6  # in a cut that has paused, how many vertices are known to lie on its upper side
BAND = 7  # in a cut that has paused, how many labels are served at once


class Network(NamedTuple):
    # For each vertex.
    layer: Ints
    excess: Floats  # negative for a deficit
    slope: Floats
    dust: Floats  # an amount that rounding can explain
    level: Floats
    labels: Ints
    partner: Ints  # the neighbour that it last found, or NOBODY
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
    queue: Ints  # a ring
    census: Ints  # labels x layers: how many vertices
    counters: Ints


@inlined
def enqueue(net: Network, vertex: int) -> None:
    end = net.counters[QUEUE_END]
    net.queue[end] = vertex
    net.counters[QUEUE_END] = end + 1 if end + 1 < len(net.queue) else 0


@inlined
def dequeue(net: Network) -> int:
    start = net.counters[QUEUE_START]
    net.counters[QUEUE_START] = start + 1 if start + 1 < len(net.queue) else 0
    return net.queue[start]


@inlined
def add_flow(net: Network, tail: int, head: int, amount: float) -> None:
    """Take an amount from the tail's excess and put it on the arc. There must be an unused flow."""
    flow = net.first_in[head]
    if flow == END or net.tail[flow] != tail:
        flow = net.counters[FREE]
        net.counters[FREE] = net.next_in[flow]
        net.tail[flow], net.head[flow], net.amount[flow] = tail, head, 0.0
        net.next_in[flow], net.first_in[head] = net.first_in[head], flow
    net.amount[flow] += amount
    net.excess[tail] -= amount


@inlined
def prune_inflows(net: Network, vertex: int) -> int:
    """Free the vertex's empty flows, and return the lowest label among the tails of the rest."""
    lowest, previous, flow = len(net.census), END, net.first_in[vertex]
    while flow != END:
        following = net.next_in[flow]
        if net.amount[flow] > 0:
            if net.labels[net.tail[flow]] >= 0:
                lowest = min(lowest, net.labels[net.tail[flow]])
            previous = flow
        else:
            if previous == END:
                net.first_in[vertex] = following
            else:
                net.next_in[previous] = following
            net.next_in[flow], net.counters[FREE] = net.counters[FREE], flow
        flow = following
    return lowest


@inlined
def has_excess(net: Network, vertex: int) -> bool:
    return net.excess[vertex] > net.dust[vertex]


@inlined
def has_deficit(net: Network, vertex: int) -> bool:
    return net.excess[vertex] < -net.dust[vertex]


@inlined
def is_in_last_layer(net: Network, vertex: int) -> bool:
    """Such a vertex has no arcs of its own, and can only send flow back."""
    return net.layer[vertex] == net.census.shape[1] - 1
