"""Branch and bound over the cells into which a forest cuts one box."""

from typing import NamedTuple

import numpy as np

from advtv_cvx._arrays import Floats, Ints
from advtv_cvx._jit import compiled, inlined
from advtv_cvx.studies.robustness.forests import LEAF, Forest

NONE = -1
MOST_CELLS = 64  # near ties, each of which the model must be asked about
DEEPEST = 4096  # splits of a box


class Duel(NamedTuple):
    """A rival's lead is the sum of ``lead`` over the leaves, less a constant.

    Below the sum ``wanted`` the rival loses, and above ``enough`` it wins.
    """

    lead: Floats
    wanted: float
    enough: float


class Scratch(NamedTuple):
    """The splits that led to the present box, and the cells that were found."""

    feature: Ints
    low: Floats  # of the half that is still to be searched, and then of the box before the split
    high: Floats
    whole_low: Floats
    whole_high: Floats
    is_last_half: Ints
    pending: Ints  # nodes of one tree
    cells: Floats  # cells x (low, high) x features

    @classmethod
    def of(cls, forest: Forest, n_features: int) -> "Scratch":
        depth, largest_tree = (
            min(len(forest.left), DEEPEST),
            np.diff([*forest.roots, len(forest.left)]).max(),
        )
        feature, is_last_half = np.zeros((2, depth), dtype=np.int64)
        low, high, whole_low, whole_high = np.zeros((4, depth))
        pending, cells = (
            np.zeros(largest_tree, dtype=np.int64),
            np.zeros((MOST_CELLS, 2, n_features)),
        )
        return cls(feature, low, high, whole_low, whole_high, is_last_half, pending, cells)


@compiled(_nrt=False)
def search_cells(
    forest: Forest, duel: Duel, low: Floats, high: Floats, steps: int, scratch: Scratch
) -> tuple[int, bool]:
    """Leave in ``scratch`` the cells where the rival may win, and stop at one where it does.

    Returns their number, and whether those are all. The box is changed.
    Invariant: what is left to search is the box, and the halves that ``scratch`` holds.
    """
    depth = count = 0
    while steps > 0 and count < len(scratch.cells) and depth < len(scratch.feature):
        most, least, node, prefers_left, taken = _survey(forest, duel, low, high, scratch.pending)
        steps -= taken
        if most >= duel.wanted and node != NONE and least <= duel.enough:
            _split(scratch, depth, forest.feature[node], forest.cut[node], prefers_left, low, high)
            depth += 1
            continue
        if most >= duel.wanted:
            for feature in range(len(low)):
                scratch.cells[count, 0, feature] = low[feature]
                scratch.cells[count, 1, feature] = high[feature]
            count += 1
            if least > duel.enough:
                return count, False
        depth = _next_half(scratch, depth, low, high)
        if depth == 0:
            return count, True
    return count, False


@inlined
def _split(
    scratch: Scratch, depth: int, feature: int, cut: float, left: bool, low: Floats, high: Floats
) -> None:
    """Make the box one half, and keep the other for later."""
    scratch.feature[depth], scratch.is_last_half[depth] = feature, 0
    scratch.low[depth] = scratch.whole_low[depth] = low[feature]
    scratch.high[depth] = scratch.whole_high[depth] = high[feature]
    if left:
        high[feature], scratch.low[depth] = cut, np.nextafter(cut, np.inf)
    else:
        low[feature], scratch.high[depth] = np.nextafter(cut, np.inf), cut


@inlined
def _next_half(scratch: Scratch, depth: int, low: Floats, high: Floats) -> int:
    """Make the box the latest half that was kept, and return its depth; 0 if there is none."""
    while depth > 0:
        at = depth - 1
        feature = scratch.feature[at]
        if scratch.is_last_half[at] == 0:
            low[feature], high[feature] = scratch.low[at], scratch.high[at]
            scratch.is_last_half[at] = 1
            return depth
        low[feature], high[feature] = scratch.whole_low[at], scratch.whole_high[at]
        depth -= 1
    return 0


@inlined
def _survey(
    forest: Forest, duel: Duel, low: Floats, high: Floats, pending: Ints
) -> tuple[float, float, int, bool, int]:
    """Bounds on the sum in the box, the node to split it at, its better side, and the steps taken.

    That node is the first fork of the tree whose leaves within reach differ most.
    """
    most = least = 0.0
    widest, node, prefers_left, steps = -1.0, NONE, True, 0
    for tree in range(len(forest.roots)):
        best, worst, fork, is_left, taken = _visit(
            forest, duel, forest.roots[tree], low, high, pending
        )
        most, least, steps = most + best, least + worst, steps + taken
        if fork != NONE and best - worst > widest:
            widest, node, prefers_left = best - worst, fork, is_left
    return most, least, node, prefers_left, steps


@inlined
def _visit(
    forest: Forest, duel: Duel, root: int, low: Floats, high: Floats, pending: Ints
) -> tuple[float, float, int, bool, int]:
    """One tree's best and worst leaf within reach, its first fork, the best's side, and steps."""
    best, worst, fork, is_best_left, is_left = -np.inf, np.inf, NONE, True, True
    node, n_pending, steps = root, 0, 0
    while True:
        steps += 1
        if forest.left[node] != LEAF:
            feature, cut = forest.feature[node], forest.cut[node]
            if low[feature] <= cut < high[feature]:
                fork = node if fork == NONE else fork
                pending[n_pending] = forest.right[node]
                n_pending += 1
            node = forest.left[node] if low[feature] <= cut else forest.right[node]
            continue
        if duel.lead[node] > best:
            best, is_best_left = duel.lead[node], is_left
        worst = min(worst, duel.lead[node])
        if n_pending == 0:
            return best, worst, fork, is_best_left, steps
        n_pending -= 1
        node, is_left = pending[n_pending], is_left and n_pending > 0
