"""A first flow between two classes of points, which is nearly the largest.

Give each point a *height*, along the way from the deficits to the excess. From the highest down,
each excess fills the highest deficits within its reach. On a line that is optimal (Glover, 1967).
Elsewhere it spares push-relabel most of the long paths along which it would shift a whole class.
"""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Bools, Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx._limits import time_left
from advtv_cvx.geometry.pairs.rulers import box_gap, point_gap
from advtv_cvx.geometry.pairs.tree import NO_BOX, count_leaves
from advtv_cvx.solvers.flow import state
from advtv_cvx.solvers.flow.finders.interface import NOBODY
from advtv_cvx.solvers.flow.finders.trees import TreeFinder
from advtv_cvx.solvers.flow.state import END, FREE, Network

TAILS_BETWEEN_CHECKS = 2**16
SAMPLE_SIZE = 2048  # of the side with fewer vertices
ROOMY_SHARE = 0.05
HARMFUL_FROM = 3  # dimensions; in fewer, searches are cheap, and a sweep gains more than it risks
LINK = 1  # the ruler's, from the first of two layers to the second
MOST_DEPTH = 64  # of a tree


class Deficits(NamedTuple):
    """The height of each vertex that has a deficit, and the highest in each box; else -inf."""

    heights: Floats
    tops: Floats
    boxes: Ints  # scratch: those that a search has yet to look into


def fill_greedily(finder: TreeFinder, net: Network) -> bool:
    """For a network of two layers. It stops early if time or room for flows runs out.

    Returns whether it ran, which it does not where a sample shows that it would do harm.
    """
    is_tail = (net.layer == 0) & (net.excess > net.dust)
    is_head = (net.layer == 1) & (net.excess < -net.dust)
    if not (is_tail.any() and is_head.any()):
        return False
    heights = _heights(finder.tree.points, is_tail, is_head)
    tails, heads = np.flatnonzero(is_tail), np.flatnonzero(is_head)
    stride = min(len(tails), len(heads)) // SAMPLE_SIZE
    may_harm = stride > 1 and finder.tree.points.shape[1] >= HARMFUL_FROM
    if may_harm and _is_roomy(finder, net, heights, tails[::stride], heads[::stride]):
        return False
    _sweep(finder, net, heights, tails, heads, keeps_flows=True)
    return True


def _is_roomy(finder: TreeFinder, net: Network, heights: Floats, tails: Ints, heads: Ints) -> bool:
    """Whether a sweep over so few uses up nearly all of one side.

    Then the reach is long, and push-relabel's own paths are short. A sweep would pair like heights,
    so that each search for labels had to creep along them, which takes several times as long.
    """
    trial = net._replace(excess=net.excess.copy())
    _sweep(finder, trial, heights, tails, heads, keeps_flows=False)
    left = min(trial.excess[side].sum() / net.excess[side].sum() for side in (tails, heads))
    return bool(left < ROOMY_SHARE)


def _sweep(
    finder: TreeFinder,
    net: Network,
    heights: Floats,
    tails: Ints,
    heads: Ints,
    *,
    keeps_flows: bool,
) -> None:
    tails = tails[np.argsort(-heights[tails])]
    tops, boxes = np.full(len(finder.buckets), -np.inf), np.empty(MOST_DEPTH, dtype=np.int64)
    deficits = Deficits(np.full(len(heights), -np.inf), tops, boxes)
    deficits.heights[heads] = heights[heads]
    _measure_tops(finder, deficits)
    for first in range(0, len(tails), TAILS_BETWEEN_CHECKS):
        if time_left() > 0:
            _fill(net, finder, deficits, tails[first : first + TAILS_BETWEEN_CHECKS], keeps_flows)


def _heights(points: Floats, is_tail: Bools, is_head: Bools) -> Floats:
    """Each axis counts in its own spread. Any finite heights give a legal flow."""
    heights = np.zeros(len(points))
    with np.errstate(all="ignore"):
        for column in points.T:
            weight = (column[is_tail].mean() - column[is_head].mean()) / column.var()
            heights += np.nan_to_num(weight) * column
    return np.nan_to_num(heights)


@compiled(_nrt=False)
def _measure_tops(finder: TreeFinder, deficits: Deficits) -> None:
    for leaf in range(count_leaves(finder.tree)):
        _measure_leaf(finder, deficits, leaf)


@compiled(_nrt=False)
def _fill(net: Network, finder: TreeFinder, deficits: Deficits, tails: Ints, keeps: bool) -> None:
    """Unless it ``keeps`` the flows, it changes nothing in the network but the excess."""
    for tail in tails:
        while state.has_excess(net, tail) and net.counters[FREE] != END:
            head = _highest_in_reach(finder, deficits, tail)
            if head == NOBODY:
                break
            amount = min(net.excess[tail], -net.excess[head])
            if keeps:
                state.add_flow(net, tail, head, amount)
                net.partner[tail] = head
            else:
                net.excess[tail] -= amount
            net.excess[head] += amount
            if not state.has_deficit(net, head):
                deficits.heights[head] = -np.inf
                _measure_leaf(finder, deficits, finder.leaf_of[head])


@inlined
def _measure_leaf(finder: TreeFinder, deficits: Deficits, leaf: int) -> None:
    """Find its top, and go up for as long as that changes a box."""
    starts, top = finder.tree.leaf_starts, -np.inf
    for vertex in range(starts[leaf], starts[leaf + 1]):
        top = max(top, deficits.heights[vertex])
    box = count_leaves(finder.tree) + leaf
    while box != NO_BOX and deficits.tops[box] != top:
        deficits.tops[box] = top
        top = max(top, deficits.tops[box ^ 1])
        box >>= 1


@inlined
def _highest_in_reach(finder: TreeFinder, deficits: Deficits, tail: int) -> int:
    """Depth first, the higher box first, and past those that cannot beat the best so far."""
    tree, ruler, (heights, tops, boxes) = finder.tree, finder.ruler, deficits
    best, top, reach = NOBODY, -np.inf, ruler.reach[LINK]
    boxes[0], n_boxes = finder.roots[1], 1
    while n_boxes:
        n_boxes -= 1
        box, leaf = boxes[n_boxes], boxes[n_boxes] - count_leaves(tree)
        if tops[box] <= top or box_gap(ruler, LINK, tree, box, tree.points, tail) > reach:
            continue
        if leaf < 0:
            higher = 2 * box + 1 if tops[2 * box + 1] > tops[2 * box] else 2 * box
            boxes[n_boxes], boxes[n_boxes + 1] = higher ^ 1, higher
            n_boxes += 2
            continue
        for head in range(tree.leaf_starts[leaf], tree.leaf_starts[leaf + 1]):
            is_higher = heights[head] > top
            if is_higher and point_gap(ruler, LINK, tree, head, tree.points, tail) <= reach:
                best, top = head, heights[head]
    return best
