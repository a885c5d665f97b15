"""Dijkstra's search from many origins. Each costs only as much as the ball that it explores."""

import heapq
from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined


class Labels(NamedTuple):
    """For each node: the last search that saw it, and that settled it, and the distance found.

    ``remainder`` is what rounding took from the distance. Carrying it along keeps a sum of a
    million lengths as accurate as a sum of two, which the tie rule relies on.
    """

    seen_by: Ints
    settled_by: Ints
    distance: Floats
    remainder: Floats

    @classmethod
    def blank(cls, n_nodes: int) -> "Labels":
        seen_by, settled_by = np.zeros(n_nodes, np.int64), np.zeros(n_nodes, np.int64)
        return cls(seen_by, settled_by, np.empty(n_nodes), np.empty(n_nodes))


@inlined
def _extended(distance: float, remainder: float, length: float) -> tuple[float, float]:
    """The rounded length of a path with one more edge, and its remainder."""
    larger, smaller = max(distance, length), min(distance, length)
    total = larger + smaller
    remainder += smaller - (total - larger)
    rounded = total + remainder
    return rounded, remainder - (rounded - total)


@compiled()
def search(
    edges: tuple[Ints, Ints, Floats],
    labels: Labels,
    origins: Ints,
    first: int,
    radius: float,
    most: int,
    found: tuple[Ints, Ints, Floats],
) -> int:
    """Search from ``origins[first:]``, while ``found`` has room. Returns where to go on.

    Each origin finds the nodes within ``radius``, nearest first, but no more than ``most``.
    """
    starts, heads, lengths = edges
    counts, nodes, distances = found
    size = 0
    for at in range(first, len(origins)):
        if size + most > len(nodes):
            return at
        this_search, origin = at + 1, origins[at]
        labels.seen_by[origin] = this_search
        labels.distance[origin] = labels.remainder[origin] = 0.0
        heap = [(0.0, origin)]
        while len(heap) and counts[at] < most:
            node = heapq.heappop(heap)[1]
            if labels.settled_by[node] == this_search:
                continue
            labels.settled_by[node] = this_search
            nodes[size], distances[size] = node, labels.distance[node]
            size += 1
            counts[at] += 1
            for edge in range(starts[node], starts[node + 1]):
                path = _extended(labels.distance[node], labels.remainder[node], lengths[edge])
                if not path[0] <= radius:  # it is NaN after an overflow
                    break  # the other edges are longer, so a hub costs nothing at the rim
                head = np.int64(heads[edge])
                is_seen = labels.seen_by[head] == this_search
                if not is_seen or path < (labels.distance[head], labels.remainder[head]):
                    labels.seen_by[head] = this_search
                    labels.distance[head], labels.remainder[head] = path
                    heapq.heappush(heap, (path[0], head))
    return len(origins)
