"""Finding a neighbour among points in few dimensions, through k-d trees."""

from typing import NamedTuple

from advtv_cvx._arrays import Array, Ints
from advtv_cvx._jit import inlined
from advtv_cvx.geometry.pairs.rulers import Ruler, box_gap, point_gap
from advtv_cvx.geometry.pairs.tree import NO_BOX, Tree, count_leaves, next_box
from advtv_cvx.solvers.flow.finders.interface import (
    ABSENT,
    FORWARD,
    FRESH,
    NOBODY,
    Query,
    bucket_of,
)

MOST_LAYERS = 4  # a cursor is MOST_LAYERS * box + layer


class TreeFinder(NamedTuple):
    """A k-d tree for each layer, as subtrees of one, with the vertices in its order."""

    tree: Tree
    roots: Ints
    ruler: Ruler  # with a link from each layer to each
    leaf_of: Ints
    buckets: Array  # for each box, a bit for each bucket of labels within it
    recent: Ints  # ways x layers x buckets: the cursor of the last answer

    def find(self, labels: Ints, query: Query, cursor: int) -> tuple[int, int]:
        """The cursor says in which leaf the last answer lay."""
        layer, kind = query.layer, (query.way, query.layer, bucket_of(query.label))
        # Vertices are served in the tree's order, so the leaf of the last answer may have another.
        if cursor == FRESH and self.recent[kind] != FRESH:
            box, target = self.recent[kind] // MOST_LAYERS, self.recent[kind] % MOST_LAYERS
            other = _find_in_leaf(self, labels, query, _link(self, layer, target), box)
            if other != NOBODY:
                return other, FRESH
        first, stop = (layer + 1, len(self.roots)) if query.way == FORWARD else (0, layer)
        paused_box, paused_layer = cursor // MOST_LAYERS, cursor % MOST_LAYERS
        for target in range(max(first, paused_layer), stop):
            box = paused_box if cursor != FRESH and target == paused_layer else self.roots[target]
            other, box = _find_in_layer(self, labels, query, target, box)
            if other != NOBODY:
                self.recent[kind] = MOST_LAYERS * box + target
                return other, self.recent[kind]
        return NOBODY, FRESH

    def note_relabel(self, labels: Ints, vertex: int, old: int) -> None:
        """Recount the vertex's leaf, and go up for as long as that changes a box."""
        starts, leaf, present = self.tree.leaf_starts, self.leaf_of[vertex], 0
        for other in range(starts[leaf], starts[leaf + 1]):
            bit = 1 << bucket_of(labels[other])
            present |= bit if labels[other] != ABSENT else 0
        box = count_leaves(self.tree) + leaf
        while box != NO_BOX and self.buckets[box] != present:
            self.buckets[box] = present
            sibling = box ^ 1
            present |= self.buckets[sibling]
            box >>= 1


@inlined
def _link(finder: TreeFinder, layer: int, target: int) -> int:
    return layer * len(finder.roots) + target


@inlined
def _find_in_layer(
    finder: TreeFinder, labels: Ints, query: Query, target: int, box: int
) -> tuple[int, int]:
    """Go through a layer's tree depth first, from ``box`` on. Returns an answer and its leaf."""
    tree, ruler, root = finder.tree, finder.ruler, finder.roots[target]
    link = _link(finder, query.layer, target)
    reach = ruler.reach[link]
    bit = 1 << bucket_of(query.label)
    while box != NO_BOX:
        has_bucket = finder.buckets[box] & bit
        if has_bucket and box_gap(ruler, link, tree, box, tree.points, query.vertex) <= reach:
            if box < count_leaves(tree):
                box *= 2
                continue
            other = _find_in_leaf(finder, labels, query, link, box)
            if other != NOBODY:
                return other, box
        box = next_box(box, root)
    return NOBODY, NO_BOX


@inlined
def _find_in_leaf(finder: TreeFinder, labels: Ints, query: Query, link: int, box: int) -> int:
    tree, ruler = finder.tree, finder.ruler
    leaf, reach = box - count_leaves(tree), ruler.reach[link]
    for other in range(tree.leaf_starts[leaf], tree.leaf_starts[leaf + 1]):
        if (
            labels[other] == query.label
            and point_gap(ruler, link, tree, other, tree.points, query.vertex) <= reach
        ):
            return other
    return NOBODY
