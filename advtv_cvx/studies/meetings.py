"""Which sources of distinct classes can meet at a node, given lists of their arcs."""

from collections.abc import Iterator

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._jit import compiled
from advtv_cvx.geometry.neighbourhood import Lists

PAIRS_AT_ONCE = 2**20
Parts = tuple[Ints, Ints, Floats]  # of lists: the starts, the columns and the costs


def meetings(arcs: Lists, label: Ints, budget: float) -> Iterator[tuple[Ints, Ints, Floats]]:
    """Batches of a source, an opponent, and their least cost to meet, if that is under ``budget``.

    ``arcs`` has a row for each source. All the pairs of one source are in the same batch.
    """
    arcs = arcs.only(_is_contested(arcs, label)[arcs.columns])
    out, back, label = _parts(arcs), _parts(arcs.transposed), label.astype(np.int64)
    most = int((np.diff(back[0]) ** 2).sum())  # a large buffer would have small work compiled
    room = len(label) + min(most, PAIRS_AT_ONCE)
    least, first = np.full(len(label), np.inf), 0
    while first < len(label):
        found = np.empty(room, np.int64), np.empty(room, np.int64), np.empty(room)
        first, size = _meet(out, back, label, budget, first, least, found)
        yield found[0][:size], found[1][:size], found[2][:size]


def _is_contested(arcs: Lists, label: Ints) -> Bools:
    """For each node, whether two classes reach it."""
    arriving, some_class = label[arcs.rows], np.zeros(arcs.n_columns, label.dtype)
    some_class[arcs.columns] = arriving
    is_contested = np.zeros(arcs.n_columns, dtype=bool)
    is_contested[arcs.columns[arriving != some_class[arcs.columns]]] = True
    return is_contested


def _parts(arcs: Lists) -> Parts:
    return arcs.starts.astype(np.int64), arcs.columns.astype(np.int32), arcs.listed_costs.copy()


@compiled()
def _meet(
    out: Parts, back: Parts, label: Ints, budget: float, first: int, least: Floats, found: Parts
) -> tuple[int, int]:
    """Fill ``found``, from the source ``first`` on. Returns where to go on, and how much it holds.

    ``least`` is the cost of meeting each opponent of the current source, and otherwise inf.
    """
    starts, nodes, costs = out
    back_starts, arrivals, back_costs = back
    sources, opponents, prices = found
    size = 0
    for source in range(first, len(label)):
        if size + len(label) > len(sources):
            return source, size
        begin = size
        for arc in range(starts[source], starts[source + 1]):
            for other_arc in range(back_starts[nodes[arc]], back_starts[nodes[arc] + 1]):
                other, cost = arrivals[other_arc], costs[arc] + back_costs[other_arc]
                if label[other] != label[source] and cost < min(budget, least[other]):
                    if least[other] == np.inf:
                        sources[size], opponents[size] = source, other
                        size += 1
                    least[other] = cost
        for at in range(begin, size):
            prices[at], least[opponents[at]] = least[opponents[at]], np.inf
    return len(label), size
